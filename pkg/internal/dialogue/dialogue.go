// Package dialogue holds the times and sizes that xoscore and xosync must agree on for the stream between them.
package dialogue

import "time"

const (
	// HeartbeatInterval is how often a synchronizer reports. After HeartbeatLimit without that, the core ends its stream.
	HeartbeatInterval = 5 * time.Second
	HeartbeatLimit    = 20 * time.Second

	// PromptInterval is how often the core asks after an open question. It gives up at the prompt that makes MaxUnanswered
	// in a row, and the synchronizer after PromptLimit without one.
	PromptInterval = 2 * time.Second
	MaxUnanswered  = 5
	PromptLimit    = 30 * time.Second

	// An answer travels in parts of at most PartBytes, of which at most Window are under way.
	PartBytes = 64 << 10
	Window    = 8
)
