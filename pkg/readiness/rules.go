package readiness

import (
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// Rules are a user's rules over the built-in ones. They never change, and nil stands for the built-in ones alone.
type Rules struct {
	byKind map[schema.GroupKind]rule
	digest string
}

// Judge judges an object. hasStatus says that its kind has a status subresource, so that a controller is expected to report.
func (r *Rules) Judge(u *unstructured.Unstructured, hasStatus bool) Verdict {
	o, kind := object{u}, u.GroupVersionKind().GroupKind()
	if r.Overrides(kind) {
		return r.byKind[kind](o)
	}
	if judge := kubernetesRules[kind]; judge != nil {
		return judge(o)
	}
	if _, reported := u.Object["status"]; hasStatus && !reported && !BuiltIn(kind.Group) {
		return Verdict{Waiting, NoStatus}
	}
	return generic(o)
}

// Overrides reports whether a user's rule covers the kind. Such a rule may read any field of an object.
func (r *Rules) Overrides(kind schema.GroupKind) bool { return r != nil && r.byKind[kind] != nil }

// Digest is equal for rules that are equal, and empty for the built-in ones.
func (r *Rules) Digest() string {
	if r == nil {
		return ""
	}
	return r.digest
}
