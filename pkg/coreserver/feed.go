package coreserver

import (
	"context"

	"google.golang.org/grpc"

	"github.com/xosync/xosync/pkg/store"
	"github.com/xosync/xosync/proto/xospb"
)

// clusterFilter returns the cluster that a read or a stream is limited to, given the one that it asks for. 0 is no limit.
func clusterFilter(_ context.Context, asked int32) int32 { return asked }

// watchCluster is Watch for one cluster.
func (s *Server) watchCluster(cluster int32, request *xospb.WatchRequest, stream grpc.ServerStreamingServer[xospb.Changes]) error {
	ctx := stream.Context()
	return s.store.WatchCluster(ctx, request.Origin, cluster, request.Cursor, func(feed store.Feed) error {
		if err := s.stillAllowed(ctx); err != nil {
			return err
		}
		for rest := feed.Changes; ; {
			n := min(len(rest), keysPerMessage)
			message := &xospb.Changes{Keys: make([]*xospb.RecordKey, n), More: n < len(rest), Cursor: feed.Cursor, Resumed: feed.Resumed}
			for i, change := range rest[:n] {
				message.Keys[i] = &xospb.RecordKey{Model: change.Model, Id: change.ID}
			}
			if err := stream.Send(message); err != nil || !message.More {
				return err
			}
			rest = rest[n:]
		}
	})
}
