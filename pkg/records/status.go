package records

import (
	"time"

	"github.com/xosync/xosync/models"
	"github.com/xosync/xosync/pkg/recordgraph"
)

// Status returns the record's state and the reason for it.
func (g *Graph) Status(r models.Record) recordgraph.Status {
	return recordgraph.StatusOf(g.Reader(), g.Leaf(r))
}

// unanswered is how long a record may be Pending before that is worth a remark. xosync polls every five seconds.
const unanswered = 15 * time.Second

// Why is the reason of Status, with an explanation where no synchronizer has given one.
func (g *Graph) Why(r models.Record, now time.Time) string {
	switch status := g.Status(r); {
	case status.Reason != "":
		return status.Reason
	case status.State == models.StateSuspended && r.GetLazyBlocked():
		return "lazy_blocked is set"
	case status.State == models.StateSuspended:
		return "not synced until `xosctl resume " + Ref(r) + "`"
	case status.State == models.StateDeleting:
		return "xosync has yet to remove its objects, or those of the records under it"
	case status.State != models.StatePending:
		return ""
	case recordgraph.Foreign(g.Reader(), r):
		return "its owner is no KubernetesService, so xosync leaves it alone"
	case now.Sub(models.Time(models.Revision(r))) > unanswered:
		return "no synchronizer has taken up the latest edit; check that xosync is running"
	default:
		return "just edited"
	}
}
