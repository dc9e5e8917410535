package kustomize

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"sigs.k8s.io/kustomize/api/krusty"
	"sigs.k8s.io/kustomize/kyaml/filesys"
)

func tree(t *testing.T, files map[string]string) string {
	t.Helper()
	root := t.TempDir()
	for name, text := range files {
		require.NoError(t, os.MkdirAll(filepath.Dir(filepath.Join(root, name)), 0o700))
		require.NoError(t, os.WriteFile(filepath.Join(root, name), []byte(text), 0o600))
	}
	return root
}

// doubling has a folder for each level, which uses the one below it twice.
func doubling(levels int) map[string]string {
	files := map[string]string{
		"0/kustomization.yaml": "resources: [a.yaml]", "0/a.yaml": "{apiVersion: v1, kind: ConfigMap, metadata: {name: a}}",
	}
	for i := 1; i <= levels; i++ {
		files[fmt.Sprintf("%d/kustomization.yaml", i)] = fmt.Sprintf("{resources: [../%da], bases: [../%db]}", i, i)
		for _, side := range []string{"a", "b"} {
			files[fmt.Sprintf("%d%s/kustomization.yml", i, side)] = fmt.Sprintf("{namePrefix: %s, resources: [../%d]}", side, i-1)
		}
	}
	return files
}

func TestASurveyCountsWhatTheLibraryReads(t *testing.T) {
	dir := filepath.Join(tree(t, doubling(3)), "3")
	files := &decrypting{FileSystem: filesys.MakeFsOnDisk(), ctx: t.Context()}
	_, err := krusty.MakeKustomizer(krusty.MakeDefaultOptions()).Run(files, dir)
	require.NoError(t, err)
	assert.Equal(t, files.reads, survey{}.reads(dir))
}

func TestASurveyLeavesFaultsToTheBuild(t *testing.T) {
	for text, want := range map[string]int{
		"resources: [., '', ./loop, missing.yaml, 'https://example.com/a.yaml']": 1,
		"resources: [plain, plain/a.yaml, [1], {a: b}]":                          2,
		"resources: plain/a.yaml":                                                1,
		"resources: [":                                                           0,
	} {
		dir := tree(t, map[string]string{"kustomization.yaml": text, "plain/a.yaml": ""})
		require.NoError(t, os.Symlink(".", filepath.Join(dir, "loop")))
		assert.Equal(t, want, survey{}.reads(dir), text)
	}
}

func TestTooManyUsesAreRefusedBeforeTheBuild(t *testing.T) {
	file := filepath.Join(tree(t, doubling(80)), "80", "kustomization.yaml")
	_, err := Build(t.Context(), file)
	assert.ErrorContains(t, err, file+": the kustomization reads more than the limit of 10000 files", "the build would name a base")
}
