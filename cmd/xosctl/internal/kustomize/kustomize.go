// Package kustomize builds a kustomization as `kustomize build` does with no flags, so it runs no plugins.
package kustomize

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"sigs.k8s.io/kustomize/api/konfig"
	"sigs.k8s.io/kustomize/api/krusty"
	"sigs.k8s.io/kustomize/kyaml/filesys"

	"github.com/xosync/xosync/cmd/xosctl/internal/sops"
	"github.com/xosync/xosync/cmd/xosctl/internal/watchdog"
	"github.com/xosync/xosync/pkg/yamlfile"
)

// Limits of one build. A file counts each time that it is read, as a base is by each overlay that uses it.
const (
	maxReads = 10_000
	maxBytes = 100 << 20
	maxTime  = 2 * time.Minute
)

// Is reports whether a file is a kustomization. One that only has the name is not: an empty file, or an object for
// the cluster such as Flux's Kustomization.
func Is(file string) bool {
	if !slices.Contains(konfig.RecognizedKustomizationFileNames(), filepath.Base(file)) {
		return false
	}
	data, err := yamlfile.ReadFile(file)
	if err != nil {
		return false
	}
	roots, err := yamlfile.Documents(data)
	if err != nil || len(roots) == 0 {
		return err != nil
	}
	apiVersion := yamlfile.Text(yamlfile.Lookup(roots[0], "apiVersion"))
	return apiVersion == "" || strings.HasPrefix(apiVersion, "kustomize.config.k8s.io/")
}

// In returns the path of a folder's kustomization, or "".
func In(dir string) string {
	for _, name := range konfig.RecognizedKustomizationFileNames() {
		if file := filepath.Join(dir, name); Is(file) {
			return file
		}
	}
	return ""
}

// Build returns the objects of a kustomization as YAML. The files that it reads may be encrypted with SOPS.
func Build(ctx context.Context, file string) ([]byte, error) {
	objects, err := watchdog.Run(maxTime, func() ([]byte, error) { return build(ctx, file) })
	if errors.Is(err, watchdog.ErrStopped) {
		err = fmt.Errorf("%s: %w", file, err)
	}
	return objects, err
}

func build(ctx context.Context, file string) ([]byte, error) {
	// A relative path such as github.com/org/repo would be taken for an address.
	dir, err := filepath.Abs(filepath.Dir(file))
	if err != nil {
		return nil, err
	}
	if (survey{}).reads(dir) > maxReads {
		return nil, readsTooMuch(file)
	}
	options := krusty.MakeDefaultOptions()
	options.Reorder = krusty.ReorderOptionUnspecified
	files := &decrypting{FileSystem: filesys.MakeFsOnDisk(), ctx: ctx}
	objects, err := krusty.MakeKustomizer(options).Run(files, dir)
	switch {
	case files.failure != nil:
		return nil, files.failure
	case err != nil:
		return nil, fmt.Errorf("%s: %w%s", file, err, advice(err))
	}
	return objects.AsYaml()
}

// advice is for the errors in which the library asks for a flag that only its own program has.
func advice(err error) string {
	if strings.Contains(err.Error(), "--enable-helm") || strings.Contains(err.Error(), "external plugins disabled") {
		return "\nxosctl runs no plugins and no helmCharts; build it with kustomize, and pipe that to -f -"
	}
	return ""
}

// decrypting is a disk whose encrypted files read as their plain text.
type decrypting struct {
	filesys.FileSystem
	ctx          context.Context
	reads, bytes int
	// failure is kept because the library goes on to try an unreadable file as a folder, and then reports that.
	failure error
}

func (d *decrypting) ReadFile(path string) ([]byte, error) {
	data, err := yamlfile.ReadFile(path)
	if _, unreadable := errors.AsType[*fs.PathError](err); unreadable {
		return nil, err
	} else if err == nil {
		data, err = d.admit(path, data)
	}
	d.failure = cmp.Or(d.failure, err)
	return data, err
}

func (d *decrypting) admit(path string, data []byte) (_ []byte, err error) {
	if d.reads, d.bytes = d.reads+1, d.bytes+len(data); d.reads > maxReads || d.bytes > maxBytes {
		return nil, readsTooMuch(path)
	}
	data, _, err = sops.Decrypt(d.ctx, path, data)
	return legible(data), err
}

func readsTooMuch(file string) error {
	return fmt.Errorf("%s: the kustomization reads more than the limit of %d files or %d MiB, counting each use of a file", file, maxReads, maxBytes>>20)
}

// legible recodes a file of objects in which the library would not find the line breaks, and so miss documents.
// Any other file keeps its bytes, which a generator may take in.
func legible(data []byte) []byte {
	if utf8.Valid(data) && bytes.Count(data, []byte("\r")) == bytes.Count(data, []byte("\r\n")) {
		return data
	}
	if roots, _ := yamlfile.Documents(data); len(roots) == 0 || yamlfile.Lookup(roots[0], "kind") == nil {
		return data
	}
	text, _ := yamlfile.Decode(data) // It has just been read.
	return []byte(text)
}
