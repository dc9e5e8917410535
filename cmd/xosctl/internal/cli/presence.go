package cli

import (
	"context"
	"slices"
	"strings"

	"github.com/xosync/xosync/cmd/xosctl/internal/render"
	"github.com/xosync/xosync/models"
	"github.com/xosync/xosync/pkg/recordgraph"
	"github.com/xosync/xosync/pkg/records"
)

// unheardClusters returns those of the records' clusters whose synchronizer is not known to be alive.
func unheardClusters(g *records.Graph, list []models.Record) []models.Presence {
	unheard := slices.DeleteFunc(slices.Clone(g.Reader().Presence()), func(p models.Presence) bool { return p.Liveness == models.Live })
	if len(unheard) == 0 {
		return nil
	}
	concerned := map[int32]bool{}
	for _, r := range list {
		concerned[recordgraph.ClusterID(g.Reader(), r)] = true
	}
	return slices.DeleteFunc(unheard, func(p models.Presence) bool { return !concerned[p.Cluster] })
}

// printSilences names the silent clusters, since the list of their records may be cut short.
func (a *app) printSilences(unheard []models.Presence) {
	for _, p := range unheard {
		if p.Liveness == models.Silent {
			a.out.Linef("Not known: %s. Check that its xosync is running and reaches the core.\n", render.Line(p.Silence()))
		}
	}
}

// noteDoubts says where a state may be stale with nobody knowing. It is no result, and so fails no script.
func (a *app) noteDoubts(ctx context.Context, unheard []models.Presence) {
	var names []string
	for _, p := range unheard {
		if p.Liveness == models.CannotTell {
			names = append(names, render.Line(p.Name))
		}
	}
	const consequence = "; the states are those last reported"
	if features, err := a.core.Features(ctx); err == nil && !features.Synchronizers {
		a.notef("note: this core cannot tell whether xosync is running" + consequence)
	} else if len(names) > 0 {
		a.notef("note: the core cannot tell whether xosync is running for %s, since none has connected or it is an earlier release"+consequence, strings.Join(names, ", "))
	}
}
