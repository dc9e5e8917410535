// Package readiness says whether a Kubernetes object has become what its spec asks for, from the object alone.
//
// It builds on kstatus, and overrides it where that calls an unfinished or failed object current.
package readiness

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/fluxcd/cli-utils/pkg/kstatus/status"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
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

type rule func(object) Verdict

var kubernetesRules = map[schema.GroupKind]rule{
	{Kind: "Pod"}:                                         pod,
	{Kind: "Service"}:                                     service,
	{Kind: "Namespace"}:                                   phase("Active"),
	{Kind: "PersistentVolume"}:                            phase("Available", "Bound"),
	{Kind: "PersistentVolumeClaim"}:                       phase("Bound"),
	{Kind: "Node"}:                                        conditionHolds("Ready"),
	{Kind: "ReplicationController"}:                       workload(countsOnly),
	{Group: "apps", Kind: "Deployment"}:                   workload(deployment),
	{Group: "apps", Kind: "ReplicaSet"}:                   workload(generic),
	{Group: "apps", Kind: "DaemonSet"}:                    workload(generic),
	{Group: "apps", Kind: "StatefulSet"}:                  workload(generic),
	{Group: "batch", Kind: "Job"}:                         job,
	{Group: "apiregistration.k8s.io", Kind: "APIService"}: conditionHolds("Available"),
	{Group: "storage.k8s.io", Kind: "VolumeAttachment"}:   attachment,
	// These do their work without a status, or have one only under load.
	{Group: "autoscaling", Kind: "HorizontalPodAutoscaler"}: func(object) Verdict { return Verdict{} },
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

func generic(o object) Verdict {
	result, err := status.Compute(o.Unstructured)
	switch {
	case err != nil:
		return waiting("its status cannot be read: %v", err)
	case result.Status == status.CurrentStatus:
		return Verdict{}
	case result.Status == status.FailedStatus:
		return Verdict{Failed, cmp.Or(result.Message, "stalled")}
	}
	return Verdict{Waiting, cmp.Or(result.Message, "not ready")}
}

func phase(ready ...string) rule {
	return func(o object) Verdict {
		now := o.text("status", "phase")
		for _, want := range ready {
			if now == want {
				return Verdict{}
			}
		}
		if now == "Failed" || now == "Lost" {
			return Verdict{Failed, sentence("phase is "+now, o.text("status", "message"))}
		}
		return waiting("phase is %s, not %s", cmp.Or(now, "unknown"), strings.Join(ready, " or "))
	}
}

func conditionHolds(name string) rule {
	return func(o object) Verdict {
		c := o.condition(name)
		if c.holds {
			return Verdict{}
		}
		return Verdict{Waiting, sentence("not "+name, cmp.Or(c.message, c.reason))}
	}
}

func service(o object) Verdict {
	switch kind := o.text("spec", "type"); {
	case kind == "ExternalName":
	case o.text("spec", "clusterIP") == "":
		return waiting("has no cluster IP")
	case kind == "LoadBalancer" && len(o.list("status", "loadBalancer", "ingress")) == 0:
		return waiting("the load balancer has no address")
	}
	return Verdict{}
}

func attachment(o object) Verdict {
	if attached, _, _ := unstructured.NestedBool(o.Object, "status", "attached"); attached {
		return Verdict{}
	}
	return Verdict{Waiting, sentence("not attached", o.text("status", "attachError", "message"))}
}
