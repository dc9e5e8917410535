package ops

import (
	"context"
	"errors"
	"slices"

	"github.com/xosync/xosync/models"
	"github.com/xosync/xosync/pkg/coreclient"
	"github.com/xosync/xosync/pkg/records"
)

// Release deletes the records of a preview, and leaves their objects in the cluster. They go in one commit, so that no
// xosync ever sees them deleted. It needs xoscore.
func Release(ctx context.Context, core *coreclient.Client, p Preview) error {
	if features, err := core.Features(ctx); err != nil {
		return err
	} else if !features.Extras {
		return errors.New("this core has no transactions, so it cannot delete records and keep their objects; that needs xoscore")
	}
	doomed := p.Doomed()
	doomed = append(doomed, slices.DeleteFunc(WithDeletedBelow(p.Graph, doomed), func(r models.Record) bool { return !r.GetDeleted() })...)
	if p.Graph.Err() != nil {
		return p.Graph.Err()
	}
	var writes []coreclient.Op
	listed := map[models.Key]bool{}
	for _, r := range doomed {
		// One that is deleted and owes nothing may be reaped by an earlier write.
		if key := models.KeyOf(r); !listed[key] && (!r.GetDeleted() || models.Owing(r)) {
			listed[key], writes = true, append(writes, bookkeeping(r, models.Values{"backend_need_reap": models.Flag(true)}))
		}
	}
	for _, r := range records.Live(p.Plan.Deleted()) {
		writes = append(writes, Removal(r).write())
	}
	outcomes, err := core.Write(ctx, coreclient.Atomic, writes)
	if err != nil || len(outcomes) == 0 {
		return err
	}
	return outcomes[len(outcomes)-1].Err
}
