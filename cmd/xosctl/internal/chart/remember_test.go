package chart

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/xosync/xosync/pkg/manifest"
)

func TestValuesAreRememberedWholeAndShownWithoutSecrets(t *testing.T) {
	const objects = `
kind: ConfigMap
data: {a: "nginx, admin, Zoë, 8080", b: "two\nlines\u0085"}
---
kind: Secret
data: {dsn: ZGI6Ly9hZG1pbg==}
`
	made, err := readObjects("test", objects)
	require.NoError(t, err)
	for given, want := range map[string][]string{
		`{"image": {"name": "nginx"}, "n": 3, "port": 8080, "on": true, "off": null}`:  {`image.name="nginx"`, `n=3`, `off=null`, `on=true`, `port=8080`},
		`{"user": "admin", "hashed": "hunter2", "pin": 123456, "dbPassword": "nginx"}`: {`dbPassword=***`, `hashed=***`, `pin=***`, `user=***`},
		`{"list": ["nginx"], "env": [{"name": "nginx", "value": "hunter2"}]}`:          {`env=***`, `list=["nginx"]`},
		`{"a.b/c": {"data": "Zoë"}, "text": "two\nlines\u0085", "none": {}}`:           {`a\.b/c.data="Zo\u00eb"`, `none={}`, `text="two\nlines\u0085"`},
		`{"odd\nkey": "nginx", "data": 1}`:                                             {`{"data":1,"odd\nkey":"nginx"}`},
		`{"odd key": "hunter2"}`:                                                       {`=***`},
	} {
		values, err := ValueSources{JSON: []string{given}}.Read(t.Context(), nil)
		require.NoError(t, err)
		release := manifest.Release{Chart: "shop", Seal: "hunter2"}
		release.Values, release.SecretValues = values.remember(made)
		definition := release.Stamp("{apiVersion: v1, kind: ConfigMap, metadata: {name: one}}\n")
		_, err = manifest.Parse([]byte(definition))
		require.NoError(t, err, given)

		stored, _ := manifest.ReleaseOf(definition)
		back, err := remembered(stored)
		require.NoError(t, err, given)
		assert.JSONEq(t, given, back.canonical())

		shown, _ := manifest.ReleaseOf(manifest.MaskSecrets(definition))
		assert.Equal(t, want, Unmasked(shown))
		assert.NotContains(t, manifest.MaskSecrets(definition), "hunter2")
		_, err = remembered(shown)
		assert.Equal(t, len(release.SecretValues) > 0, err != nil, given)
	}
}
