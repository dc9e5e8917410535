package readiness

import (
	"strings"
	"unicode"
)

// tone is what a phase, or a condition's type or reason, says in English. Of several in one text the highest counts.
type tone uint8

const (
	neutral tone = iota
	good         // Ready, Succeeded, NoErrors
	busy         // Creating, Pending
	lacking      // NotReady, Unavailable
	bad          // Failed, InvalidSpec
)

var tones = index(map[tone]string{
	// These end as an activity does, and are none.
	neutral: `warning binding string nothing existing monitoring logging networking routing mapping`,
	good: `ready available healthy running active succeeded success successful successfully complete completed done finished
		ok green normal stable online uptodate synced synchronized insync reconciled applied deployed installed created
		provisioned established bound accepted admitted approved valid validated verified configured programmed resolved
		connected attached issued published serving operational streaming listening watching passed compliant initialized enforced`,
	busy: `pending progress progressing inprogress wait waiting awaiting queued yellow paused suspended retry`,
	lacking: `notready unready unavailable unsynced outofsync unbound unresolved unschedulable incomplete partial partially
		inactive stopped disconnected offline down unknown warn blocked missing outdated`,
	bad: `fail fails failed failing failure failures error errors errored err exception invalid degraded unhealthy rejected
		denied refused forbidden unauthorized aborted cancelled canceled stalled crash crashed crashloop backoff broken fatal critical lost
		red timeout timedout exceeded expired unrecoverable fault faulted faulty conflict conflicted unreachable unsupported
		misconfigured mismatch orphan orphaned cannot unable insufficient noncompliant violation violations bad`,
})

// phaseTones are words that tell only as a whole phase. A condition Registered, for one, is a step on the way.
var phaseTones = index(map[tone]string{
	good: `up exists present enabled live alive registered loaded allocated assigned activated updated upgraded current
		consistent mounted reachable idle replicated processed satisfied converged steady fulfilled good true inuse`,
	busy: `new init initial scheduled submitted requested warning false`,
})

func index(vocabulary map[tone]string) map[string]tone {
	byWord := map[string]tone{}
	for t, words := range vocabulary {
		for word := range strings.FieldsSeq(words) {
			byWord[word] = t
		}
	}
	return byWord
}

// toneOf reads a name or a sentence.
func toneOf(text string) (strongest tone) {
	words := wordsOf(text)
	negated, awaited := false, false
	for i, word := range words {
		t, known := tones[word]
		switch previous := words[max(i, 1)-1]; {
		case word == "not" || word == "no" || word == "non" || word == "without":
			negated = true
			continue
		case negated && (word == "found" || word == "allowed" || word == "supported" || word == "valid" || word == "compliant"):
			t, negated = bad, false
		case word == "out" && previous == "timed":
			t = bad
		case word == "date" && previous == "to":
			t = good
		case word == "sync" && previous == "of":
			t = lacking
		case !known && len(word) > len("xxing") && strings.HasSuffix(word, "ing"):
			t = busy
		}
		if negated && t != neutral {
			t, negated = [...]tone{good: lacking, busy: neutral, lacking: good, bad: good}[t], false
		}
		// The last word heads a name: ScalingActive is good, though WaitingForReady is not.
		awaited = awaited || known && t == busy || word == "for" || word == "to" && i+1 < len(words) && words[i+1] != "date"
		if t == good && strongest == busy && !awaited && i == len(words)-1 {
			return good
		}
		strongest = max(strongest, t)
	}
	return strongest
}

// wordsOf splits "HTTPRouteNotReady", "HEALTH_ERR" or a sentence into words in lower case.
func wordsOf(text string) (words []string) {
	for field := range strings.FieldsFuncSeq(text, func(r rune) bool { return !unicode.IsLetter(r) }) {
		letters, start := []rune(field), 0
		for i := 1; i < len(letters); i++ {
			endsAcronym := i+1 < len(letters) && unicode.IsLower(letters[i+1])
			if unicode.IsUpper(letters[i]) && (unicode.IsLower(letters[i-1]) || endsAcronym) {
				words, start = append(words, strings.ToLower(string(letters[start:i]))), i
			}
		}
		words = append(words, strings.ToLower(string(letters[start:])))
	}
	return words
}
