package main

import (
	"context"
	"crypto/rand"
	"errors"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/rogpeppe/go-internal/testscript"
	"github.com/stretchr/testify/require"

	"github.com/xosync/xosync/deploy/sandbox"
	"github.com/xosync/xosync/deploy/sandbox/toolcache"
	"github.com/xosync/xosync/models"
	"github.com/xosync/xosync/pkg/coreclient"
	"github.com/xosync/xosync/pkg/legacycore"
)

// TestOnACluster uses xosctl as people do, with the real xoscore and xosync and one real control plane.
// The manual's commands run on xoscore, and the scripts on a core that behaves like the real one too.
func TestOnACluster(t *testing.T) {
	if testing.Short() {
		t.Skip("needs an API server")
	}
	t.Parallel()
	bin, err := sandbox.Build(t.Context())
	require.NoError(t, err)
	cluster, err := sandbox.Start(t.Context(), sandbox.Options{Controllers: true, Node: true})
	require.NoError(t, err)
	t.Cleanup(cluster.Stop)

	t.Run("kolla samples", func(t *testing.T) { dryRunKollaSamples(t, cluster) })
	t.Run("manual", func(t *testing.T) { runManual(t, bin, cluster) })
	t.Run("teams", func(t *testing.T) { runTeams(t, startStack(t, bin, cluster, "xoscore")) })
	t.Run("questions", func(t *testing.T) { runQuestions(t, startStack(t, bin, cluster, "xoscore")) })
	for _, kind := range coreKinds {
		t.Run(kind, func(t *testing.T) { runClusterScripts(t, startStack(t, bin, cluster, kind), kind) })
	}
}

func runClusterScripts(t *testing.T, s *stack, kind string) {
	testscript.Run(t, testscript.Params{
		Dir:       "testdata/cluster",
		Condition: conditions(kind),
		Setup: func(env *testscript.Env) error {
			setScriptEnv(env)
			env.Vars = append(env.Vars, s.env...)
			// What a script leaves behind when it fails must not trip the same script on the other core.
			env.Setenv("NS", strings.TrimPrefix(filepath.Base(env.WorkDir), "script-")+"-"+kind)
			return nil
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){"until": until, "kubelet": kubelet},
	})
}

// until PATTERN PROGRAM [ARG...] runs a program again and again until its output matches.
func until(ts *testscript.TestScript, _ bool, args []string) {
	pattern := regexp.MustCompile("(?m)" + args[0])
	for deadline := time.Now().Add(patience); time.Now().Before(deadline); time.Sleep(250 * time.Millisecond) {
		_ = ts.Exec(args[1], args[2:]...) // The output decides, whatever the exit status.
		if pattern.MatchString(ts.ReadFile("stdout")) {
			return
		}
	}
	ts.Fatalf("the output never matched %s:\n%s%s", args[0], ts.ReadFile("stdout"), ts.ReadFile("stderr"))
}

// stack is a xoscore and a xosync, and the environment in which xosctl and kubectl reach them.
type stack struct {
	bin, dir string
	env      []string
}

func startStack(t *testing.T, bin string, cluster *sandbox.Cluster, kind string, xosyncArgs ...string) *stack {
	addr, err := sandbox.FreeAddr()
	require.NoError(t, err)
	s := &stack{bin: bin, dir: t.TempDir()}
	helm, err := toolcache.Helm(t.Context())
	if errors.Is(err, toolcache.ErrNoMicromamba) {
		helm, err = bin, nil // The scripts that need helm are then skipped.
	}
	require.NoError(t, err)
	s.env = []string{
		"PATH=" + strings.Join([]string{bin, filepath.Dir(cluster.Kubectl), helm, os.Getenv("PATH")}, string(filepath.ListSeparator)),
		"HOME=" + s.dir, "KUBECONFIG=" + cluster.Kubeconfig, "XOS_PASSWORD=" + rand.Text(),
	}
	s.startDaemon(t, "xoscore", "--listen", addr, "--db", filepath.Join(s.dir, "xos.db"))
	if kind == "real" {
		proxy, err := legacycore.Start(legacycore.Options{Backend: addr})
		require.NoError(t, err)
		t.Cleanup(proxy.Close)
		addr = proxy.Addr
	}
	s.env = append(s.env, "XOS_ADDR="+addr)
	s.startDaemon(t, "xosync", append(xosyncArgs, "--poll-interval", "500ms")...)
	if kind == "xoscore" {
		s.awaitStream(t)
	}
	return s
}

// awaitStream returns once xosync takes questions, which /readyz does not say.
func (s *stack) awaitStream(t *testing.T) {
	core := s.dial(t, coreclient.DefaultUsername)
	require.Eventually(t, func() bool {
		clusters, _ := core.Presence(t.Context())
		return slices.ContainsFunc(clusters, func(p models.Presence) bool { return p.Liveness == models.Live })
	}, patience, 20*time.Millisecond)
}

func (s *stack) startDaemon(t *testing.T, program string, args ...string) {
	addr, err := sandbox.FreeAddr()
	require.NoError(t, err)
	cmd := exec.Command(filepath.Join(s.bin, program), slices.Concat(args, []string{"--http-listen", addr})...)
	cmd.Env = s.env
	daemon, err := sandbox.StartProcess(cmd, filepath.Join(s.dir, program+".log"))
	require.NoError(t, err)
	t.Cleanup(func() {
		if daemon.Kill(); t.Failed() {
			t.Log(daemon.Tail())
		}
	})
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	defer cancel()
	require.NoError(t, daemon.Await(ctx, sandbox.Probe(http.DefaultClient, "http://"+addr+"/readyz")))
}
