package applier

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/xosync/xosync/pkg/daemon/applier/internal/object"
	"github.com/xosync/xosync/pkg/daemon/applier/internal/watch"
	"github.com/xosync/xosync/pkg/readiness"
)

// A heal first annotates the pods that it is to replace, then saves that it has, and only then evicts those that bear
// the annotation, one at a time. So a new pod is never taken for an old one, whatever its name and wherever xosync is killed.

// readyAnnotation is on those pods too. It says how many of the owner's pods were ready when the heal began.
const readyAnnotation = "xosync.io/heal-ready"

// Healing is the reason of a heal's results.
const Healing Reason = "Healing"

// heal runs apply between one step of a heal and the check of whether it is over.
func (r *run) heal(ctx context.Context, apply func(context.Context)) {
	id := r.Policy.HealID
	healing := id != "" && id != r.Notes.Healed && len(r.Objects) > 0 && r.preview == nil
	var found finding
	if healing {
		var err error
		if found, err = r.advanceHeal(ctx); err != nil {
			found = r.failed(ctx, nil, err)
		}
	}
	apply(ctx)
	if id == "" {
		return
	}
	if skipped := r.recall(r.onceKey(id)); skipped != "" {
		r.reportOn("heal", remarked(Skipped, "skipped what is not a pod of this record: "+skipped))
	}
	switch {
	case !healing:
	case !found.holdsUp() && r.outcome.Applied:
		r.Notes.Healing, r.Notes.Healed = "", id
	default:
		r.reportOn("heal", found)
		r.outcome.Applied = false
	}
}

func (r *run) advanceHeal(ctx context.Context) (finding, error) {
	var sources []*object.Live
	var replicas int64
	for _, t := range r.targets {
		if t.ref.GroupKind != object.PodKind && !slices.Contains(object.ReplicatedKinds, t.ref.GroupKind) {
			continue
		}
		if err := r.watchKind(ctx, t.ref.GroupKind); err != nil {
			return finding{}, err
		}
		l, _ := r.cache.Get(t.ref)
		if l != nil && l.Owner == r.owner.Mark {
			sources = append(sources, l)
		}
		switch {
		case r.config.SkipReadiness || t.wanted.SkipReadiness:
		case t.ref.GroupKind == object.PodKind:
			replicas++
		case l != nil:
			replicas += l.Replicas
		}
	}
	pods, err := r.podsOf(ctx, sources)
	if err == nil && r.Notes.Healing != r.Policy.HealID {
		err = r.markForHeal(ctx, pods)
	}
	if err != nil {
		return finding{}, err
	}
	next, found := nextToHeal(pods, r.Policy.HealID, replicas)
	if next == nil {
		return found, nil
	}
	return r.evict(ctx, next)
}

func countReady(pods []ownedPod) (ready int64) {
	for _, pod := range pods {
		if !pod.Deleting && pod.Verdict.State == readiness.Ready {
			ready++
		}
	}
	return ready
}

// nextToHeal returns the pod to evict now, or else what the heal waits for. A ready pod goes only while as many are
// ready as at the start. Pods are counted here, because a workload's status may not show the evictions yet.
func nextToHeal(pods []ownedPod, id string, replicas int64) (*object.Live, finding) {
	old := slices.DeleteFunc(slices.Clone(pods), func(pod ownedPod) bool { return pod.annotations[object.HealAnnotation] != id })
	if i := slices.IndexFunc(old, func(pod ownedPod) bool { return pod.Deleting }); i >= 0 {
		return nil, waits(Healing, fmt.Sprintf("waiting for the old %s to go", old[i].Ref)).retrying(500 * time.Millisecond)
	}
	if i := slices.IndexFunc(old, func(pod ownedPod) bool { return pod.Verdict.State != readiness.Ready }); i >= 0 {
		return old[i].Live, finding{}
	}
	if len(old) > 0 {
		atStart, _ := strconv.ParseInt(old[0].annotations[readyAnnotation], 10, 64)
		replicas = min(replicas, atStart)
	}
	switch {
	case countReady(pods) < replicas:
		return nil, waits(Healing, "waiting for the new pods to be ready").retrying(time.Second)
	case len(old) > 0:
		return old[0].Live, finding{}
	}
	return nil, finding{}
}

func (r *run) markForHeal(ctx context.Context, pods []ownedPod) error {
	asked := r.Policy.HealPods
	skipped := slices.Clone(asked)
	marks := map[string]string{object.HealAnnotation: r.Policy.HealID, readyAnnotation: strconv.FormatInt(countReady(pods), 10)}
	for i, pod := range pods {
		names := func(name string) bool { return name == pod.Ref.Name || name == pod.Ref.Namespace+"/"+pod.Ref.Name }
		if len(asked) > 0 && !slices.ContainsFunc(asked, names) {
			continue
		}
		skipped = slices.DeleteFunc(skipped, names)
		if _, err := r.patchMetadata(ctx, watch.PodKind, anyVersion(pod.Live), metadataPatch{Annotations: set(marks)}); err != nil && !apierrors.IsNotFound(err) {
			return err
		}
		pods[i].annotations = marks
	}
	if len(skipped) > 0 {
		r.remember(r.onceKey(r.Policy.HealID), clipAnswer(strings.Join(skipped, ", ")))
	}
	r.Notes.Healing = r.Policy.HealID
	return r.ledger(ctx, func() error { return r.Ledger.Save(ctx) })
}

// evictionPatience is short, because client-go sleeps and tries again when a disruption budget is still being worked out.
const evictionPatience = 5 * time.Second

// evict asks the server to delete a pod, which it does only within the pod's disruption budget.
func (r *run) evict(ctx context.Context, pod *object.Live) (finding, error) {
	if err := r.refresh(ctx); err != nil {
		return finding{}, err
	}
	options, err := runtime.DefaultUnstructuredConverter.ToUnstructured(&metav1.DeleteOptions{
		Preconditions: &metav1.Preconditions{UID: &pod.UID}, GracePeriodSeconds: r.Policy.GracePeriod,
	})
	if err != nil {
		return finding{}, err
	}
	eviction := &unstructured.Unstructured{Object: map[string]any{"apiVersion": "policy/v1", "kind": "Eviction", "deleteOptions": options}}
	eviction.SetName(pod.Ref.Name)
	call, cancel := context.WithTimeout(r.writer(ctx), evictionPatience)
	defer cancel()
	switch _, err = watch.Whole(r.cluster, watch.PodKind, pod.Ref.Namespace).Create(call, eviction, false, "eviction"); {
	case apierrors.IsTooManyRequests(err), errors.Is(err, context.DeadlineExceeded):
		return waits(Healing, fmt.Sprintf("waiting for a disruption budget to let %s go", pod.Ref)).retrying(2 * time.Second), nil
	case err == nil:
		r.cache.Deleted(pod)
		r.inform(pod, "Healing", "evicted on request, to be replaced")
	case !apierrors.IsNotFound(err) && !apierrors.IsConflict(err):
		return finding{}, err
	}
	return waits(Healing, fmt.Sprintf("waiting for the old %s to go", pod.Ref)).retrying(500 * time.Millisecond), nil
}
