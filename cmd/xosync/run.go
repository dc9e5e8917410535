package main

import (
	"context"
	"os"
	"path"
	"sync"
	"sync/atomic"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"go.uber.org/zap"
	"google.golang.org/grpc"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/util/flowcontrol"

	"github.com/xosync/xosync/pkg/applier"
	"github.com/xosync/xosync/pkg/cluster"
	"github.com/xosync/xosync/pkg/coreclient"
	"github.com/xosync/xosync/pkg/dropin"
	"github.com/xosync/xosync/pkg/heap"
	"github.com/xosync/xosync/pkg/mirror"
	"github.com/xosync/xosync/pkg/scheduler"
	"github.com/xosync/xosync/pkg/version"
	"github.com/xosync/xosync/steps"
	"github.com/xosync/xosync/steps/pull"
)

// daemon is what lasts as long as the process.
type daemon struct {
	options
	log       *zap.Logger
	metrics   *prometheus.Registry
	client    *coreclient.Client
	kube      *rest.Config
	namespace string
	// term is nil on a standby.
	term atomic.Pointer[term]
}

// term is what lasts from an election until the lease is lost. Nothing read in one term is trusted in the next.
type term struct {
	metrics *prometheus.Registry
	mirror  *mirror.Mirror
	cluster *cluster.Cluster
}

func run(ctx context.Context, o options) (err error) {
	d := &daemon{options: o, metrics: prometheus.NewRegistry()}
	if d.log, err = o.log.New(os.Stderr); err != nil {
		return err
	}
	routeKlog(d.log)
	go heap.Pace(ctx)
	d.metrics.MustRegister(collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	if err := d.configureCluster(); err != nil {
		return err
	}
	if d.client, err = coreclient.Dial(o.core, countCoreCalls(d.metrics)); err != nil {
		return err
	}
	defer d.client.Close()
	d.log.Info("starting", zap.String("version", version.String()), zap.String("cluster", d.kube.Host))
	stop, err := d.serveHTTP()
	if err != nil {
		return err
	}
	defer stop()
	if o.leaderElect {
		return cluster.Lease{Config: d.kube, Namespace: d.namespace, Name: o.leaseName, Log: d.log}.Lead(ctx, d.work)
	}
	return d.work(ctx)
}

func (d *daemon) configureCluster() (err error) {
	if d.kube, d.namespace, err = cluster.LoadConfig(d.kubeconfig); err != nil {
		return err
	}
	d.kube.UserAgent, d.kube.QPS = "xosync/"+version.String(), -1
	if d.qps > 0 {
		d.kube.RateLimiter = flowcontrol.NewTokenBucketRateLimiter(d.qps, d.burst)
	}
	cluster.CountCalls(d.kube, d.metrics)
	return nil
}

func countCoreCalls(metrics prometheus.Registerer) grpc.DialOption {
	calls := promauto.With(metrics).NewCounterVec(prometheus.CounterOpts{
		Name: "xosync_core_calls_total", Help: "Calls to the core.",
	}, []string{"method", "code"})
	return grpc.WithChainUnaryInterceptor(func(ctx context.Context, method string, request, reply any, conn *grpc.ClientConn, invoke grpc.UnaryInvoker, options ...grpc.CallOption) error {
		err := invoke(ctx, method, request, reply, conn, options...)
		calls.WithLabelValues(path.Base(method), coreclient.Code(err).String()).Inc()
		return err
	})
}

// work syncs until ctx ends, and returns when nothing is writing any more.
func (d *daemon) work(ctx context.Context) (err error) {
	ctx, cancel := context.WithCancel(ctx)
	var running sync.WaitGroup
	defer running.Wait()
	defer cancel()

	t := &term{metrics: prometheus.NewRegistry()}
	if t.cluster, err = cluster.Connect(d.kube); err != nil {
		return err
	}
	events, err := cluster.NewEventRecorder(ctx, d.kube, "xosync")
	if err != nil {
		return err
	}
	config := &steps.Config{Cluster: t.cluster, Namespace: d.namespace, Takeover: d.takeover, RequireAccount: d.requireAccount}
	all := steps.All(config)
	t.mirror = mirror.New(mirror.Config{
		Client: d.client, Models: scheduler.Models(all), Shared: steps.Shared,
		PollInterval: d.pollInterval, ResyncInterval: d.resyncInterval, Log: d.log,
		Prepare: func(ctx context.Context) error { return dropin.Prepare(ctx, d.client, d.log) },
	})
	sched := scheduler.New(scheduler.Config{Mirror: t.mirror, Steps: all, Service: d.service, Workers: d.workers, Log: d.log, Metrics: t.metrics})
	puller, err := pull.New(pull.Config{
		Options: d.pull, Cluster: d.kube, Client: d.client, Mirror: t.mirror, Service: sched.Service, Wake: sched.Wake, Log: d.log, Metrics: t.metrics,
	})
	if err != nil {
		return err
	}
	config.BeforePodReap = puller.BeforeReap
	config.Applier = applier.New(ctx, applier.Config{
		Cluster: t.cluster, Namespaces: d.namespaces, SkipReadiness: !d.readiness, Events: events, Metrics: t.metrics,
		Wake: func(owner applier.Mark) {
			if key, ok := steps.KeyOf(owner); ok {
				sched.Wake(key)
			}
		},
	})
	d.term.Store(t)
	defer d.term.Store(nil)

	// Discovery runs while the core is read. If it fails, the first record asks again.
	running.Go(func() { _, _ = t.cluster.Catalog(ctx, time.Time{}) })
	running.Go(func() { t.mirror.Run(ctx) })
	running.Go(func() { d.attend(ctx, sched) })
	running.Go(func() { puller.Run(ctx) })
	running.Go(func() { steps.ReportStrays(ctx, config.Applier, t.mirror, d.log, t.metrics) })
	running.Go(func() {
		t.cluster.Monitor(ctx, func(err error) {
			if err != nil {
				d.log.Warn("lost the cluster", zap.Error(err))
			} else {
				d.log.Info("the cluster answers")
			}
			sched.WakeAll()
		})
	})
	err = sched.Run(ctx)
	cancel()
	running.Wait()
	config.Applier.Wait()
	return err
}
