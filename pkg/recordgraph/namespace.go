package recordgraph

import (
	"cmp"
	"slices"
	"strings"

	"github.com/xosync/xosync/models"
	"github.com/xosync/xosync/pkg/manifest"
)

const definitionField = "resource_definition"

// Domain returns the trust domain that a record is or lies in, or nil. A resource record lies in none.
func Domain(from Reader, r models.Record) models.Record {
	if r == nil {
		return nil
	}
	switch m := models.Leaf(r); {
	case m == models.TrustDomain:
		return r
	case m == models.Service:
		return cmp.Or(ServiceDomains(from, r)...)
	case m == models.ServicePort, isMount(m):
		return Domain(from, Whole(from, r))
	case m.Field("slice") != nil:
		return follow(from, r, "slice", "trust_domain")
	default:
		return follow(from, r, "trust_domain")
	}
}

// ServiceDomains returns the trust domains of those of a Service's slices that are in a cluster.
func ServiceDomains(from Reader, service models.Record) (domains []models.Record) {
	for _, slice := range members(from, service, models.Slice, "service") {
		if Cluster(from, slice) != nil {
			domains = append(domains, follow(from, slice, "trust_domain"))
		}
	}
	return distinct(domains)
}

// DefaultNamespace returns the namespace of those of a record's objects that name none: its trust domain's, the one
// that its options give, the one that it was first applied with, the first that it is confined to, or its
// cluster's. It is "" where that is left to xosync.
func DefaultNamespace(from Reader, r models.Record) string {
	if domain := Domain(from, r); domain != nil {
		return models.Name(domain)
	}
	// Options that cannot be read name no namespace; the record's status reports them.
	options, _ := models.OptionsOf(r, models.Options{})
	if options.Namespace != "" || models.Leaf(r) != models.KubernetesResourceInstance {
		return options.Namespace
	}
	if remembered := models.RegisterOf(r).Namespace; remembered != "" {
		return remembered
	}
	if len(options.Namespaced) > 0 {
		return options.Namespaced[0]
	}
	if cluster := Cluster(from, r); cluster != nil {
		options, _ = models.OptionsOf(cluster, models.Options{})
	}
	return options.Namespace
}

// Namespaces returns, in order of name, the record's DefaultNamespace and every namespace that its definition names or
// declares. The list is not complete if the definition cannot be read, or if an object is left to xosync's default.
// Only a cluster knows which kinds have no namespace, so an object of such a kind counts as lying in the default one.
func Namespaces(from Reader, r models.Record) (names []string, complete bool) {
	fallback := DefaultNamespace(from, r)
	if names, complete = []string{fallback}, fallback != ""; models.Leaf(r) == models.KubernetesResourceInstance {
		documents, err := manifest.Parse([]byte(models.Get(r, definitionField).Text()))
		complete = err == nil
		for _, object := range manifest.Objects(documents) {
			name := cmp.Or(object.GetNamespace(), fallback)
			if object.GetAPIVersion() == "v1" && object.GetKind() == "Namespace" {
				name = object.GetName()
			}
			names, complete = append(names, name), complete && name != ""
		}
	}
	slices.Sort(names)
	return slices.DeleteFunc(slices.Compact(names), func(name string) bool { return name == "" }), complete
}

// InNamespace reports whether one of the record's Namespaces has that name. It parses no definition that cannot name it.
func InNamespace(from Reader, r models.Record, name string) bool {
	if DefaultNamespace(from, r) == name {
		return true
	}
	if !strings.Contains(models.Get(r, definitionField).Text(), name) {
		return false
	}
	names, _ := Namespaces(from, r)
	return slices.Contains(names, name)
}

// DomainsNamed returns the trust domains that make a namespace in the record's cluster.
func DomainsNamed(from Reader, r models.Record, namespace string) []models.Record {
	return slices.DeleteFunc(countingFor(r, from.Find(models.TrustDomain, Match{Name: namespace})), func(domain models.Record) bool {
		cluster := ClusterID(from, domain)
		return cluster == 0 || cluster != ClusterID(from, r)
	})
}
