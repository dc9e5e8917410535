package coreclient

import (
	"context"
	"slices"

	"google.golang.org/grpc/metadata"

	"github.com/xosync/xosync/models"
	"github.com/xosync/xosync/proto/xospb"
)

// NoteHeader is the metadata that WithNote sets.
const NoteHeader = "x-xos-note-bin"

// WithNote returns a context whose writes have a short text beside them in xoscore's history and audit log.
// An update that is made as a synchronizer is then logged too.
func WithNote(ctx context.Context, note string) context.Context {
	return metadata.AppendToOutgoingContext(ctx, NoteHeader, note)
}

// Audit returns the latest entries that the filter selects, oldest first: at most limit, unless that is 0.
// More says that there are older ones. Like Deleted and Undelete, it fails with Unimplemented on other cores.
func (c *Client) Audit(ctx context.Context, filter models.AuditFilter, limit int) (entries []models.AuditEntry, more bool, err error) {
	request := &xospb.AuditRequest{User: filter.User, Model: nameOf(filter.Model), Name: filter.Name, Id: filter.ID}
	if !filter.Since.IsZero() {
		request.Since = models.Seconds(filter.Since)
	}
	if !filter.Until.IsZero() {
		request.Until = max(models.Seconds(filter.Until), 1)
	}
	for more = true; more && (limit == 0 || len(entries) < limit); {
		request.Limit = int32(min(max(limit-len(entries), 0), 1<<20))
		page, err := xospb.NewAuditClient(c.conn).ListEntries(ctx, request)
		if err != nil {
			return nil, false, needsXoscore(err, "keeps no audit log")
		}
		for _, e := range page.Entries {
			entries = append(entries, models.AuditEntry{
				Time: models.Time(e.Time).UTC(), User: e.User, Source: e.Source, Verb: e.Verb, Model: e.Model, Name: e.Name, ID: e.Id,
				Fields: e.Fields, Refused: e.Refused, Message: e.Message, Note: e.Note,
			})
		}
		request.Page, more = page.Next, page.Next != ""
	}
	slices.Reverse(entries)
	return entries, more, nil
}

func nameOf(m *models.Model) string {
	if m == nil {
		return ""
	}
	return m.Name
}

const keepsNoDeleted = "keeps no record once it is reaped"

// Deleted returns up to 1,000 records that Undelete can bring back, the latest deletion first. A nil model, an empty
// name and the id 0 each select all.
func (c *Client) Deleted(ctx context.Context, m *models.Model, name string, id int32) ([]models.DeletedRecord, error) {
	reply, err := xospb.NewAuditClient(c.conn).ListDeleted(ctx, &xospb.DeletedRequest{Model: nameOf(m), Name: name, Id: id})
	if err != nil {
		return nil, needsXoscore(err, keepsNoDeleted)
	}
	return unpackDeleted(reply.Records)
}

// UndeleteOptions change what Undelete does.
type UndeleteOptions struct {
	DryRun bool
	// SkipReplaced passes over a given record that has been made again. Otherwise that fails with AlreadyExists.
	SkipReplaced bool
}

// Undelete brings back deleted records, reaped or not, with what their deletion took along and what they need.
// It does all of that or nothing, and lists each record after those that it links to.
func (c *Client) Undelete(ctx context.Context, records []models.Record, options UndeleteOptions) ([]models.DeletedRecord, error) {
	request := &xospb.UndeleteRequest{DryRun: options.DryRun, SkipReplaced: options.SkipReplaced}
	for _, r := range records {
		request.Records = append(request.Records, keyOf(r))
	}
	reply, err := xospb.NewAuditClient(c.conn).Undelete(ctx, request)
	if err != nil {
		return nil, needsXoscore(err, keepsNoDeleted)
	}
	return unpackDeleted(reply.Records)
}

func unpackDeleted(packed []*xospb.DeletedRecord) (list []models.DeletedRecord, err error) {
	for _, p := range packed {
		m := models.Named(p.Model)
		if m == nil {
			continue
		}
		d := models.DeletedRecord{Time: models.Time(p.Time), User: p.User, Reaped: p.Reaped, Replaced: p.Replaced}
		if d.Record, err = unpack(m, p.Record); err != nil {
			return nil, err
		}
		list = append(list, d)
	}
	return list, nil
}
