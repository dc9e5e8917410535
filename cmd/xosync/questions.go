package main

import (
	"context"
	"io"
	"maps"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/util/flowcontrol"

	"github.com/xosync/xosync/pkg/coreclient"
	"github.com/xosync/xosync/pkg/daemon/attendant"
	"github.com/xosync/xosync/pkg/daemon/cluster"
	"github.com/xosync/xosync/pkg/daemon/inspect"
	"github.com/xosync/xosync/steps"
)

const (
	// Logs, events and lookups have a rate of calls to themselves, so that no flood of questions uses up that of the syncs.
	inspectionQPS, inspectionBurst = 50, 100
	// inspectionsAtOnce is for logs, and again for events. Most of so many only wait for the next line.
	inspectionsAtOnce  = 16
	maxInspectionBytes = 256 << 20

	lookupsAtOnce  = 2
	lookupTime     = 30 * time.Second
	maxLookupBytes = 32 << 20

	plansAtOnce  = 2
	planTime     = 5 * time.Minute
	maxPlanBytes = 128 << 20
)

// attend shows the core that this xosync is alive, and answers its questions, until ctx ends.
func (d *daemon) attend(ctx context.Context, t *term) {
	served := func() int32 {
		if service := t.scheduler.Service(); service != nil {
			return service.GetId()
		}
		return 0
	}
	handlers := d.readingHandlers(t, served)
	forecaster := steps.Forecaster{Scheduler: t.scheduler, Applier: t.applier}
	handlers[coreclient.PlanQuestion] = attendant.Handler{Answer: forecaster.Answer, AtOnce: plansAtOnce, Timeout: planTime, MaxBytes: maxPlanBytes}
	for kind, handler := range handlers {
		handlers[kind] = t.admitting(handler)
	}
	// The first read tells the cluster. Tries before it would only lengthen the pause before the one that can succeed.
	select {
	case <-t.mirror.Loaded():
		attendant.Run(ctx, attendant.Config{Client: d.client, Log: d.log, Cluster: served, Handlers: handlers})
	case <-ctx.Done():
	}
}

// admitting keeps a handler from answering for another cluster than the one that the records are bound to.
func (t *term) admitting(handler attendant.Handler) attendant.Handler {
	answer := handler.Answer
	handler.Answer = func(ctx context.Context, question attendant.Question, out io.Writer) error {
		if err := t.binding.Admit(ctx); err != nil {
			return err
		}
		return answer(ctx, question, out)
	}
	return handler
}

func refusing(cause error, kinds ...string) map[string]attendant.Handler {
	handlers := map[string]attendant.Handler{}
	for _, kind := range kinds {
		handlers[kind] = attendant.Handler{Answer: func(context.Context, attendant.Question, io.Writer) error { return cause }}
	}
	return handlers
}

// readingHandlers answers the questions that only read.
func (d *daemon) readingHandlers(t *term, served func() int32) map[string]attendant.Handler {
	config := rest.CopyConfig(t.sentinel.Config)
	config.RateLimiter = flowcontrol.NewTokenBucketRateLimiter(inspectionQPS, inspectionBurst)
	connection, err := cluster.Connect(config)
	if err != nil {
		return refusing(err, coreclient.LogsQuestion, coreclient.EventsQuestion, coreclient.LookupQuestion)
	}
	inspection := steps.Inspection{Inspector: inspect.Inspector{Cluster: connection}, Client: d.client, Cluster: served, RequireAccount: d.requireAccount}
	lookup := steps.Lookup{Config: t.steps, Cluster: connection, Service: t.scheduler.Service}
	handlers := map[string]attendant.Handler{
		coreclient.LogsQuestion:   {Answer: inspection.Logs, AtOnce: inspectionsAtOnce, MaxBytes: maxInspectionBytes},
		coreclient.EventsQuestion: {Answer: inspection.Events, AtOnce: inspectionsAtOnce, MaxBytes: maxInspectionBytes},
		coreclient.LookupQuestion: {Answer: lookup.Answer, AtOnce: lookupsAtOnce, Timeout: lookupTime, MaxBytes: maxLookupBytes},
	}
	if !d.logsAndEvents {
		off := status.Error(codes.FailedPrecondition, "logs and events are turned off for this cluster, by xosync's --logs-and-events=false")
		maps.Copy(handlers, refusing(off, coreclient.LogsQuestion, coreclient.EventsQuestion))
	}
	return handlers
}
