package render

import (
	"cmp"
	"strconv"
	"strings"
	"time"

	"github.com/xosync/xosync/models"
	"github.com/xosync/xosync/pkg/manifest"
	"github.com/xosync/xosync/pkg/records"
)

type column struct {
	title string
	// wide columns show with -o wide only.
	wide bool
	cell func(*records.Graph, models.Record) string
}

func field(title, name string) column {
	return column{title: title, cell: func(_ *records.Graph, r models.Record) string { return models.Get(r, name).String() }}
}

func linked(title, link string) column {
	return column{title: title, cell: func(g *records.Graph, r models.Record) string {
		if target := g.Follow(r, link); target != nil {
			return records.Name(target)
		}
		return ""
	}}
}

func wide(c column) column {
	c.wide = true
	return c
}

var (
	namespace = column{title: "NAMESPACE", cell: (*records.Graph).Namespace}
	cluster   = column{title: "CLUSTER", wide: true, cell: (*records.Graph).Cluster}
	handle    = wide(field("HANDLE", "backend_handle"))
	keyCount  = column{title: "KEYS", cell: func(_ *records.Graph, r models.Record) string {
		keys, valid := records.Data(r)
		if !valid {
			return "invalid"
		}
		return strconv.Itoa(len(keys))
	}}
	objectCount = column{title: "OBJECTS", wide: true, cell: func(_ *records.Graph, r models.Record) string {
		docs, _ := manifest.Parse([]byte(models.Get(r, "resource_definition").Text())) // The status says why there are none.
		return strconv.Itoa(len(docs))
	}}
)

func mountColumns(title, link string) []column {
	return []column{namespace, linked("POD", "service_instance"), linked(title, link), field("PATH", "mount_path"), wide(field("SUBPATH", "sub_path"))}
}

// columns are those between NAME and STATE.
var columns = map[*models.Model][]column{
	models.User:                        {linked("SITE", "site"), field("ADMIN", "is_admin"), field("READONLY", "is_readonly")},
	models.Service:                     {field("MODEL", "leaf_model_name"), handle},
	models.ServiceInstance:             {field("MODEL", "leaf_model_name"), linked("OWNER", "owner"), handle},
	models.KubernetesData:              {field("MODEL", "leaf_model_name"), namespace, handle},
	models.ServicePort:                 {linked("SERVICE", "service"), field("PORT", "internal_port"), field("NODEPORT", "external_port"), field("PROTOCOL", "protocol")},
	models.TrustDomain:                 {linked("OWNER", "owner"), handle},
	models.Principal:                   {namespace, cluster, handle},
	models.Slice:                       {namespace, linked("PRINCIPAL", "principal"), linked("SERVICE", "service"), wide(linked("SITE", "site")), cluster},
	models.KubernetesResourceInstance:  {namespace, objectCount, cluster, handle},
	models.KubernetesServiceInstance:   {namespace, linked("IMAGE", "image"), field("IP", "pod_ip"), wide(linked("SLICE", "slice")), wide(field("MANAGED", "xos_managed")), cluster, handle},
	models.KubernetesConfigMap:         {namespace, keyCount, cluster, handle},
	models.KubernetesSecret:            {namespace, keyCount, cluster, handle},
	models.KubernetesConfigVolumeMount: mountColumns("CONFIGMAP", "config"),
	models.KubernetesSecretVolumeMount: mountColumns("SECRET", "secret"),
}

// Layout is the columns of a table of records.
type Layout struct {
	// Model is nil for records of several models.
	Model *models.Model
	Wide  bool
}

func (l Layout) columns() (shown []column) {
	all := []column{field("MODEL", "leaf_model_name"), field("ID", "id"), {title: "NAME", cell: nameCell}, namespace, cluster, handle}
	if l.Model != nil {
		all = append([]column{field("ID", "id")}, columns[l.Model]...)
		if l.Model.Field("mount_path") == nil {
			all = append([]column{{title: "NAME", cell: nameCell}}, all...)
		}
	}
	for _, c := range all {
		if l.Wide || !c.wide {
			shown = append(shown, c)
		}
	}
	return shown
}

func nameCell(_ *records.Graph, r models.Record) string {
	return cmp.Or(models.Get(r, "mount_path").Text(), records.Name(r))
}

// Header returns the titles.
func (l Layout) Header() (row []string) {
	for _, c := range l.columns() {
		row = append(row, c.title)
	}
	return append(row, "STATE", "AGE", "STATUS")
}

// statusColumns is where a long status is cut in a terminal, short of -o wide.
const statusColumns = 100

// Row returns a record's cells. An empty one is "-", so that a program can count them.
func (l Layout) Row(s Screen, g *records.Graph, r models.Record, now time.Time) (row []string) {
	for _, c := range l.columns() {
		row = append(row, cmp.Or(strings.TrimSpace(Line(c.cell(g, r))), "-"))
	}
	status := g.Status(r)
	reason := Line(status.Reason)
	if !l.Wide && s.Columns > 0 {
		reason = Clip(reason, statusColumns)
	}
	return append(row, s.State(status.State), Age(r.GetCreated(), now), reason)
}
