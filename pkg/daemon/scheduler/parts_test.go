package scheduler

import (
	"flag"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/utils/clock"
	"pgregory.net/rapid"

	"github.com/xosync/xosync/models"
	"github.com/xosync/xosync/pkg/coreclient"
)

func key(id int) models.Key { return models.KeyFor(resource, int32(id)) }

func TestBackoff(t *testing.T) {
	for _, c := range []struct {
		failures    int
		limit, most time.Duration
	}{
		{0, 0, 250 * time.Millisecond}, {3, 0, 2 * time.Second}, {8, 0, time.Minute}, {1000, 0, time.Minute}, {8, time.Second, time.Second},
	} {
		var delays []time.Duration
		for range 100 {
			delays = append(delays, backoff(c.failures, c.limit))
		}
		assert.LessOrEqual(t, slices.Max(delays), c.most)
		assert.GreaterOrEqual(t, slices.Min(delays), c.most*2/3)
		assert.Greater(t, slices.Max(delays)-slices.Min(delays), c.most/6, "jitter")
	}
}

func TestLanes(t *testing.T) {
	q := newQueue(clock.RealClock{})
	defer q.ShutDown()
	var many []models.Key
	for i := range bulkSize + 1 {
		many = append(many, key(100+i))
	}
	q.addTo(background, key(1), key(2), key(3))
	q.addTo(prompt, many...)
	q.addTo(prompt, key(4), key(2))
	q.addTo(background, key(4))
	q.lanes.hasten(key(3))
	q.lanes.hasten(key(5))

	var order []models.Key
	for q.Len() > 0 {
		next, _ := q.Get()
		order = append(order, next)
		q.Done(next)
	}
	assert.Equal(t, slices.Concat([]models.Key{key(4), key(2), key(3)}, many, []models.Key{key(1)}), order)
}

func TestCyclesAgreeWithAPlainSearch(t *testing.T) {
	const size = 6
	for name, value := range map[string]string{"rapid.seed": "1", "rapid.nofailfile": "true"} {
		require.NoError(t, flag.Set(name, value))
	}
	rapid.Check(t, func(t *rapid.T) {
		edges := map[models.Key][]models.Key{}
		plan := func(key models.Key) *Plan { return &Plan{Awaits: edges[key]} }
		c := newCycles(plan)
		reaches := func(from, to models.Key) bool {
			reached := slices.Clone(edges[from])
			for i := 0; i < len(reached); i++ {
				for _, next := range edges[reached[i]] {
					if !slices.Contains(reached, next) {
						reached = append(reached, next)
					}
				}
			}
			return slices.Contains(reached, to)
		}
		anyKey := rapid.Map(rapid.IntRange(0, size-1), key)
		for range 15 {
			changed := anyKey.Draw(t, "record")
			before := plan(changed)
			edges[changed] = rapid.SliceOfN(anyKey, 0, 2).Draw(t, "awaits")
			c.change(changed, before, plan(changed))
			for i := range size {
				a, cycle := key(i), c.through(key(i))
				for j := range size {
					require.Equal(t, reaches(a, key(j)) && reaches(key(j), a), c.together(a, key(j)))
				}
				require.Equal(t, reaches(a, a), len(cycle) > 0 && cycle[0] == a)
				for at, member := range cycle {
					require.Contains(t, edges[member], cycle[(at+1)%len(cycle)])
				}
			}
		}
	})
}

func TestStorable(t *testing.T) {
	for _, c := range []struct{ status, xoscore, legacy string }{
		{"OK", "OK", "OK"},
		{" one\ntwo\n", "one; two", "one; two"},
		{"\x00\x1b[2J\u202e", `\x00\x1b[2J\u202e`, `\x00\x1b[2J\u202e`},
		{"caf\u00e9 \xff", "caf\u00e9 \ufffd", `caf\u00e9 \ufffd`},
		{strings.Repeat("x", 1024), strings.Repeat("x", 1024), strings.Repeat("x", 1024)},
		{strings.Repeat("\u00e9", 1025), strings.Repeat("\u00e9", 1021) + "...", strings.Repeat(`\u00e9`, 171)[:1021] + "..."},
	} {
		assert.Equal(t, c.xoscore, storable(c.status, coreclient.Features{Extras: true}))
		assert.Equal(t, c.legacy, storable(c.status, coreclient.Features{}))
	}
}
