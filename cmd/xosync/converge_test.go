package main

import "testing"

// TestConvergence runs the scripts in which a plain server-side apply would not give what the definition says.
func TestConvergence(t *testing.T) {
	t.Parallel()
	runScenarios(t, "xoscore", "converge")
}
