package recordgraph

import (
	"slices"

	"github.com/xosync/xosync/models"
)

// isPart reports whether a link leads from a part to the whole that it is built into.
func isPart(link *models.Field, whole models.Record) bool {
	switch link.Owner {
	case models.KubernetesConfigVolumeMount, models.KubernetesSecretVolumeMount:
		return link.Relation == "service_instance"
	case models.ServicePort, models.Slice:
		// A KubernetesService is a cluster, which everything in it needs and which needs nothing in it.
		return link.Relation == "service" && models.Leaf(whole) != models.KubernetesService
	default:
		return false
	}
}

// Whole returns the pod of a mount, or the Service of a port or a slice. It returns nil for any other record.
func Whole(from Reader, part models.Record) models.Record {
	switch m := models.Leaf(part); {
	case isMount(m):
		return follow(from, part, "service_instance")
	case m == models.ServicePort, m == models.Slice:
		return follow(from, part, "service")
	default:
		return nil
	}
}

// Pods returns the managed pods that an edit of a slice, an image, a ConfigMap or a Secret changes.
// New data reaches a pod by itself, except behind a sub_path.
func Pods(from Reader, r models.Record) (pods []models.Record) {
	mounted := func(m *models.Model, link string) {
		for _, mount := range members(from, r, m, link) {
			if models.Get(mount, "sub_path").Text() != "" {
				pods = append(pods, Whole(from, mount))
			}
		}
	}
	switch models.Leaf(r) {
	case models.Slice:
		pods = members(from, r, models.KubernetesServiceInstance, "slice")
	case models.Image:
		pods = members(from, r, models.KubernetesServiceInstance, "image")
	case models.KubernetesConfigMap:
		mounted(models.KubernetesConfigVolumeMount, "config")
	case models.KubernetesSecret:
		mounted(models.KubernetesSecretVolumeMount, "secret")
	}
	return slices.DeleteFunc(distinct(pods), func(pod models.Record) bool { return !pod.GetXosManaged() })
}

// BuiltFrom returns the pods and Services that xosync syncs again after an edit or the deletion of r.
func BuiltFrom(from Reader, r models.Record) []models.Record {
	return slices.DeleteFunc(append(Pods(from, r), Whole(from, r)), func(whole models.Record) bool {
		return whole == nil || models.Leaf(whole) == models.KubernetesService || whole.GetDeleted() || !whole.GetXosManaged() || models.Suspended(whole)
	})
}
