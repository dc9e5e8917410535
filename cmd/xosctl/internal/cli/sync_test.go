package cli

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestTooManyManifestsAreRefusedUnread(t *testing.T) {
	root := t.TempDir()
	subfolder := func(name string, size int64, beside map[string]string) string {
		dir := filepath.Join(root, name)
		require.NoError(t, os.MkdirAll(filepath.Join(dir, "inner"), 0o700))
		require.NoError(t, os.WriteFile(filepath.Join(dir, "inner", "a.yaml"), nil, 0o600))
		require.NoError(t, os.Truncate(filepath.Join(dir, "inner", "a.yaml"), size))
		for file, text := range beside {
			require.NoError(t, os.WriteFile(filepath.Join(dir, file), []byte(text), 0o600))
		}
		return dir
	}
	full := []string{
		subfolder("huge", 1<<30, nil),
		subfolder("chart", 8<<20, map[string]string{"Chart.yaml": "{apiVersion: v2, name: a, version: 1.0.0}"}),
		subfolder("overlay", 8<<20, map[string]string{"kustomization.yaml": "resources: []"}),
	}
	for i := range 31 {
		full = append(full, subfolder(fmt.Sprint("app", i), 8<<20, nil))
	}
	require.NoError(t, checkSizeOnDisk(full))

	last := subfolder("last", 1, nil)
	assert.ErrorContains(t, checkSizeOnDisk(append(full, last)), "with "+last+", the subfolders' definitions are larger than the limit of 256 MiB")
}
