// Package sops has the user's own sops program decrypt files. Plain text passes through pipes only, never a disk.
package sops

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"maps"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/xosync/xosync/pkg/yamlfile"
)

var (
	ciphertext = regexp.MustCompile(`^ENC\[AES256_GCM,data:[^,]*,iv:[^,]+,tag:[^,]+,type:\w+\]$`)
	dotenvMark = regexp.MustCompile(`(?m)^sops_mac=ENC\[`)
	iniMark    = regexp.MustCompile(`(?ms)^\[sops\]$.*^mac\s*=\s*ENC\[`)
)

// Decrypt returns the plain text of a file, and whether it was encrypted. Any other file is returned as it is.
func Decrypt(ctx context.Context, name string, data []byte) (plain []byte, encrypted bool, err error) {
	text, _ := yamlfile.Decode(data) // What is not text is not from sops.
	format := formatOf(name, text)
	if format == "" {
		return data, false, nil
	}
	cmd := exec.CommandContext(ctx, "sops", "--decrypt", "--input-type", format, "--output-type", format, "/dev/stdin")
	var complaint bytes.Buffer
	cmd.Stdin, cmd.Stderr = strings.NewReader(text), &complaint
	switch plain, err = cmd.Output(); {
	case errors.Is(err, exec.ErrNotFound):
		return nil, true, fmt.Errorf("%s is encrypted with SOPS, and the program sops is not on the PATH; install it", name)
	case err != nil:
		return nil, true, fmt.Errorf("%s is encrypted with SOPS, and sops cannot decrypt it (%w):\n%s", name, err, strings.TrimSpace(complaint.String()))
	}
	return plain, true, nil
}

// formatOf returns sops's name for the format of an encrypted file, or "" for another file.
func formatOf(name, text string) string {
	if !strings.Contains(text, "ENC[") {
		return ""
	}
	roots, _ := yamlfile.Documents([]byte(text)) // It may have one of the other formats.
	for _, root := range roots {
		if yamlfile.Lookup(root, "sops", "mac") == nil {
			continue
		}
		// Sops wraps a file of a format that it does not know, by its extension, in JSON with the one key "data".
		wrapped := len(yamlfile.Entries(root)) == 2 && ciphertext.MatchString(yamlfile.Text(yamlfile.Lookup(root, "data")))
		switch {
		case !strings.HasPrefix(strings.TrimSpace(text), "{"):
			return "yaml"
		case wrapped && filepath.Ext(name) != ".json":
			return "binary"
		}
		return "json"
	}
	switch {
	case dotenvMark.MatchString(text):
		return "dotenv"
	case iniMark.MatchString(text):
		return "ini"
	}
	return ""
}

// CheckPlain refuses JSON data in which a value is still ciphertext, as when a file has lost its sops section.
func CheckPlain(data any) error {
	if path, found := findCiphertext(data); found {
		return fmt.Errorf("%s is SOPS ciphertext, which is never applied; it must come from a whole encrypted file, with its sops section", strings.TrimPrefix(path, "."))
	}
	return nil
}

func findCiphertext(data any) (path string, found bool) {
	switch v := data.(type) {
	case string:
		return "", strings.HasPrefix(v, "ENC[") && ciphertext.MatchString(v)
	case []any:
		for i, item := range v {
			if rest, found := findCiphertext(item); found {
				return fmt.Sprintf("[%d]%s", i, rest), true
			}
		}
	case map[string]any:
		for _, key := range slices.Sorted(maps.Keys(v)) {
			if rest, found := findCiphertext(v[key]); found {
				return "." + key + rest, true
			}
		}
	}
	return "", false
}
