package coreclient

import (
	"context"

	"github.com/xosync/xosync/models"
	"github.com/xosync/xosync/proto/xospb"
)

// Versions returns a record as each of its latest edits left it, newest first. The real core fails it with Unimplemented.
func (c *Client) Versions(ctx context.Context, record models.Record) ([]models.Record, error) {
	history, err := c.extras.GetHistory(ctx, &xospb.RecordKey{Model: models.Of(record).Name, Id: record.GetId()})
	if err != nil {
		return nil, err
	}
	versions := make([]models.Record, len(history.Revisions))
	for i, revision := range history.Revisions {
		if versions[i], err = unpack(models.Of(record), revision.Record); err != nil {
			return nil, err
		}
	}
	return versions, nil
}
