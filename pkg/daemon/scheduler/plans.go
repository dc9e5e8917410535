package scheduler

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"runtime"
	"slices"

	"go.uber.org/zap"

	"github.com/xosync/xosync/models"
	"github.com/xosync/xosync/pkg/daemon/mirror"
)

// snapshot is a record with the plan that was made from it.
type snapshot struct {
	record  models.Record
	plan    *Plan
	version uint64
	service int32
}

// planOf returns the record with its current plan, making that if need be. It fails if the record or our service is gone.
func (s *Scheduler) planOf(n *node) (snapshot, bool) {
	n.planning.Lock()
	defer n.planning.Unlock()
	s.mu.Lock()
	defer s.mu.Unlock()
	for s.nodes[n.key] == n && s.services.own != nil {
		if n.planned == n.version {
			return snapshot{n.record, n.plan, n.version, s.services.own.GetId()}, true
		}
		record, version, view := n.record, n.version, &View{s: s, node: n, services: s.services}
		s.unsubscribe(n)
		s.mu.Unlock()
		plan := s.makePlan(view, record)
		s.mu.Lock()
		if n.version == version {
			n.planned = version
			s.unplanned.Delete(n.key)
			s.setPlan(n, &plan)
		}
	}
	return snapshot{}, false
}

func (s *Scheduler) makePlan(view *View, record models.Record) (plan Plan) {
	// With no plan to go by, the record is ours if it was before.
	unplanned := func(verdict Result) Plan {
		return Plan{Home: models.RegisterOf(record).Service, Opaque: true, Work: Verdict(verdict)}
	}
	defer s.recoverAs(record, func(err error) {
		if plan = unplanned(Invalid(err)); plan.Home == 0 && view.Alone() {
			plan.Home = view.Service().GetId()
		}
	})
	plan = s.steps[models.Of(record)].Plan(view, record)
	if view.missing != nil {
		return unplanned(Waiting(fmt.Sprintf("waiting for %s, which cannot be read from the core", view.missing)))
	}
	return plan
}

// Verdict is the Work that does nothing but give a fixed result.
type Verdict Result

// Sync returns the result.
func (v Verdict) Sync(context.Context, *Pass) Result { return Result(v) }

// Delete returns the result.
func (v Verdict) Delete(context.Context, *Pass) Result { return Result(v) }

// recoverAs turns a panic into an error. Only the runtime's own messages are passed on, since others may hold record data.
func (s *Scheduler) recoverAs(record models.Record, report func(error)) {
	cause := recover()
	if cause == nil {
		return
	}
	message := "internal error in xosync"
	if err, ok := cause.(runtime.Error); ok {
		message += ": " + err.Error()
	}
	s.config.Log.Error(message, zap.String("record", models.Describe(record)), zap.StackSkip("stack", 2))
	report(errors.New(message + "; its log has the place"))
}

// planAll brings every plan up to date, and with them the indexes of claims and dependants.
func (s *Scheduler) planAll() {
	s.mu.Lock()
	nodes := slices.Collect(maps.Values(s.unplanned))
	s.mu.Unlock()
	for _, n := range nodes {
		s.planOf(n)
	}
}

// setPlan replaces a node's plan in the indexes.
func (s *Scheduler) setPlan(n *node, plan *Plan) {
	if old := n.plan; old != nil {
		for _, claim := range old.Claims {
			s.claimants.Remove(claim, n.key)
		}
		for _, need := range slices.Concat(old.Needs, old.Awaits) {
			s.dependants.Remove(need, n.key)
		}
		for _, whole := range old.Feeds {
			s.deletedParts.Remove(whole, n.key)
		}
	}
	s.cycles.change(n.key, n.plan, plan)
	if n.plan = plan; plan == nil {
		return
	}
	if !n.record.GetDeleted() {
		if s.ours(n) {
			for _, claim := range plan.Claims {
				s.claimants.Add(claim, n.key)
			}
		}
		return
	}
	for _, whole := range plan.Feeds {
		s.deletedParts.Add(whole, n.key)
	}
	// Only deleted dependants hold up a deletion.
	for _, need := range slices.Concat(plan.Needs, plan.Awaits) {
		s.dependants.Add(need, n.key)
	}
}

// subscribe comes before the read that it stands for, so that no change can fall between the two.
func (s *Scheduler) subscribe(n *node, topic mirror.Topic) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.nodes[n.key] == n && s.readers.Add(topic, n.key) {
		n.topics = append(n.topics, topic)
	}
}

func (s *Scheduler) unsubscribe(n *node) {
	for _, topic := range n.topics {
		s.readers.Remove(topic, n.key)
	}
	n.topics = nil
}
