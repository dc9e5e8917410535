package cli

import (
	"slices"
	"time"

	"github.com/xosync/xosync/cmd/xosctl/internal/render"
	"github.com/xosync/xosync/models"
	"github.com/xosync/xosync/pkg/records"
)

// summary is a record and its state, as JSON gives it wherever its fields are not wanted.
type summary struct {
	Model      string       `json:"model"`
	ID         int32        `json:"id"`
	Name       string       `json:"name"`
	Cluster    string       `json:"cluster"`
	Namespaces []string     `json:"namespaces"`
	State      models.State `json:"state"`
	Message    string       `json:"message"`
}

func summarize(g *records.Graph, r models.Record) summary {
	return summary{
		Model: r.GetLeafModelName(), ID: r.GetId(), Name: records.Name(r), Cluster: g.Cluster(r),
		Namespaces: append([]string{}, g.Namespaces(r)...), State: g.Status(r).State, Message: g.Why(r, time.Now()),
	}
}

func summaries(g *records.Graph, list []models.Record) []summary {
	out := make([]summary, len(list))
	for i, r := range list {
		out[i] = summarize(g, r)
	}
	return out
}

func (a *app) stateRow(prefix string, g *records.Graph, r models.Record, now time.Time) []string {
	return []string{prefix + render.Line(records.Label(r)), a.out.State(g.Status(r).State), render.Line(g.Why(r, now))}
}

// byUrgency sorts the list, those that need attention first, and returns it.
func byUrgency(g *records.Graph, list []models.Record) []models.Record {
	ranks := make(map[models.Record]int, len(list))
	for _, r := range list {
		ranks[r] = g.Status(r).Rank()
	}
	slices.SortStableFunc(list, func(a, b models.Record) int { return ranks[a] - ranks[b] })
	return list
}
