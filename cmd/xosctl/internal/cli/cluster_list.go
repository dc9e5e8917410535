package cli

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/xosync/xosync/models"
	"github.com/xosync/xosync/pkg/recordgraph"
	"github.com/xosync/xosync/pkg/records"
)

// clusterSummary is a line of the list of clusters.
type clusterSummary struct {
	models.Presence
	Labels map[string]string `json:"labels,omitempty"`
	// Records counts those in the cluster, and States those of each state.
	Records int                  `json:"records"`
	States  map[models.State]int `json:"states"`
}

func listClustersCommand(a *app) *cobra.Command {
	var output listFormat
	cmd := &cobra.Command{
		Use:     "list",
		Short:   "List the clusters, with their xosync's presence and version, their labels, and counts of their records",
		Example: "  xosctl cluster list -o json",
		Args:    between(0, 0),
		RunE: func(cmd *cobra.Command, _ []string) error {
			g, err := a.graph(cmd.Context())
			if err != nil {
				return err
			}
			list := summarizeClusters(g)
			if g.Err() != nil {
				return g.Err()
			} else if output.json() {
				return printJSON(a, list)
			}
			rows := [][]string{{"NAME", "XOSYNC", "LAST HEARD", "VERSION", "RECORDS", "STATES", "LABELS"}}
			for _, c := range list {
				var states []string
				for _, state := range recordgraph.States() {
					if c.States[state] > 0 {
						states = append(states, fmt.Sprint(c.States[state], " ", state))
					}
				}
				rows = append(rows, []string{c.Name, string(c.Liveness), timeOrNever(c.Heard), c.Version, fmt.Sprint(c.Records), strings.Join(states, ", "), labels.Set(c.Labels).String()})
			}
			a.plainTable(rows)
			return nil
		},
	}
	output.addTo(cmd)
	return cmd
}

func summarizeClusters(g *records.Graph) (list []*clusterSummary) {
	all, byID := g.Everything(), map[int32]*clusterSummary{}
	for _, r := range all {
		if models.Leaf(r) == models.KubernetesService {
			c := &clusterSummary{Presence: models.Presence{Cluster: r.GetId(), Name: models.Name(r), Liveness: models.CannotTell}, States: map[models.State]int{}}
			c.Labels = models.ClusterLabels(r)
			list, byID[r.GetId()] = append(list, c), c
		}
	}
	for _, p := range g.Reader().Presence() {
		if c := byID[p.Cluster]; c != nil {
			c.Presence = p
		}
	}
	for _, r := range all {
		if c := byID[recordgraph.ClusterID(g.Reader(), r)]; c != nil && models.Leaf(r) != models.KubernetesService {
			c.Records++
			c.States[g.Status(r).State]++
		}
	}
	slices.SortFunc(list, func(a, b *clusterSummary) int { return cmp.Compare(a.Name, b.Name) })
	return list
}
