package applier

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"regexp"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"

	"github.com/xosync/xosync/pkg/daemon/applier/internal/decide"
	"github.com/xosync/xosync/pkg/daemon/applier/internal/fields"
	"github.com/xosync/xosync/pkg/daemon/applier/internal/object"
	"github.com/xosync/xosync/pkg/daemon/applier/internal/watch"
	"github.com/xosync/xosync/pkg/daemon/cluster"
)

// noSuchVersion is a resource version that no live object has. An apply that names it creates a missing object, for which
// the server ignores it, and conflicts with an existing one. So a new object costs one call, and a stranger's is never touched.
const noSuchVersion = "1"

// writer returns the context for calls that are made with the owner's rights.
func (r *run) writer(ctx context.Context) context.Context { return cluster.As(ctx, r.Policy.User) }

// write carries out a Create, or an Update of exactly the version l. If the object is not so, it fails with a conflict.
func (r *run) write(ctx context.Context, t *target, l *object.Live, action decide.Action) (*object.Live, error) {
	at := watch.At(r.cluster, t.kind, t.ref.Namespace)
	if action.Rewrite != nil {
		reply, err := r.rewrite(ctx, at, l, action.Rewrite, false)
		if err != nil {
			return nil, err
		}
		l = r.seen(t.kind, reply)
	}
	reply, err := r.apply(ctx, at, t.ref.Name, l, action.Body, false)
	if err != nil {
		if l == nil && mayHaveLanded(err) {
			r.doubts.add(r.owner.Mark, t.ref, r.config.Clock.Now())
		}
		return nil, err
	}
	written := r.seen(t.kind, reply)
	if !written.Labelled {
		r.doubts.add(r.owner.Mark, t.ref, r.config.Clock.Now())
	}
	return written, nil
}

// tryWrite returns what write would make of the object.
func (r *run) tryWrite(ctx context.Context, t *target, l *object.Live, action decide.Action) (*unstructured.Unstructured, error) {
	at := watch.Whole(r.cluster, t.kind, t.ref.Namespace)
	var reply metav1.Object
	var err error
	if action.Rewrite != nil {
		reply, err = r.rewrite(ctx, at, l, action.Rewrite, true)
	} else {
		reply, err = r.apply(ctx, at, t.ref.Name, l, action.Body, true)
	}
	if err != nil {
		return nil, err
	}
	return reply.(*unstructured.Unstructured), nil
}

func (r *run) apply(ctx context.Context, at watch.Endpoint, name string, l *object.Live, body fields.Tree, dryRun bool) (metav1.Object, error) {
	u := &unstructured.Unstructured{Object: body}
	if u.SetResourceVersion(noSuchVersion); l != nil {
		u.SetResourceVersion(l.Version)
		u.SetUID(l.UID)
	}
	data, err := encode(u)
	if err != nil {
		return nil, err
	}
	if r.Bulk {
		leave, err := r.pace.enter(ctx)
		if err != nil {
			return nil, err
		}
		defer leave()
	}
	return at.Patch(r.writer(ctx), name, types.ApplyPatchType, data, dryRun)
}

// rewrite replaces the whole of exactly the version l. It is a patch, so that it needs no right beyond those of an apply.
func (r *run) rewrite(ctx context.Context, at watch.Endpoint, l *object.Live, rewrite *decide.Rewrite, dryRun bool) (metav1.Object, error) {
	type operation struct {
		Op    string      `json:"op"`
		Path  string      `json:"path"`
		Value fields.Tree `json:"value"`
	}
	data, err := json.Marshal([]operation{{"replace", "", rewrite.Object}})
	if err != nil {
		return nil, err
	}
	return at.Patch(r.writer(ctx), l.Ref.Name, types.JSONPatchType, data, dryRun)
}

// notYAML matches what JSON may hold raw but YAML may not, or would fold.
var notYAML = regexp.MustCompile(`[\x{7f}-\x{9f}\x{feff}\x{fffe}\x{ffff}]`)

// encode returns JSON that means the same when the server reads it as YAML, which it does with an apply.
//
// It has many short lines. In YAML a brace may open a key until its line ends, so the server's parser would keep every
// token of a long line, and that would be the largest of its allocations for an apply.
func encode(u *unstructured.Unstructured) ([]byte, error) {
	data, err := json.MarshalIndent(u.Object, "", "")
	if err != nil || !slices.ContainsFunc(data, func(b byte) bool { return b >= 0x7f }) {
		return data, err
	}
	return notYAML.ReplaceAllFunc(data, func(char []byte) []byte { return fmt.Appendf(nil, `\u%04x`, bytes.Runes(char)[0]) }), nil
}

// mark puts the owner's marks, and further annotations, on exactly the version l, and changes nothing else.
func (r *run) mark(ctx context.Context, kind *cluster.Kind, l *object.Live, more map[string]string) (*object.Live, error) {
	labels, annotations := r.owner.Marks(l.Ref)
	maps.Copy(annotations, more)
	return r.patchMetadata(ctx, kind, l, metadataPatch{Labels: set(labels), Annotations: set(annotations)})
}

// release takes the marks off exactly the version l, which is then no one's, and gives it the annotations.
func (r *run) release(ctx context.Context, kind *cluster.Kind, l *object.Live, annotations map[string]string) error {
	patch := metadataPatch{Labels: map[string]*string{RecordLabel: nil}, Annotations: set(annotations)}
	for _, key := range object.MarkAnnotations {
		patch.Annotations[key] = nil
	}
	_, err := r.patchMetadata(ctx, kind, l, patch)
	if err == nil || apierrors.IsNotFound(err) {
		r.cache.Drop(l)
		return nil
	}
	return err
}

// metadataPatch is a JSON merge patch, in which nil removes a key.
type metadataPatch struct {
	ResourceVersion string             `json:"resourceVersion,omitempty"`
	UID             types.UID          `json:"uid"`
	Labels          map[string]*string `json:"labels,omitempty"`
	Annotations     map[string]*string `json:"annotations,omitempty"`
}

func set(values map[string]string) map[string]*string {
	patch := make(map[string]*string, len(values))
	for key, value := range values {
		patch[key] = &value
	}
	return patch
}

func (r *run) patchMetadata(ctx context.Context, kind *cluster.Kind, l *object.Live, patch metadataPatch) (*object.Live, error) {
	patch.ResourceVersion, patch.UID = l.Version, l.UID
	data, err := json.Marshal(map[string]metadataPatch{"metadata": patch})
	if err != nil {
		return nil, err
	}
	reply, err := watch.At(r.cluster, kind, l.Ref.Namespace).Patch(r.writer(ctx), l.Ref.Name, types.MergePatchType, data, false)
	if err != nil {
		return nil, err
	}
	return r.seen(kind, reply), nil
}

// delete removes exactly the version l, or succeeds if the object is gone already. Otherwise it fails with a conflict.
// In a Plan it is a dry run.
func (r *run) delete(ctx context.Context, kind *cluster.Kind, l *object.Live) error {
	// A workload lasts until its pods are gone. For other kinds that would only add a round through the garbage collector.
	propagation := metav1.DeletePropagationBackground
	if slices.Contains(object.PodControllerKinds, l.Ref.GroupKind) {
		propagation = metav1.DeletePropagationForeground
	}
	options := metav1.DeleteOptions{
		Preconditions: &metav1.Preconditions{UID: &l.UID}, PropagationPolicy: &propagation, GracePeriodSeconds: r.Policy.GracePeriod,
	}
	if l.Version != "" {
		options.Preconditions.ResourceVersion = &l.Version
	}
	if r.preview != nil {
		options.DryRun = []string{metav1.DryRunAll}
	}
	err := watch.Whole(r.cluster, kind, l.Ref.Namespace).Delete(r.writer(ctx), l.Ref.Name, options)
	if err != nil && !apierrors.IsNotFound(err) {
		return err
	}
	if r.preview == nil {
		r.cache.Deleted(l)
	}
	return nil
}
