package upgrade_test

import (
	"context"
	"crypto/rand"
	"encoding/base64"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/xosync/xosync/deploy/sandbox"
)

const patience = 2 * time.Minute

// A site is one installation: a cluster, a core's address, and the files that outlast any version of the programs.
type site struct {
	cluster   *sandbox.Cluster
	dir, addr string
}

func newSite(t *testing.T) *site {
	cluster, err := sandbox.Start(t.Context(), sandbox.Options{Controllers: true, Node: true})
	require.NoError(t, err)
	t.Cleanup(cluster.Stop)
	s := &site{cluster: cluster, dir: t.TempDir()}
	s.addr, err = sandbox.FreeAddr()
	require.NoError(t, err)
	s.write(t, "password", rand.Text())
	s.write(t, "keys", base64.StdEncoding.EncodeToString([]byte((rand.Text() + rand.Text())[:32])))
	return s
}

func (s *site) write(t *testing.T, name, text string) {
	require.NoError(t, os.WriteFile(filepath.Join(s.dir, name), []byte(text), 0o600))
}

// command gives the daemons their settings as variables. xosctl has only the context that the release saved.
func (s *site) command(bin, line string) *exec.Cmd {
	words := strings.Fields(line)
	cmd := exec.Command(filepath.Join(bin, words[0]), words[1:]...)
	cmd.Dir = s.dir
	cmd.Env = []string{"HOME=" + s.dir, "KUBECONFIG=" + s.cluster.Kubeconfig}
	if words[0] != "xosctl" {
		cmd.Env = append(cmd.Env, "XOS_ADDR="+s.addr, "XOS_PASSWORD=@password")
	}
	return cmd
}

// run returns the output of a program from the folder bin, which must succeed.
func (s *site) run(t *testing.T, bin, line string) string {
	t.Helper()
	var messages strings.Builder
	cmd := s.command(bin, line)
	cmd.Stderr = &messages
	output, err := cmd.Output()
	require.NoError(t, err, "%s\n%s%s", cmd, output, messages.String())
	return string(output)
}

func (s *site) kubectl(t *testing.T, line string) string {
	t.Helper()
	return s.run(t, filepath.Dir(s.cluster.Kubectl), "kubectl "+line)
}

// serve runs a daemon until the test ends.
func (s *site) serve(t *testing.T, bin, line string) {
	addr, err := sandbox.FreeAddr()
	require.NoError(t, err)
	daemon, err := sandbox.StartProcess(s.command(bin, line+" --http-listen="+addr), filepath.Join(t.TempDir(), "log"))
	require.NoError(t, err)
	t.Cleanup(func() {
		if err := daemon.Stop(); err != nil || t.Failed() {
			t.Errorf("%s ended with %v; its log ends:\n%s", line, err, daemon.Tail())
		}
	})
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	defer cancel()
	require.NoError(t, daemon.Await(ctx, sandbox.Probe(http.DefaultClient, "http://"+addr+"/readyz")))
}

// xoscore is the start of a command line for a database.
func xoscore(database string) string { return "xoscore --encryption-key-file=keys --db=" + database }
