package main

import (
	"context"
	"io"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/util/flowcontrol"

	"github.com/xosync/xosync/pkg/attendant"
	"github.com/xosync/xosync/pkg/cluster"
	"github.com/xosync/xosync/pkg/coreclient"
	"github.com/xosync/xosync/pkg/inspect"
	"github.com/xosync/xosync/steps"
)

const (
	// Logs and events have a rate of calls to themselves, so that no flood of questions uses up that of the syncs.
	inspectionQPS, inspectionBurst = 50, 100
	// inspectionsAtOnce is for each of the two. Most of so many only wait for the next line.
	inspectionsAtOnce  = 16
	maxInspectionBytes = 256 << 20
)

// attend shows the core that this xosync is alive, and answers its questions, until ctx ends.
func (d *daemon) attend(ctx context.Context, t *term) {
	served := func() int32 {
		if service := t.scheduler.Service(); service != nil {
			return service.GetId()
		}
		return 0
	}
	handlers := d.inspectionHandlers(t, served)
	for kind, handler := range handlers {
		handlers[kind] = t.admitting(handler)
	}
	attendant.Run(ctx, attendant.Config{Client: d.client, Log: d.log, Cluster: served, Handlers: handlers})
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

func (d *daemon) inspectionHandlers(t *term, served func() int32) map[string]attendant.Handler {
	refusing := func(cause error) map[string]attendant.Handler {
		refuse := attendant.Handler{Answer: func(context.Context, attendant.Question, io.Writer) error { return cause }}
		return map[string]attendant.Handler{coreclient.LogsQuestion: refuse, coreclient.EventsQuestion: refuse}
	}
	if !d.logsAndEvents {
		return refusing(status.Error(codes.FailedPrecondition, "logs and events are turned off for this cluster, by xosync's --logs-and-events=false"))
	}
	config := rest.CopyConfig(t.sentinel.Config)
	config.RateLimiter = flowcontrol.NewTokenBucketRateLimiter(inspectionQPS, inspectionBurst)
	connection, err := cluster.Connect(config)
	if err != nil {
		return refusing(err)
	}
	inspection := steps.Inspection{Inspector: inspect.Inspector{Cluster: connection}, Client: d.client, Cluster: served, RequireAccount: d.requireAccount}
	return map[string]attendant.Handler{
		coreclient.LogsQuestion:   {Answer: inspection.Logs, AtOnce: inspectionsAtOnce, MaxBytes: maxInspectionBytes},
		coreclient.EventsQuestion: {Answer: inspection.Events, AtOnce: inspectionsAtOnce, MaxBytes: maxInspectionBytes},
	}
}
