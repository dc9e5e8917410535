package coreserver

import (
	"context"

	"github.com/xosync/xosync/proto/xospb"
)

type synchronizers struct {
	xospb.UnimplementedSynchronizersServer
	server *Server
}

func (y synchronizers) GetResults(ctx context.Context, key *xospb.RecordKey) (*xospb.Results, error) {
	m, err := modelNamed(key.Model)
	if err != nil {
		return nil, err
	}
	encoded, err := y.server.store.Results(ctx, m, key.Id)
	return &xospb.Results{Json: encoded}, err
}
