package recordgraph

import (
	"slices"

	"github.com/xosync/xosync/models"
)

// Kind says why one record needs another.
type Kind uint8

// The kinds of edge.
const (
	// Link: the record points to the other.
	Link Kind = iota
	// Part: the other points to the record, and is built into its object, as a pod's mounts and a Service's ports and slices are.
	Part
	// Option: the record's depends_on names the other.
	Option
	// Namespace: the record's definition has objects in the namespace that the other makes.
	Namespace
)

// Edge leads to a neighbouring record.
type Edge struct {
	Record models.Record
	Kind   Kind
	// Via is the relation as the record that needs the other calls it: "trust_domain", "serviceports" or "depends_on".
	Via string
}

const (
	viaOption    = "depends_on"
	viaNamespace = "namespace"
)

// Needs returns what a record depends on directly, and names what it depends on but does not exist.
func Needs(from Reader, r models.Record) (edges []Edge, missing []string) {
	for _, link := range linksOf(r) {
		switch target := from.Parent(r, link); {
		case target == nil:
			missing = append(missing, models.KeyFor(link.Target, models.Get(r, link.Name).Int()).String())
		case !isPart(link, target):
			edges = append(edges, Edge{target, Link, link.Relation})
		}
	}
	for _, back := range models.Leaf(r).Backlinks {
		if isPart(back.Field, r) {
			for _, part := range from.Children(r, back.Field) {
				edges = append(edges, Edge{part, Part, back.Name})
			}
		}
	}
	for _, dependency := range Dependencies(from, r) {
		if len(dependency.Records) == 0 {
			missing = append(missing, dependency.Model.Name+"/"+dependency.Name)
		}
		for _, target := range dependency.Records {
			edges = append(edges, Edge{target, Option, viaOption})
		}
	}
	if models.Leaf(r) == models.KubernetesResourceInstance {
		names, _ := Namespaces(from, r)
		for _, name := range names {
			for _, domain := range DomainsNamed(from, r, name) {
				edges = append(edges, Edge{domain, Namespace, viaNamespace})
			}
		}
	}
	return edges, missing
}

// NeededBy returns what depends on a record directly. It is Needs the other way round.
func NeededBy(from Reader, r models.Record) (edges []Edge) {
	for _, back := range models.Leaf(r).Backlinks {
		if !isPart(back.Field, r) {
			for _, child := range from.Children(r, back.Field) {
				edges = append(edges, Edge{child, Link, back.Field.Relation})
			}
		}
	}
	for _, link := range linksOf(r) {
		if whole := from.Parent(r, link); whole != nil && isPart(link, whole) {
			edges = append(edges, Edge{whole, Part, link.Reverse})
		}
	}
	for _, dependant := range dependants(from, r) {
		edges = append(edges, Edge{dependant, Option, viaOption})
	}
	for _, resident := range residents(from, r) {
		edges = append(edges, Edge{resident, Namespace, viaNamespace})
	}
	return edges
}

// linksOf returns the links that are set.
func linksOf(r models.Record) (links []*models.Field) {
	for _, f := range models.Of(r).Fields {
		if f.Kind == models.KindLink && models.Get(r, f.Name).Int() != 0 {
			links = append(links, f)
		}
	}
	return links
}

// residents returns the resource records that have objects in the namespace of r, if that is a trust domain.
func residents(from Reader, r models.Record) []models.Record {
	cluster, name := Cluster(from, r), models.Name(r)
	if models.Leaf(r) != models.TrustDomain || cluster == nil {
		return nil
	}
	matches := []Match{{Field: definitionField, Text: name}, {Field: models.OptionsField, Text: name}}
	if DefaultNamespace(from, cluster) == name {
		matches = []Match{{}}
	}
	var found []models.Record
	for _, match := range matches {
		found = append(found, from.Find(models.KubernetesResourceInstance, match)...)
	}
	return slices.DeleteFunc(distinct(found), func(resident models.Record) bool {
		return r.GetDeleted() && !resident.GetDeleted() || ClusterID(from, resident) != cluster.GetId() || !InNamespace(from, resident, name)
	})
}

// Prerequisites returns the records whose objects must be applied before those of r, and deleted after them, as far as
// links say: its namespace, and a pod's account and what it mounts. DomainsNamed gives those of a resource record.
func Prerequisites(from Reader, r models.Record) (list []models.Record) {
	switch models.Leaf(r) {
	case models.Principal, models.KubernetesConfigMap, models.KubernetesSecret:
		list = append(list, Domain(from, r))
	case models.Service:
		if len(members(from, r, models.ServicePort, "service")) > 0 {
			list = ServiceDomains(from, r)
		}
	case models.KubernetesServiceInstance:
		list = append(list, Domain(from, r), follow(from, r, "slice", "principal"))
		for _, mount := range members(from, r, models.KubernetesConfigVolumeMount, "service_instance") {
			list = append(list, follow(from, mount, "config"))
		}
		for _, mount := range members(from, r, models.KubernetesSecretVolumeMount, "service_instance") {
			list = append(list, follow(from, mount, "secret"))
		}
	}
	return distinct(list)
}
