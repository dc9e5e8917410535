package main

import (
	"errors"
	"path/filepath"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"
	"github.com/stretchr/testify/require"

	"github.com/xosync/xosync/deploy/sandbox/toolcache"
)

// TestSOPS encrypts files with the real sops and a new key.
func TestSOPS(t *testing.T) {
	t.Parallel()
	tools, err := toolcache.SOPS(t.Context())
	if errors.Is(err, toolcache.ErrNoMicromamba) {
		t.Skip("needs sops, which micromamba installs")
	}
	require.NoError(t, err)
	testscript.Run(t, testscript.Params{
		Dir: "testdata/sops",
		Setup: func(env *testscript.Env) error {
			setUp(env, startCore(t, env, "xoscore"))
			env.Setenv("PATH", tools+string(filepath.ListSeparator)+env.Getenv("PATH"))
			return nil
		},
	})
}
