package scheduler

import (
	"maps"
	"slices"
	"strings"

	"github.com/xosync/xosync/models"
	"github.com/xosync/xosync/pkg/daemon/mirror"
)

// observe turns changes to records into outdated plans and queued passes.
func (s *Scheduler) observe(batch mirror.Batch) {
	s.mu.Lock()
	defer s.mu.Unlock()
	var edited, touched, quiet []models.Key
	serviceEdited := false
	s.deletions.batches++
	for _, change := range batch.Changes {
		reshaped := reshaped(change)
		n := s.track(change, reshaped)
		s.noteDeletion(change, n)
		reshaped = reshaped || mayFindHome(n, change)
		if reshaped {
			for _, topic := range append(mirror.Topics(change.Old), mirror.Topics(change.New)...) {
				for reader := range s.readers.Values(topic) {
					edited = append(edited, s.outdate(s.nodes[reader]))
				}
			}
		}
		switch {
		case n == nil:
		case reshaped && change.Old == nil && !models.Dirty(n.record) && !n.record.GetDeleted():
			quiet = append(quiet, s.outdate(n))
		case reshaped:
			edited = append(edited, s.outdate(n))
		case !change.Own:
			n.failures = 0
			touched = append(touched, n.key)
		}
		serviceEdited = s.services.note(change) && reshaped || serviceEdited
		s.wakeWaiters(change.Key)
	}
	if serviceEdited || batch.Complete {
		s.chooseService(serviceEdited)
		all := slices.AppendSeq(make([]models.Key, 0, len(s.nodes)), maps.Keys(s.nodes))
		if batch.Period > 0 && !serviceEdited {
			all = s.beginRound(all, batch.Period)
		}
		quiet = append(quiet, all...)
	}
	// A worker may take a key at once, so one that was queued twice would be passed twice.
	queued := map[models.Key]bool{}
	once := func(keys []models.Key) []models.Key {
		return slices.DeleteFunc(keys, func(key models.Key) (again bool) {
			again, queued[key] = queued[key], true
			return again
		})
	}
	s.queue.addTo(prompt, once(edited)...)
	s.queue.addTo(prompt, once(touched)...)
	s.queue.addTo(background, once(quiet)...)
}

// track keeps the node of a changed record, and returns it unless the record is gone or has no step.
func (s *Scheduler) track(change mirror.Change, reshaped bool) *node {
	n := s.nodes[change.Key]
	// An id with another creation time is another record: the core was rebuilt.
	if n != nil && (change.New == nil || change.New.GetCreated() != n.record.GetCreated()) {
		s.unsubscribe(n)
		s.setPlan(n, nil)
		n.version++
		delete(s.nodes, n.key)
		s.unplanned.Delete(n.key)
		n = nil
	}
	if change.New == nil || s.steps[models.Of(change.New)] == nil {
		return nil
	}
	if n == nil {
		n = &node{key: change.Key, firstBatch: s.deletions.batches}
		s.nodes[n.key] = n
	}
	// Our own notes make no other version of the record, so the applied one need not keep a copy without them.
	if change.Own && n.applied.record == n.record && !reshaped {
		n.applied.record = change.New
	}
	n.record = change.New
	return n
}

func (s *Scheduler) outdate(n *node) models.Key {
	n.version++
	n.failures, n.tier = 0, trusted
	s.unplanned.Put(n.key, n)
	return n.key
}

// reshaped reports whether a change can alter a plan. One to the bookkeeping alone cannot, not even a new revision.
func reshaped(change mirror.Change) bool {
	if change.Old == nil || change.New == nil {
		return true
	}
	return slices.ContainsFunc(models.Of(change.New).Fields, func(f *models.Field) bool {
		return planned(f) && models.Get(change.Old, f.Name) != models.Get(change.New, f.Name)
	})
}

// mayFindHome reports whether a change of bookkeeping can give a home to a record whose plan has none. Where links name
// no cluster, it counts which cluster holds the record, and whether it has been edited since.
func mayFindHome(n *node, change mirror.Change) bool {
	if n == nil || n.planned == n.version && n.plan.Home != 0 {
		return false
	}
	return models.Enacted(change.Old) && !models.Enacted(change.New) || models.RegisterOf(change.Old).Service != models.RegisterOf(change.New).Service
}

func planned(f *models.Field) bool {
	switch f.Name {
	case "created", "deleted", "xos_managed":
		return true
	case "pod_ip", "need_event", "last_event_sent":
		return false
	}
	return f.Owner != nil && !f.Feedback
}

// waitFor has the waiter passed again when the other record changes or settles.
func (s *Scheduler) waitFor(other, waiter models.Key) { s.waiters.Add(other, waiter) }

func (s *Scheduler) wakeWaiters(key models.Key) {
	if waiters := slices.SortedFunc(s.waiters.Values(key), compareKeys); len(waiters) > 0 {
		delete(s.waiters, key)
		s.queue.addTo(prompt, waiters...)
	}
}

func compareKeys(a, b models.Key) int {
	if a.Root != b.Root {
		return strings.Compare(a.Root.Name, b.Root.Name)
	}
	return int(a.ID - b.ID)
}
