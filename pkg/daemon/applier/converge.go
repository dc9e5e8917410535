package applier

import (
	"context"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/xosync/xosync/pkg/daemon/applier/internal/decide"
	"github.com/xosync/xosync/pkg/daemon/applier/internal/object"
	"github.com/xosync/xosync/pkg/readiness"
)

const (
	// conflictAttempts is how often an object is read again when it changes between our check and our write.
	conflictAttempts = 6
	// maxRounds bounds the questions and tries about one sight. The longest chain of them has ten.
	maxRounds = 20
)

// converge brings one object to what is wanted, and judges it.
func (r *run) converge(ctx context.Context, t *target) {
	if r.preview == nil {
		defer r.locks.lock(t.ref)()
	}
	l, _ := r.cache.Get(t.ref)
	// A new object is created without a look, by a write that fails if it exists. Where it probably does, the look comes first.
	look := r.reread || l == nil && (!r.Edited || r.Again || r.Policy.Takeover || object.Customary(t.ref))
	var err error
	for range conflictAttempts {
		if look {
			if l, err = r.fetch(ctx, t.kind, t.ref); err != nil {
				break
			}
		}
		err = r.settle(ctx, t, l)
		// A shared object that exists is used as it is, so it takes no right to create one.
		mayServe := !look && l == nil && !t.applied && object.Shared(t.ref.GroupKind)
		if !mayServe && !apierrors.IsConflict(err) && !apierrors.IsAlreadyExists(err) {
			break
		}
		look = true
	}
	switch {
	case isForbidden(err) && r.merelyUses(t.ref.GroupKind):
		t.applied = true
	case err != nil:
		t.unreachable = apierrors.IsServiceUnavailable(err)
		t.finding = r.failed(ctx, t, err)
	case t.applied && t.live != nil && r.preview == nil:
		if judged := r.judge(ctx, t); judged.severity() > t.finding.severity() {
			judged.action = t.finding.action
			t.finding = judged
		}
	}
	if t.finding.state == readiness.Failed && !t.applied {
		r.warn(t, "SyncFailed", t.finding.text)
	}
}

// settle decides about one sight of the object, which is nil if it is missing, and acts. What the server refuses or
// answers goes into the case, which is then decided again.
func (r *run) settle(ctx context.Context, t *target, l *object.Live) error {
	c := r.observe(ctx, t, l)
	for range maxRounds {
		action := decide.Wanted(c)
		if action.Verb == decide.Ask {
			if err := r.answer(ctx, t, c, action); err != nil {
				return err
			}
			continue
		}
		err := r.act(ctx, t, c, action)
		switch refusal := refusalOf(err); {
		case err == nil && action.Reason == decide.Unmarked && action.Verb == decide.Mark && r.preview == nil:
			c = r.observe(ctx, t, t.live)
		case refusal != nil && (action.Verb == Create || action.Verb == Update || action.Verb == decide.Mark):
			refusal.Yielding = action.Yielding
			c.Refusals = append(c.Refusals, refusal)
			if c.Live != nil && apierrors.IsInternalError(err) && !readiness.BuiltIn(t.ref.Group) {
				// That is how the server tells of a version that has been retired since discovery was read.
				c.Serves = r.versionsOf(ctx, t, time.Now())
			}
		default:
			return err
		}
	}
	t.finding = fails(Rejected, "does not keep what is written to it; an admission webhook may be undoing it").retrying(decide.Whenever)
	return nil
}
