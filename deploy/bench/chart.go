package main

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/xosync/xosync/deploy/bench/internal/workload"
	"github.com/xosync/xosync/deploy/sandbox"
	"github.com/xosync/xosync/deploy/sandbox/toolcache"
)

const chartMethod = `A chart of %d ConfigMaps, a template for each, is installed, and then upgraded with a value that changes them all.
Each command is timed from its start to its exit, and a watch confirms every object. xosync and xoscore are running already.
Helm has its default flags, so it waits for nothing; xosctl has --wait, and returns when the record is OK.
Each run has new names, the two go in a shuffled order, and a first run warms the API server and is not counted.`

const chartObjects = 200

const chartTemplate = `apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ .Release.Name }}-%[1]d
  labels: {{- include "labels" . | nindent 4 }}
data:
  %[2]s: {{ .Values.value | quote }}
`

const chartHelpers = `{{- define "labels" -}}
app.kubernetes.io/name: {{ .Chart.Name }}
app.kubernetes.io/instance: {{ .Release.Name }}
{{- end }}`

func writeChart(dir string) error {
	files := map[string]string{"Chart.yaml": "{apiVersion: v2, name: bench, version: 1.0.0}", "templates/_helpers.tpl": chartHelpers}
	for i := range chartObjects {
		files[fmt.Sprintf("templates/map-%d.yaml", i)] = fmt.Sprintf(chartTemplate, i, workload.Key)
	}
	err := os.MkdirAll(filepath.Join(dir, "templates"), 0o750)
	for name, text := range files {
		err = errors.Join(err, os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600))
	}
	return err
}

// An installer is a program that installs or upgrades a release.
type installer struct {
	name string
	// command is followed by the release's name.
	command []string
	// steps are the install and the upgrade.
	steps [2]*series
}

func (b *bench) chartRow(ctx context.Context) error {
	helmDir, err := toolcache.Helm(ctx)
	if err != nil {
		return err
	}
	dir := filepath.Join(b.dir, "chart")
	if err := writeChart(dir); err != nil {
		return err
	}
	c, err := startCluster(ctx)
	if err != nil {
		return err
	}
	defer c.stop()
	s := &site{bench: b, cluster: c}
	if s.core, err = b.startCore(ctx); err != nil {
		return err
	}
	defer s.stop()
	if err := s.startXosync(); err != nil {
		return err
	}
	if err := s.xosync.Await(ctx, sandbox.Probe(http.DefaultClient, s.xosync.url+"/readyz")); err != nil {
		return err
	}
	helm := &installer{name: "helm", command: []string{filepath.Join(helmDir, "helm"), "upgrade", "--install"}}
	xosctl := &installer{name: "xosctl", command: []string{filepath.Join(b.binDir, "xosctl"), "apply", "--wait", "--name"}}
	chartArgs := map[*installer][]string{helm: {dir}, xosctl: {"-f", dir}}
	for run := range b.runs + 1 {
		for _, in := range shuffled([]*installer{helm, xosctl}, run) {
			for edit, step := range []string{"install", "upgrade"} {
				if run <= 1 {
					in.steps[edit] = &series{name: in.name + ", " + step}
				}
				if err := s.release(ctx, in, fmt.Sprint(in.name, run), edit, chartArgs[in]); err != nil {
					return fmt.Errorf("%s, %s: %w", in.name, step, err)
				}
			}
		}
	}
	b.section("A chart", chartMethod, chartObjects)
	for edit, step := range []string{"install", "upgrade"} {
		b.compare(helm.steps[edit], helm.steps[edit], xosctl.steps[edit])
		b.judge(verdict{"chart", fmt.Sprintf("%s %d objects", step, chartObjects), xosctl.steps[edit].against(helm.steps[edit]), atMost, 0.5, "× Helm"})
	}
	return nil
}

// release times one command.
func (s *site) release(ctx context.Context, in *installer, name string, edit int, chartArgs []string) error {
	value := workload.Value(name, edit)
	contents := make([]content, chartObjects)
	for i := range contents {
		contents[i] = content{fmt.Sprintf("%s-%d", name, i), value}
	}
	all := s.cluster.expect(contents...)
	args := slices.Concat(in.command[1:], []string{name}, chartArgs, []string{"-n", workload.Namespace, "--set", "value=" + value})
	cmd := exec.CommandContext(ctx, in.command[0], args...)
	cmd.Env = append(s.core.env(s.core.config.Username), "KUBECONFIG="+s.cluster.Kubeconfig, "HOME="+s.core.dir)
	m, err := s.startMeter(ctx)
	if err != nil {
		return err
	}
	began := time.Now()
	if output, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("%w: %s", err, strings.TrimSpace(string(output)))
	}
	seconds := time.Since(began).Seconds()
	if _, err := all.secondsSince(ctx, began); err != nil {
		return err
	}
	spent, err := m.read(ctx, chartObjects)
	own := (cmd.ProcessState.UserTime() + cmd.ProcessState.SystemTime()).Seconds()
	spent.cpu[contender], spent.cpu[elsewhere] = spent.cpu[contender]+own, max(0, spent.cpu[elsewhere]-own)
	in.steps[edit].add(spent, seconds)
	return err
}
