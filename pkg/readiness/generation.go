package readiness

import "strconv"

// generationFields are the names under which controllers note the generation that a status speaks of.
var generationFields = []string{"observedGeneration", "lastObservedGeneration", "reconciledGeneration", "lastReconciledGeneration"}

// staleStatus reports whether the status is about an earlier edit of the object.
func staleStatus(o object) (Verdict, bool) {
	generation, known := o.count("metadata", "generation")
	if !known {
		return Verdict{}, false
	}
	status := o.child("status")
	seen, noted := status.generation()
	if !noted {
		// Conditions that have not changed may keep an old number, so the highest one counts.
		seen = newestGeneration(status, maxDepth)
		noted = seen > 0
	}
	if ofReady, _ := status.lastCondition("Ready").generation(); ofReady > 0 {
		seen = min(seen, ofReady)
	}
	// A higher number is a hash that happens to have only digits, or comes from before a restore.
	if !noted || seen >= generation {
		return Verdict{}, false
	}
	return waiting("its controller has yet to see the change (generation %d, observed %d)", generation, seen), true
}

func (o object) generation() (int64, bool) {
	for _, name := range generationFields {
		if n, ok := o.count(name); ok {
			return n, true
		}
		if n, err := strconv.ParseInt(o.text(name), 10, 64); err == nil {
			return n, true
		}
	}
	return 0, false
}

func newestGeneration(o object, depth int) int64 {
	newest, _ := o.generation()
	if depth > 0 {
		for _, name := range o.keys() {
			for _, part := range o.parts(name) {
				newest = max(newest, newestGeneration(part, depth-1))
			}
		}
	}
	return newest
}
