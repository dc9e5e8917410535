// Package reread holds credentials whose files may be replaced while a program runs, as cert-manager and the kubelet do.
//
// Files that are gone or half written leave the last good value in use.
package reread

import (
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"strings"
	"sync"
	"time"

	"github.com/xosync/xosync/pkg/yamlfile"
)

// Interval is how long a value is used before its files are read again.
const Interval = time.Second

// New calls read, and returns its error or a function for the newest good value. That is safe for concurrent use,
// and calls read at most once in an Interval.
func New[T any](read func() (T, error)) (current func() T, err error) {
	value, err := read()
	if err != nil {
		return nil, err
	}
	var mu sync.Mutex
	readAt := time.Now()
	return func() T {
		mu.Lock()
		defer mu.Unlock()
		if time.Since(readAt) >= Interval {
			if newer, err := read(); err == nil {
				value = newer
			}
			readAt = time.Now()
		}
		return value
	}, nil
}

// ClientTLS names the PEM files of a TLS client. Without CAFile it trusts the system's authorities.
type ClientTLS struct{ CAFile, CertFile, KeyFile, ServerName string }

// Read returns the configuration that the files hold now.
func (c ClientTLS) Read() (*tls.Config, error) {
	config := &tls.Config{ServerName: c.ServerName, MinVersion: tls.VersionTLS12}
	if c.CAFile != "" {
		ca, err := readText(c.CAFile)
		if err != nil {
			return nil, err
		}
		if config.RootCAs = x509.NewCertPool(); !config.RootCAs.AppendCertsFromPEM(ca) {
			return nil, fmt.Errorf("%s holds no PEM certificate", c.CAFile)
		}
	}
	if c.CertFile == "" {
		return config, nil
	}
	cert, err := readText(c.CertFile)
	if err != nil {
		return nil, err
	}
	key, err := readText(c.KeyFile)
	if err != nil {
		return nil, err
	}
	pair, err := tls.X509KeyPair(cert, key)
	if err != nil {
		return nil, fmt.Errorf("%s and %s are not a certificate and its key: %w", c.CertFile, c.KeyFile, err)
	}
	config.Certificates = []tls.Certificate{pair}
	return config, nil
}

// FirstLine returns the first line of a file, without the spaces around it. It is an error if that leaves nothing.
func FirstLine(path string) (string, error) {
	text, err := readText(path)
	if err != nil {
		return "", err
	}
	line, _, _ := strings.Cut(string(text), "\n")
	if line = strings.TrimSpace(line); line == "" {
		return "", fmt.Errorf("the first line of %s is empty", path)
	}
	return line, nil
}

func readText(path string) ([]byte, error) {
	data, err := yamlfile.ReadFile(path)
	if err != nil {
		return nil, err
	}
	text, err := yamlfile.Decode(data)
	if err != nil {
		return nil, yamlfile.InFile(path, err)
	}
	return []byte(text), nil
}
