package main

import (
	"context"

	"github.com/xosync/xosync/pkg/attendant"
	"github.com/xosync/xosync/pkg/scheduler"
)

// attend shows the core that this xosync is alive, and answers its questions, until ctx ends.
func (d *daemon) attend(ctx context.Context, sched *scheduler.Scheduler) {
	attendant.Run(ctx, attendant.Config{
		Client: d.client, Log: d.log,
		Cluster: func() int32 {
			if service := sched.Service(); service != nil {
				return service.GetId()
			}
			return 0
		},
		Handlers: map[string]attendant.Handler{},
	})
}
