package scheduler

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/xosync/xosync/models"
	"github.com/xosync/xosync/pkg/daemon/mirror"
)

func TestARoundNamesEveryRecordOnceWithinHalfTheInterval(t *testing.T) {
	for _, c := range []struct {
		records  int
		interval time.Duration
		shares   int
	}{
		{1, time.Hour, 1}, {100, time.Hour, 1}, {101, time.Hour, 2}, {15000, time.Second, 1}, {15000, 5 * time.Minute, 16}, {15000, 30 * time.Minute, 91},
	} {
		var all, taken []models.Key
		for id := range c.records {
			all = append(all, models.KeyFor(resource, int32(id)))
		}
		r, shares := newRound(all, c.interval), 0
		for keys := r.take(); len(keys) > 0; keys = r.take() {
			taken, shares = append(taken, keys...), shares+1
		}
		assert.Equal(t, all, taken)
		assert.Equal(t, c.shares, shares, "%+v", c)
		assert.LessOrEqual(t, time.Duration(shares-1)*roundPause, c.interval/2, "%+v", c)
	}
}

func TestOnlyAPeriodicResyncIsSpreadOut(t *testing.T) {
	const records = leastShare + 20
	w := onXoscore(t)
	var all []models.Record
	for i := range records {
		all = append(all, w.resource(fmt.Sprint("web", i), definition(fmt.Sprint(i))))
	}
	d := w.startWith(settings{workers: 1})
	w.awaitOK(all...)
	w.drain(d)
	passes := func() int { return len(w.done("sync web")) }

	before := passes()
	d.observe(mirror.Batch{Complete: true})
	w.await("every record is passed while the clock stands still", func() bool { return passes() == before+records })

	d.observe(mirror.Batch{Complete: true, Period: time.Hour})
	w.drain(d)
	assert.Equal(t, before+records+leastShare, passes())
	w.awaitInTime("the rest follow", func() bool { return passes() == before+2*records })
}
