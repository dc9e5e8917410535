package main

import (
	"context"
	"fmt"
	"net/http"
	"os"
	"slices"

	dto "github.com/prometheus/client_model/go"
	"github.com/prometheus/common/expfmt"
	"github.com/prometheus/common/model"
	"github.com/prometheus/procfs"
)

// A spender uses CPU time.
type spender int

const (
	// contender is xosync, kubectl or the limit.
	contender spender = iota
	xoscore
	apiServer
	etcd
	benchItself
	elsewhere
	spenders
)

var spenderNames = [spenders]string{"contender", "xoscore", "apiserver", "etcd", "bench", "elsewhere"}

// A cost is what a run used.
type cost struct {
	objects                int
	cpu                    [spenders]float64
	calls, writes, commits float64
}

// A meter measures from its start until it is read. Any of its parts may be nil.
type meter struct {
	cluster *cluster
	core    *core
	// contender returns the CPU seconds so far.
	contender func() (float64, error)
	before    cost
}

// start and read keep the servers' work on their own metrics out of the CPU time.
func (m *meter) start(ctx context.Context) error {
	if err := m.count(ctx, &m.before); err != nil {
		return err
	}
	return m.time(&m.before)
}

func (m *meter) read(ctx context.Context, objects int) (cost, error) {
	c := cost{objects: objects}
	if err := m.time(&c); err != nil {
		return c, err
	}
	if err := m.count(ctx, &c); err != nil {
		return c, err
	}
	c.calls, c.writes, c.commits = c.calls-m.before.calls, c.writes-m.before.writes, c.commits-m.before.commits
	for who := range spenders {
		c.cpu[who] -= m.before.cpu[who]
	}
	// The kernel samples the machine's time, and counts that of a process exactly.
	c.cpu[elsewhere] = max(0, c.cpu[elsewhere])
	return c, nil
}

func (m *meter) count(ctx context.Context, c *cost) error {
	if m.cluster != nil {
		families, err := scrape(ctx, m.cluster.http, m.cluster.Config.Host)
		if err != nil {
			return err
		}
		// The API server renews a Lease of its own.
		counted := func(l labels) bool { return l["resource"] != "leases" }
		if c.calls, err = families.sum("apiserver_request_total", counted); err != nil {
			return err
		}
		c.writes, err = families.sum("apiserver_request_total", func(l labels) bool {
			return counted(l) && !slices.Contains([]string{"GET", "LIST", "WATCH"}, l["verb"])
		})
		if err != nil {
			return err
		}
	}
	if m.core == nil {
		return nil
	}
	families, err := scrape(ctx, http.DefaultClient, m.core.url)
	if err == nil {
		c.commits, err = families.sum("xoscore_commits_total", nil)
	}
	return err
}

func (m *meter) time(c *cost) (err error) {
	pids := map[spender]int{benchItself: os.Getpid()}
	if m.cluster != nil {
		pids[apiServer], pids[etcd] = m.cluster.apiServerPID, m.cluster.etcdPID
	}
	if m.core != nil {
		pids[xoscore] = m.core.PID()
	}
	for who, pid := range pids {
		if c.cpu[who], err = cpuSeconds(pid); err != nil {
			return err
		}
	}
	if m.contender != nil {
		if c.cpu[contender], err = m.contender(); err != nil {
			return err
		}
	}
	c.cpu[elsewhere], err = machineSeconds()
	for who := range elsewhere {
		c.cpu[elsewhere] -= c.cpu[who]
	}
	return err
}

func machineSeconds() (float64, error) {
	proc, err := procfs.NewDefaultFS()
	if err != nil {
		return 0, err
	}
	machine, err := proc.Stat()
	all := machine.CPUTotal
	return all.User + all.Nice + all.System + all.IRQ + all.SoftIRQ + all.Steal, err
}

func cpuSeconds(pid int) (float64, error) {
	process, err := procfs.NewProc(pid)
	if err != nil {
		return 0, err
	}
	stat, err := process.Stat()
	return stat.CPUTime(), err
}

// childPID finds the one running child of this process that has the name.
func childPID(name string) (int, error) {
	processes, err := procfs.AllProcs()
	if err != nil {
		return 0, err
	}
	for _, process := range processes {
		if stat, err := process.Stat(); err == nil && stat.PPID == os.Getpid() && stat.Comm == name {
			return process.PID, nil
		}
	}
	return 0, fmt.Errorf("%s is not running", name)
}

type (
	metrics map[string]*dto.MetricFamily
	labels  map[string]string
)

func scrape(ctx context.Context, client *http.Client, server string) (metrics, error) {
	body, err := get(ctx, client, server+"/metrics")
	if err != nil {
		return nil, err
	}
	defer body.Close()
	parser := expfmt.NewTextParser(model.UTF8Validation)
	return parser.TextToMetricFamilies(body)
}

// sum adds up the counters or gauges of a name that match, or all for nil. A missing name is an error, lest it pass for 0.
func (m metrics) sum(name string, match func(labels) bool) (total float64, err error) {
	if m[name] == nil {
		return 0, fmt.Errorf("there is no metric %s", name)
	}
	for _, metric := range m[name].GetMetric() {
		l := labels{}
		for _, pair := range metric.GetLabel() {
			l[pair.GetName()] = pair.GetValue()
		}
		if match == nil || match(l) {
			total += metric.GetCounter().GetValue() + metric.GetGauge().GetValue()
		}
	}
	return total, nil
}
