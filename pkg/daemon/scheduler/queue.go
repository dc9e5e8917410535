package scheduler

import (
	"container/list"
	"math/rand/v2"
	"sync"
	"time"

	"k8s.io/client-go/util/workqueue"
	"k8s.io/utils/clock"

	"github.com/xosync/xosync/models"
	"github.com/xosync/xosync/pkg/daemon/internal/backlog"
)

// lane is a priority. A lower one is served only while the higher ones are empty.
type lane int

const (
	// background is for retries and resyncs.
	background lane = iota
	// bulk is for edits that come many at a time, so that a single one can pass them.
	bulk
	prompt
	laneCount

	// bulkSize is the most records that one cause can put in the prompt lane.
	bulkSize = 64
)

const (
	firstBackoff = 250 * time.Millisecond
	maxBackoff   = time.Minute
)

// backoff doubles with each failure, and is cut by up to a third so that records which failed together part ways.
func backoff(failures int, limit time.Duration) time.Duration {
	if limit == 0 {
		limit = maxBackoff
	}
	d := min(firstBackoff<<min(failures, 16), limit)
	return d - rand.N(d/3+1)
}

// queue is client-go's work queue, which collapses duplicates and hands a key to one worker at a time, with lanes.
type queue struct {
	workqueue.TypedDelayingInterface[models.Key]
	lanes     *lanes
	reminders workqueue.TypedDelayingInterface[models.Key]
}

func newQueue(c clock.WithTicker) queue {
	l := &lanes{}
	inner := workqueue.NewTypedWithConfig(workqueue.TypedQueueConfig[models.Key]{Queue: l, Clock: c})
	delaying := func(to workqueue.TypedInterface[models.Key]) workqueue.TypedDelayingInterface[models.Key] {
		return workqueue.NewTypedDelayingQueueWithConfig(workqueue.TypedDelayingQueueConfig[models.Key]{Queue: to, Clock: c})
	}
	return queue{delaying(inner), l, delaying(reminded{inner, l})}
}

func (q queue) ShutDown() {
	q.reminders.ShutDown()
	q.TypedDelayingInterface.ShutDown()
}

// remind is AddAfter, but lapses if the key is taken meanwhile.
func (q queue) remind(key models.Key, after time.Duration) {
	q.lanes.mu.Lock()
	q.lanes.awaited.Put(key, true)
	q.lanes.mu.Unlock()
	q.reminders.AddAfter(key, after)
}

// reminded passes on the reminders that have not lapsed.
type reminded struct {
	workqueue.TypedInterface[models.Key]
	lanes *lanes
}

func (r reminded) Add(key models.Key) {
	r.lanes.mu.Lock()
	awaited := r.lanes.awaited[key]
	r.lanes.mu.Unlock()
	if awaited {
		r.TypedInterface.Add(key)
	}
}

func (q queue) addTo(l lane, keys ...models.Key) {
	if l == prompt && len(keys) > bulkSize {
		l = bulk
	}
	for _, key := range keys {
		q.lanes.ask(key, l)
		q.Add(key)
	}
}

// lanes is the storage behind the work queue.
type lanes struct {
	mu     sync.Mutex
	lists  [laneCount]list.List
	asked  backlog.Map[models.Key, lane]
	places backlog.Map[models.Key, place]
	// served is the lane that each key was taken from, until its worker asks.
	served backlog.Map[models.Key, lane]
	// awaited are the keys that have not been taken since a reminder was set for them.
	awaited backlog.Map[models.Key, bool]
}

type place struct {
	lane    lane
	element *list.Element
}

func (l *lanes) ask(key models.Key, want lane) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if want > l.asked[key] {
		l.asked.Put(key, want)
	}
}

// hasten moves a key out of the background, if it is queued there.
func (l *lanes) hasten(key models.Key) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if at, queued := l.places[key]; queued && at.lane == background {
		l.lists[background].Remove(at.element)
		l.places[key] = place{prompt, l.lists[prompt].PushBack(key)}
	}
}

// Touch is called for a key that is queued already.
func (l *lanes) Touch(key models.Key) { l.Push(key) }

func (l *lanes) Push(key models.Key) {
	l.mu.Lock()
	defer l.mu.Unlock()
	want := l.asked[key]
	l.asked.Delete(key)
	if at, queued := l.places[key]; queued {
		if at.lane >= want {
			return
		}
		l.lists[at.lane].Remove(at.element)
	}
	l.places.Put(key, place{want, l.lists[want].PushBack(key)})
}

func (l *lanes) Len() int {
	l.mu.Lock()
	defer l.mu.Unlock()
	return len(l.places)
}

func (l *lanes) Pop() models.Key {
	l.mu.Lock()
	defer l.mu.Unlock()
	from := laneCount - 1
	for l.lists[from].Len() == 0 {
		from--
	}
	key := l.lists[from].Remove(l.lists[from].Front()).(models.Key)
	l.places.Delete(key)
	l.served.Put(key, from)
	l.awaited.Delete(key)
	return key
}

// take waits for the next key, and returns it with the lane that it was in.
func (q queue) take() (key models.Key, from lane, closed bool) {
	key, closed = q.Get()
	q.lanes.mu.Lock()
	defer q.lanes.mu.Unlock()
	from = q.lanes.served[key]
	q.lanes.served.Delete(key)
	return key, from, closed
}
