package main

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/metadata"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/yaml"

	"github.com/xosync/xosync/deploy/bench/internal/workload"
	"github.com/xosync/xosync/deploy/sandbox"
	"github.com/xosync/xosync/models"
	"github.com/xosync/xosync/pkg/coreclient"
)

const appsMethod = `%d applications, each a Deployment of no replicas, a ServiceAccount, a Service and an Ingress. Each contender is a
new process on a new API server that %d applications have warmed. A controller-manager runs, and is "elsewhere".
A run ends when the contender has ended, and a watch has seen every Deployment observed and every Service's Endpoints.
The limit applies %d applications at once, and kubectl has one file. xosync finds a dirty resource record for each
application in a new xoscore, and has ended when all of them are OK.`

// warmingApps come after those that are timed, so that the names differ.
const warmingApps = 50

// An appsContender applies the applications, and returns when it holds them to be done.
type appsContender func(context.Context, *cluster, *appsRun) error

// An appsRun is timed from the contender's call of start.
type appsRun struct {
	meter meter
	began time.Time
	// acted is closed once the controllers have acted on all applications.
	acted chan struct{}
	// stop ends what the contender has left running.
	stop func()
}

func (r *appsRun) start(ctx context.Context) error {
	err := r.meter.start(ctx)
	r.began = time.Now()
	return err
}

func (b *bench) appsRow(ctx context.Context) error {
	type turn struct {
		series
		apply appsContender
	}
	limit, kubectl, xosync := &turn{series{name: "the limit"}, b.appsByLimit}, &turn{series{name: "kubectl"}, b.appsByKubectl}, &turn{series{name: "xosync"}, b.appsByXosync}
	for run := range b.runs {
		progress("run %d of %d", run+1, b.runs)
		for _, t := range shuffled([]*turn{limit, xosync, kubectl}, run) {
			if err := b.timeApps(ctx, &t.series, t.apply); err != nil {
				return fmt.Errorf("%s: %w", t.name, err)
			}
		}
	}
	b.section("Applications", appsMethod, b.objects, warmingApps, workload.Parallelism)
	b.compare(&limit.series, &limit.series, &kubectl.series, &xosync.series)
	b.judge(verdict{"apps", fmt.Sprintf("%d applications, until all are OK", b.objects), xosync.against(&limit.series), atMost, 1.35, "× the limit"})
	return nil
}

func (b *bench) timeApps(ctx context.Context, into *series, apply appsContender) error {
	c, err := startClusterWith(ctx, sandbox.Options{Controllers: true})
	if err != nil {
		return err
	}
	defer c.stop()
	err = workload.InParallel(ctx, warmingApps, func(ctx context.Context, i int) error {
		return workload.ApplyApp(ctx, c.client.RESTClient(), b.objects+i)
	})
	if err == nil {
		err = c.awaitApps(ctx, warmingApps)
	}
	if err != nil {
		return err
	}
	run := &appsRun{meter: meter{cluster: c}, acted: make(chan struct{}), stop: func() {}}
	defer func() { run.stop() }()
	group, groupCtx := errgroup.WithContext(ctx)
	group.Go(func() error {
		defer close(run.acted)
		return c.awaitApps(groupCtx, warmingApps+b.objects)
	})
	group.Go(func() error { return apply(ctx, c, run) })
	if err := group.Wait(); err != nil {
		return err
	}
	seconds := time.Since(run.began).Seconds()
	spent, err := run.meter.read(ctx, b.objects*len(workload.Parts))
	into.add(spent, seconds)
	return err
}

// awaitApps returns once the controllers have acted on n applications.
func (c *cluster) awaitApps(ctx context.Context, n int) error {
	config := rest.CopyConfig(c.Config)
	config.WarningHandlerWithContext = rest.NoWarnings{} // Endpoints are deprecated, and still what xosync waits for
	client, err := metadata.NewForConfig(config)
	if err != nil {
		return err
	}
	// Metadata costs the least to watch, and its managedFields show that a status has been written.
	signs := map[schema.GroupVersionResource]string{
		{Group: "apps", Version: "v1", Resource: "deployments"}: `"f:observedGeneration"`,
		{Version: "v1", Resource: "endpoints"}:                  "",
	}
	group, ctx := errgroup.WithContext(ctx)
	for resource, sign := range signs {
		group.Go(func() error {
			stream, err := client.Resource(resource).Namespace(workload.Namespace).Watch(ctx, metav1.ListOptions{})
			if err != nil {
				return err
			}
			defer stream.Stop()
			seen := map[string]bool{}
			for event := range stream.ResultChan() {
				if object, ok := event.Object.(*metav1.PartialObjectMetadata); ok && hasWritten(object, sign) {
					if seen[object.Name] = true; len(seen) == n {
						return nil
					}
				}
			}
			return fmt.Errorf("the watch of %s ended after %d of %d: %w", resource.Resource, len(seen), n, context.Cause(ctx))
		})
	}
	return group.Wait()
}

func hasWritten(object *metav1.PartialObjectMetadata, field string) bool {
	for _, entry := range object.ManagedFields {
		if strings.Contains(string(entry.FieldsV1.GetRawBytes()), field) {
			return true
		}
	}
	return field == ""
}

// appManifest is YAML, as people write it.
func appManifest(i int) (string, error) {
	var text strings.Builder
	for _, document := range workload.AppDocuments(i) {
		converted, err := yaml.JSONToYAML([]byte(document))
		if err != nil {
			return "", err
		}
		text.WriteString("---\n" + string(converted))
	}
	return text.String(), nil
}

func (b *bench) appsByLimit(ctx context.Context, c *cluster, run *appsRun) error {
	return b.appsByCommand(ctx, run, filepath.Join(b.dir, "limit"), "-kubeconfig", c.Kubeconfig, "-objects", strconv.Itoa(b.objects), "-apps")
}

func (b *bench) appsByKubectl(ctx context.Context, c *cluster, run *appsRun) error {
	var all []byte
	for i := range b.objects {
		manifest, err := appManifest(i)
		if err != nil {
			return err
		}
		all = append(all, manifest...)
	}
	file := filepath.Join(b.dir, "apps.yaml")
	if err := os.WriteFile(file, all, 0o600); err != nil {
		return err
	}
	return b.appsByCommand(ctx, run, c.Kubectl, b.kubectlApply(c, file)...)
}

func (b *bench) appsByCommand(ctx context.Context, run *appsRun, program string, args ...string) (err error) {
	if err := run.start(ctx); err != nil {
		return err
	}
	run.meter.contender, err = b.runToEnd(exec.CommandContext(ctx, program, args...))
	return err
}

func (b *bench) appsByXosync(ctx context.Context, c *cluster, run *appsRun) error {
	manifests := make([]string, b.objects)
	for i := range manifests {
		var err error
		if manifests[i], err = appManifest(i); err != nil {
			return err
		}
	}
	s, err := b.newSite(ctx, c, func(c *core, _ int) (ops []coreclient.Op) {
		for i, manifest := range manifests {
			ops = append(ops, c.resource(workload.AppName(i), manifest))
		}
		return ops
	}, b.objects)
	if err != nil {
		return err
	}
	run.stop, run.meter.core = s.stop, s.core
	if err := run.start(ctx); err != nil {
		return err
	}
	if err := s.startXosync(); err != nil {
		return err
	}
	run.meter.contender = s.xosync.cpu
	return s.profiled(ctx, s.xosync, "apps", func(ctx context.Context) error {
		// Not all can be OK before then, and asking would take CPU time from the work.
		select {
		case <-run.acted:
		case <-ctx.Done():
		}
		return s.core.awaitOK(ctx, models.KubernetesResourceInstance, s.stored)
	})
}
