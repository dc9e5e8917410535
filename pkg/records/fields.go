package records

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/xosync/xosync/models"
)

// bookkeeping lists the fields of XOSBase that are the user's to set. The core and the synchronizers keep the others.
var bookkeeping = []string{"write_protect", "no_sync", "no_policy", "lazy_blocked", "xos_managed"}

// Settable reports whether a field is the user's to set, and not the core's or a synchronizer's.
func Settable(f *models.Field) bool {
	// User repeats XOSBase's fields as its own, so they are known by name.
	if shared := models.Site.Field(f.Name); shared != nil && shared.Owner == nil {
		return slices.Contains(bookkeeping, f.Name)
	}
	return !f.Feedback && !f.Bookkeeping && f.Name != "last_login"
}

// Same reports whether two values of a field mean the same. Empty text and link 0 count as unset, since those are how a
// field is cleared.
func Same(a, b models.Value, f *models.Field) bool {
	if f.Kind == models.KindString || f.Kind == models.KindLink {
		return a.Text() == b.Text() && a.Int() == b.Int()
	}
	return a == b
}

// Key returns the fields that identify a model's records for people. The first must be given. The others tell namesakes
// apart, and count where they are given.
func Key(m *models.Model) []string {
	switch {
	case m.Served != nil:
		return servedKey(m)
	case m == models.User:
		return []string{"email"}
	case m == models.Image:
		return []string{"name", "tag"}
	case m == models.ServicePort:
		return []string{"name", "service_id"}
	case m == models.Principal, m.Is(models.KubernetesData):
		return []string{"name", "trust_domain_id"}
	case m.Is(models.ComputeServiceInstance):
		return []string{"name", "owner_id", "slice_id"}
	case m == models.TrustDomain, m.Is(models.ServiceInstance):
		return []string{"name", "owner_id"}
	case m == models.KubernetesConfigVolumeMount, m == models.KubernetesSecretVolumeMount:
		return []string{"mount_path", "service_instance_id"}
	default:
		return []string{"name"}
	}
}

// CheckUnique refuses a record that has the Key of another, since the core itself takes namesakes that would fight over
// one object. The namespace is the record's where its links give none.
func (g *Graph) CheckUnique(r models.Record, namespace string) error {
	m := models.Of(r)
	namesakes := g.Named(m, models.Name(r))
	if link := m.Field("service_instance"); link != nil {
		if pod := g.Follow(r, link.Name); pod != nil {
			namesakes = g.Linking(link, pod)
		}
	}
	for _, other := range Live(namesakes) {
		if other.GetId() != r.GetId() && !slices.ContainsFunc(Key(m), func(field string) bool {
			if field == "slice_id" && g.Namespace(other) == cmp.Or(g.Namespace(r), namespace, "default") {
				return false
			}
			return models.Get(other, field).String() != models.Get(r, field).String()
		}) {
			return fmt.Errorf("%s exists already; change it with `xosctl set %s`", Label(other), Ref(other))
		}
	}
	return nil
}
