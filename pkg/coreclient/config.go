package coreclient

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"net/netip"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/pflag"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/credentials/insecure"

	"github.com/xosync/xosync/pkg/internal/reread"
	"github.com/xosync/xosync/pkg/yamlfile"
)

// The defaults of a Config.
const (
	DefaultAddr     = "127.0.0.1:50055"
	DefaultUsername = "admin@opencord.org"
)

// Config says how to reach a core. An empty field is unset, so that sources can be layered with Or.
type Config struct {
	Addr     string
	Username string
	// Password is the password, or @FILE. Like CAFile, that file may be replaced while the client runs.
	Password string
	// Token, unless empty, is sent in place of the name and the password. It may be @FILE too.
	Token string
	// CAFile holds the certificates to trust, in place of the system's. Giving it asks for TLS on loopback too.
	CAFile string
	// ServerName is the name to expect in the core's certificate, if not the host of Addr.
	ServerName string
	// Plaintext allows a connection without TLS to a host other than loopback.
	Plaintext bool
}

// AddFlags binds the connection flags. The password has none, because command lines are public.
func (c *Config) AddFlags(flags *pflag.FlagSet) {
	flags.StringVar(&c.Addr, "core", "", "address of the XOS core (default $XOS_ADDR, else "+DefaultAddr+")")
	flags.StringVar(&c.CAFile, "core-ca", "", "PEM `file` with the CA of the core's certificate (default $XOS_CA_FILE, else the system's)")
	flags.StringVar(&c.ServerName, "core-server-name", "", "`name` to expect in the core's certificate")
	flags.BoolVar(&c.Plaintext, "plaintext", false, "talk to a core that is not on loopback without TLS")
}

// FromEnv reads XOS_ADDR, XOS_USERNAME, XOS_PASSWORD, XOS_TOKEN and XOS_CA_FILE.
func FromEnv() Config {
	return Config{
		Addr: os.Getenv("XOS_ADDR"), Username: os.Getenv("XOS_USERNAME"),
		Password: os.Getenv("XOS_PASSWORD"), Token: os.Getenv("XOS_TOKEN"), CAFile: os.Getenv("XOS_CA_FILE"),
	}
}

// Or fills the unset fields of c from fallback. A password of c goes before the fallback's token.
func (c Config) Or(fallback Config) Config {
	if c.Token == "" && c.Password == "" {
		c.Token = fallback.Token
	}
	return Config{
		Addr: cmp.Or(c.Addr, fallback.Addr), Username: cmp.Or(c.Username, fallback.Username),
		Password: cmp.Or(c.Password, fallback.Password), Token: c.Token, CAFile: cmp.Or(c.CAFile, fallback.CAFile),
		ServerName: cmp.Or(c.ServerName, fallback.ServerName), Plaintext: c.Plaintext || fallback.Plaintext,
	}
}

// ReadPassword returns a password as given, or for @FILE the file's first line without the spaces around it.
func ReadPassword(given string) (string, error) {
	path, isFile := strings.CutPrefix(given, "@")
	if !isFile {
		return given, nil
	}
	content, err := yamlfile.ReadFile(path)
	switch {
	case errors.Is(err, fs.ErrNotExist) && !filepath.IsAbs(path):
		// The name is not shown, because it may be a password that happens to start with @.
		return "", errors.New("the password starts with @, so it names a file, but there is no such file; " +
			"give the file's full path, and keep a password that itself starts with @ in a file")
	case err != nil:
		return "", fmt.Errorf("cannot read the password: %w", err)
	}
	text, err := yamlfile.Decode(content)
	if err != nil {
		return "", fmt.Errorf("cannot read the password: %w", yamlfile.InFile(path, err))
	}
	password := strings.TrimSpace(firstLine(text))
	if password == "" {
		return "", fmt.Errorf("the first line of %s holds no password", path)
	}
	return password, nil
}

// IsLoopback reports whether a HOST:PORT address stays on this machine.
func IsLoopback(addr string) bool {
	host, _, _ := net.SplitHostPort(addr)
	ip, err := netip.ParseAddr(host)
	return host == "localhost" || err == nil && ip.IsLoopback()
}

func (c Config) usesTLS() bool {
	return !c.Plaintext && (!IsLoopback(c.Addr) || c.CAFile != "" || c.ServerName != "")
}

func (c Config) transport() (credentials.TransportCredentials, error) {
	if _, _, err := net.SplitHostPort(c.Addr); err != nil {
		return nil, fmt.Errorf("the core's address must be HOST:PORT, not %q", c.Addr)
	}
	if !c.usesTLS() {
		return insecure.NewCredentials(), nil
	}
	config, err := reread.New(reread.ClientTLS{CAFile: c.CAFile, ServerName: c.ServerName}.Read)
	if err != nil {
		return nil, fmt.Errorf("cannot read the core's CA: %w", err)
	}
	return renewingTLS{credentials.NewTLS(config()), config}, nil
}

// renewingTLS trusts the CA that its file holds at the time of each connection.
type renewingTLS struct {
	credentials.TransportCredentials
	config func() *tls.Config
}

func (r renewingTLS) ClientHandshake(ctx context.Context, authority string, socket net.Conn) (net.Conn, credentials.AuthInfo, error) {
	return credentials.NewTLS(r.config()).ClientHandshake(ctx, authority, socket)
}
