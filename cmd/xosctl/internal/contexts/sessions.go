package contexts

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"path/filepath"
)

// sessionPath is by address, so that a session goes to no other core.
func (f *File) sessionPath(addr string) string {
	sum := sha256.Sum256([]byte(addr))
	return filepath.Join(filepath.Dir(f.path), fmt.Sprintf("session-%x", sum[:12]))
}

// Session returns the token of the last login to a core as @FILE, or "" if there is none.
func (f *File) Session(addr string) string {
	if _, err := os.Stat(f.sessionPath(addr)); err != nil || f.path == "" {
		return ""
	}
	return "@" + f.sessionPath(addr)
}

// SaveSession keeps the token of a login.
func (f *File) SaveSession(addr, token string) error {
	if f.path == "" {
		return errors.New("there is no home directory to keep the session in; name a file in XOSCTL_CONFIG")
	}
	return replace(f.sessionPath(addr), []byte(token+"\n"))
}

// ForgetSession removes it.
func (f *File) ForgetSession(addr string) error { return os.Remove(f.sessionPath(addr)) }
