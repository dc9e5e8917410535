// Package readiness says whether a Kubernetes object has become what its spec asks for, from the object alone.
//
// Kubernetes' own kinds are judged in Go, by kstatus where that is right. A custom kind is judged by a [Rule] in CEL if
// it has one, and else by general rules that read the conventions which controllers share. A user's rule comes first.
package readiness

import (
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

// State is how far an object has got.
type State uint8

// The states.
const (
	Ready State = iota
	Waiting
	// Failed will not turn Ready without help.
	Failed
	// Unknown is for an object whose status no rule can read.
	Unknown
)

func (s State) String() string {
	return [...]string{"Ready", "Waiting", "Failed", "Unknown"}[min(s, Unknown)]
}

// Verdict is an object's state, and the reason if that is not Ready.
type Verdict struct {
	State  State
	Reason string
}

func waiting(format string, args ...any) Verdict {
	return Verdict{Waiting, fmt.Sprintf(format, args...)}
}

// NoStatus is the reason for a custom object whose kind has a status, while it has none itself.
const NoStatus = "no controller has given it a status"

// Of judges an object by the built-in rules: see [Rules.Judge].
func Of(u *unstructured.Unstructured, hasStatus bool) Verdict {
	return (*Rules)(nil).Judge(u, hasStatus)
}

var builtInGroups = []string{
	"", "apps", "autoscaling", "batch", "extensions", "policy",
	"admissionregistration.k8s.io", "apiextensions.k8s.io", "apiregistration.k8s.io", "authentication.k8s.io",
	"authorization.k8s.io", "certificates.k8s.io", "coordination.k8s.io", "discovery.k8s.io", "events.k8s.io",
	"flowcontrol.apiserver.k8s.io", "internal.apiserver.k8s.io", "lifecycle.k8s.io", "networking.k8s.io", "node.k8s.io",
	"rbac.authorization.k8s.io", "resource.k8s.io", "scheduling.k8s.io", "storage.k8s.io", "storagemigration.k8s.io",
}

// BuiltIn reports whether kube-apiserver itself serves an API group. Other groups under k8s.io, such as the Gateway
// API's, are custom.
func BuiltIn(group string) bool { return slices.Contains(builtInGroups, group) }
