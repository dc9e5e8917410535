package cli

import (
	"crypto/rand"
	"fmt"
	"strings"

	"github.com/xosync/xosync/models"
	"github.com/xosync/xosync/pkg/manifest"
	"github.com/xosync/xosync/pkg/ops"
	"github.com/xosync/xosync/pkg/records"
)

func newRequestID() string {
	const length = 12
	return strings.ToLower(rand.Text()[:length])
}

// request returns the operation that asks xosync, through a record's options, to do something once.
func request(name string, scope records.Scope, ask func(models.Record, *models.Options) error) ops.Operation {
	return func(g *records.Graph) (ops.Plan, error) {
		r, err := findRecord(g, name, scope, models.KubernetesResourceInstance, models.KubernetesServiceInstance)
		switch {
		case err != nil:
			return nil, err
		case !r.GetXosManaged():
			return nil, fmt.Errorf("%s only describes what something else runs; name the record that made it", records.Label(r))
		case models.Suspended(r):
			return nil, fmt.Errorf("%s is suspended; first run `xosctl resume %s`", records.Label(r), records.Ref(r))
		}
		after := models.Clone(r)
		if unreadable := models.EditOptions(after, func(o *models.Options) { err = ask(r, o) }); unreadable != nil {
			return nil, unreadable
		}
		return ops.Plan{ops.Edit(r, after)}, err
	}
}

// documentsOf returns the objects of a resource record, and none for a pod record.
func documentsOf(r models.Record) ([]manifest.Document, error) {
	if models.Leaf(r) != models.KubernetesResourceInstance {
		return nil, nil
	}
	return manifest.Parse([]byte(models.Get(r, "resource_definition").Text()))
}
