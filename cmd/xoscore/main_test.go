package main

import (
	"bytes"
	"context"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"io"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/xosync/xosync/models"
	"github.com/xosync/xosync/pkg/coreclient"
)

const patience = time.Minute

// output is a log that may be read while it is written.
type output struct {
	mu   sync.Mutex
	text bytes.Buffer
}

func (o *output) Write(data []byte) (int, error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.text.Write(data)
}

func (o *output) String() string {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.text.String()
}

// inEmptyFolder also clears the variables that the command reads.
func inEmptyFolder(t *testing.T) {
	t.Chdir(t.TempDir())
	for _, variable := range os.Environ() {
		if name, _, _ := strings.Cut(variable, "="); strings.HasPrefix(name, "XOS_") {
			t.Setenv(name, "")
		}
	}
}

func run(ctx context.Context, log io.Writer, args ...string) error {
	cmd := newCommand()
	cmd.SetArgs(args)
	cmd.SetErr(log)
	return cmd.ExecuteContext(ctx)
}

type running struct {
	api, web string
	log      *output
	stop     func()
}

func (r running) awaitLog(t *testing.T, text string) {
	require.Eventually(t, func() bool { return strings.Contains(r.log.String(), text) }, patience, 5*time.Millisecond, text)
}

func start(t *testing.T, args ...string) running {
	ctx, cancel := context.WithCancel(context.Background())
	r, ended := running{log: &output{}}, make(chan error, 1)
	go func() {
		ended <- run(ctx, r.log, append([]string{"--listen=127.0.0.1:0", "--http-listen=127.0.0.1:0", "--log-format=json"}, args...)...)
	}()
	r.stop = sync.OnceFunc(func() {
		cancel()
		require.NoError(t, <-ended)
	})
	t.Cleanup(r.stop)
	r.awaitLog(t, "serving HTTP")
	addresses := regexp.MustCompile(`"address":"([^"]+)"`).FindAllStringSubmatch(r.log.String(), 2)
	r.api, r.web = addresses[0][1], addresses[1][1]
	return r
}

func dial(t *testing.T, config coreclient.Config) *coreclient.Client {
	client, err := coreclient.Dial(config)
	require.NoError(t, err)
	t.Cleanup(func() { client.Close() })
	return client
}

func addImage(ctx context.Context, client *coreclient.Client, name string) (models.Record, error) {
	return client.Do(ctx, coreclient.Op{Verb: coreclient.Create, Record: models.New(models.Image, models.Values{"name": models.Text(name)})})
}

func get(t *testing.T, client *http.Client, url, accept string) (*http.Response, string) {
	request, err := http.NewRequestWithContext(t.Context(), http.MethodGet, url, nil)
	require.NoError(t, err)
	request.Header.Set("Accept", accept)
	request.Close = true
	response, err := client.Do(request)
	require.NoError(t, err)
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	require.NoError(t, err)
	return response, string(body)
}

func TestAFirstStart(t *testing.T) {
	inEmptyFolder(t)
	t.Setenv("XOS_SYNCHRONIZER_PASSWORD", "for xosync")
	core := start(t)
	info, err := os.Stat("xoscore.db.password")
	require.NoError(t, err)
	require.Equal(t, os.FileMode(0o600), info.Mode())
	password, err := coreclient.ReadPassword("@xoscore.db.password")
	require.NoError(t, err)
	require.NotContains(t, core.log.String(), password)
	_, err = addImage(t.Context(), dial(t, coreclient.Config{Addr: core.api, Username: "xosync", Password: "for xosync"}), "a")
	require.NoError(t, err)

	for path, want := range map[string]string{
		"/healthz": "ok", "/readyz": "ok", "/": "/custom_type/slice", "/metrics": `xoscore_records{model="Image",state="dirty"} 1`,
	} {
		response, body := get(t, http.DefaultClient, "http://"+core.web+path, "*/*")
		require.Equal(t, http.StatusOK, response.StatusCode)
		require.Contains(t, body, want)
	}
	response, _ := get(t, http.DefaultClient, "http://"+core.web, "text/html")
	require.Equal(t, "/status/", response.Request.URL.Path)

	core.stop()
	t.Setenv("XOS_PASSWORD", "too late")
	core = start(t)
	require.Contains(t, core.log.String(), "XOS_PASSWORD counts at the first start only")
	_, err = dial(t, coreclient.Config{Addr: core.api, Password: password}).Get(t.Context(), models.Image, 1)
	require.NoError(t, err)
}

func TestCommandsBesideTheServer(t *testing.T) {
	inEmptyFolder(t)
	t.Setenv("XOS_PASSWORD", "first")
	t.Setenv("XOS_DB", filepath.Join("my data", "core.db"))
	core := start(t)
	admin := dial(t, coreclient.Config{Addr: core.api, Password: "first"})
	require.NoError(t, run(t.Context(), io.Discard, "backup", "the backup"))
	lost, err := addImage(t.Context(), admin, "lost")
	require.NoError(t, err)
	require.ErrorContains(t, run(t.Context(), io.Discard, "backup", os.Getenv("XOS_DB")), "would replace")

	require.NoError(t, run(t.Context(), io.Discard, "restore", "the backup"))
	_, err = admin.Get(t.Context(), models.Image, lost.GetId())
	require.True(t, coreclient.IsNotFound(err))

	t.Setenv("XOS_NEW_PASSWORD", "second")
	require.NoError(t, run(t.Context(), io.Discard, "user", "ann"))
	_, err = addImage(t.Context(), dial(t, coreclient.Config{Addr: core.api, Username: "ann", Password: "second"}), "new")
	require.ErrorContains(t, err, "read-only")
	require.NoError(t, run(t.Context(), io.Discard, "user", "ann", "--role=admin"))
	made, err := addImage(t.Context(), dial(t, coreclient.Config{Addr: core.api, Username: "ann", Password: "second"}), "new")
	require.NoError(t, err)
	require.Greater(t, made.GetId(), lost.GetId())
}

func TestRefusalsLeaveNothingBehind(t *testing.T) {
	inEmptyFolder(t)
	for args, message := range map[string]string{
		"--listen=:0": "is not loopback",
		"--listen=127.0.0.1:0 --http-listen=0.0.0.0:0": "--http-listen 0.0.0.0:0 is not loopback",
		"--listen=50055":           "must be HOST:PORT",
		"--tls-cert=a":             "go together",
		"--tls-cert=a --tls-key=b": "--tls-cert: open a",
		"--listen=127.0.0.1:0 --encryption-key-file=k": "cannot read the encryption keys",
		"backup out":          "--db names no database",
		"backup":              "takes one argument",
		"restore absent":      "no such file",
		"user ann --role=god": "--role must be",
		"serve":               "unknown command",
	} {
		require.ErrorContains(t, run(t.Context(), io.Discard, strings.Fields(args)...), message)
	}
	left, err := os.ReadDir(".")
	require.NoError(t, err)
	require.Empty(t, left)
}

// writeCertificate makes a self-signed pair, and returns a client that trusts it alone.
func writeCertificate(t *testing.T, certFile, keyFile string) *http.Client {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	require.NoError(t, err)
	template := &x509.Certificate{NotAfter: time.Now().Add(time.Hour), IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)}}
	certDER, err := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	require.NoError(t, err)
	keyDER, err := x509.MarshalPKCS8PrivateKey(key)
	require.NoError(t, err)
	certPEM, roots := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certDER}), x509.NewCertPool()
	require.NoError(t, os.WriteFile(certFile, certPEM, 0o600))
	require.NoError(t, os.WriteFile(keyFile, pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: keyDER}), 0o600))
	roots.AppendCertsFromPEM(certPEM)
	return &http.Client{Transport: &http.Transport{TLSClientConfig: &tls.Config{RootCAs: roots}}}
}

func TestTLSFollowsItsFiles(t *testing.T) {
	inEmptyFolder(t)
	t.Setenv("XOS_PASSWORD", "first")
	old := writeCertificate(t, "cert", "key")
	core := start(t, "--tls-cert=cert", "--tls-key=key")
	servedWithTheFile := func(trusting *http.Client) {
		_, body := get(t, trusting, "https://"+core.web+"/readyz", "")
		require.Equal(t, "ok\n", body)
		_, err := dial(t, coreclient.Config{Addr: core.api, Password: "first", CAFile: "cert"}).Get(t.Context(), models.Site, 1)
		require.NoError(t, err)
	}
	servedWithTheFile(old)
	_, err := dial(t, coreclient.Config{Addr: core.api, Password: "first"}).Get(t.Context(), models.Site, 1)
	require.Error(t, err, "plaintext")

	renewed := writeCertificate(t, "next", "key")
	servedWithTheFile(old)
	require.Contains(t, core.log.String(), "keeping the old certificate")
	require.NoError(t, os.Rename("next", "cert"))
	servedWithTheFile(renewed)
}
