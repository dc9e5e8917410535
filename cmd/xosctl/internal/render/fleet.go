package render

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/xosync/xosync/pkg/fleet"
)

var memberStates = []fleet.MemberState{
	fleet.MemberFailed, fleet.MemberBlocked, fleet.MemberSilent, fleet.MemberSuspended, fleet.MemberLeft, fleet.MemberChanging, fleet.MemberQueued, fleet.MemberOK,
}

// ByTrouble orders a fleet's clusters by how much attention they need, the most first.
func ByTrouble(a, b fleet.Member) int {
	return cmp.Compare(slices.Index(memberStates, a.State), slices.Index(memberStates, b.State))
}

// Counts gives such as "12 OK, 1 Failed".
func Counts(counts map[fleet.MemberState]int) string {
	var parts []string
	for _, state := range slices.Backward(memberStates) {
		if counts[state] > 0 {
			parts = append(parts, fmt.Sprint(counts[state], " ", state))
		}
	}
	return cmp.Or(strings.Join(parts, ", "), "no cluster")
}

// Stage is one line on the stage with that index.
func Stage(i int, stage fleet.StageStatus) string {
	return fmt.Sprintf("stage %d (%s) %s: %s", i+1, Line(stage.Name), stage.State, Counts(stage.Counts))
}

// Clusters counts clusters, and names the first few.
func Clusters(names []string) string {
	const most = 10
	switch {
	case len(names) == 0:
		return "no cluster"
	case len(names) == 1:
		return "1 cluster (" + Line(names[0]) + ")"
	case len(names) > most:
		return fmt.Sprintf("%d clusters (%s and %d more)", len(names), Line(strings.Join(names[:most], ", ")), len(names)-most)
	}
	return fmt.Sprintf("%d clusters (%s)", len(names), Line(strings.Join(names, ", ")))
}
