package models

import "time"

// The bodies of the questions for logs and events are these requests as JSON, and the answers a JSON value on each line.

// LogsRequest asks for the logs of a record's pods.
type LogsRequest struct {
	// Pod and Container, unless empty, select by name.
	Pod       string `json:"pod,omitempty"`
	Container string `json:"container,omitempty"`
	Follow    bool   `json:"follow,omitempty"`
	// Previous asks for the run before each container's last restart.
	Previous   bool `json:"previous,omitempty"`
	Timestamps bool `json:"timestamps,omitempty"`
	// Tail, unless nil, is how many of its last lines each container gives.
	Tail  *int64    `json:"tail,omitempty"`
	Since time.Time `json:"since,omitzero"`
}

// LogLine is a line that a container wrote, or a notice about one.
type LogLine struct {
	Namespace string `json:"namespace"`
	Pod       string `json:"pod"`
	Container string `json:"container"`
	Text      string `json:"text"`
	// Notice says that the text is xosync's, such as why there is no log.
	Notice bool `json:"notice,omitempty"`
	// Several says that the answer has the lines of other containers too.
	Several bool `json:"several,omitempty"`
}

// EventsRequest asks for the Events of a record's objects, and of those that they own.
type EventsRequest struct {
	Follow bool `json:"follow,omitempty"`
}

// Event is a Kubernetes Event.
type Event struct {
	// Time is when it last happened.
	Time   time.Time `json:"time"`
	Type   string    `json:"type"`
	Reason string    `json:"reason"`
	// Kind, Namespace and Name are those of the object that it is about.
	Kind      string `json:"kind"`
	Namespace string `json:"namespace"`
	Name      string `json:"name"`
	Message   string `json:"message"`
	Count     int32  `json:"count"`
}
