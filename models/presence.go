package models

import "time"

// Liveness says whether a cluster's synchronizer is heard.
type Liveness string

// The answers to that.
const (
	Live   Liveness = "live"
	Silent Liveness = "silent"
	// CannotTell is for the real core, and for a cluster whose synchronizer holds no stream to xoscore or has never run.
	CannotTell Liveness = "cannot tell"
)

// Presence is what the core knows of one cluster's synchronizer.
type Presence struct {
	// Cluster and Name are the KubernetesService's id and name.
	Cluster  int32    `json:"id"`
	Name     string   `json:"name"`
	Liveness Liveness `json:"synchronizer"`
	// Heard is its last sign of life, and Version its release. Both are zero with CannotTell.
	Heard   time.Time `json:"heard,omitzero"`
	Version string    `json:"version,omitempty"`
}

// Silence is the sentence for a Silent cluster.
func (p Presence) Silence() string {
	return "the synchronizer of cluster " + p.Name + " has been silent since " + p.Heard.UTC().Format(time.RFC3339)
}
