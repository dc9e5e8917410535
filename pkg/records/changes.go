package records

import (
	"cmp"
	"context"
	"slices"
	"sync/atomic"
	"time"

	"github.com/xosync/xosync/models"
	"github.com/xosync/xosync/pkg/coreclient"
)

const (
	// pollInterval is the pace of a watch without a change stream, and of attempts to open one.
	pollInterval = 2 * time.Second
	// burst is how long changes are left to gather, so that a busy core is not read without pause.
	burst = 50 * time.Millisecond
)

// Changes returns a function that blocks until the core is worth reading again, and fails once ctx has ended.
func Changes(ctx context.Context, core *coreclient.Client) (next func() error) {
	var streaming atomic.Bool
	woken := make(chan struct{}, 1)
	wake := func() {
		select {
		case woken <- struct{}{}:
		default:
		}
	}
	go func() {
		for ctx.Err() == nil {
			// Why the stream ended does not matter: polling takes over, and reports what is wrong.
			_ = core.Watch(ctx, func([]coreclient.Change) {
				streaming.Store(true)
				wake()
			})
			if streaming.Swap(false) {
				wake()
			}
			time.Sleep(pollInterval)
		}
	}()
	return func() error {
		var poll <-chan time.Time
		if !streaming.Load() {
			poll = time.After(pollInterval)
		}
		select {
		case <-woken:
			time.Sleep(burst)
		case <-poll:
		case <-ctx.Done():
		}
		return ctx.Err()
	}
}

// Compare brings shown up to date with a new reading, and returns what is new or looks different, and what is missing.
func Compare(shown map[models.Key]models.Record, list []models.Record) (changed, gone []models.Record) {
	present := make(map[models.Key]bool, len(list))
	for _, r := range list {
		key := models.KeyOf(r)
		if old := shown[key]; old == nil || slices.ContainsFunc(models.Of(r).Fields, func(f *models.Field) bool {
			return models.Get(old, f.Name) != models.Get(r, f.Name)
		}) {
			changed = append(changed, r)
		}
		shown[key], present[key] = r, true
	}
	for key, r := range shown {
		if !present[key] {
			gone = append(gone, r)
			delete(shown, key)
		}
	}
	slices.SortFunc(gone, func(a, b models.Record) int { return cmp.Compare(a.GetId(), b.GetId()) })
	return changed, gone
}
