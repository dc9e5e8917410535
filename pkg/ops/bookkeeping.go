package ops

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"google.golang.org/grpc/codes"

	"github.com/xosync/xosync/models"
	"github.com/xosync/xosync/pkg/coreclient"
	"github.com/xosync/xosync/pkg/records"
)

// Confirm lets the deletions of records that xosync holds as a mass delete go ahead.
func Confirm(ctx context.Context, core *coreclient.Client, deleted []models.Record) error {
	return keepBooks(coreclient.WithNote(ctx, "confirm the deletion"), core, deleted, models.ConfirmDeletion(true))
}

// Abandon lets deleted records go, and leaves their objects in the cluster. It needs no running xosync.
func Abandon(ctx context.Context, core *coreclient.Client, deleted []models.Record) error {
	return keepBooks(coreclient.WithNote(ctx, "abandon the objects"), core, deleted, models.Values{"backend_need_reap": models.Flag(true)})
}

// Rebind stores a result of models.Bind in a KubernetesService, has xosync look at it again, and returns it.
func Rebind(ctx context.Context, core *coreclient.Client, service models.Record, binding models.Values) (models.Record, error) {
	write := bookkeeping(service, binding)
	write.Touch, write.Brief = true, false
	stored, err := core.Do(coreclient.WithNote(ctx, "rebind"), write)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", records.Label(service), err)
	}
	return stored, nil
}

// confirming stores a plan with the confirmations that its deletions carry, and takes those back if it fails.
func confirming(ctx context.Context, core *coreclient.Client, plan Plan, store func() error) error {
	var doomed []models.Record
	for _, change := range plan {
		doomed = append(doomed, change.confirms...)
	}
	doomed = slices.DeleteFunc(doomed, func(r models.Record) bool {
		return !models.Leaf(r).Bookkept || !r.GetXosManaged() || !r.GetBackendNeedDelete() && models.StateOf(r) != models.StatePending
	})
	err := keepBooks(ctx, core, doomed, models.ConfirmDeletion(true))
	if coreclient.Code(err) == codes.PermissionDenied {
		return store() // The core says whether this account may delete, and xosync holds what is not confirmed.
	}
	if err == nil {
		err = store()
	}
	if err != nil {
		_ = keepBooks(ctx, core, doomed, models.ConfirmDeletion(false)) // the first error is the one that explains
	}
	return err
}

// keepBooks writes bookkeeping fields as a synchronizer does, which is no edit. A record that has gone meanwhile is passed over.
func keepBooks(ctx context.Context, core *coreclient.Client, list []models.Record, values models.Values) error {
	const most = 1000
	for some := range slices.Chunk(list, most) {
		writes := make([]coreclient.Op, len(some))
		for i, r := range some {
			writes[i] = bookkeeping(r, values)
		}
		outcomes, err := core.Write(ctx, coreclient.Each, writes)
		if err != nil {
			return err
		}
		for i, outcome := range outcomes {
			if outcome.Err != nil && !coreclient.IsNotFound(outcome.Err) {
				return fmt.Errorf("%s: %w", models.Describe(some[i]), outcome.Err)
			}
		}
	}
	return nil
}

func bookkeeping(r models.Record, values models.Values) coreclient.Op {
	record := models.New(models.Of(r), values)
	models.Set(record, "id", models.Number(r.GetId()))
	return coreclient.Op{
		Verb: coreclient.Update, Record: record, Fields: slices.Sorted(maps.Keys(values)), Synchronizer: true, IfCreated: r.GetCreated(), Brief: true,
	}
}
