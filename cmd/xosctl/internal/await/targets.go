package await

import (
	"github.com/xosync/xosync/cmd/xosctl/internal/records"
	"github.com/xosync/xosync/models"
	"github.com/xosync/xosync/pkg/recordgraph"
)

// Target is a record to wait for.
type Target struct {
	// Record is the latest sight of it, and Status what that means.
	Record models.Record
	recordgraph.Status
	// Gone says that it has been reaped.
	Gone bool
}

// Targets returns what to wait for. For Ready, the pods and Services that are built from the records count too.
func Targets(g *records.Graph, goal Goal, list []models.Record) (targets []Target) {
	seen := map[models.Key]bool{}
	add := func(r models.Record) {
		if !seen[models.KeyOf(r)] && (goal == Reaped || !recordgraph.Foreign(g.Reader(), r)) {
			seen[models.KeyOf(r)], targets = true, append(targets, Target{Record: r, Status: recordgraph.Reported(r)})
		}
	}
	for _, r := range list {
		add(r)
	}
	if goal == Ready {
		for _, r := range Outliving(g, list) {
			add(r)
		}
	}
	return targets
}

// Outliving returns the pods and Services that are built from the records, and are not among them.
func Outliving(g *records.Graph, list []models.Record) (wholes []models.Record) {
	seen := map[models.Key]bool{}
	for _, r := range list {
		seen[models.KeyOf(r)] = true
	}
	for _, r := range list {
		for _, whole := range recordgraph.BuiltFrom(g.Reader(), r) {
			if key := models.KeyOf(whole); !seen[key] {
				seen[key], wholes = true, append(wholes, whole)
			}
		}
	}
	return wholes
}

func isWhole(r models.Record) bool {
	return models.Leaf(r) == models.KubernetesServiceInstance || models.Leaf(r) == models.Service
}
