package scheduler

import (
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"k8s.io/utils/clock"

	"github.com/xosync/xosync/models"
)

func TestAReminderLapsesWhenItsKeyIsTaken(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		q, key := newQueue(clock.RealClock{}), models.KeyFor(resource, 1)
		defer q.ShutDown()
		pass := func() {
			q.take()
			q.Done(key)
		}
		queuedAfter := func(d time.Duration) bool {
			time.Sleep(d)
			synctest.Wait()
			return q.Len() > 0
		}

		q.remind(key, time.Second)
		assert.False(t, queuedAfter(time.Second-1))
		assert.True(t, queuedAfter(1))
		pass()

		q.remind(key, time.Second)
		q.addTo(prompt, key)
		pass()
		assert.False(t, queuedAfter(time.Minute), "that pass has done what the reminder was for")

		q.remind(key, time.Second)
		q.addTo(prompt, key)
		pass()
		q.remind(key, time.Second)
		assert.True(t, queuedAfter(time.Second), "a pass may set it again")
	})
}
