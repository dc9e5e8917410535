package coreclient

import (
	"context"
	"slices"

	"github.com/xosync/xosync/models"
	"github.com/xosync/xosync/proto/xospb"
)

// idsPerRead is a page of the core's.
const idsPerRead = 1000

// Survey returns the records of a model that may be other than OK, and the first hundred of the rest by name, with the
// number of those that it leaves out. That number is 0, and there are no records, unless the core can tell and there are
// many: then read them all. Records of derived models are not included.
func (c *Client) Survey(ctx context.Context, m *models.Model, withoutPayload bool) (records []models.Record, omitted int, err error) {
	if features, err := c.Features(ctx); err != nil || !features.Clusters || m.Served != nil {
		return nil, 0, err
	}
	survey, err := c.extras.Read(ctx, &xospb.ReadRequest{Model: m.Name, Survey: true})
	if err != nil {
		return nil, 0, err
	}
	for ids := range slices.Chunk(survey.Ids, idsPerRead) {
		page, err := c.readPages(ctx, m, &xospb.ReadRequest{Model: m.Name, Ids: ids, WithoutPayload: withoutPayload}, unshared)
		if err != nil {
			return nil, 0, err
		}
		records = append(records, page...)
	}
	return records, int(survey.Omitted), nil
}
