// Package contexts keeps the saved ways to reach cores. It stores where a password is, never the password,
// and in files of their own the sessions of xosctl login.
package contexts

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/xosync/xosync/pkg/coreclient"
	"github.com/xosync/xosync/pkg/yamlfile"
)

// Context is one saved core.
type Context struct {
	Core         string `yaml:"core,omitempty"`
	Username     string `yaml:"username,omitempty"`
	PasswordFile string `yaml:"password-file,omitempty"`
	TokenFile    string `yaml:"token-file,omitempty"`
	CAFile       string `yaml:"ca-file,omitempty"`
	ServerName   string `yaml:"server-name,omitempty"`
	Plaintext    bool   `yaml:"plaintext,omitempty"`
}

// File holds the contexts.
type File struct {
	Current  string             `yaml:"current,omitempty"`
	Contexts map[string]Context `yaml:"contexts"`

	path string
}

// Load reads $XOSCTL_CONFIG, else xosctl/config.yaml in the user's configuration directory. A missing file is empty.
func Load() (*File, error) {
	file := &File{path: os.Getenv("XOSCTL_CONFIG")}
	if dir, err := os.UserConfigDir(); file.path == "" && err == nil {
		file.path = filepath.Join(dir, "xosctl", "config.yaml")
	}
	data, err := yamlfile.ReadFile(file.path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	if _, err := yamlfile.Document(data); err != nil {
		return nil, yamlfile.InFile(file.path, err)
	}
	// The library refuses an unknown key only when it reads the text itself.
	text, _ := yamlfile.Decode(data) // Document has decoded it.
	decoder := yaml.NewDecoder(strings.NewReader(text))
	decoder.KnownFields(true)
	if err := decoder.Decode(file); err != nil && !errors.Is(err, io.EOF) {
		return nil, fmt.Errorf("cannot read the contexts in %s: %w", file.path, err)
	}
	if file.Contexts == nil {
		file.Contexts = map[string]Context{}
	}
	return file, nil
}

// Save replaces the file in one step.
func (f *File) Save() error {
	if f.path == "" {
		return errors.New("there is no home directory to keep contexts in; name a file in XOSCTL_CONFIG")
	}
	var text bytes.Buffer
	encoder := yaml.NewEncoder(&text)
	encoder.SetIndent(2)
	if err := encoder.Encode(f); err != nil {
		return err
	}
	return replace(f.path, text.Bytes())
}

// replace writes a private file in one step.
func replace(path string, content []byte) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	draft := fmt.Sprintf("%s.%d", path, os.Getpid())
	defer os.Remove(draft)
	if err := os.WriteFile(draft, content, 0o600); err != nil {
		return err
	}
	return os.Rename(draft, path)
}

// Names returns the names of the contexts in order.
func (f *File) Names() []string { return slices.Sorted(maps.Keys(f.Contexts)) }

// Get returns a context by its name.
func (f *File) Get(name string) (Context, error) {
	saved, ok := f.Contexts[name]
	if !ok {
		return Context{}, fmt.Errorf("there is no context %q; `xosctl context list` shows those that exist", name)
	}
	return saved, nil
}

// Resolve layers the sources of a connection: flags, then the environment, then the current context. A context that is
// asked for by name counts as a flag. A context is left out if another core is named, so that its password and its
// waiver of TLS go to no other address.
func (f *File) Resolve(flags, env coreclient.Config, asked string) (coreclient.Config, error) {
	name := cmp.Or(asked, f.Current)
	if name == "" {
		return flags.Or(env), nil
	}
	saved, err := f.Get(name)
	if err != nil {
		return coreclient.Config{}, err
	}
	config := coreclient.Config{
		Addr: cmp.Or(saved.Core, coreclient.DefaultAddr), Username: saved.Username,
		CAFile: saved.CAFile, ServerName: saved.ServerName, Plaintext: saved.Plaintext,
	}
	if saved.PasswordFile != "" {
		config.Password = "@" + saved.PasswordFile
	}
	if saved.TokenFile != "" {
		config.Token = "@" + saved.TokenFile
	}
	if asked != "" {
		return flags.Or(config).Or(env), nil
	}
	if given := flags.Or(env); given.Addr != "" && given.Addr != config.Addr {
		return given, nil
	}
	return flags.Or(env).Or(config), nil
}
