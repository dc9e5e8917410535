package main

import (
	"context"
	"os"
	"path"
	"runtime"
	"strings"
	"sync/atomic"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"go.uber.org/zap"
	"google.golang.org/grpc"
	"k8s.io/client-go/rest"

	"github.com/xosync/xosync/pkg/coreclient"
	"github.com/xosync/xosync/pkg/daemon/cluster"
	"github.com/xosync/xosync/pkg/heap"
	"github.com/xosync/xosync/pkg/version"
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

func run(ctx context.Context, o options) (err error) {
	d := &daemon{options: o, metrics: prometheus.NewRegistry()}
	if d.log, err = o.log.New(os.Stderr); err != nil {
		return err
	}
	routeKlog(d.log)
	go heap.Pace(ctx)
	if !o.pprof {
		runtime.MemProfileRate = 0 // no one could read the samples
	}
	d.metrics.MustRegister(heap.Collector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	if err := d.configureCluster(); err != nil {
		return err
	}
	if d.client, err = coreclient.Dial(o.core, countCoreCalls(d.metrics)); err != nil {
		return err
	}
	defer d.client.Close()
	d.log.Info("starting", zap.String("version", version.String()), zap.String("cluster", d.kube.Host))
	if o.takeover && strings.Join(o.pull.KafkaBrokers, "") == "" {
		d.log.Warn("no Kafka brokers are given, so the pod events that other synchronizers may wait for are not published; see --kafka-brokers")
	}
	if o.dryRun {
		return d.preview(ctx, os.Stdout)
	}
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
	if d.kube, d.namespace, err = cluster.FollowConfig(d.kubeconfig, d.log); err != nil {
		return err
	}
	d.kube.UserAgent, d.kube.QPS = "xosync/"+version.String(), -1
	if d.qps > 0 {
		d.kube.RateLimiter = cluster.NewRateLimiter(d.qps, d.burst)
	}
	cluster.CountCalls(d.kube, d.metrics)
	if d.leaderElect {
		cluster.YieldToLease(d.kube)
	}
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
