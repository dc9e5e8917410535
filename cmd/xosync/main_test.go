package main

import (
	"context"
	"flag"
	"fmt"
	"io"
	"log"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/xosync/xosync/deploy/sandbox"
)

// patience bounds every wait for a condition.
var patience = flag.Duration("patience", 2*time.Minute, "longest wait for a condition")

var shared struct {
	once    sync.Once
	cluster *sandbox.Cluster
	bin     string
	races   raceReports
	err     error
}

func TestMain(m *testing.M) {
	// The tests mostly wait, so more of them can run at once than there are cores.
	_ = flag.Set("test.parallel", "8")
	races, err := newRaceReports()
	if err != nil {
		log.Fatal(err)
	}
	shared.races = races
	code := m.Run()
	if err := races.collect(); err != nil {
		log.Print(err)
		code = 1
	}
	if shared.cluster != nil {
		shared.cluster.Stop()
	}
	os.Exit(code)
}

// sharedCluster returns the control plane of all tests, which has controllers and a simulated node.
// A test that disturbs the whole of it must not be parallel.
func sharedCluster(t testing.TB) *sandbox.Cluster {
	shared.once.Do(func() {
		if shared.bin, shared.err = sandbox.Build(context.Background()); shared.err == nil {
			shared.cluster, shared.err = sandbox.Start(context.Background(), sandbox.Options{Controllers: true, Node: true})
		}
	})
	require.NoError(t, shared.err)
	return shared.cluster
}

// process is a running xosync.
type process struct{ *sandbox.Process }

// startXosync runs the real program until the test ends, and shows its log if the test fails.
func startXosync(t testing.TB, env []string, args ...string) process {
	sharedCluster(t)
	p, err := spawn(filepath.Join(t.TempDir(), "xosync.log"), env, args...)
	require.NoError(t, err)
	t.Cleanup(func() {
		if p.Kill(); t.Failed() {
			t.Log(p.log())
		}
	})
	return p
}

func spawn(log string, env []string, args ...string) (process, error) {
	cmd := exec.Command(xosyncProgram(), append([]string{"--http-listen=127.0.0.1:0"}, args...)...)
	cmd.Env = append(slices.Clip(env), shared.races.setting())
	p, err := sandbox.StartProcess(cmd, log)
	return process{p}, err
}

func (p process) log() string {
	text, _ := os.ReadFile(p.Log)
	return string(text)
}

var servingHTTP = regexp.MustCompile(`serving HTTP.*"address": ?"([^"]+)"`)

// get returns one of its pages, after the status code.
func (p process) get(path string) (string, error) {
	found := servingHTTP.FindAllStringSubmatch(p.log(), -1)
	if found == nil {
		return "", fmt.Errorf("xosync serves no HTTP yet")
	}
	reply, err := http.Get("http://" + found[len(found)-1][1] + path)
	if err != nil {
		return "", err
	}
	defer reply.Body.Close()
	body, err := io.ReadAll(reply.Body)
	return fmt.Sprintf("%d %s", reply.StatusCode, body), err
}

// poll returns nil as soon as check does, or its last error when patience is at an end.
func poll(check func() error) error {
	deadline := time.Now().Add(*patience)
	for pause := 10 * time.Millisecond; ; pause = min(2*pause, 250*time.Millisecond) {
		err := check()
		if err == nil || time.Now().After(deadline) {
			return err
		}
		time.Sleep(pause)
	}
}
