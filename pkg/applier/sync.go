package applier

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/xosync/xosync/pkg/applier/internal/decide"
	"github.com/xosync/xosync/pkg/applier/internal/object"
	"github.com/xosync/xosync/pkg/cluster"
)

// run is one Sync, or one Plan of a request.
type run struct {
	*Applier
	Request
	owner   decide.Owner
	began   time.Time
	targets []*target
	outcome Report
	// preview is nil in a Sync. In a Plan it takes the actions instead of the cluster.
	preview *preview
	// reread says that the cache is not trusted.
	reread bool
	holdings
	// abort ends the run with an error of the ledger or the loss of the cluster.
	abort context.CancelCauseFunc

	// mu guards Notes, Ledger and the rest while objects are worked on in parallel.
	mu                   sync.Mutex
	confirmed, refreshed bool
	// unsaved says that the notes have changed.
	unsaved bool
	// podsWanted are the workloads that are not ready.
	podsWanted []Ref
}

// target is one wanted object in a run.
type target struct {
	*Object
	ref Ref
	// kind is nil until discovery has it.
	kind *cluster.Kind
	// live is the object as last seen. It is nil for one that is missing, or is not the owner's.
	live *object.Live
	// applied says that nothing is left to write.
	applied bool
	// unreachable says that its API group does not answer, which is no reason to hold back the prune of others.
	unreachable bool
	finding     finding
}

// Sync takes one step towards what the request asks for. An error means that the ledger or the whole cluster failed,
// and that the report is void.
func (a *Applier) Sync(ctx context.Context, request Request) (Report, error) {
	r := a.newRun(request)
	if err := r.sync(ctx); err != nil {
		return Report{}, err
	}
	a.pods.Follow(r.Owner, r.podsWanted)
	return r.outcome, nil
}

func (a *Applier) newRun(request Request) *run {
	policy := request.Policy
	r := &run{Applier: a, Request: request, began: time.Now(), owner: decide.Owner{
		Mark: request.Owner, Revision: request.Revision, Edited: request.Edited, Leaving: len(request.Objects) == 0,
		Drift: decide.Drift(policy.Drift), Adopt: policy.Adopt, Takeover: policy.Takeover, Recreate: policy.Recreate,
	}}
	for _, o := range request.Objects {
		r.targets = append(r.targets, &target{Object: o, ref: o.wanted.Ref(true)})
	}
	return r
}

func (r *run) sync(ctx context.Context) error {
	if err := r.cluster.Down(); err != nil {
		return err
	}
	ctx, r.abort = context.WithCancelCause(ctx)
	defer r.abort(nil)
	if twice := r.identify(ctx); twice != nil {
		r.outcome.add(Result{Ref: twice.ref, APIVersion: twice.apiVersion()}, fails(Rejected, "listed twice, so nothing is applied"))
		return nil
	}
	if err := r.writeAhead(ctx); err != nil {
		return err
	}
	r.watchInventory(ctx)
	r.reread = r.changesNothing()
	restarted := r.restart(ctx)
	r.heal(ctx, r.applyStages)
	r.outcome.Applied = r.outcome.Applied && restarted
	r.prune(ctx)
	if r.saveNotes(ctx); ctx.Err() != nil {
		return context.Cause(ctx)
	}
	r.shrinkNotes()
	r.reportRemarks()
	return nil
}

// identify gives each target its kind and identity, as far as the cluster or a CustomResourceDefinition beside it tells
// them. It returns a target that has the identity of an earlier one.
func (r *run) identify(ctx context.Context) (twice *target) {
	catalog, err := r.cluster.Catalog(ctx, time.Time{})
	if err != nil {
		return nil // resolve reports it for each object
	}
	seen := make(map[Ref]bool, len(r.targets))
	for _, t := range r.targets {
		if t.kind, _ = catalog.Find(t.wanted.GVK); t.kind != nil {
			t.ref = t.wanted.Ref(t.kind.Namespaced)
		} else if definition := r.definitionOf(t.wanted.GVK); definition != nil {
			scope, _, _ := unstructured.NestedString(definition.wanted.Content().Object, "spec", "scope")
			t.ref = t.wanted.Ref(scope != "Cluster")
		}
		if seen[t.ref] && t.stored() {
			return t
		}
		seen[t.ref] = true
	}
	return nil
}

// definitionOf returns the wanted CustomResourceDefinition that serves a kind, or nil.
func (r *run) definitionOf(gvk schema.GroupVersionKind) *target {
	for _, t := range r.targets {
		if t.wanted.Defines(gvk) {
			return t
		}
	}
	return nil
}

// changesNothing reports whether the request is an edit that leaves every object as it is. That is how a user asks for
// the cluster to be read again.
func (r *run) changesNothing() bool {
	return r.Edited && !r.Again && r.preview == nil && !slices.ContainsFunc(r.targets, func(t *target) bool {
		l, _ := r.cache.Get(t.ref)
		return t.stored() && !object.Shared(t.ref.GroupKind) && (l == nil || l.Hash != t.wanted.Hash)
	})
}

// find returns a kind from discovery, which it asks again, once in a run, before it says that there is none.
func (r *run) find(ctx context.Context, gvk schema.GroupVersionKind) (kind *cluster.Kind, err error) {
	for _, since := range []time.Time{{}, r.began} {
		var catalog *cluster.Catalog
		if catalog, err = r.cluster.Catalog(ctx, since); err != nil {
			return nil, err
		}
		if kind, err = catalog.Find(gvk); err == nil {
			break
		}
	}
	return kind, err
}

// watchKind returns once the cache has the objects of a kind.
func (r *run) watchKind(ctx context.Context, kind schema.GroupKind) error {
	served, err := r.find(ctx, kind.WithVersion(""))
	if err != nil {
		return err
	}
	return r.cache.Watch(ctx, served)
}

// applyStages works through the wanted objects in order. Only an edit waits between waves: drift is repaired wherever it is.
func (r *run) applyStages(ctx context.Context) {
	stages := object.InStages(r.targets, func(t *target) object.Stage { return t.wanted.Stage })
	ready, held := true, false
	for i, targets := range stages {
		wave := targets[0].wanted.Stage.Wave
		held = held || i > 0 && wave != stages[i-1][0].wanted.Stage.Wave && r.Edited && !ready && r.preview == nil
		if held {
			for _, t := range targets {
				t.finding = waits(AwaitsWave, fmt.Sprintf("wave %d: waiting for the waves before it to be ready", wave))
			}
		} else {
			r.applyStage(ctx, targets)
		}
		for _, t := range targets {
			ready = ready && !t.finding.holdsUp()
			r.outcome.add(Result{Ref: t.ref, APIVersion: t.apiVersion()}, t.finding)
		}
	}
	r.outcome.Applied = !slices.ContainsFunc(r.targets, func(t *target) bool { return !t.applied })
	if i := slices.IndexFunc(r.targets, func(t *target) bool { return t.kind != nil && t.stored() }); i >= 0 && r.targets[i].applied {
		r.outcome.Handle = r.targets[i].kind.Path(r.targets[i].ref.Namespace, r.targets[i].ref.Name)
	}
}

func (r *run) applyStage(ctx context.Context, targets []*target) {
	writable := slices.DeleteFunc(slices.Clone(targets), func(t *target) bool { return !r.resolve(ctx, t) })
	each(r.Applier, writable, func(t *target) {
		switch {
		case ctx.Err() != nil:
		case object.OneShot(t.ref.GroupKind):
			r.postOnce(ctx, t)
		default:
			r.converge(ctx, t)
		}
	})
	r.saveNotes(ctx)
}

// resolve makes sure of a target's kind, and reports whether it can be worked on.
func (r *run) resolve(ctx context.Context, t *target) bool {
	if object.Inert(t.ref.GroupKind) {
		t.applied, t.finding = true, remarked(Skipped, "skipped, since this kind cannot be written")
		return false
	}
	var err error
	if t.kind, err = r.find(ctx, t.wanted.GVK); err == nil {
		t.ref = t.wanted.Ref(t.kind.Namespaced)
		err = r.admit(ctx, t)
	}
	if err == nil {
		return true
	}
	_, t.unreachable = errors.AsType[*cluster.UnavailableError](err)
	t.finding = r.failed(ctx, t, err)
	if errors.Is(err, cluster.ErrNotServed) {
		if definition := r.definitionOf(t.wanted.GVK); definition != nil && definition.applied {
			t.finding = waits(Delayed, "waiting for its CustomResourceDefinition to be established").retrying(time.Second)
		}
		r.preview.assumeKind(t)
	}
	return false
}

func (r *run) admit(ctx context.Context, t *target) error {
	switch {
	case !r.inReach(t.ref):
		return fmt.Errorf("xosync is limited to the namespaces %v", r.config.Namespaces)
	case !t.stored() || r.merelyUses(t.ref.GroupKind):
		return nil
	case !t.kind.Can("patch") || !t.kind.Can("list"):
		return errors.New("this kind cannot be applied")
	}
	if err := r.watchKind(ctx, t.ref.GroupKind); err != nil {
		return err
	}
	return r.enter(ctx, t.ref)
}

// inReach reports whether the object lies in a namespace that we look after, or in none.
func (r *run) inReach(ref Ref) bool {
	namespace := ref.Namespace
	if ref.GroupKind == object.NamespaceKind {
		namespace = ref.Name
	}
	return len(r.config.Namespaces) == 0 || namespace == "" || slices.Contains(r.config.Namespaces, namespace)
}

// merelyUses reports whether the kind is one that we may not watch, so never own.
func (r *run) merelyUses(kind schema.GroupKind) bool {
	return kind == object.NamespaceKind && len(r.config.Namespaces) > 0
}
