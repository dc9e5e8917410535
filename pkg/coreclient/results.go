package coreclient

import (
	"context"
	"encoding/json"

	"google.golang.org/grpc/codes"

	"github.com/xosync/xosync/models"
	"github.com/xosync/xosync/proto/xospb"
)

// Results returns what the record's synchronizer last found out about its objects, or nil if it has stored nothing.
// A core that keeps no results fails with Unimplemented.
func (c *Client) Results(ctx context.Context, record models.Record) (*models.Results, error) {
	reply, err := c.synchronizers.GetResults(ctx, keyOf(record))
	if err != nil || len(reply.Json) == 0 {
		return nil, needsXoscore(err, "keeps no results for objects")
	}
	var results models.Results
	if err := json.Unmarshal(reply.Json, &results); err != nil {
		return nil, errorf(codes.Internal, "the results of %s are malformed: %v", models.Describe(record), err)
	}
	return &results, nil
}

func keyOf(record models.Record) *xospb.RecordKey {
	return &xospb.RecordKey{Model: models.Of(record).Name, Id: record.GetId()}
}

// needsXoscore words the answer of a core that lacks a call. Other errors pass.
func needsXoscore(err error, lack string) error {
	if Code(err) != codes.Unimplemented {
		return err
	}
	return errorf(codes.Unimplemented, "this core %s; that needs a current xoscore", lack)
}
