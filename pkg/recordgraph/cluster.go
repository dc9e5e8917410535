package recordgraph

import (
	"cmp"
	"slices"

	"github.com/xosync/xosync/models"
)

// Cluster returns the KubernetesService that a record, which may be nil, belongs to. It returns nil for a record that
// all clusters share, that is another synchronizer's, or whose cluster cannot be told.
//
// The record's links decide. Where they name no cluster, a record that means nothing outside Kubernetes stays with the
// cluster that holds its objects, and a new one goes to the only cluster. So creating, renaming or deleting a
// KubernetesService never moves a record: only an edit does.
func Cluster(from Reader, r models.Record) models.Record {
	if r == nil {
		return nil
	}
	via := func(link string) models.Record { return Cluster(from, follow(from, r, link)) }
	var named models.Record
	switch m := models.Leaf(r); {
	case m == models.KubernetesService:
		return r
	case m == models.Service:
		return serviceCluster(from, r)
	case m == models.ServicePort:
		return via("service")
	case isMount(m):
		return via("service_instance")
	case m.Field("trust_domain") != nil:
		named = via("trust_domain")
	default:
		if named = follow(from, r, "owner"); named == nil || models.Leaf(named) != models.KubernetesService {
			named = via("slice")
		}
	}
	if named != nil || !needsCluster(r) {
		return named
	}
	return implicitCluster(from, r)
}

// ClusterID returns the id of the record's Cluster, or 0.
func ClusterID(from Reader, r models.Record) int32 {
	if cluster := Cluster(from, r); cluster != nil {
		return cluster.GetId()
	}
	return 0
}

// RunsIn reports whether a pod's record stands for a pod that is in the cluster now: the cluster owns the record, or
// holds it. It needs no other record, so it also answers for one that has been reaped.
func RunsIn(pod, cluster models.Record) bool {
	return models.Get(pod, "owner").Int() == cluster.GetId() || pod.GetXosManaged() && models.RegisterOf(pod).Service == cluster.GetId()
}

func isMount(m *models.Model) bool {
	return m == models.KubernetesConfigVolumeMount || m == models.KubernetesSecretVolumeMount
}

// needsCluster reports whether the record means objects, and nothing outside Kubernetes.
func needsCluster(r models.Record) bool {
	switch models.Leaf(r) {
	case models.KubernetesResourceInstance, models.KubernetesServiceInstance, models.KubernetesConfigMap, models.KubernetesSecret:
		return true
	}
	return false
}

// implicitCluster places a record whose links name no cluster.
func implicitCluster(from Reader, r models.Record) models.Record {
	clusters, holder := from.Find(models.KubernetesService, Match{}), models.RegisterOf(r).Service
	if i := slices.IndexFunc(clusters, func(c models.Record) bool { return c.GetId() == holder }); i >= 0 {
		return clusters[i]
	}
	// The cluster that is left may be another than the one that was deleted, and must not be sent its Secrets unasked.
	stranded := holder != 0 && models.Enacted(r) && !r.GetDeleted()
	if len(clusters) == 1 && !stranded {
		return clusters[0]
	}
	return nil
}

// serviceCluster is the cluster of one of a Service's slices: the one that holds its object, or else the first. A derived
// Service shares its bookkeeping with its own synchronizer, so it is in a cluster only while it has ports.
func serviceCluster(from Reader, service models.Record) (first models.Record) {
	if service.GetLeafModelName() != models.Service.Name && len(members(from, service, models.ServicePort, "service")) == 0 {
		return nil
	}
	holder := models.RegisterOf(service).Service
	for _, slice := range members(from, service, models.Slice, "service") {
		cluster := Cluster(from, slice)
		if cluster != nil && (holder == 0 || cluster.GetId() == holder) {
			return cluster
		}
		first = cmp.Or(first, cluster)
	}
	return first
}

// Foreign reports whether the record is a trust domain or a principal of something other than a cluster, which every
// xosync leaves to other synchronizers.
func Foreign(from Reader, r models.Record) bool {
	m := models.Leaf(r)
	return (m == models.TrustDomain || m == models.Principal) && Cluster(from, r) == nil
}

// Unplaced reports whether the record is of use only in a cluster, and belongs to none.
func Unplaced(from Reader, r models.Record) bool {
	return needsCluster(r) && r.GetXosManaged() && Cluster(from, r) == nil
}
