package recordgraph_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/xosync/xosync/models"
	"github.com/xosync/xosync/pkg/recordgraph"
)

func labels(list []models.Record) (out []string) {
	for _, r := range list {
		out = append(out, label(r))
	}
	return out
}

func managed(r models.Record) models.Record { return with(r, "xos_managed", models.Flag(true)) }

// heldBy gives a record the bookkeeping that the released xosync leaves after a sync.
func heldBy(cluster string, r models.Record) models.Record {
	with(r, "backend_register", models.Text(`{"next_run":0,"exponent":0,"xosync":{"v":1,"service":`+cluster+`}}`))
	with(r, "backend_code", models.Number(models.CodeOK))
	return managed(with(with(r, "updated", models.Number(5)), "enacted", models.Number(5)))
}

func TestCluster(t *testing.T) {
	east, west := record(models.KubernetesService, 1, "east", nil), record(models.KubernetesService, 2, "west", nil)
	others := []models.Record{
		record(models.Service, 3, "plain", nil),
		record(models.TrustDomain, 1, "in-east", links{"owner": 1}), record(models.TrustDomain, 2, "in-west", links{"owner": 2}),
		record(models.TrustDomain, 3, "in-plain", links{"owner": 3}),
		record(models.Slice, 1, "a", links{"trust_domain": 1, "service": 4}), record(models.Slice, 2, "b", links{"trust_domain": 2, "service": 4}),
	}
	resource := func(owner int) models.Record {
		return record(models.KubernetesResourceInstance, 9, "r", links{"owner": owner})
	}
	one, both := []models.Record{east}, []models.Record{east, west}
	for name, c := range map[string]struct {
		clusters []models.Record
		record   models.Record
		want     int32
	}{
		"the owner decides":                   {both, resource(2), 2},
		"an edit of the owner moves it":       {both, heldBy("1", resource(2)), 2},
		"a new record goes to the only one":   {one, resource(3), 1},
		"a new record among several has none": {both, resource(3), 0},
		"a second cluster moves nothing":      {both, heldBy("1", resource(3)), 1},
		"nor a ConfigMap":                     {both, heldBy("2", record(models.KubernetesConfigMap, 9, "c", links{"trust_domain": 3})), 2},
		"the loss of its cluster moves none":  {one, heldBy("2", resource(3)), 0},
		"until it is edited":                  {one, with(heldBy("2", resource(3)), "updated", models.Number(6)), 1},
		"or deleted":                          {one, with(heldBy("2", resource(3)), "deleted", models.Flag(true)), 1},
		"a pod follows its slice":             {both, record(models.KubernetesServiceInstance, 9, "p", links{"owner": 3, "slice": 2}), 2},
		"a pod's owner goes first":            {both, record(models.KubernetesServiceInstance, 9, "p", links{"owner": 1, "slice": 2}), 1},
		"a plain Service's domain is foreign": {one, others[3], 0},
		"so is its principal":                 {one, record(models.Principal, 9, "p", links{"trust_domain": 3}), 0},
		"a Service follows its first slice":   {both, record(models.Service, 4, "s", nil), 1},
		"a Service stays while a slice does":  {both, heldBy("2", record(models.Service, 4, "s", nil)), 2},
		"a derived Service with no ports":     {both, with(record(models.Service, 4, "s", nil), "leaf_model_name", models.Text("VSGService")), 0},
		"an image is shared by all":           {one, record(models.Image, 9, "i", nil), 0},
		"a cluster that is seen as a Service": {both, models.As(west, models.Service), 2},
	} {
		t.Run(name, func(t *testing.T) {
			g := recordgraph.New(append(append([]models.Record{c.record}, c.clusters...), others...))
			assert.Equal(t, c.want, recordgraph.ClusterID(g, c.record))
		})
	}
}

func TestNamespaces(t *testing.T) {
	const (
		loose = "{apiVersion: v1, kind: ConfigMap, metadata: {name: a}}\n---\n"
		inX   = "{apiVersion: v1, kind: ConfigMap, metadata: {name: a, namespace: x}}\n---\n"
		makes = "{apiVersion: v1, kind: Namespace, metadata: {name: z}}\n"
	)
	g := recordgraph.New([]models.Record{
		record(models.KubernetesService, 1, "bare", nil),
		with(record(models.KubernetesService, 2, "set", nil), models.OptionsField, models.Text(`{"namespace": "common"}`)),
	})
	for _, c := range []struct {
		owner               int
		options, definition string
		want                []string
		complete            bool
	}{
		{1, "", inX + makes, []string{"x", "z"}, true},
		{1, "", loose + inX, []string{"x"}, false},
		{2, "", loose + inX, []string{"common", "x"}, true},
		{2, `{"namespace": "own"}`, loose, []string{"own"}, true},
		{2, "", "a: [", []string{"common"}, false},
	} {
		r := record(models.KubernetesResourceInstance, 1, "r", links{"owner": c.owner})
		with(with(r, "resource_definition", models.Text(c.definition)), models.OptionsField, models.Text(c.options))
		names, complete := recordgraph.Namespaces(g, r)
		assert.Equal(t, c.want, names, c)
		assert.Equal(t, c.complete, complete, c)
		assert.True(t, recordgraph.InNamespace(g, r, c.want[len(c.want)-1]), c)
		assert.False(t, recordgraph.InNamespace(g, r, "a"), c)
	}
	g = example()
	for _, m := range []*models.Model{models.ServicePort, models.KubernetesConfigVolumeMount, models.KubernetesServiceInstance} {
		assert.Equal(t, "shop", recordgraph.DefaultNamespace(g, g.Get(models.KeyFor(m, 1))), m)
	}
}

func TestNeededByIsNeedsReversed(t *testing.T) {
	far := with(record(models.KubernetesResourceInstance, 5, "far", links{"owner": 2}), models.OptionsField, models.Text(`{"depends_on": ["app"]}`))
	resident := with(record(models.KubernetesResourceInstance, 6, "resident", links{"owner": 1}), "resource_definition",
		models.Text("{apiVersion: v1, kind: ConfigMap, metadata: {name: a, namespace: shop}}"))
	g := recordgraph.New(append([]models.Record{far, resident}, example().Records()...))
	assert.Equal(t, []string{"link owner west", "option depends_on app"}, edges(g.Needs(models.KeyOf(far))), "a dependency may be in another cluster")
	assert.Equal(t, []string{"link owner east", "namespace namespace shop"}, edges(g.Needs(models.KeyOf(resident))))
	var forward, backward []string
	for _, r := range g.Records() {
		for _, e := range g.Needs(models.KeyOf(r)) {
			forward = append(forward, models.Describe(r)+e.Via+models.Describe(e.Record))
		}
		for _, e := range g.NeededBy(models.KeyOf(r)) {
			backward = append(backward, models.Describe(e.Record)+e.Via+models.Describe(r))
		}
	}
	assert.ElementsMatch(t, forward, backward)
}

func TestPrerequisites(t *testing.T) {
	g := example()
	assert.Equal(t, []string{"shop", "settings"}, labels(recordgraph.Prerequisites(g, g.Get(models.KeyFor(models.ServiceInstance, 1)))))
	assert.Equal(t, []string{"shop"}, labels(recordgraph.Prerequisites(g, g.Get(models.KeyFor(models.Service, 3)))))
}

func TestDelete(t *testing.T) {
	user, site := record(models.User, 1, "", links{"site": 1}), record(models.Site, 1, "site", nil)
	fallback, used := record(models.Image, 1, "fallback", nil), record(models.Image, 2, "used", nil)
	g := recordgraph.New([]models.Record{
		user, site, fallback, used,
		record(models.Slice, 1, "slice", links{"site": 1, "creator": 1, "default_image": 1}),
		record(models.KubernetesServiceInstance, 1, "pod", links{"slice": 1, "image": 2}),
		with(record(models.KubernetesServiceInstance, 2, "going", links{"slice": 1, "image": 2}), "deleted", models.Flag(true)),
	})
	for _, c := range []struct {
		root           models.Record
		taken, cleared []string
	}{
		{user, nil, []string{"slice.creator"}},
		{fallback, nil, []string{"slice.default_image"}},
		{used, []string{"pod"}, nil},
		{site, []string{"User", "slice", "pod"}, nil},
	} {
		d := recordgraph.Delete(g, c.root)
		var cleared []string
		for _, ref := range d.Cleared {
			cleared = append(cleared, label(ref.Record)+"."+ref.Link.Relation)
		}
		assert.ElementsMatch(t, c.taken, labels(d.Taken), label(c.root))
		assert.Equal(t, c.cleared, cleared, label(c.root))
	}
}

func TestStatusOf(t *testing.T) {
	stranded := heldBy("7", record(models.KubernetesResourceInstance, 9, "r", links{"owner": 3}))
	g := recordgraph.New(append(example().Records(), stranded, managed(record(models.Service, 3, "web", nil))))
	assert.Equal(t, models.StateOK, recordgraph.Reported(stranded).State)
	assert.Equal(t, models.StatePending, recordgraph.StatusOf(g, stranded).State)
	assert.Contains(t, recordgraph.StatusOf(g, stranded).Reason, "is gone")
	assert.Equal(t, models.StatePending, recordgraph.StatusOf(g, g.Get(models.KeyFor(models.ServicePort, 1))).State)
	assert.True(t, recordgraph.StatusOf(g, g.Get(models.KeyFor(models.Image, 1))).Settled())

	with(with(with(stranded, "deleted", models.Flag(true)), "backend_code", models.Number(models.CodeFailed)), "backend_status", models.Text("forbidden"))
	assert.Equal(t, recordgraph.Status{State: models.StateDeleting, Class: models.StateFailed, Reason: "forbidden"}, recordgraph.StatusOf(g, stranded))
}

func TestRedact(t *testing.T) {
	for _, c := range []struct {
		model              *models.Model
		field, given, want string
	}{
		{models.KubernetesSecret, "data", `{"a": "canary"}`, `{"a":"?"}`},
		{models.KubernetesSecret, "data", `canary`, `?`},
		{models.KubernetesConfigMap, "data", `{"a": "b"}`, `{"a": "b"}`},
		{models.User, "password", "canary", "?"},
		{models.Site, "backend_register", `{"xosync":{"v":1,"digest":"canary"}}`, `{"next_run":0,"exponent":0,"xosync":{"v":1}}`},
		{models.KubernetesResourceInstance, "resource_definition", "kind: Secret\ndata: {a: canary}\n", "kind: Secret\ndata: {a: \"***\"}\n"},
	} {
		r := with(record(c.model, 1, "", nil), c.field, models.Text(c.given))
		recordgraph.Redact(r, "?")
		assert.Equal(t, c.want, models.Get(r, c.field).Text())
	}
}
