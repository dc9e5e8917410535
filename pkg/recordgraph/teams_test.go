package recordgraph_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/xosync/xosync/models"
	"github.com/xosync/xosync/pkg/recordgraph"
)

func TestAnotherTeamsNamesakeIsNoDependency(t *testing.T) {
	resource := func(id int, name, options string) models.Record {
		return models.New(models.KubernetesResourceInstance, models.Values{"id": models.Number(id), "name": models.Text(name), models.OptionsField: models.Text(options)})
	}
	admins, shops, carts := resource(1, "db", ""), resource(2, "db", `{"namespaced": ["shop"]}`), resource(3, "db", `{"namespaced": ["cart"]}`)
	admin, shop := resource(4, "web", `{"depends_on": ["db"]}`), resource(5, "web", `{"depends_on": ["db"], "namespaced": ["shop"]}`)
	for i, c := range []struct {
		dependant     models.Record
		stored, wants []models.Record
	}{
		{shop, []models.Record{admins, shops, carts}, []models.Record{shops}},
		{shop, []models.Record{admins, carts}, []models.Record{admins}},
		{shop, []models.Record{carts}, nil},
		{admin, []models.Record{admins, shops}, []models.Record{admins}},
		{admin, []models.Record{shops}, []models.Record{shops}},
	} {
		require.ElementsMatch(t, c.wants, recordgraph.Dependencies(recordgraph.New(c.stored), c.dependant)[0].Records, i)
	}
}
