package kustomize

import (
	"os"
	"path/filepath"

	"github.com/xosync/xosync/pkg/yamlfile"
)

// survey holds the fewest files that a build of each folder reads, by the folder's real path. The library takes many
// seconds to reach the limit, since it builds a base anew for each use, and compares each object with all before it.
type survey map[string]int

// reads counts a folder's kustomization and the local resources that it lists, and stops once that passes maxReads.
// It passes over every fault, which the build will report.
func (s survey) reads(dir string) int {
	dir, err := filepath.EvalSymlinks(dir)
	if known, seen := s[dir]; seen || err != nil {
		return known
	}
	s[dir] = 0 // for a base that leads back here
	data, _ := yamlfile.ReadFile(In(dir))
	root, _ := yamlfile.Document(data)
	if root == nil {
		return 0
	}
	count := 1
	for _, list := range []string{"resources", "bases", "components"} {
		for _, entry := range yamlfile.Items(yamlfile.Lookup(root, list)) {
			path := filepath.Join(dir, yamlfile.Text(entry))
			switch info, err := os.Stat(path); {
			case err != nil || count > maxReads:
			case info.IsDir():
				count += s.reads(path)
			default:
				count++
			}
		}
	}
	s[dir] = count
	return count
}
