package object

import (
	"cmp"
	"slices"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/xosync/xosync/pkg/readiness"
)

// The kinds that have rules of their own.
var (
	NamespaceKind      = schema.GroupKind{Kind: "Namespace"}
	AccountKind        = schema.GroupKind{Kind: "ServiceAccount"}
	ConfigMapKind      = schema.GroupKind{Kind: "ConfigMap"}
	SecretKind         = schema.GroupKind{Kind: "Secret"}
	PodKind            = schema.GroupKind{Kind: "Pod"}
	ServiceKind        = schema.GroupKind{Kind: "Service"}
	EndpointsKind      = schema.GroupKind{Kind: "Endpoints"}
	VolumeKind         = schema.GroupKind{Kind: "PersistentVolume"}
	ClaimKind          = schema.GroupKind{Kind: "PersistentVolumeClaim"}
	BindingKind        = schema.GroupKind{Kind: "Binding"}
	ControllerKind     = schema.GroupKind{Kind: "ReplicationController"}
	DeploymentKind     = schema.GroupKind{Group: "apps", Kind: "Deployment"}
	ReplicaSetKind     = schema.GroupKind{Group: "apps", Kind: "ReplicaSet"}
	StatefulSetKind    = schema.GroupKind{Group: "apps", Kind: "StatefulSet"}
	DaemonSetKind      = schema.GroupKind{Group: "apps", Kind: "DaemonSet"}
	JobKind            = schema.GroupKind{Group: "batch", Kind: "Job"}
	CronJobKind        = schema.GroupKind{Group: "batch", Kind: "CronJob"}
	AutoscalerKind     = schema.GroupKind{Group: "autoscaling", Kind: "HorizontalPodAutoscaler"}
	StorageClassKind   = schema.GroupKind{Group: "storage.k8s.io", Kind: "StorageClass"}
	DefinitionKind     = schema.GroupKind{Group: "apiextensions.k8s.io", Kind: "CustomResourceDefinition"}
	TokenReviewKind    = schema.GroupKind{Group: "authentication.k8s.io", Kind: "TokenReview"}
	ReplicatedKinds    = []schema.GroupKind{DeploymentKind, ReplicaSetKind, StatefulSetKind, DaemonSetKind, ControllerKind}
	PodControllerKinds = append([]schema.GroupKind{JobKind, CronJobKind}, ReplicatedKinds...)
)

// Shared kinds are used as they are if they exist, by any number of owners.
func Shared(kind schema.GroupKind) bool { return kind == NamespaceKind || kind == AccountKind }

// Customary objects are those that usually exist before anyone asks for them.
func Customary(ref Ref) bool {
	return ref.GroupKind == NamespaceKind || ref.GroupKind == AccountKind && ref.Name == "default"
}

// Container kinds take other objects with them when they are deleted.
func Container(kind schema.GroupKind) bool { return kind == NamespaceKind || kind == DefinitionKind }

// HoldsData kinds are recreated only if the object itself asks for it.
func HoldsData(kind schema.GroupKind) bool {
	return kind == VolumeKind || kind == ClaimKind
}

// OneShot kinds are requests: they are created, answered and not stored.
func OneShot(kind schema.GroupKind) bool {
	return kind == BindingKind || kind.Group == "authorization.k8s.io" || kind.Group == "authentication.k8s.io"
}

// Inert kinds are in the API's schema but cannot be written. Tacker's packages may list them.
func Inert(kind schema.GroupKind) bool {
	return kind.Group == "" && slices.Contains([]string{"ComponentStatus", "Container", "Volume"}, kind.Kind)
}

// Stage is an object's place in the order of applying, which is reversed for deleting.
type Stage struct{ Wave, rank int }

// Compare orders stages.
func (s Stage) Compare(other Stage) int {
	return cmp.Or(cmp.Compare(s.Wave, other.Wave), cmp.Compare(s.rank, other.rank))
}

const (
	rankContainers = iota
	// rankSettings is for what admission or a starting pod reads.
	rankSettings
	// rankLinks is for what refers to the settings.
	rankLinks
	rankWorkloads
	rankAPIServices
	// rankCustom comes late, so that a custom object is deleted while its operator and its API server are still there.
	rankCustom
	// rankAdmission is last, so that a webhook never stands in the way of its own server.
	rankAdmission
)

var ranks = map[string]int{
	"ServiceAccount": rankSettings, "ConfigMap": rankSettings, "Secret": rankSettings, "Role": rankSettings, "ClusterRole": rankSettings,
	"ResourceQuota": rankSettings, "LimitRange": rankSettings, "NetworkPolicy": rankSettings, "PriorityClass": rankSettings,
	"StorageClass": rankSettings, "RuntimeClass": rankSettings, "IngressClass": rankSettings, "CSIDriver": rankSettings,
	"PersistentVolume": rankSettings, "Node": rankSettings,
	"RoleBinding": rankLinks, "ClusterRoleBinding": rankLinks, "PersistentVolumeClaim": rankLinks, "Service": rankLinks,
	"APIService": rankAPIServices,
}

var workloadGroups = []string{"", "apps", "batch", "autoscaling", "policy", "networking.k8s.io"}

func rankOf(kind schema.GroupKind) int {
	rank, listed := ranks[kind.Kind]
	switch {
	case Container(kind):
		return rankContainers
	case kind.Group == "admissionregistration.k8s.io":
		return rankAdmission
	case listed && readiness.BuiltIn(kind.Group):
		return rank
	case slices.Contains(workloadGroups, kind.Group) && !OneShot(kind):
		return rankWorkloads
	}
	return rankCustom
}

// InStages sorts items by stage, keeping their order within one, and cuts them into stages.
func InStages[T any](items []T, stageOf func(T) Stage) (stages [][]T) {
	items = slices.Clone(items)
	slices.SortStableFunc(items, func(a, b T) int { return stageOf(a).Compare(stageOf(b)) })
	for i, item := range items {
		if i == 0 || stageOf(item) != stageOf(items[i-1]) {
			stages = append(stages, nil)
		}
		stages[len(stages)-1] = append(stages[len(stages)-1], item)
	}
	return stages
}

// Before reports whether the stage is applied before the other.
func (s Stage) Before(other Stage) bool { return s.Compare(other) < 0 }
