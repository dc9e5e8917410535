package applier

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strconv"
	"strings"
	"sync"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/xosync/xosync/pkg/applier/internal/decide"
	"github.com/xosync/xosync/pkg/applier/internal/object"
	"github.com/xosync/xosync/pkg/applier/internal/watch"
	"github.com/xosync/xosync/pkg/cluster"
	"github.com/xosync/xosync/pkg/readiness"
)

// Change is one action that a Sync would take.
type Change struct {
	Ref        Ref
	APIVersion string
	// Subject is set instead of those two for a refusal that concerns no single object.
	Subject string

	// Action is Create, Update, Recreate, Delete, Release or Refuse.
	Action  Action
	Reason  Reason
	Message string
	// Unchecked, if not empty, says why the server could not try the change.
	Unchecked string
	// Warnings are what the server said to the dry run.
	Warnings []string
	// Before and After are the object as it is and as it would be, without its status, its marks and the server's
	// bookkeeping. Either may be nil. A Secret's values are replaced by words that only say whether they change.
	Before, After *unstructured.Unstructured
}

// Plan returns, for each request, what Syncs would do until it is applied, without the objects that stay as they are.
// It makes the same decisions, has the server try each write in a dry run, and changes nothing: not the cluster, not
// the notes, and not the ledger, of which it only asks who holds or wants an object.
//
// The requests are taken as one change, so that an object may lie in a Namespace, or be of a kind, that another makes.
// Their objects must not be in use by a Sync.
func (a *Applier) Plan(ctx context.Context, requests ...Request) ([][]Change, error) {
	var coming []*Object
	for _, request := range requests {
		coming = append(coming, request.Objects...)
	}
	previews := make([]*preview, len(requests))
	for i := range previews {
		previews[i] = &preview{request: requests[i], coming: coming}
	}
	each(a, previews, func(p *preview) { p.err = p.run(ctx, a) })
	changes := make([][]Change, len(requests))
	for i, p := range previews {
		if changes[i] = p.changes; p.err != nil {
			return nil, p.err
		}
	}
	return changes, nil
}

// preview collects the changes of one request.
type preview struct {
	request Request
	// coming are the objects of all the requests.
	coming []*Object
	err    error

	mu      sync.Mutex
	changes []Change
}

func (p *preview) run(ctx context.Context, a *Applier) error {
	notes := *p.request.Notes
	notes.Once, p.request.Notes = maps.Clone(notes.Once), &notes
	r := a.newRun(p.request)
	r.preview = p
	if err := r.sync(ctx); err != nil {
		return err
	}
	order := map[Ref]int{}
	for i, result := range r.outcome.Results {
		order[result.Ref] = i - len(r.outcome.Results)
		if result.State == readiness.Failed {
			p.add(Change{Ref: result.Ref, APIVersion: result.APIVersion, Subject: result.Subject, Action: Refuse, Reason: result.Reason, Message: result.Message})
		}
	}
	slices.SortStableFunc(p.changes, func(a, b Change) int { return cmp.Or(order[a.Ref]-order[b.Ref], object.Compare(a.Ref, b.Ref)) })
	return nil
}

func (p *preview) add(change Change) {
	if change.Ref.GroupKind == object.SecretKind {
		hideValues(change.Before, change.After)
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	p.changes = append(p.changes, change)
}

// assumeKind takes an object whose kind is not served yet for a creation, if the plan has its definition. p may be nil.
func (p *preview) assumeKind(t *target) {
	if p == nil || !slices.ContainsFunc(p.coming, func(o *Object) bool { return o.wanted.Defines(t.wanted.GVK) }) {
		return
	}
	after := t.wanted.Content()
	after.SetNamespace(t.ref.Namespace)
	t.applied, t.finding = true, finding{}
	p.add(Change{
		Ref: t.ref, APIVersion: t.apiVersion(), Action: Create, Reason: decide.New, After: shown(after),
		Unchecked: "its CustomResourceDefinition comes with the same change",
	})
}

// try is act for a Plan.
func (r *run) try(ctx context.Context, t *target, c *decide.Case, action decide.Action) (err error) {
	change := Change{Ref: t.ref, APIVersion: t.apiVersion(), Action: action.Verb, Reason: action.Reason, Message: action.Message}
	if action.Verb == Unchanged || action.Verb == Refuse {
		return nil
	}
	if c.Live != nil && c.Live.Whole == nil && (c.Live.Content == "" || action.Verb != Update) {
		if err := r.readWhole(ctx, t, c); err != nil {
			return err
		}
	}
	if c.Live != nil {
		before := &unstructured.Unstructured{Object: c.Live.Tree()}
		change.Before = shown(before)
		change.Before.SetName(t.ref.Name)
		change.Before.SetNamespace(t.ref.Namespace)
	}
	wanted := t.wanted.Content()
	wanted.SetNamespace(t.ref.Namespace)
	switch change.After = shown(wanted); action.Verb {
	case Create, Update:
		err = r.tryContent(ctx, t, c.Live, action, &change)
	case decide.Mark:
		change.Action, change.After = Update, change.Before.DeepCopy()
	case Recreate:
		change.After = r.tryAfresh(ctx, t, change.After)
	case Wait:
		if change.Action, change.Unchecked = Create, action.Message; c.Live != nil && !c.Live.Deleting {
			change.Action = Update
		}
	}
	if t.applied = err == nil; t.applied {
		t.finding = finding{}
		r.preview.add(change)
	}
	return err
}

func (r *run) tryContent(ctx context.Context, t *target, l *object.Live, action decide.Action, change *Change) error {
	ctx, warnings := cluster.CollectWarnings(ctx)
	after, err := r.tryWrite(ctx, t, l, action)
	if err == nil {
		change.After = shown(after)
		for _, warning := range warnings() {
			change.Warnings = append(change.Warnings, t.withoutSecrets(warning))
		}
		return nil
	}
	needed := r.lacking(t, err)
	if needed == nil {
		return err
	}
	change.Unchecked = needed.wanted.Ref(needed.kind() == object.AccountKind).String() + " comes with the same change"
	if needed.kind() != object.NamespaceKind {
		return nil
	}
	// Any namespace will do to check the object against its schema.
	elsewhere := t.wanted.Content()
	elsewhere.SetNamespace(cmp.Or(append(slices.Clip(r.config.Namespaces), metav1.NamespaceDefault)...))
	_, err = watch.Whole(r.cluster, t.kind, elsewhere.GetNamespace()).Create(r.writer(ctx), elsewhere, true)
	if (apierrors.IsInvalid(err) || apierrors.IsBadRequest(err)) && !strings.Contains(err.Error(), "denied") {
		return err
	}
	return nil
}

// tryAfresh returns a replacement with the server's defaults, so that they do not show as removed. The server only
// tells them for a name that is free.
func (r *run) tryAfresh(ctx context.Context, t *target, wanted *unstructured.Unstructured) *unstructured.Unstructured {
	twin := wanted.DeepCopy()
	twin.SetName("")
	twin.SetGenerateName(t.ref.Name)
	fresh, err := watch.Whole(r.cluster, t.kind, t.ref.Namespace).Create(r.writer(ctx), twin, true)
	if err != nil {
		return wanted
	}
	fresh.SetName(t.ref.Name)
	return shown(fresh)
}

// lacking returns the object of the plan without which the server could not judge a dry run, or nil.
func (r *run) lacking(t *target, err error) *Object {
	if refusalOf(err) == nil {
		return nil
	}
	missing := apierrors.IsNotFound(err) || isForbidden(err) && (strings.Contains(err.Error(), "not found") || strings.Contains(err.Error(), "was found"))
	for _, o := range r.preview.coming {
		switch named := strings.Contains(err.Error(), strconv.Quote(o.wanted.Name)); {
		case o == t.Object:
		case o.kind() == object.NamespaceKind && apierrors.IsNotFound(err) && named && o.wanted.Name == t.ref.Namespace:
			return o
		case missing && o.kind() != object.NamespaceKind && o.wanted.Stage.Before(t.wanted.Stage) && (named || strings.Contains(err.Error(), " "+o.wanted.Name+" ")) &&
			strings.Contains(strings.ToLower(err.Error()), strings.ToLower(o.kind().Kind)):
			return o
		case o.wanted.Defines(t.wanted.GVK):
			// The schema that refused it is about to change.
			if definition, _ := r.cache.Get(o.wanted.Ref(false)); definition == nil || definition.Hash != o.wanted.Hash {
				return o
			}
		}
	}
	return nil
}

// tryUnwanted is actOnUnwanted for a Plan.
func (r *run) tryUnwanted(ctx context.Context, kind *cluster.Kind, l *object.Live, action decide.Action) error {
	change := Change{Ref: l.Ref, APIVersion: kind.GroupVersion().String(), Action: action.Verb, Reason: action.Reason, Message: action.Message}
	switch {
	case action.Reason == decide.InUse:
		change.Action, change.Message = Delete, "goes after the rollout: it "+action.Message
	case action.Verb != Delete && action.Verb != Release:
		return nil
	}
	if change.Action == Delete {
		if err := r.delete(ctx, kind, l); err != nil {
			return err
		}
		before, err := watch.Whole(r.cluster, kind, l.Ref.Namespace).GetWhole(ctx, l.Ref.Name)
		if err != nil {
			return err
		}
		change.Before = shown(before)
	}
	r.preview.add(change)
	return nil
}

// shown returns a copy of an object with only what a definition could say.
func shown(u *unstructured.Unstructured) *unstructured.Unstructured {
	out := (&unstructured.Unstructured{Object: object.ContentOf(u)}).DeepCopy()
	out.SetName(u.GetName())
	out.SetNamespace(u.GetNamespace())
	unstructured.RemoveNestedField(out.Object, "metadata", "labels", RecordLabel)
	// kubectl's annotation repeats the whole object, a Secret's values too.
	for _, key := range append([]string{"kubectl.kubernetes.io/last-applied-configuration"}, object.MarkAnnotations...) {
		unstructured.RemoveNestedField(out.Object, "metadata", "annotations", key)
	}
	if len(out.GetLabels()) == 0 {
		out.SetLabels(nil)
	}
	if len(out.GetAnnotations()) == 0 {
		out.SetAnnotations(nil)
	}
	return out
}

// hideValues replaces the values of a Secret, before and after a change. Either may be nil.
func hideValues(before, after *unstructured.Unstructured) {
	data := func(u *unstructured.Unstructured) (values map[string]any) {
		if u != nil {
			values, _ = u.Object["data"].(map[string]any)
		}
		return values
	}
	old, fresh := data(before), data(after)
	for key, value := range fresh {
		if fresh[key] = "(hidden)"; old[key] != nil && old[key] != value {
			fresh[key] = "(hidden, changed)"
		}
	}
	for key := range old {
		old[key] = "(hidden)"
	}
}
