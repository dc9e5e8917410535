package applier

import (
	"context"
	"fmt"
	"slices"
	"sync"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/xosync/xosync/pkg/daemon/applier/internal/decide"
	"github.com/xosync/xosync/pkg/daemon/applier/internal/object"
	"github.com/xosync/xosync/pkg/daemon/cluster"
)

// wantedRefs has both identities of each object, so it does not depend on discovery.
func (r *run) wantedRefs() map[object.Ref]bool {
	// This is short enough to be inlined, so the map of a small request stays on the stack.
	return r.addWanted(make(map[object.Ref]bool, 2*len(r.Objects)))
}

func (r *run) addWanted(wanted map[object.Ref]bool) map[object.Ref]bool {
	for _, o := range r.Objects {
		wanted[o.wanted.Ref(true)], wanted[o.wanted.Ref(false)] = true, true
	}
	return wanted
}

// unwanted returns the owner's objects that the request lacks, sorted.
func (r *run) unwanted() []*object.Live {
	wanted := r.wantedRefs()
	stale := slices.DeleteFunc(r.cache.Members(r.owner.Mark), func(l *object.Live) bool { return wanted[l.Ref] || r.servesHooks(l) })
	slices.SortFunc(stale, func(a, b *object.Live) int { return object.Compare(a.Ref, b.Ref) })
	return stale
}

// servesHooks reports whether an object stays for the hooks' sake although the definition lacks it. What a hook has made
// lasts as long as its owner, since a chart may render it for the install alone, and the hooks of a deletion need
// their namespace.
func (r *run) servesHooks(l *object.Live) bool {
	if r.owner.Leaving {
		return r.Notes.Hooks.Phase != decide.Done && (l.Hook || beforeHooks(l.Ref, l.Wave))
	}
	return l.Hook && l.Run != "" && l.Ref.GroupKind != object.JobKind && l.Ref.GroupKind != object.PodKind
}

// prune removes the unwanted objects, stage by stage, each when the one before is gone.
func (r *run) prune(ctx context.Context) {
	defer r.confirmSearch()
	if r.preview == nil {
		r.findStragglers(ctx)
	} else {
		r.tryAbandoned(ctx)
	}
	stale := r.unwanted()
	if len(stale) == 0 || ctx.Err() != nil {
		return
	}
	// What failed may be the successor of an unwanted object, or may still be using it in its old form.
	if slices.ContainsFunc(r.targets, func(t *target) bool { return !t.applied && !t.unreachable }) {
		for _, l := range stale {
			r.report(l.Ref, waits(AwaitsApply, "kept until the rest is applied"))
		}
		return
	}
	if slices.ContainsFunc(stale, func(l *object.Live) bool { return !l.Deleting }) {
		deletions := slices.ContainsFunc(stale, func(l *object.Live) bool { return object.Container(l.Ref.GroupKind) })
		if r.ledger(ctx, func() error { return r.Ledger.Refresh(ctx, deletions) }) != nil {
			return
		}
	}
	if r.Policy.DeleteClaims && !r.markClaims(ctx, stale) {
		return
	}
	users := r.usersOnce(ctx)
	for _, objects := range slices.Backward(object.InStages(r.unwanted(), r.stageOf)) {
		removals := make([]*removal, len(objects))
		for i, l := range objects {
			removals[i] = &removal{Live: l}
		}
		each(r.Applier, removals, func(m *removal) {
			if ctx.Err() == nil {
				r.remove(ctx, m, users)
			}
		})
		blocked := false
		for _, m := range removals {
			r.report(m.Ref, m.finding)
			// One that stays for another owner, or for a later edit, holds up no other.
			blocked = blocked || m.finding.holdsUp() && m.finding.reason != decide.Moved && m.finding.reason != decide.NewerEdit
		}
		if blocked && r.preview == nil {
			return
		}
	}
}

// removal is one unwanted object in a run.
type removal struct {
	*object.Live
	finding finding
}

func (r *run) remove(ctx context.Context, m *removal, users usersFunc) {
	if r.trespasses(m.Ref) {
		m.finding = fails(Rejected, r.confinement(m.Ref))
		return
	}
	if r.preview == nil {
		defer r.locks.lock(m.Ref)()
	}
	kind, err := r.find(ctx, m.Ref.WithVersion(""))
	// Another owner may have taken it since the list was made.
	l, _ := r.cache.Get(m.Ref)
	for attempt := 0; err == nil && l != nil && l.Owner == r.owner.Mark; attempt++ {
		var action decide.Action
		if action, err = r.decideUnwanted(ctx, l, users); err == nil {
			m.finding, err = r.actOnUnwanted(ctx, kind, l, action)
		}
		if !apierrors.IsConflict(err) || attempt == conflictAttempts {
			break
		}
		if l, err = r.fetch(ctx, kind, m.Ref); err == nil && (l == nil || l.Owner != r.owner.Mark) {
			r.cache.Drop(m.Live)
			m.finding = finding{}
		}
	}
	if err != nil {
		m.finding = r.failed(ctx, nil, fmt.Errorf("cannot be deleted: %w", err))
		r.event(m.Live, corev1.EventTypeWarning, "DeleteFailed", m.finding.text)
	}
}

// decideUnwanted answers the questions of a decision until it is made.
func (r *run) decideUnwanted(ctx context.Context, l *object.Live, users usersFunc) (decide.Action, error) {
	c := &decide.Leftover{Owner: r.owner, Live: l, Claimant: r.claimant(l.Ref)}
	for {
		action := decide.Unwanted(c)
		c.Asked |= action.Question
		switch action.Question {
		case decide.Users:
			byObject, err := users()
			if c.User = byObject[l.Ref]; err != nil {
				return action, fmt.Errorf("cannot see whether a pod still uses it: %w", err)
			}
		case decide.Tenants:
			var err error
			if c.Tenant, err = r.survey(ctx, l); isForbidden(err) {
				c.Tenant.Unseen = true
			} else if err != nil {
				return action, fmt.Errorf("cannot see what would go with it: %w", err)
			}
		default:
			return action, nil
		}
	}
}

func (r *run) actOnUnwanted(ctx context.Context, kind *cluster.Kind, l *object.Live, action decide.Action) (finding, error) {
	found := r.findingOf(ctx, nil, action)
	if r.preview != nil {
		return found, r.tryUnwanted(ctx, kind, l, action)
	}
	switch {
	case action.Verb == Release:
		if err := r.release(ctx, kind, l, action.Annotations); err != nil {
			return found, err
		}
		r.inform(l, "Released", action.Message)
		r.remark(l.Ref, kind.GroupVersion().String(), action.Message, false)
	case action.Verb == Delete:
		if err := r.delete(ctx, kind, l); err != nil {
			return found, err
		}
		found = waits(decide.Terminating, decide.Going(l))
		found.action = Delete
		fallthrough
	case l.Deleting:
		return found, r.hurryPods(ctx, l)
	}
	return found, nil
}

// leavers returns the unwanted objects of a kind that are being deleted, or that a prune would delete now.
func (r *run) leavers(ctx context.Context, kind schema.GroupKind) (leavers []*object.Live, err error) {
	stale := slices.DeleteFunc(r.unwanted(), func(l *object.Live) bool { return l.Ref.GroupKind != kind })
	if len(stale) == 0 {
		return nil, nil
	}
	if err := r.refresh(ctx); err != nil {
		return nil, err
	}
	users := r.usersOnce(ctx)
	for _, l := range stale {
		action, err := r.decideUnwanted(ctx, l, users)
		if err != nil {
			return nil, err
		}
		if action.Verb == Delete || l.Deleting {
			leavers = append(leavers, l)
		}
	}
	return leavers, nil
}

// usersFunc names, for each object that only the old pods of the wanted workloads need, one such pod.
type usersFunc func() (map[object.Ref]string, error)

func (r *run) usersOnce(ctx context.Context) usersFunc {
	return sync.OnceValues(func() (map[object.Ref]string, error) {
		var workloads []*object.Live
		stillUsed := map[object.Ref]bool{}
		for _, t := range r.targets {
			if !slices.Contains(object.PodControllerKinds, t.ref.GroupKind) {
				continue
			}
			if l, _ := r.cache.Get(t.ref); l != nil && l.Owner == r.owner.Mark {
				workloads = append(workloads, l)
			}
			for _, ref := range object.Uses(t.ref.Namespace, t.wanted.Content().Object) {
				stillUsed[ref] = true
			}
		}
		pods, err := r.podsOf(ctx, workloads)
		if isForbidden(err) {
			return nil, nil
		}
		users := map[object.Ref]string{}
		for _, pod := range pods {
			for _, ref := range object.Uses(pod.Ref.Namespace, pod.Tree()) {
				if !stillUsed[ref] && !pod.Deleting && !pod.Ended && users[ref] == "" {
					users[ref] = pod.Ref.String()
				}
			}
		}
		// An account that stays keeps its rights.
		for _, l := range r.unwanted() {
			accounts, role := object.Grant(l)
			for _, account := range accounts {
				if owned, _ := r.cache.Get(account); owned != nil && users[account] != "" {
					users[l.Ref], users[role] = users[account], users[account]
				}
			}
		}
		return users, err
	})
}
