package models

// ObjectState says how far one object of a record has got.
type ObjectState string

// The states of an object.
const (
	ObjectReady   ObjectState = "Ready"
	ObjectWaiting ObjectState = "Waiting"
	ObjectFailed  ObjectState = "Failed"
	// ObjectUnknown is for an object whose health no rule can judge.
	ObjectUnknown ObjectState = "Unknown"
)

// ObjectResult is what a pass over a record found out about one of its objects. It holds no secret value.
type ObjectResult struct {
	APIVersion string      `json:"apiVersion"`
	Kind       string      `json:"kind"`
	Namespace  string      `json:"namespace"`
	Name       string      `json:"name"`
	State      ObjectState `json:"state"`
	// Reason is one word for programs, such as Drifted. Message is the same for people.
	Reason  string `json:"reason,omitempty"`
	Message string `json:"message"`
	// Pods are the pods of a workload that are in trouble.
	Pods []PodResult `json:"pods,omitempty"`
	// Warnings are what the API server said when the object was last written.
	Warnings []string `json:"warnings,omitempty"`
}

// PodResult names a pod and its trouble.
type PodResult struct {
	Name    string      `json:"name"`
	State   ObjectState `json:"state"`
	Message string      `json:"message"`
}
