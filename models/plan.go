package models

import (
	"encoding/json"
	"math"
	"strings"
)

// FirstProposedID is where the ids of records that a plan would create begin. They sort after every stored one.
const FirstProposedID = math.MaxInt32 - 1<<20

// PlanRequest asks a cluster what it would do if records were stored.
type PlanRequest struct {
	Records []Proposal `json:"records"`
}

// Proposal is one record of a PlanRequest. With no Fields, and not Deleted, it asks about the record as it is stored.
type Proposal struct {
	// Record has the id, and the Fields that are to change.
	Record  Packed   `json:"record"`
	Fields  []string `json:"fields,omitempty"`
	Deleted bool     `json:"deleted,omitempty"`
}

// Forecast is what storing some records would do to objects.
type Forecast struct {
	Changes []PlannedChange `json:"changes"`
	// Notes say what holds for whole records, such as that one is suspended.
	Notes []string `json:"notes,omitempty"`
}

// ObjectAction is what would be done to an object.
type ObjectAction string

// The actions.
const (
	ActionCreate   ObjectAction = "create"
	ActionUpdate   ObjectAction = "update"
	ActionRecreate ObjectAction = "recreate"
	ActionDelete   ObjectAction = "delete"
	ActionRelease  ObjectAction = "release"
	ActionRefuse   ObjectAction = "refuse"
)

// PlannedChange is one action on one object. A refusal that concerns a whole record has no Kind.
type PlannedChange struct {
	Action     ObjectAction `json:"action"`
	APIVersion string       `json:"apiVersion"`
	Kind       string       `json:"kind"`
	Namespace  string       `json:"namespace"`
	Name       string       `json:"name"`
	// Diff is unified text. A cluster leaves it to the caller, and sends Before and After instead.
	Diff    string `json:"diff"`
	Message string `json:"message"`

	// Reason is one word, which programs may rely on.
	Reason string `json:"reason,omitempty"`
	// Record is MODEL/NAME.
	Record  string `json:"record"`
	Cluster string `json:"cluster,omitempty"`
	// Unchecked, unless empty, says why the API server could not try the change.
	Unchecked    string   `json:"unchecked,omitempty"`
	Warnings     []string `json:"warnings,omitempty"`
	LosesData    bool     `json:"losesData,omitempty"`
	RestartsPods bool     `json:"restartsPods,omitempty"`

	// Before and After are the object as it is and as it would be, without a Secret's values. Either may be missing.
	Before json.RawMessage `json:"before,omitempty"`
	After  json.RawMessage `json:"after,omitempty"`
}

// Subject names the object, as in "Deployment shop/web", or else the record.
func (c PlannedChange) Subject() string {
	if c.Kind == "" {
		return c.Record
	}
	return strings.TrimSpace(c.Kind + " " + strings.Trim(c.Namespace+"/"+c.Name, "/"))
}
