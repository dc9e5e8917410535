package toolcache

import (
	"context"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
)

// ReleasedCommit is the latest release, which later versions stay compatible with.
const ReleasedCommit = "8ae78a412fa996594783aa6e34f9e6a705b0a433"

// ErrNoRelease says that ReleasedCommit cannot be read, as in a shallow clone or an archive.
var ErrNoRelease = errors.New("the released commit " + ReleasedCommit[:7] + " is not in this checkout's git history")

// Released returns the folder that holds xosync, xoscore and xosctl as they were
// released, built from this repository's history. Their source is in ../src.
func Released(ctx context.Context) (binDir string, err error) {
	root, err := RepoRoot()
	if err != nil {
		return "", err
	}
	short := ReleasedCommit[:7]
	return ensure(ctx, "xosync-"+short, func(dir string) error {
		if run(exec.CommandContext(ctx, "git", "-C", root, "cat-file", "-e", ReleasedCommit)) != nil {
			return ErrNoRelease
		}
		source, archive := filepath.Join(dir, "src"), filepath.Join(dir, "src.tar")
		if err := os.MkdirAll(source, 0o755); err != nil {
			return err
		}
		for _, line := range [][]string{
			{"git", "-C", root, "archive", "--output", archive, ReleasedCommit},
			{"tar", "-C", source, "-xf", archive},
			{"go", "-C", source, "build", "-buildvcs=false", "-o", filepath.Join(dir, "bin") + "/",
				"-ldflags", "-s -X github.com/xosync/xosync/pkg/version.Version=" + short, "./cmd/..."},
		} {
			if err := run(exec.CommandContext(ctx, line[0], line[1:]...)); err != nil {
				return err
			}
		}
		return os.Remove(archive)
	})
}
