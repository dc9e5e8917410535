package signon

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

func load(t *testing.T, text string) (*Config, error) {
	path := filepath.Join(t.TempDir(), "oidc.yaml")
	require.NoError(t, os.WriteFile(path, []byte(text), 0o600))
	return Load(path)
}

func TestTheManualsExampleLoadsHoweverItIsSaved(t *testing.T) {
	page, err := os.ReadFile("../../docs/teams.md")
	require.NoError(t, err)
	example := regexp.MustCompile("(?s)```yaml\n(.*?)```").FindStringSubmatch(string(page))[1]
	for _, text := range []string{example, "\ufeff" + strings.ReplaceAll(example, "\n", "\r\n"), "---\n" + example + "---\n", "---\n---\n" + example} {
		config, err := load(t, text)
		require.NoError(t, err)
		require.Equal(t, "https://login.example.org", config.Login().Issuer)
	}
}

func TestARuleThatCouldAdmitTooMuchIsRefused(t *testing.T) {
	for rule, says := range map[string]string{
		"{role: admin}": "needs a group or claims",
		"{group: a, role: admin, namespaces: []}":       "leave the key out",
		"{group: a, role: admin, namespaces: }":         "leave the key out",
		"{group: a, role: admin, namespace: [a]}":       "namespace not found",
		"{group: a, role: admin, namespaces: [A]}":      "name of a namespace",
		"{group: a, role: owner}":                       "the role must be",
		"{group: a, role: synchronizer, clusters: [a]}": "the role must be",
	} {
		_, err := load(t, "providers: [{name: a, issuer: 'https://a.example', client_id: a, rules: ["+rule+"]}]")
		require.ErrorContains(t, err, says, rule)
	}
	_, err := load(t, "providers: [{name: a, issuer: 'http://a.example', client_id: a, rules: [{group: a, role: admin}]}]")
	require.ErrorContains(t, err, "https://")
}
