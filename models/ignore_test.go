package models

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestSplitPath(t *testing.T) {
	for path, want := range map[string][]string{
		`spec.replicas`:                  {"spec", "replicas"},
		`.data.*`:                        {"data", "*"},
		`metadata.annotations["a.b/c"]`:  {"metadata", "annotations", "a.b/c"},
		`spec.containers[name=a].env[*]`: {"spec", "containers", "[name=a]", "env", "[*]"},
		`webhooks[0].clientConfig`:       {"webhooks", "[0]", "clientConfig"},
		``:                               nil,
		`/spec/replicas`:                 nil,
		`spec..replicas`:                 nil,
		`metadata.annotations.a.b/c`:     nil,
		`spec.containers[app].resources`: nil,
	} {
		steps, err := SplitPath(path)
		assert.Equal(t, want, steps, path)
		assert.Equal(t, want == nil, err != nil, path)
	}
}

func TestIgnoredFieldsAddToTheClusters(t *testing.T) {
	read := func(text string) (Options, error) {
		defaults := Options{Ignore: []Ignore{{Kind: "Secret", Paths: []string{"data"}}}}
		return OptionsOf(New(KubernetesResourceInstance, Values{OptionsField: Text(text)}), defaults)
	}
	options, err := read(`{"ignore": [{"kind": "Deployment", "paths": ["spec.replicas"]}]}`)
	require.NoError(t, err)
	assert.Equal(t, []Ignore{{Kind: "Secret", Paths: []string{"data"}}, {Kind: "Deployment", Paths: []string{"spec.replicas"}}}, options.Ignore)
	for _, entry := range []string{`{"kind": "deployment", "paths": ["a"]}`, `{"kind": "Pod"}`, `{"kind": "Pod", "nme": "a", "paths": ["a"]}`, `"spec"`} {
		_, err := read(`{"ignore": [` + entry + `]}`)
		assert.ErrorContains(t, err, "option ignore", entry)
	}
}
