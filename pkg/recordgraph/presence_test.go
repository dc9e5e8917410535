package recordgraph

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/xosync/xosync/models"
)

type witness struct {
	*Graph
	presence []models.Presence
}

func (w witness) Presence() []models.Presence { return w.presence }

func TestASilentClustersRecordsAreUnknown(t *testing.T) {
	const silence = "the synchronizer of cluster edge has been silent since 1970-01-01T00:01:00Z"
	cluster := func(id int) models.Record {
		return models.New(models.KubernetesService, models.Values{"id": models.Number(id), "leaf_model_name": models.Text("KubernetesService")})
	}
	from := witness{New([]models.Record{cluster(1), cluster(2), cluster(3)}), []models.Presence{
		{Cluster: 1, Name: "edge", Liveness: models.Silent, Heard: time.Unix(60, 0)},
		{Cluster: 2, Liveness: models.Live}, {Cluster: 3, Liveness: models.CannotTell},
	}}
	image := models.New(models.Image, models.Values{"updated": models.Number(5), "enacted": models.Number(5), "backend_code": models.Number(1)})
	assert.Equal(t, models.StateOK, StatusOf(from, image).State)
	assert.Equal(t, models.StateUnknown, StatusOf(witness{from.Graph, from.presence[:1]}, image).State)
	for name, c := range map[string]struct {
		values models.Values
		state  models.State
		reason string
	}{
		"OK":          {nil, models.StateUnknown, silence + "; it last said OK"},
		"failed":      {models.Values{"backend_code": models.Number(2), "backend_status": models.Text("no")}, models.StateUnknown, silence + "; it last said Failed: no"},
		"edited":      {models.Values{"updated": models.Number(9)}, models.StatePending, silence},
		"deleted":     {models.Values{"deleted": models.Flag(true)}, models.StateDeleting, silence},
		"suspended":   {models.Values{"no_sync": models.Flag(true)}, models.StateSuspended, ""},
		"live":        {models.Values{"owner_id": models.Number(2)}, models.StateOK, ""},
		"cannot tell": {models.Values{"owner_id": models.Number(3)}, models.StateOK, ""},
	} {
		r := models.New(models.KubernetesResourceInstance, models.Values{
			"owner_id": models.Number(1), "updated": models.Number(5), "enacted": models.Number(5),
			"backend_code": models.Number(1), "backend_status": models.Text("OK"),
		})
		for field, v := range c.values {
			models.Set(r, field, v)
		}
		assert.Equal(t, Status{c.state, c.state, c.reason}, StatusOf(from, r), name)
		objects := ObjectsOf(from, r, &models.Results{Objects: []models.ObjectResult{{State: models.ObjectReady}}})
		assert.Equal(t, c.state == models.StateOK, objects[0].State == models.ObjectReady, name)
	}
}

func TestALostClustersRecordsAreUnknown(t *testing.T) {
	judged := func(m *models.Model, code int32, status string) models.Record {
		return models.New(m, models.Values{
			"id": models.Number(1), "leaf_model_name": models.Text(m.Name), "name": models.Text("edge"),
			"updated": models.Number(5), "enacted": models.Number(5), "backend_code": models.Number(code), "backend_status": models.Text(status),
		})
	}
	cluster, r := judged(models.KubernetesService, models.CodeFailed, "no answer"), judged(models.KubernetesResourceInstance, models.CodeOK, "OK")
	models.Set(r, "owner_id", models.Number(1))
	from := New([]models.Record{cluster, r})
	assert.Equal(t, Status{models.StateUnknown, models.StateUnknown, "cluster edge has failed (no answer); it was last seen OK"}, StatusOf(from, r))
	assert.Equal(t, models.StateFailed, StatusOf(from, cluster).State)
	assert.Equal(t, models.ObjectUnknown, ObjectsOf(from, r, &models.Results{Objects: []models.ObjectResult{{State: models.ObjectReady}}})[0].State)
}
