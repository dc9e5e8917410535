package object

import (
	"cmp"
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/api/validate/content"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	utiljson "k8s.io/apimachinery/pkg/util/json"
)

// Wanted is one object of a definition. It is immutable.
type Wanted struct {
	GVK schema.GroupVersionKind
	// Namespace is what it would be for a namespaced kind.
	Namespace, Name string
	// Hash stands for the namespace and the content. Objects bear it, so it is a stored format.
	Hash  string
	Stage Stage

	// Hook is nil for an ordinary object.
	Hook *Hook

	// BorrowedWave says that the wave is Argo CD's.
	BorrowedWave                   bool
	Adopt, Recreate, SkipReadiness bool
	// Expires is for a Job that its TTL will remove.
	Expires bool

	// body is JSON, without marks and without a namespace.
	body []byte
}

var (
	kindPattern  = regexp.MustCompile(`^[A-Za-z][-A-Za-z0-9]*$`)
	groupPattern = regexp.MustCompile(`^[-.a-z0-9]*$`)
)

func validKind(kind schema.GroupKind) bool {
	return len(kind.Kind) <= content.DNS1123LabelMaxLength && kindPattern.MatchString(kind.Kind) &&
		len(kind.Group) <= content.DNS1123SubdomainMaxLength && groupPattern.MatchString(kind.Group)
}

// NewWanted takes over u. The namespace is used if u names none and its kind turns out to need one.
func NewWanted(u *unstructured.Unstructured, namespace string) (Wanted, error) {
	w := Wanted{GVK: u.GroupVersionKind(), Namespace: cmp.Or(u.GetNamespace(), namespace), Name: u.GetName()}
	kind := w.GVK.GroupKind()
	if !validKind(kind) || w.GVK.Version == "" {
		return w, fmt.Errorf("%q in %q is not a valid kind and apiVersion", u.GetKind(), u.GetAPIVersion())
	}
	if w.Name == "" && !OneShot(kind) && !Inert(kind) {
		return w, fmt.Errorf("a %s needs a name", kind.Kind)
	}
	for _, name := range []string{w.Name, w.Namespace} {
		if faults := content.IsPathSegmentName(name); len(faults) > 0 {
			return w, fmt.Errorf("%s %q: the name %q %s", kind.Kind, w.Name, name, faults[0])
		}
	}
	if err := w.readAnnotations(u.GetAnnotations()); err != nil {
		return w, fmt.Errorf("%s %s: %w", kind.Kind, w.Name, err)
	}
	w.Stage.rank = rankOf(kind)
	switch kind {
	case SecretKind:
		if err := foldStringData(u); err != nil {
			return w, fmt.Errorf("%s %s: %w", kind.Kind, w.Name, err)
		}
		// Kubernetes deletes a token whose account does not exist yet.
		if u.Object["type"] == "kubernetes.io/service-account-token" {
			w.Stage.rank = rankLinks
		}
	case JobKind:
		_, w.Expires, _ = unstructured.NestedInt64(u.Object, "spec", "ttlSecondsAfterFinished")
	}
	u.SetNamespace("")
	var err error
	if w.body, err = json.Marshal(u.Object); err != nil {
		return w, fmt.Errorf("%s %s cannot be written as JSON: %w", kind.Kind, w.Name, err)
	}
	w.Hash = Digest(w.Namespace, string(w.body))
	return w, nil
}

// Digest returns a short hash of the parts.
func Digest(parts ...string) string {
	h := sha256.New()
	for _, part := range parts {
		h.Write(fmt.Appendf(nil, "%d:%s", len(part), part))
	}
	return base64.RawURLEncoding.EncodeToString(h.Sum(nil)[:12])
}

// Ref returns the object's identity if its kind has that scope.
func (w *Wanted) Ref(namespaced bool) Ref {
	if !namespaced {
		return Ref{w.GVK.GroupKind(), "", w.Name}
	}
	return Ref{w.GVK.GroupKind(), w.Namespace, w.Name}
}

// Shared reports whether the object is used as it is if it exists.
func (w *Wanted) Shared() bool {
	return Shared(w.GVK.GroupKind()) || w.GVK.GroupKind() == DefinitionKind && w.Stage.Wave == DefinitionsWave
}

// Content returns a fresh copy of the object.
func (w *Wanted) Content() *unstructured.Unstructured {
	u := &unstructured.Unstructured{}
	_ = utiljson.Unmarshal(w.body, &u.Object) // the body is our own JSON
	return u
}

var switches = map[string][]string{
	PruneAnnotation: {"disabled", "enabled"}, AdoptAnnotation: {"true", "false"},
	RecreateAnnotation: {"true", "false"}, ReadinessAnnotation: {"ignore", "wait"},
}

// readAnnotations refuses what it does not know under our prefix, since a misspelt opt-out would cost an object.
func (w *Wanted) readAnnotations(annotations map[string]string) (err error) {
	for _, key := range slices.Sorted(maps.Keys(annotations)) {
		switch value := annotations[key]; {
		case key == WaveAnnotation:
			if _, err = strconv.Atoi(value); err != nil {
				return fmt.Errorf("the annotation %s must be a whole number, not %q", key, value)
			}
		case switches[key] != nil && !slices.Contains(switches[key], value):
			return fmt.Errorf("the annotation %s must be %s, not %q", key, strings.Join(switches[key], " or "), value)
		case switches[key] == nil && key != HealAnnotation && strings.HasPrefix(key, "xosync.io/"):
			return fmt.Errorf("the annotation %s is unknown; there are wave, prune, adopt, recreate and readiness", key)
		}
	}
	w.Adopt, w.Recreate = annotations[AdoptAnnotation] == "true", annotations[RecreateAnnotation] == "true"
	w.Stage.Wave, w.BorrowedWave = waveOf(annotations)
	w.Hook = hookOf(annotations)
	w.SkipReadiness = annotations[ReadinessAnnotation] == "ignore"
	return nil
}

// foldStringData moves stringData into data. The server does the same, but then no one owns the keys, so they could never be removed.
func foldStringData(u *unstructured.Unstructured) error {
	data := map[string]any{}
	for _, field := range []string{"data", "stringData"} {
		values, isMap := u.Object[field].(map[string]any)
		if !isMap && u.Object[field] != nil {
			return fmt.Errorf("%s must be a map of strings", field)
		}
		for _, key := range slices.Sorted(maps.Keys(values)) {
			text, isText := values[key].(string)
			if !isText && values[key] != nil {
				return fmt.Errorf("%s: the value of %q must be a string; put it in quotes", field, key)
			}
			if field == "stringData" {
				text = base64.StdEncoding.EncodeToString([]byte(text))
			} else if _, err := base64.StdEncoding.DecodeString(text); err != nil {
				return fmt.Errorf("data: the value of %q is not base64", key)
			}
			data[key] = text
		}
		delete(u.Object, field)
	}
	if len(data) > 0 {
		u.Object["data"] = data
	}
	return nil
}

// DefinedKind returns the kind that a CustomResourceDefinition adds.
func DefinedKind(definition *unstructured.Unstructured) (kind schema.GroupKind) {
	kind.Group, _, _ = unstructured.NestedString(definition.Object, "spec", "group")
	kind.Kind, _, _ = unstructured.NestedString(definition.Object, "spec", "names", "kind")
	return kind
}

// Defines reports whether the object is a CustomResourceDefinition that serves the kind in that version.
func (w *Wanted) Defines(gvk schema.GroupVersionKind) bool {
	if w.GVK.GroupKind() != DefinitionKind || !strings.HasSuffix(w.Name, "."+gvk.Group) {
		return false
	}
	definition := w.Content()
	versions, _, _ := unstructured.NestedSlice(definition.Object, "spec", "versions")
	return DefinedKind(definition) == gvk.GroupKind() && slices.ContainsFunc(versions, func(item any) bool {
		version, _ := item.(map[string]any)
		return version["name"] == gvk.Version && version["served"] == true
	})
}
