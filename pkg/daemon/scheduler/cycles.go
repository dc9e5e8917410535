package scheduler

import (
	"slices"

	"github.com/xosync/xosync/models"
)

// cycles finds the records that wait for each other. It searches in linear time, and again only after a change that
// can make or break a cycle.
type cycles struct {
	// plan returns a record's plan, or nil.
	plan func(models.Key) *Plan
	// incoming counts the edges that lead to a record.
	incoming map[models.Key]int
	// component gives the records on a cycle a number, the same for those that lead to each other. It is nil when outdated.
	component map[models.Key]int
}

func newCycles(plan func(models.Key) *Plan) cycles {
	return cycles{plan: plan, incoming: map[models.Key]int{}}
}

// edges returns the records that a plan, which may be nil, waits for.
func edges(plan *Plan) []models.Key {
	if plan == nil {
		return nil
	}
	return slices.Concat(plan.Awaits, plan.Needs)
}

// change must be told whenever a record's plan is replaced.
func (c *cycles) change(key models.Key, from, to *Plan) {
	before, after := edges(from), edges(to)
	if slices.Equal(before, after) {
		return
	}
	for _, other := range before {
		if c.incoming[other]--; c.incoming[other] == 0 {
			delete(c.incoming, other)
		}
	}
	for _, other := range after {
		c.incoming[other]++
	}
	if c.component[key] != 0 || len(after) > 0 && c.incoming[key] > 0 {
		c.component = nil
	}
}

// together reports whether each of two records leads to the other. They may be the same.
func (c *cycles) together(a, b models.Key) bool {
	if c.component == nil {
		c.search()
	}
	return c.component[a] != 0 && c.component[a] == c.component[b]
}

// through returns a shortest cycle that starts at the record, or nil.
func (c *cycles) through(start models.Key) (cycle []models.Key) {
	reachedFrom := map[models.Key]models.Key{}
	for queue := []models.Key{start}; len(queue) > 0; queue = queue[1:] {
		for _, to := range edges(c.plan(queue[0])) {
			if _, reached := reachedFrom[to]; !reached && c.together(start, to) {
				reachedFrom[to], queue = queue[0], append(queue, to)
			}
		}
		if at, closed := reachedFrom[start]; closed {
			for ; at != start; at = reachedFrom[at] {
				cycle = append(cycle, at)
			}
			cycle = append(cycle, start)
			slices.Reverse(cycle)
			break
		}
	}
	return cycle
}

// search is Tarjan's algorithm for strongly connected components. It leaves out the records that nothing waits for.
func (c *cycles) search() {
	c.component = map[models.Key]int{}
	// order numbers the records as they are reached. Once a record's component is complete, it is finished.
	finished := len(c.incoming) + 1
	order := make(map[models.Key]int, len(c.incoming))
	var open []models.Key
	var visit func(key models.Key) (earliest int)
	visit = func(key models.Key) int {
		if order[key] != 0 {
			return order[key]
		}
		own, first := len(order)+1, len(open)
		order[key], open = own, append(open, key)
		earliest := finished
		for _, to := range edges(c.plan(key)) {
			earliest = min(earliest, visit(to))
		}
		if earliest < own {
			return earliest
		}
		for _, member := range open[first:] {
			if order[member] = finished; earliest == own {
				c.component[member] = own
			}
		}
		open = open[:first]
		return finished
	}
	for key := range c.incoming {
		visit(key)
	}
}
