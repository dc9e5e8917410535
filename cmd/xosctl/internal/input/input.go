// Package input reads what -f names, and tells recipes, application templates and manifests apart by content.
package input

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/xosync/xosync/cmd/xosctl/internal/chart"
	"github.com/xosync/xosync/cmd/xosctl/internal/kustomize"
	"github.com/xosync/xosync/cmd/xosctl/internal/sops"
	"github.com/xosync/xosync/pkg/formats/tosca"
	"github.com/xosync/xosync/pkg/manifest"
	"github.com/xosync/xosync/pkg/web"
	"github.com/xosync/xosync/pkg/yamlfile"
)

// Stdin is the path that stands for standard input, and StdinName its name in messages.
const Stdin, StdinName = "-", "standard input"

// maxTotal bounds the files of one Read, as the core bounds one request.
const maxTotal = 64 << 20

// File is one input. What is not TOSCA is taken for manifests.
type File struct {
	// Name is the file's path, or StdinName.
	Name   string
	Data   []byte
	Format tosca.Format
	// Built says that the data is what the kustomization of that name builds.
	Built bool
}

// Read returns the files that the paths name. A directory gives its .yaml, .yml and .json files in order of name, and
// notice is told of each subdirectory that is left out. A kustomization gives one file, which is what it builds, and an
// encrypted file gives its plain text.
func Read(ctx context.Context, paths []string, recursive bool, stdin io.Reader, notice func(string)) ([]File, error) {
	var files []File
	size := 0
	for _, path := range paths {
		if name := kustomizationOf(path, recursive, notice); name != "" {
			built, err := kustomize.Build(ctx, name)
			if err != nil {
				return nil, err
			}
			files = append(files, File{Name: name, Data: built, Built: true})
			continue
		}
		names, err := expand(path, recursive, notice)
		if err != nil {
			return nil, plain(err)
		}
		for _, name := range names {
			file, err := readFile(ctx, name, stdin)
			if err != nil {
				return nil, err
			}
			if size += len(file.Data); size > maxTotal {
				return nil, fmt.Errorf("with %s, the files together are larger than the limit of %d MiB", file.Name, maxTotal>>20)
			}
			files = append(files, file)
		}
	}
	return files, nil
}

func readFile(ctx context.Context, name string, stdin io.Reader) (file File, err error) {
	if file.Name = name; name == Stdin {
		file.Name = StdinName
		file.Data, err = yamlfile.Read(stdin)
	} else {
		file.Data, err = yamlfile.ReadFile(name)
	}
	if err != nil {
		return file, plain(err)
	}
	file.Data, _, err = sops.Decrypt(ctx, file.Name, file.Data)
	file.Format = tosca.Detect(file.Data)
	return file, err
}

// kustomizationOf returns the kustomization that a path names or holds, or "".
func kustomizationOf(path string, recursive bool, notice func(string)) string {
	if kustomize.Is(path) {
		return path
	}
	name := kustomize.In(path)
	// A folder's files have always been applied past one with no extension, and building it would change their objects.
	if name != "" && filepath.Ext(name) == "" && holdsManifests(path, recursive) {
		notice(fmt.Sprintf("warning: %s is passed over, and the files beside it are read as they are; name it with -f, or rename it to kustomization.yaml, to have it built", name))
		return ""
	}
	return name
}

func holdsManifests(dir string, recursive bool) bool {
	names, err := expand(dir, recursive, func(string) {})
	files := make([]File, len(names))
	for i, name := range names {
		files[i].Data, _ = yamlfile.ReadFile(name) // Reading it in earnest reports that.
	}
	if err == nil {
		_, err = Definition(files)
	}
	return err == nil
}

func plain(err error) error {
	if failure, ok := errors.AsType[*fs.PathError](err); ok {
		return fmt.Errorf("cannot read %s: %w", failure.Path, failure.Err)
	}
	return err
}

func expand(path string, recursive bool, notice func(string)) ([]string, error) {
	switch {
	case path == Stdin:
		return []string{path}, nil
	case web.IsURL(path):
		return nil, errors.New("-f takes no URL; download the file, or pipe it to -f -")
	case strings.HasSuffix(path, ".xossh"):
		return nil, fmt.Errorf("%s is a script; run it with `xosctl shell`", path)
	}
	if info, err := os.Stat(path); err != nil || !info.IsDir() {
		return []string{path}, err
	}
	var names []string
	root := path + string(filepath.Separator) // so that a link to a directory is followed
	err := filepath.WalkDir(root, func(name string, entry fs.DirEntry, err error) error {
		switch hidden := err == nil && strings.HasPrefix(entry.Name(), "."); {
		case err != nil || name == root:
			return err
		case entry.IsDir() && (hidden || !recursive):
			if !hidden {
				notice(fmt.Sprintf("%s is a subdirectory and is left out; -R reads it too", name))
			}
			return fs.SkipDir
		case !entry.IsDir() && !hidden && slices.Contains([]string{".yaml", ".yml", ".json"}, strings.ToLower(filepath.Ext(name))):
			names = append(names, name)
		}
		return nil
	})
	if err == nil && len(names) == 0 {
		err = fmt.Errorf("%s holds no .yaml, .yml or .json file", path)
	}
	return names, err
}

// Size returns the bytes in the files that a recursive Read would take from a directory, without reading them. It counts
// nothing of a kustomization, nor of what Read will fail on.
func Size(dir string) (size int64) {
	if kustomize.Is(dir) || kustomize.In(dir) != "" {
		return 0
	}
	names, _ := expand(dir, true, func(string) {})
	for _, name := range names {
		if info, err := os.Stat(name); err == nil {
			size += info.Size()
		}
	}
	return size
}

// Name returns a name for the record of a path: the directory's, or the file's without its extension.
func Name(path string) string {
	if path == Stdin {
		return ""
	}
	if full, err := filepath.Abs(path); err == nil {
		path = full
	}
	if kustomize.Is(path) {
		path = filepath.Dir(path)
	}
	name := filepath.Base(path)
	if info, err := os.Stat(path); err == nil && info.IsDir() {
		return name
	} else if err == nil && !info.Mode().IsRegular() {
		return "" // a pipe, such as /dev/fd/63
	}
	return cmp.Or(strings.TrimSuffix(name, filepath.Ext(name)), name)
}

// Definition checks files of manifests and returns them as one text, each as it was written.
func Definition(files []File) (string, error) {
	var faults yamlfile.Errors
	var parts []string
	values := 0
	for _, file := range files {
		docs, err := manifest.Parse(file.Data)
		for _, doc := range docs {
			if values += countValues(doc.Object.Object); values > yamlfile.MaxNodes {
				return "", fmt.Errorf("with %s, the files together have more than the limit of %d values", file.Name, yamlfile.MaxNodes)
			}
			if fault := sops.CheckPlain(doc.Object.Object); fault != nil {
				err = yamlfile.Errorf(doc.Line, "%v", fault)
			}
		}
		if errors.Is(err, manifest.ErrNoObjects) && len(files) > 1 {
			continue
		}
		if err != nil && isBundle(file.Data) {
			err = errors.New("this is a kolla bundle's list of services; deploy one with `xosctl bundle apply SERVICE`")
		}
		if err != nil && file.Built {
			file.Name = "the output of " + file.Name
		} else if err != nil && (filepath.Base(file.Name) == chart.File || kustomize.Is(file.Name)) {
			err = errors.New("a chart or a kustomization in a subdirectory is not built; name its folder with -f")
		}
		if err != nil {
			faults.Add(yamlfile.InFile(file.Name, err))
			continue
		}
		text, err := yamlfile.Decode(file.Data)
		if err != nil || len(files) == 1 {
			return text, err
		}
		// The base name alone, so that the text is the same wherever the command is run from.
		parts = append(parts, fmt.Sprintf("---\n# Source: %+q\n%s\n", filepath.Base(file.Name), strings.TrimSuffix(text, "\n")))
	}
	if err := faults.Err(); err != nil {
		return "", err
	}
	definition := strings.Join(parts, "")
	if _, err := manifest.Parse([]byte(definition)); err != nil {
		return "", yamlfile.InFile("the files joined", cmp.Or(repeatedAcross(files), err))
	}
	return definition, nil
}

func countValues(data any) int {
	count := 1
	switch v := data.(type) {
	case []any:
		for _, item := range v {
			count += countValues(item)
		}
	case map[string]any:
		for _, member := range v {
			count += countValues(member)
		}
	}
	return count
}

var bundleKey = regexp.MustCompile(`(?m)^kolla-kubernetes:`)

func isBundle(data []byte) bool {
	text, _ := yamlfile.Decode(data) // What is not text is no bundle.
	return bundleKey.MatchString(text)
}

// repeatedAcross names the objects that stand in two of the files.
func repeatedAcross(files []File) error {
	var faults yamlfile.Errors
	seen := map[[4]string]string{}
	for _, file := range files {
		docs, _ := manifest.Parse(file.Data) // Each file has been checked.
		for _, doc := range docs {
			o := doc.Object
			key := [4]string{o.GroupVersionKind().Group, o.GetKind(), o.GetNamespace(), o.GetName()}
			if first, repeated := seen[key]; repeated && o.GetName() != "" {
				faults = append(faults, &yamlfile.Error{File: file.Name, Line: doc.Line, Message: fmt.Sprintf("%s %q is in %s too", o.GetKind(), o.GetName(), first)})
			}
			seen[key] = file.Name
		}
	}
	return faults.Err()
}
