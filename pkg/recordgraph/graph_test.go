package recordgraph_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/xosync/xosync/models"
	"github.com/xosync/xosync/pkg/recordgraph"
)

type links map[string]int

func record(m *models.Model, id int, name string, to links) models.Record {
	r := models.New(m, models.Values{"id": models.Number(id), "leaf_model_name": models.Text(m.Name), "updated": models.Number(1)})
	if name != "" {
		models.Set(r, "name", models.Text(name))
	}
	for field, target := range to {
		models.Set(r, field, models.Number(target))
	}
	return r
}

func with(r models.Record, field string, v models.Value) models.Record {
	models.Set(r, field, v)
	return r
}

func label(r models.Record) string {
	if name := models.Name(r); name != "" {
		return name
	}
	return models.Of(r).Name
}

func edges(list []recordgraph.Edge) (out []string) {
	for _, e := range list {
		out = append(out, fmt.Sprintf("%s %s %s", []string{"link", "part", "option", "namespace"}[e.Kind], e.Via, label(e.Record)))
	}
	return out
}

func example() *recordgraph.Graph {
	pod := record(models.KubernetesServiceInstance, 1, "pod", links{"owner": 1, "slice": 1, "image": 1})
	return recordgraph.New([]models.Record{
		models.As(pod, models.ServiceInstance), pod, models.As(pod, models.ComputeServiceInstance),
		record(models.KubernetesService, 1, "east", nil),
		record(models.KubernetesService, 2, "west", nil),
		record(models.Service, 3, "web", nil),
		record(models.ServicePort, 1, "http", links{"service": 3}),
		record(models.TrustDomain, 1, "shop", links{"owner": 1}),
		record(models.Slice, 1, "front", links{"service": 3, "trust_domain": 1}),
		record(models.Image, 1, "nginx", nil),
		record(models.KubernetesConfigMap, 1, "settings", links{"trust_domain": 1}),
		with(record(models.KubernetesSecret, 2, "gone", links{"trust_domain": 1}), "deleted", models.Flag(true)),
		record(models.KubernetesConfigVolumeMount, 1, "", links{"config": 1, "service_instance": 1}),
		record(models.KubernetesResourceInstance, 2, "db", links{"owner": 1}),
		record(models.KubernetesResourceInstance, 3, "db", links{"owner": 2}),
		with(record(models.KubernetesResourceInstance, 4, "app", links{"owner": 1}), models.OptionsField,
			models.Text(`{"depends_on": ["db", "db", "KubernetesConfigMap/settings", "KubernetesSecret/gone", "pod"]}`)),
		record(models.Principal, 1, "stray", links{"trust_domain": 9}),
	})
}

func TestEdges(t *testing.T) {
	g := example()
	for name, c := range map[string]struct {
		key                      models.Key
		needs, neededBy, missing []string
	}{
		"a pod needs its mounts": {
			key:   models.KeyFor(models.ServiceInstance, 1),
			needs: []string{"link owner east", "link slice front", "link image nginx", "part kubernetes_config_volume_mounts KubernetesConfigVolumeMount"},
		},
		"a mount stands between its pod and its data": {
			key:   models.KeyFor(models.KubernetesConfigVolumeMount, 1),
			needs: []string{"link config settings"}, neededBy: []string{"part kubernetes_config_volume_mounts pod"},
		},
		"a Service needs its ports and slices": {
			key: models.KeyFor(models.Service, 3), needs: []string{"part serviceports http", "part slices front"},
		},
		"depends_on finds live records of the right model": {
			key:     models.KeyFor(models.ServiceInstance, 4),
			needs:   []string{"link owner east", "option depends_on db", "option depends_on settings"},
			missing: []string{"KubernetesSecret/gone", "KubernetesResourceInstance/pod"},
		},
		"depends_on stays in its cluster": {key: models.KeyFor(models.ServiceInstance, 3), needs: []string{"link owner west"}},
		"a dangling link":                 {key: models.KeyFor(models.Principal, 1), missing: []string{"TrustDomain (id 9)"}},
		"an unknown record":               {key: models.KeyFor(models.Site, 1)},
	} {
		t.Run(name, func(t *testing.T) {
			assert.Equal(t, c.needs, edges(g.Needs(c.key)))
			assert.Equal(t, c.neededBy, edges(g.NeededBy(c.key)))
			assert.Equal(t, c.missing, g.Missing(c.key))
		})
	}
}

func TestARecordIsKeptOnceAsItsMostDerivedModel(t *testing.T) {
	g := example()
	assert.Len(t, g.Records(), 15)
	assert.Same(t, models.KubernetesServiceInstance, models.Of(g.Get(models.KeyFor(models.ServiceInstance, 1))))
}
