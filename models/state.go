package models

import (
	"math"
	"time"
)

// The values of backend_code.
const (
	CodeWaiting int32 = 0
	CodeOK      int32 = 1
	CodeFailed  int32 = 2
)

// Revision identifies the record's latest edit. It is the value that `enacted` takes once that edit is applied.
func Revision(r Record) float64 { return max(r.GetUpdated(), r.GetChangedByPolicy()) }

// Enacted reports whether the record's latest edit has been applied.
func Enacted(r Record) bool { return r.GetEnacted() != 0 && r.GetEnacted() >= Revision(r) }

// Suspended reports whether synchronizers must leave a live record alone.
func Suspended(r Record) bool { return r.GetNoSync() || r.GetLazyBlocked() }

// Dirty is XOS's rule for a live record that a synchronizer has yet to apply.
func Dirty(r Record) bool { return !r.GetDeleted() && !Suspended(r) && !Enacted(r) }

// Time converts the value of a time field.
func Time(seconds float64) time.Time { return time.UnixMicro(int64(math.Round(seconds * 1e6))) }

// Seconds converts to the value of a time field.
func Seconds(t time.Time) float64 { return float64(t.UnixMicro()) / 1e6 }

// State sums up a record's bookkeeping for people.
type State string

// The states of a record.
const (
	// StateOK: the latest edit is applied and its objects are ready.
	StateOK State = "OK"
	// StatePending: no synchronizer has given a verdict on the latest edit.
	StatePending State = "Pending"
	// StateWaiting: the status says for what.
	StateWaiting State = "Waiting"
	// StateFailed: the status says why.
	StateFailed State = "Failed"
	// StateUnknown: the synchronizer that gave the last verdict has gone silent. StateOf alone cannot see that.
	StateUnknown State = "Unknown"
	// StateSuspended: no_sync is set.
	StateSuspended State = "Suspended"
	// StateDeleting: deleted, and not yet reaped.
	StateDeleting State = "Deleting"
	// StateStored: a record that means no object by itself, and that nothing has been built from.
	StateStored State = "Stored"
)

// StateOf returns the record's state. A failure or a wait that was reported for an earlier edit does not count.
func StateOf(r Record) State {
	judged := Enacted(r) || RegisterOf(r).Judged == Revision(r)
	switch {
	case r.GetDeleted():
		return StateDeleting
	case Suspended(r):
		return StateSuspended
	case !judged && passive(r):
		return StateStored
	case !judged:
		return StatePending
	case r.GetBackendCode() == CodeFailed:
		return StateFailed
	case r.GetBackendCode() == CodeOK && Enacted(r):
		return StateOK
	default:
		return StateWaiting
	}
}

// passive reports whether xosync may never look at the record. It takes up a Service, port, slice or image only when
// that is part of something in its cluster, because other synchronizers share those rows.
func passive(r Record) bool {
	switch Leaf(r) {
	case User, Site, ServiceInstance, ComputeServiceInstance, KubernetesData:
		return true
	case Service, ServicePort, Slice, Image:
		return !r.GetBackendNeedDelete()
	default:
		other := Leaf(r).Served
		return other != nil && !other.Synced
	}
}
