package models

import (
	"encoding/json"
	"hash/maphash"
	"maps"
	"slices"
	"sync/atomic"
)

// RegisterVersion is the format of the notes that this release writes.
const RegisterVersion = 1

// Register is what xosync keeps in a record's backend_register, under the key "xosync".
type Register struct {
	// Version is 0 in a record that xosync has never written to.
	Version int `json:"v"`
	// Service is the id of the KubernetesService in whose cluster the record may own objects.
	Service int32 `json:"service,omitempty"`
	// Kinds is the inventory: the kinds of which the record may own objects. Its form is the applier's.
	Kinds string `json:"kinds,omitempty"`
	// Spaces are the namespaces in which it may own them, likewise.
	Spaces string `json:"in,omitempty"`
	// Digest stands for the objects that the record meant when it was last synced.
	Digest string `json:"digest,omitempty"`
	// Judged is the revision that the status speaks of, where that is not yet enacted.
	Judged float64 `json:"judged,omitempty"`
	// Takeover says that the objects of the Python synchronizer are still to be adopted.
	Takeover bool `json:"takeover,omitempty"`
	// Account is the ServiceAccount that the objects were last written as.
	Account string `json:"account,omitempty"`
	// Once holds the outcomes of what must not be done twice: reviews, and Jobs that remove themselves.
	Once map[string]string `json:"once,omitempty"`
	// Healing and Healed are the heal request whose pods are marked, and the last one that was finished.
	Healing string `json:"healing,omitempty"`
	Healed  string `json:"healed,omitempty"`
	// Restarted is the last restart request that was carried out.
	Restarted string `json:"restarted,omitempty"`
	// Hooks is how far the hooks of the latest operation have got.
	Hooks HookRun `json:"hooks,omitzero"`
	// OwnWaves says that Argo CD's waves do not count, since the record was applied before xosync knew them.
	OwnWaves bool `json:"ownWaves,omitempty"`
	// Remarks are the releases and the API server's warnings of the edit RemarksOf.
	Remarks   []Remark `json:"said,omitempty"`
	RemarksOf float64  `json:"saidOf,omitempty"`
	// Results is the digest of the results that xoscore keeps beside the record.
	Results string `json:"results,omitempty"`
	// Namespace is the default that a resource record or a TrustDomain was first applied with, which its objects keep.
	Namespace string `json:"ns,omitempty"`
	// Held is set from when the record's deletion is held until it is reaped or applied again.
	Held Hold `json:"held,omitzero"`
	// Pod is the UID of the pod that the record stands for, as the pull step last saw it.
	Pod string `json:"pod,omitempty"`
	// Pulled says that the pull step made the record.
	Pulled bool `json:"pulled,omitempty"`

	// LastSuccess is when an edit last turned out OK, in whole seconds. It is stored where the Python synchronizer stores it.
	LastSuccess float64 `json:"-"`
}

// HookRun is the applier's note on the hooks of one operation.
type HookRun struct {
	Definition string `json:"of,omitempty"`
	Edit       string `json:"edit,omitempty"`
	// Operation is install, upgrade, rollback, delete or test, and Phase is pre, post, or empty once it is over.
	Operation string `json:"op,omitempty"`
	Phase     string `json:"at,omitempty"`
	// Step counts the hooks of the phase that have succeeded. Failure, if set, is why the next one has failed.
	Step     int    `json:"n,omitempty"`
	Failure  string `json:"why,omitempty"`
	Rollback string `json:"back,omitempty"`
	Test     string `json:"test,omitempty"`
}

// Remark is something that happened to one object and has left no trace in the cluster.
type Remark struct {
	APIVersion string `json:"v,omitempty"`
	Kind       string `json:"k,omitempty"`
	Namespace  string `json:"s,omitempty"`
	Name       string `json:"n,omitempty"`
	Text       string `json:"t,omitempty"`
	Warning    bool   `json:"w,omitempty"`
}

// registerJSON has the Python synchronizer's keys too, so that it can take the record back.
type registerJSON struct {
	NextRun     float64  `json:"next_run"`
	Exponent    float64  `json:"exponent"`
	LastSuccess float64  `json:"last_success,omitempty"`
	Xosync      Register `json:"xosync"`
}

type parsedRegister struct {
	text   string
	stored registerJSON
}

// recentRegisters holds the last one that was parsed for each hash of a text. The core's rules read a register several
// times for each write, and the new records of a cluster mostly have the same one.
var (
	recentRegisters [256]atomic.Pointer[parsedRegister]
	registerSeed    = maphash.MakeSeed()
)

// RegisterOf reads the record's register. Text that xosync did not write gives the zero Register.
func RegisterOf(r Record) Register {
	text := Get(r, "backend_register").Text()
	if len(text) <= len("{}") {
		return Register{}
	}
	slot := &recentRegisters[maphash.String(registerSeed, text)%uint64(len(recentRegisters))]
	parsed := slot.Load()
	if parsed == nil || parsed.text != text {
		parsed = &parsedRegister{text: text}
		// Text that is not JSON sets nothing. A value of another type, as a later release may write, costs only its own key.
		_ = json.Unmarshal([]byte(text), &parsed.stored)
		parsed.stored.Xosync.LastSuccess = parsed.stored.LastSuccess
		slot.Store(parsed)
	}
	return parsed.stored.Xosync.Clone()
}

// Clone returns a copy that shares nothing with g.
func (g Register) Clone() Register {
	g.Once, g.Remarks = maps.Clone(g.Once), slices.Clone(g.Remarks)
	return g
}

// String returns the text for backend_register.
func (g Register) String() string {
	g.Version = RegisterVersion
	text, _ := json.Marshal(&registerJSON{LastSuccess: g.LastSuccess, Xosync: g}) // only NaN could fail, and times come from JSON or a clock
	return string(text)
}
