package object

import (
	"encoding/json"
	"maps"
	"strconv"
	"strings"
	"unique"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	utiljson "k8s.io/apimachinery/pkg/util/json"

	"github.com/xosync/xosync/pkg/daemon/applier/internal/fields"
	"github.com/xosync/xosync/pkg/readiness"
)

// Live is one sight of an object in the cluster. It is immutable.
type Live struct {
	Facts
	Ref     Ref
	Version string
	// Others are the entries of managedFields besides that of our applies.
	Others []Manager
	// Whole is the object as the server sent it. Only a sight that was fetched to be worked on has it.
	Whole *unstructured.Unstructured
}

// Facts are what a Sync decides by, so a change to them wakes the owner.
type Facts struct {
	UID         types.UID
	Owner       Mark
	Revision    float64
	Hash, Shape string
	Wave        int
	// Content is the object as JSON, without its status and the server's bookkeeping. It is empty for a Brief kind.
	Content string
	// Ours is the entry of our applies. Whoever changes or removes a field takes it out of there.
	Ours unique.Handle[Entry]
	// Shadowed is the version of a Secret to which another manager applies stringData. That changes data unseen by Ours.
	Shadowed string
	// Finalizers is a list for people.
	Finalizers string
	// Keep is the annotation, if any, that keeps it from being deleted.
	Keep string
	// Run is a hook's RunAnnotation.
	Run string
	// Template is how a workload's controller names the present pod template.
	Template string

	Verdict readiness.Verdict
	// Replicas and PodsAreCurrent are of a workload, Selects of a Service, and Dead of a pod that will never run again.
	Replicas                      int64
	PodsAreCurrent, Selects, Dead bool

	// Labelled says that the marks are whole, so that the watch sees the object.
	Labelled, Deleting, Offered, Held bool
	// Ended says that a pod or a Job has run to its end, and BorrowedWave that the wave is Argo CD's.
	Hook, Ended, BorrowedWave bool
}

// Entry is a set of fields in the server's FieldsV1 form, and the API version that its paths are of.
type Entry struct{ APIVersion, Fields string }

// Manager is a writer of an object.
type Manager struct {
	Name, Subresource string
	Applies           bool
	// Time is in seconds.
	Time  int64
	Entry unique.Handle[Entry]
}

// Brief reports whether the kind's content is neither downloaded nor kept. It is large or secret, and a flat map, in
// which holding a key does mean that it has our value.
func Brief(kind schema.GroupKind) bool { return kind == ConfigMapKind || kind == SecretKind }

// Summarize returns what is kept of an object. hasStatus says that its kind has a status subresource.
func Summarize(kind schema.GroupKind, hasStatus bool, object metav1.Object) *Live {
	annotations := object.GetAnnotations()
	l := &Live{
		Ref: Ref{kind, unique.Make(object.GetNamespace()).Value(), object.GetName()}, Version: object.GetResourceVersion(),
		Facts: Facts{
			UID: object.GetUID(), Owner: OwnerOf(kind, object), Hash: annotations[HashAnnotation], Shape: annotations[ShapeAnnotation],
			Deleting: object.GetDeletionTimestamp() != nil, Finalizers: strings.Join(object.GetFinalizers(), ", "),
			Keep: optOut(object), Run: annotations[RunAnnotation], Hook: annotations[hookAnnotation] != "",
			Offered: annotations[AdoptAnnotation] == "true",
			Held:    annotations[HeldAnnotation] == "true",
		},
	}
	// A mark that someone has garbled counts as zero, and is then written again.
	l.Revision, _ = strconv.ParseFloat(annotations[RevisionAnnotation], 64)
	l.Wave, l.BorrowedWave = waveOf(annotations)
	l.readManagers(object.GetManagedFields())
	label := Mark(object.GetLabels()[RecordLabel])
	if label != "" && label != l.Owner && (l.Owner != "" || annotations[OwnerAnnotation] == "") && l.WeHold("labels", RecordLabel) {
		// The annotation was lost or put back to an older one, as by `kubectl rollout undo`. A copy would name its original.
		l.Owner = label
	}
	if l.Labelled = label != "" && label == l.Owner; l.Labelled {
		l.Owner = label // the same text, but it keeps no long annotation in memory
	}
	if u, whole := object.(*unstructured.Unstructured); whole && !Brief(kind) {
		l.readContent(u, hasStatus)
	}
	return l
}

func (l *Live) readManagers(entries []metav1.ManagedFieldsEntry) {
	l.Ours = unique.Make(Entry{})
	for _, e := range entries {
		entry := Entry{APIVersion: e.APIVersion}
		if e.FieldsV1 != nil && e.Subresource != "status" {
			entry.Fields = string(e.FieldsV1.GetRawBytes())
		}
		m := Manager{Name: e.Manager, Subresource: e.Subresource, Applies: e.Operation == metav1.ManagedFieldsOperationApply, Entry: unique.Make(entry)}
		if e.Time != nil {
			m.Time = e.Time.Unix()
		}
		if m.Name == FieldManager && m.Applies {
			l.Ours = m.Entry
		} else {
			l.Others = append(l.Others, m)
		}
		if l.Ref.GroupKind == SecretKind && strings.Contains(entry.Fields, `"f:stringData":`) {
			l.Shadowed = l.Version
		}
	}
}

func (l *Live) readContent(u *unstructured.Unstructured, hasStatus bool) {
	text, _ := json.Marshal(ContentOf(u)) // it was decoded from JSON
	l.Content, l.Verdict = string(text), readiness.Of(u, hasStatus)
	switch l.Ref.GroupKind {
	case PodKind:
		phase, _, _ := unstructured.NestedString(u.Object, "status", "phase")
		l.Dead, l.Ended = readiness.DeadForGood(u), phase == "Succeeded" || phase == "Failed"
	case ServiceKind:
		selector, _, _ := unstructured.NestedStringMap(u.Object, "spec", "selector")
		serviceType, _, _ := unstructured.NestedString(u.Object, "spec", "type")
		l.Selects = len(selector) > 0 && serviceType != "ExternalName"
	case DeploymentKind, ReplicaSetKind, StatefulSetKind, DaemonSetKind, ControllerKind, JobKind:
		l.Replicas, l.PodsAreCurrent = readiness.Replicas(u), readiness.PodsAreCurrent(u)
		l.Template = templateOf(l.Ref.GroupKind, u)
		l.Ended = l.Ref.GroupKind == JobKind && l.Verdict.State != readiness.Waiting
	}
}

// DeploymentRevision is the annotation that a Deployment shares with its present ReplicaSet.
const DeploymentRevision = "deployment.kubernetes.io/revision"

func templateOf(kind schema.GroupKind, u *unstructured.Unstructured) (template string) {
	switch kind {
	case DeploymentKind:
		template = u.GetAnnotations()[DeploymentRevision]
	case DaemonSetKind:
		// A rollback gets a new number, but keeps the pods that fit it. So the number tells only while some do not fit.
		updated, _, _ := unstructured.NestedInt64(u.Object, "status", "updatedNumberScheduled")
		if scheduled, _, _ := unstructured.NestedInt64(u.Object, "status", "currentNumberScheduled"); updated < scheduled {
			template = u.GetAnnotations()["deprecated.daemonset.template.generation"]
		}
	case StatefulSetKind:
		template, _, _ = unstructured.NestedString(u.Object, "status", "updateRevision")
	}
	return template
}

// ContentOf returns the object without its identity, its status and the server's bookkeeping. It shares its values with u.
func ContentOf(u *unstructured.Unstructured) fields.Tree {
	content, metadata := maps.Clone(u.Object), fields.Tree{}
	all, _ := content["metadata"].(fields.Tree)
	for _, name := range fields.Metadata {
		if all[name] != nil {
			metadata[name] = all[name]
		}
	}
	delete(content, "status")
	content["metadata"] = metadata
	return content
}

// Tree returns the content, which must not be changed, or nil if the sight has none.
func (l *Live) Tree() fields.Tree {
	if l.Whole != nil {
		return ContentOf(l.Whole)
	}
	return ParseTree(l.Content)
}

// ParseTree reads Facts.Content.
func ParseTree(content string) (tree fields.Tree) {
	if content != "" {
		_ = utiljson.Unmarshal([]byte(content), &tree) // it is our own JSON
	}
	return tree
}

// Holds reports whether the entry has one of the object's labels or annotations.
func (e Entry) Holds(section, key string) bool {
	return fields.Has(fields.ParseSet(e.Fields), "metadata", section, key)
}

// WeHold reports whether one of the object's labels or annotations is as we wrote it.
func (l *Live) WeHold(section, key string) bool {
	for _, m := range l.Others {
		if m.Name == FieldManager && m.Entry.Value().Holds(section, key) {
			return true
		}
	}
	return l.Ours.Value().Holds(section, key)
}

// Editor returns the other manager that wrote last, or "".
func (l *Live) Editor() string {
	var last Manager
	for _, m := range l.Others {
		if m.Name != FieldManager && m.Subresource != "status" && m.Time >= last.Time {
			last = m
		}
	}
	return last.Name
}

// Stage returns the object's place in the order of applying.
func (l *Live) Stage() Stage { return Stage{l.Wave, rankOf(l.Ref.GroupKind)} }

// Settled is an object as it was when it last matched a definition.
type Settled struct {
	// Hash is that of the definition.
	Hash    string
	Version string
	Content string
	Ours    unique.Handle[Entry]
}

// Settle returns the sight as one that matches the definition with that hash.
func (l *Live) Settle(hash string) *Settled { return &Settled{hash, l.Version, l.Content, l.Ours} }

// Is reports whether the object has not changed in any way that a definition could mind. s may be nil.
func (s *Settled) Is(l *Live) bool {
	return s != nil && (s.Version == l.Version || s.Content == l.Content && s.Ours == l.Ours && l.Shadowed == "")
}
