package main

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"time"

	"github.com/xosync/xosync/deploy/bench/internal/workload"
	"github.com/xosync/xosync/deploy/sandbox"
)

const bulkMethod = `Each contender is a new process, timed from its start until a watch has seen %d ConfigMaps of %d bytes.
The limit makes %d server-side applies at once, with the typed client and protobuf; the wide limit makes %d, as xosync does.
kubectl has one file, and its discovery cached.
xosync finds the records dirty in a new xoscore; "enacted" is when none is left so, and ends its costs.
They share one warmed API server, go in a shuffled order, and the ConfigMaps are deleted after each.`

// A bulkRow is one way to store the workload.
type bulkRow struct {
	name, work         string
	shape              shape
	target             float64
	inCluster, enacted series
}

func (b *bench) bulkRows(ctx context.Context) error {
	c, err := startCluster(ctx)
	if err != nil {
		return err
	}
	defer c.stop()
	if err := b.warm(ctx, c); err != nil {
		return err
	}
	if _, _, err := b.runKubectl(ctx, c, 1); err != nil {
		return err
	}
	if err := c.clear(ctx, 1); err != nil {
		return err
	}

	limit, wide, kubectl := &series{name: "the limit"}, &series{name: "the wide limit"}, &series{name: "kubectl"}
	timed := func(into *series, run timedRun) func() error {
		return func() error {
			seconds, spent, err := run(ctx, c, b.objects)
			into.add(spent, seconds)
			return err
		}
	}
	turns := []func() error{timed(limit, b.limitOf(workload.Parallelism)), timed(wide, b.limitOf(workload.WideParallelism)), timed(kubectl, b.runKubectl)}
	all := []*series{limit, wide, kubectl}
	var rows []*bulkRow
	for _, row := range []*bulkRow{
		{name: "records", work: "%d dirty KubernetesConfigMaps", shape: asRecords, target: 1.35},
		{name: "blob", work: "one blob of %d ConfigMaps", shape: asOneBlob, target: 1.5},
		{name: "blobs", work: "%d blobs of one ConfigMap", shape: asBlobs, target: 2},
	} {
		if !b.wants(row.name) {
			continue
		}
		row.work = fmt.Sprintf(row.work, b.objects)
		row.inCluster.name, row.enacted.name = "xosync, "+row.name, "  enacted"
		rows, all = append(rows, row), append(all, &row.inCluster, &row.enacted)
		turns = append(turns, func() error {
			result, err := b.runXosync(ctx, c, row.shape, row.name)
			row.inCluster.add(result.cost, result.inCluster)
			row.enacted.seconds = append(row.enacted.seconds, result.enacted)
			return err
		})
	}
	for run := range b.runs {
		progress("run %d of %d", run+1, b.runs)
		for _, turn := range shuffled(turns, run) {
			if err := turn(); err != nil {
				return err
			}
			if err := c.clear(ctx, b.objects); err != nil {
				return err
			}
		}
	}

	b.section("Many objects", bulkMethod, b.objects, workload.Size, workload.Parallelism, workload.WideParallelism)
	b.compare(limit, all...)
	for _, row := range rows {
		b.judge(verdict{row.name, row.work, row.inCluster.against(limit), atMost, row.target, "× the limit"})
		if row.name == "records" {
			b.judge(verdict{row.name, "  until all are enacted", row.enacted.against(limit), atMost, 2, "× the limit"})
		}
	}
	return nil
}

// warm takes a new API server through its first applies, which are slower than later ones.
func (b *bench) warm(ctx context.Context, c *cluster) error {
	if _, _, err := b.limitOf(workload.Parallelism)(ctx, c, b.objects); err != nil {
		return err
	}
	return c.clear(ctx, b.objects)
}

func (b *bench) runXosync(ctx context.Context, c *cluster, as shape, profile string) (firstSync, error) {
	s, err := b.newSite(ctx, c, as, b.objects)
	if err != nil {
		return firstSync{}, err
	}
	defer s.stop()
	return s.sync(ctx, profile)
}

// A timedRun applies the first n ConfigMaps, and returns its seconds and its cost.
type timedRun func(ctx context.Context, c *cluster, n int) (float64, cost, error)

func (b *bench) limitOf(width int) timedRun {
	return func(ctx context.Context, c *cluster, n int) (float64, cost, error) {
		return b.runCommand(ctx, c, n, filepath.Join(b.dir, "limit"), "-kubeconfig", c.Kubeconfig, "-objects", strconv.Itoa(n), "-width", strconv.Itoa(width))
	}
}

func (b *bench) runKubectl(ctx context.Context, c *cluster, n int) (float64, cost, error) {
	file := filepath.Join(b.dir, "configmaps.yaml")
	if err := os.WriteFile(file, []byte(workload.Manifest(0, n)), 0o600); err != nil {
		return 0, cost{}, err
	}
	return b.runCommand(ctx, c, n, c.Kubectl, b.kubectlApply(c, file)...)
}

func (b *bench) kubectlApply(c *cluster, file string) (args []string) {
	return []string{"--kubeconfig", c.Kubeconfig, "--cache-dir", filepath.Join(b.dir, "kubectl-cache"), "apply", "--server-side", "-f", file}
}

// runCommand times a program that applies the first n ConfigMaps and exits.
func (b *bench) runCommand(ctx context.Context, c *cluster, n int, program string, args ...string) (float64, cost, error) {
	all, m := c.expectFirst(n), &meter{cluster: c}
	if err := m.start(ctx); err != nil {
		return 0, cost{}, err
	}
	began := time.Now()
	var err error
	if m.contender, err = b.runToEnd(exec.CommandContext(ctx, program, args...)); err != nil {
		return 0, cost{}, err
	}
	seconds, err := all.secondsSince(ctx, began)
	if err != nil {
		return 0, cost{}, err
	}
	spent, err := m.read(ctx, n)
	return seconds, spent, err
}

// runToEnd runs a program, and returns its CPU time as a meter's contender.
func (b *bench) runToEnd(cmd *exec.Cmd) (func() (float64, error), error) {
	name := filepath.Base(cmd.Path)
	process, err := sandbox.StartProcess(cmd, filepath.Join(b.dir, name+".log"))
	if err != nil {
		return nil, err
	}
	if err := process.Wait(); err != nil {
		return nil, fmt.Errorf("%s: %w; its log ends:\n%s", name, err, process.Tail())
	}
	return func() (float64, error) {
		return (cmd.ProcessState.UserTime() + cmd.ProcessState.SystemTime()).Seconds(), nil
	}, nil
}
