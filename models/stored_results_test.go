package models

import (
	"encoding/json"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/stretchr/testify/require"
)

func TestResultsPastTheBoundsKeepTheTrouble(t *testing.T) {
	objects := make([]ObjectResult, 3000)
	for i := range objects {
		objects[i] = ObjectResult{Kind: "ConfigMap", State: ObjectReady, Message: strings.Repeat("é", 1500)}
	}
	objects[2999] = ObjectResult{Kind: "Deployment", State: ObjectFailed, Pods: make([]PodResult, 500)}
	encoded := EncodeResults(7, objects)
	require.LessOrEqual(t, len(encoded), MaxResultsBytes)

	var results Results
	require.NoError(t, json.Unmarshal(encoded, &results))
	require.Equal(t, 3000, len(results.Objects)+results.Omitted)
	require.Positive(t, results.Omitted)
	require.Equal(t, "Deployment", results.Objects[0].Kind)
	require.Len(t, results.Objects[0].Pods, maxResultItems)
	require.NotContains(t, results.Objects[1].Message, string(utf8.RuneError))
	require.Len(t, objects[2999].Pods, 500, "the caller's results stay as they are")
}
