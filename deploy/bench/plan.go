package main

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"github.com/xosync/xosync/deploy/bench/internal/workload"
)

const planMethod = `One resource record holds %d ConfigMaps, which are synced. Each contender is a new process, timed from its start to its
exit, that compares them with a file in which every one has a new value, and prints the diffs. Both have the API server
try each change in a dry run. They go in a shuffled order, after one run each that is not counted. The CPU time of
xosctl plan is that of xosctl and xosync together.`

// A differ is a command that exits with 1 when it has printed differences.
type differ struct {
	series
	args []string
}

func (b *bench) planRow(ctx context.Context) error {
	c, err := startCluster(ctx)
	if err != nil {
		return err
	}
	defer c.stop()
	s, err := b.newSite(ctx, c, asOneBlob, b.objects)
	if err != nil {
		return err
	}
	defer s.stop()
	if _, err := s.sync(ctx, "plan"); err != nil {
		return err
	}
	file := filepath.Join(b.dir, "edited.yaml")
	if err := os.WriteFile(file, []byte(strings.ReplaceAll(workload.Manifest(0, b.objects), "-edit-0-", "-edit-1-")), 0o600); err != nil {
		return err
	}
	kubectl := &differ{series{name: "kubectl diff"}, []string{
		c.Kubectl, "--kubeconfig", c.Kubeconfig, "--cache-dir", filepath.Join(b.dir, "kubectl-cache"), "diff", "--server-side", "--force-conflicts", "-f", file,
	}}
	xosctl := &differ{series{name: "xosctl plan"}, []string{filepath.Join(b.binDir, "xosctl"), "plan", "-f", file, "--name", workload.Name(0)}}
	for run := range b.runs + 1 {
		for _, d := range shuffled([]*differ{kubectl, xosctl}, run) {
			seconds, spent, err := s.runDiffer(ctx, d)
			if err != nil {
				return err
			} else if run > 0 {
				d.add(spent, seconds)
			}
		}
	}
	b.section("A plan", planMethod, b.objects)
	b.compare(&kubectl.series, &kubectl.series, &xosctl.series)
	b.judge(verdict{"plan", fmt.Sprintf("%d changed ConfigMaps", b.objects), xosctl.against(&kubectl.series), atMost, 0.5, "× kubectl diff"})
	return nil
}

func (s *site) runDiffer(ctx context.Context, d *differ) (float64, cost, error) {
	m, err := s.startMeter(ctx)
	if err != nil {
		return 0, cost{}, err
	}
	var diffs, messages strings.Builder
	cmd, began := exec.CommandContext(ctx, d.args[0], d.args[1:]...), time.Now()
	cmd.Env, cmd.Stdout, cmd.Stderr = append(s.core.env(s.core.config.Username), "PATH="+os.Getenv("PATH"), "HOME="+s.dir), &diffs, &messages
	err = cmd.Run()
	seconds := time.Since(began).Seconds()
	if shown := strings.Count(diffs.String(), "-edit-1-"); cmd.ProcessState.ExitCode() != 1 || shown != s.size {
		return 0, cost{}, fmt.Errorf("%s showed %d of %d changes (%w): %s", d.name, shown, s.size, err, messages.String())
	}
	spent, err := m.read(ctx, s.size)
	spent.cpu[contender] += (cmd.ProcessState.UserTime() + cmd.ProcessState.SystemTime()).Seconds()
	return seconds, spent, err
}
