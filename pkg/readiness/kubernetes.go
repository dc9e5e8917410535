package readiness

import (
	"cmp"
	"strings"

	"github.com/fluxcd/cli-utils/pkg/kstatus/status"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

var jobKind = schema.GroupKind{Group: "batch", Kind: "Job"}

type rule func(object) Verdict

var kubernetesRules = map[schema.GroupKind]rule{
	{Kind: "Pod"}:                                         pod,
	{Kind: "Service"}:                                     service,
	{Kind: "Namespace"}:                                   phase("Active"),
	{Kind: "PersistentVolume"}:                            volume,
	{Kind: "PersistentVolumeClaim"}:                       claim,
	{Kind: "Node"}:                                        conditionHolds("Ready"),
	{Kind: "ReplicationController"}:                       workload(countsOnly),
	{Group: "apps", Kind: "Deployment"}:                   workload(deployment),
	{Group: "apps", Kind: "ReplicaSet"}:                   workload(generic),
	{Group: "apps", Kind: "DaemonSet"}:                    workload(generic),
	{Group: "apps", Kind: "StatefulSet"}:                  workload(generic),
	jobKind:                                               job,
	{Group: "apiregistration.k8s.io", Kind: "APIService"}: conditionHolds("Available"),
	{Group: "storage.k8s.io", Kind: "VolumeAttachment"}:   attachment,
	{Group: "certificates.k8s.io", Kind: "CertificateSigningRequest"}: signingRequest,
	{Group: "flowcontrol.apiserver.k8s.io", Kind: "FlowSchema"}:       flowSchema,
	// These do their work without a status, or have one only under load.
	{Group: "autoscaling", Kind: "HorizontalPodAutoscaler"}: func(object) Verdict { return Verdict{} },
}

// kubernetes judges a kind that kube-apiserver itself serves.
func kubernetes(o object, kind schema.GroupKind) Verdict {
	if judge := kubernetesRules[kind]; judge != nil {
		return judge(o)
	}
	return generic(o)
}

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

func volume(o object) Verdict {
	if o.text("status", "phase") == "Released" && o.text("spec", "persistentVolumeReclaimPolicy") == "Retain" {
		return Verdict{Failed, "its claim is gone, and no other can bind it until spec.claimRef is cleared"}
	}
	return phase("Available", "Bound")(o)
}

// claim also follows an expansion, during which the phase stays Bound.
func claim(o object) Verdict {
	if verdict := phase("Bound")(o); verdict.State != Ready {
		return verdict
	}
	want, _ := resource.ParseQuantity(o.text("spec", "resources", "requests", "storage")) // zero if there is none
	have, err := resource.ParseQuantity(o.text("status", "capacity", "storage"))
	// The file system grows when a pod mounts it, and that pod may be waiting for this claim.
	if err != nil || have.Cmp(want) >= 0 || o.condition("FileSystemResizePending").holds {
		return Verdict{}
	}
	cause := cmp.Or(o.condition("ControllerResizeError").message, o.condition("NodeResizeError").message)
	if strings.HasSuffix(o.text("status", "allocatedResourceStatuses", "storage"), "Infeasible") {
		return Verdict{Failed, sentence("it cannot grow to "+want.String(), cause)}
	}
	return Verdict{Waiting, sentence("it has yet to grow from "+have.String()+" to "+want.String(), cause)}
}

// signingRequest does not wait for an approval, which is a person's to give.
func signingRequest(o object) Verdict {
	for _, name := range []string{"Denied", "Failed"} {
		if c := o.condition(name); c.holds {
			return Verdict{Failed, sentence(name, cmp.Or(c.message, c.reason))}
		}
	}
	return Verdict{}
}

func flowSchema(o object) Verdict {
	if c := o.condition("Dangling"); c.holds {
		return Verdict{Waiting, sentence("its priority level does not exist", c.message)}
	}
	return Verdict{}
}
