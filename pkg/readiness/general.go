package readiness

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
)

// maxDepth is how far below the status the general rules look.
const maxDepth = 3

// custom judges an object of a kind that nobody has described.
func custom(o object, hasStatus bool) Verdict {
	if isEmpty(o.Object["status"]) {
		if hasStatus {
			return Verdict{Waiting, NoStatus}
		}
		return Verdict{}
	}
	if verdict, stale := staleStatus(o); stale {
		return verdict
	}
	return evidenceOf(o).verdict()
}

// evidence is what each part of a status says by itself.
type evidence []Verdict

func (e *evidence) add(state State, reason string) { *e = append(*e, Verdict{state, reason}) }

// verdict is the worst of the evidence. What cannot be read counts only if nothing else is there.
func (e evidence) verdict() Verdict {
	for _, state := range []State{Failed, Waiting, Ready, Unknown} {
		if i := slices.IndexFunc(e, func(v Verdict) bool { return v.State == state }); i >= 0 {
			return e[i]
		}
	}
	return Verdict{Unknown, "its status has no condition, phase or count that tells its health"}
}

// complaint is the best reason for an object that a rule has found not ready, or "".
func complaint(o object) string {
	if verdict := evidenceOf(o).verdict(); verdict.State == Waiting || verdict.State == Failed {
		return verdict.Reason
	}
	for _, c := range o.list("status", "conditions") {
		if toneOf(c.text("type")) == good && truth(c) != "true" {
			return describeCondition(c)
		}
	}
	return ""
}

// evidenceOf reads a status. Its parts describe children, past runs and the like, so apart from their health they
// count only where the top level says nothing.
func evidenceOf(o object) (e evidence) {
	status := o.child("status")
	e.readLevel(status, "")
	e.readCounts(o)
	if status.text("phase") == "Running" && runsToAnEnd(o.GetKind()) {
		e.add(Waiting, "it is still running")
	}
	var deeper evidence
	deeper.readParts(status, "", maxDepth)
	if e.verdict().State == Unknown {
		return append(e, deeper...)
	}
	for _, name := range status.keys() {
		for _, part := range status.parts(name) {
			e.readPhase(part, name+".", "health")
		}
	}
	e.readPhase(status.child("health"), "health.", "status")
	return e
}

// runsToAnEnd reports whether a kind's name is that of one piece of work, such as PipelineRun.
func runsToAnEnd(kind string) bool {
	words := wordsOf(kind)
	return len(words) > 0 && words[0] != "cron" && words[0] != "scheduled" &&
		slices.Contains([]string{"run", "workflow", "backup", "restore", "migration"}, words[len(words)-1])
}

func (e *evidence) readParts(o object, path string, depth int) {
	for _, name := range o.keys() {
		if depth == 0 || name == "conditions" || strings.HasSuffix(strings.ToLower(name), "history") {
			continue
		}
		for _, part := range o.parts(name) {
			e.readLevel(part, path+name+".")
			e.readParts(part, path+name+".", depth-1)
		}
	}
}

func (e *evidence) readLevel(o object, path string) {
	vouched := e.readConditions(o)
	for _, name := range o.keys() {
		words := wordsOf(name)
		if len(words) == 0 || slices.Contains([]string{"desired", "target", "previous", "prev"}, words[0]) {
			continue
		}
		switch flag, isFlag := o.Object[name].(bool); {
		case slices.Contains([]string{"phase", "state", "status", "health", "result"}, words[len(words)-1]):
			// A field such as lastBackupStatus is about one side of the object.
			if len(words) == 1 || !vouched {
				e.readPhase(o, path, name)
			}
		case isFlag && slices.Contains([]string{"ready", "isReady", "readyToUse", "healthy", "available", "synced"}, name):
			if flag {
				e.add(Ready, "")
			} else {
				e.add(Waiting, sentence(path+name+" is false", o.text("message")))
			}
		case slices.Contains([]string{"error", "errors", "errorMessage", "failureMessage", "failureReason"}, name):
			if text := cmp.Or(o.text(name), o.text(name, "message"), firstText(o, name)); text != "" {
				e.add(Failed, text)
			}
		}
	}
}

// firstText returns the first member of a list of texts or of messages.
func firstText(o object, name string) string {
	if items := o.list(name); len(items) > 0 {
		return items[0].text("message")
	}
	if list, _ := o.Object[name].([]any); len(list) > 0 {
		text, _ := list[0].(string)
		return text
	}
	return ""
}

func (e *evidence) readPhase(o object, path, name string) {
	phase := o.text(name)
	if phase == "" {
		return
	}
	reason := sentence(path+name+" is "+phase, cmp.Or(o.text("message"), o.text("errorMessage"), o.text("reason")))
	switch t := cmp.Or(phaseTones[strings.ToLower(phase)], toneOf(phase)); t {
	case good:
		e.add(Ready, "")
	case bad:
		e.add(Failed, reason)
	case busy, lacking:
		e.add(Waiting, reason)
	default:
		e.add(Unknown, "no rule says what it means that "+reason)
	}
}

// readyCounts names, for each count of what is up, the counts of what should be. spec.replicas goes before them all.
var readyCounts = [][]string{
	{"readyReplicas", "desiredReplicas", "replicas"},
	{"availableReplicas", "desiredReplicas", "replicas"},
	{"updatedReplicas", "desiredReplicas", "replicas"},
	{"numberReady", "desiredNumberScheduled"},
	{"updatedNumberScheduled", "desiredNumberScheduled"},
	{"readyInstances", "instances"},
	{"ready", "desired", "size", "total"},
}

func (e *evidence) readCounts(o object) {
	for _, names := range readyCounts {
		have, counted := o.count("status", names[0])
		want, wanted := o.count("spec", "replicas")
		wanted = wanted && strings.HasSuffix(names[0], "Replicas")
		for _, name := range names[1:] {
			if !wanted {
				want, wanted = o.count("status", name)
			}
		}
		switch {
		case !counted || !wanted:
		case have < want:
			e.add(Waiting, fmt.Sprintf("%s is %d of %d", names[0], have, want))
		case !strings.HasPrefix(names[0], "updated"):
			e.add(Ready, "")
		}
	}
	if n := o.number("status", "unavailableReplicas"); n > 0 {
		e.add(Waiting, fmt.Sprintf("unavailableReplicas is %d", n))
	}
	// A count of zero is often left out.
	if want := max(o.number("status", "replicas"), o.number("status", "updatedReplicas")); want > 0 && e.verdict().State == Unknown {
		e.add(Waiting, fmt.Sprintf("none of %d replicas is reported as ready", want))
	}
}
