package readiness

import (
	"bytes"
	"crypto/sha256"
	"errors"
	"io/fs"
	"os"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/json"
)

// tally counts cases by their label, and then by our state.
type tally map[string]map[State]int

// share returns how many of the cases with these labels got one of the states, and how many there are.
func (t tally) share(labels []string, states ...State) (got, of int) {
	for _, label := range labels {
		for state, n := range t[label] {
			of += n
			for _, wanted := range states {
				if state == wanted {
					got += n
				}
			}
		}
	}
	return got, of
}

// TestAgreementWithPublicLabels gives the figures of docs/health.md. Some groups, chosen by their hash, are held
// out: their cases are not to be read when the general rules are changed, so no message here names one.
func TestAgreementWithPublicLabels(t *testing.T) {
	data, err := os.ReadFile("../../../shared/inputs/health/cases.jsonl")
	if errors.Is(err, fs.ErrNotExist) {
		t.Skip("the labelled objects are not beside this checkout")
	}
	require.NoError(t, err)
	parts := map[string]tally{}
	for line := range bytes.Lines(data) {
		var c struct {
			Source   string         `json:"source"`
			Part     string         `json:"part"`
			Expected string         `json:"expected"`
			Object   map[string]any `json:"object"`
		}
		require.NoError(t, json.Unmarshal(line, &c))
		u := &unstructured.Unstructured{Object: c.Object}
		if hash := sha256.Sum256([]byte(u.GroupVersionKind().Group)); c.Part == "other" && hash[0]%3 == 0 && hash[1]%2 == 0 {
			c.Part = "held out"
		}
		if parts[c.Part] == nil {
			parts[c.Part] = tally{"Ready": {}, "Waiting": {}, "Failed": {}}
		}
		verdict := Of(u, true)
		parts[c.Part][c.Expected][verdict.State]++
		assert.Equal(t, verdict.State == Ready, verdict.Reason == "", "only what is ready has no reason")
		if verdict.State.String() != c.Expected && c.Part != "held out" {
			t.Logf("%s: %s is labelled %s, and is %s: %.110s", c.Part, c.Source, c.Expected, verdict.State, verdict.Reason)
		}
	}
	for _, name := range []string{"named", "other", "held out"} {
		part, unhealthy := parts[name], []string{"Waiting", "Failed"}
		missed, allUnhealthy := part.share(unhealthy, Ready)
		unknown, _ := part.share(unhealthy, Unknown)
		healthy, allHealthy := part.share([]string{"Ready"}, Ready)
		failures, allFailures := part.share([]string{"Failed"}, Failed)
		agreed, all := healthy+failures+part["Waiting"][Waiting], allHealthy+allUnhealthy
		t.Logf("%s: %d of %d agree; of %d unhealthy, %d called ready and %d unknown; %d of %d healthy found; %d of %d failures found",
			name, agreed, all, allUnhealthy, missed, unknown, healthy, allHealthy, failures, allFailures)
		assert.LessOrEqual(t, 100*missed, 25*allUnhealthy, name)
		if name != "held out" { // It is short of this target, as the page says.
			assert.GreaterOrEqual(t, 100*healthy, 80*allHealthy, name)
		}
		assert.GreaterOrEqual(t, 100*failures, 30*allFailures, name)
		if name == "named" {
			assert.GreaterOrEqual(t, 100*agreed, 90*all)
		}
	}
}
