package applier

import (
	"sync"
	"sync/atomic"
	"time"

	"github.com/xosync/xosync/pkg/daemon/applier/internal/object"
)

const (
	// helpers is how many calls the running Syncs may make at once, together, beyond one each.
	helpers = 32
	// firstHelpers is how many a Sync starts with. Each item that is finished brings one more, so calls that hang stay few.
	firstHelpers = 3
	// helperLease is how long one item may keep a helper from other Syncs.
	helperLease = 2 * time.Second
)

// each runs f for every item, in parallel as far as helpers are free. The caller always works too, and a helper whose
// call hangs is not counted, so that no Sync is slowed by another. A helper's panic is passed on to the caller.
func each[T any](a *Applier, items []T, f func(T)) {
	if len(items) == 1 {
		f(items[0])
		return
	}
	var (
		next     atomic.Int64
		group    sync.WaitGroup
		panicked sync.Once
		cause    any
	)
	take := func() (item T, ok bool) {
		if i := int(next.Add(1)) - 1; i < len(items) {
			return items[i], true
		}
		return item, false
	}
	var help func()
	recruit := func(most int) {
		for left := min(most, len(items)-int(next.Load())); left > 0 && a.hire(); left-- {
			group.Go(help)
		}
	}
	help = func() {
		dismiss := sync.OnceFunc(func() { <-a.helpers })
		lease := time.AfterFunc(helperLease, dismiss)
		defer func() {
			if r := recover(); r != nil {
				panicked.Do(func() { cause = r })
			}
			lease.Stop()
			dismiss()
		}()
		for item, ok := take(); ok; item, ok = take() {
			if f(item); !lease.Reset(helperLease) {
				return
			}
			recruit(1)
		}
	}
	defer func() {
		if group.Wait(); cause != nil {
			panic(cause)
		}
	}()
	more := firstHelpers
	for item, ok := take(); ok; item, ok = take() {
		recruit(more)
		f(item)
		more = 1
	}
}

func (a *Applier) hire() bool {
	select {
	case a.helpers <- struct{}{}:
		return true
	default:
		return false
	}
}

// objectLocks keeps two owners from acting on one object at once. Unlike hashed locks, a hung call holds up no other object.
type objectLocks struct {
	mu   sync.Mutex
	held map[object.Ref]chan struct{}
}

func (l *objectLocks) lock(ref object.Ref) (unlock func()) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for released := l.held[ref]; released != nil; released = l.held[ref] {
		l.mu.Unlock()
		<-released
		l.mu.Lock()
	}
	if l.held == nil {
		l.held = map[object.Ref]chan struct{}{}
	}
	released := make(chan struct{})
	l.held[ref] = released
	return func() {
		l.mu.Lock()
		defer l.mu.Unlock()
		delete(l.held, ref)
		close(released)
	}
}
