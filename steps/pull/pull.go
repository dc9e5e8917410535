// Package pull makes the records describe the cluster's pods, and publishes what happens to those pods.
//
// Guarantees:
//   - It only reads the cluster. At rest it makes no call to the core, and writes nothing.
//   - A pod is known by namespace, name and UID. Its record goes only when the API server confirms that the pod has.
//   - Of a managed pod's record it writes pod_ip, need_event and last_event_sent, and nothing else.
//   - Events are published at least once and in order for each pod. The record is the note of what is still to be
//     published, so it outlives its pod until `deleted` is out.
//   - A pod that fails is retried with backoff, and delays no other. Nor does Kafka.
package pull

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"go.uber.org/zap"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/util/workqueue"
	"k8s.io/utils/keymutex"

	"github.com/xosync/xosync/models"
	"github.com/xosync/xosync/pkg/coreclient"
	"github.com/xosync/xosync/pkg/daemon/mirror"
	"github.com/xosync/xosync/pkg/daemon/podevents"
)

const (
	// workers is high so that xoscore gets writes in batches.
	workers = 32
	// plainWrites is the most writes under way on the real core, which serves one at a time: more would delay users' edits.
	plainWrites = 2

	firstRetry, lastRetry = 100 * time.Millisecond, 30 * time.Second
)

// Config configures a Step.
type Config struct {
	Options
	Cluster *rest.Config
	Client  *coreclient.Client
	// Mirror must keep pods, slices, images, principals and trust domains.
	Mirror *mirror.Mirror
	// Service returns the KubernetesService of this cluster, or nil while there is none.
	Service func() models.Record
	// Wake, if set, is told when BeforeReap would give a new answer for a record.
	Wake func(models.Key)
	Log  *zap.Logger
	// Metrics may be nil.
	Metrics prometheus.Registerer
}

// Step is the pull step.
type Step struct {
	config      Config
	mirror      *mirror.Mirror
	pods        *podCache
	controllers *controllers
	// queue holds records' names, so that namesakes, which upstream's records may mix up, are settled together.
	queue  workqueue.TypedRateLimitingInterface[string]
	outbox *outbox
	lag    lag

	// making is held, by name, from the search for a record until it is made.
	making     keymutex.KeyMutex
	plainSlots chan struct{}
	siteID     atomic.Int32
	// unused are the records that nothing used at the last full pass.
	unused map[identity]bool
	// quiet says that the last full pass found nothing to do, and that no pod or record has changed since it began.
	quiet  atomic.Bool
	passes atomic.Int64
}

// New checks the options, and returns a step that does nothing until it is run. The mirror must not be running yet.
func New(config Config) (*Step, error) {
	selector, err := config.parse()
	if err != nil {
		return nil, err
	}
	s := &Step{config: config, mirror: config.Mirror, making: keymutex.NewHashed(4 * workers), plainSlots: make(chan struct{}, plainWrites)}
	if config.Interval == 0 {
		return s, nil
	}
	if s.pods, err = newPodCache(config, selector, s.podChanged); err != nil {
		return nil, err
	}
	if s.controllers, err = newControllers(config.Cluster, s.pods.client.RESTClient(), config.Log); err != nil {
		return nil, err
	}
	if len(config.KafkaBrokers) > 0 {
		publisher, err := podevents.NewSecure(config.KafkaBrokers, config.KafkaSecurity, config.Log)
		if err != nil {
			return nil, err
		}
		s.outbox = newOutbox(publisher, func(name string) { s.queue.Add(name) })
	}
	s.queue = workqueue.NewTypedRateLimitingQueue(workqueue.NewTypedItemExponentialFailureRateLimiter[string](firstRetry, lastRetry))
	s.registerMetrics()
	s.mirror.Observe(s.recordsChanged)
	return s, nil
}

// Run works until ctx ends. It waits for the cluster and the core, and rides out the loss of either.
func (s *Step) Run(ctx context.Context) {
	if s.config.Interval == 0 {
		return
	}
	if s.outbox != nil {
		defer s.outbox.publisher.Close()
	}
	var running sync.WaitGroup
	defer running.Wait()
	defer s.queue.ShutDown()
	s.lag.start()
	running.Go(func() { s.pods.run(ctx, s.queueAll) })
	running.Go(func() { s.callRolls(ctx) })
	for range workers {
		running.Go(func() {
			for name, closed := s.queue.Get(); !closed && ctx.Err() == nil; name, closed = s.queue.Get() {
				s.process(ctx, name)
				s.queue.Done(name)
			}
		})
	}
	ticker := time.NewTicker(s.config.Interval)
	defer ticker.Stop()
	for {
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
			s.fullPass(ctx)
		}
	}
}

func (s *Step) fullPass(ctx context.Context) {
	defer s.passes.Add(1)
	if s.quiet.Swap(true) {
		return
	}
	s.queueAll()
	err := s.guarded(func() error { return s.tidy(ctx) })
	if err != nil && !routine(err) {
		s.config.Log.Warn("cannot tidy the pulled records", zap.Error(err))
	}
	if err != nil || len(s.unused) > 0 || !s.pods.allListed() {
		s.quiet.Store(false)
	}
}

func (s *Step) podChanged(name string) {
	s.quiet.Store(false)
	s.lag.note(name)
	s.queue.Add(name)
}

// everything is the queue's key for "queue every name". No record of a pod has this one.
const everything = ""

func (s *Step) queueAll() { s.queue.Add(everything) }

// recordsChanged runs under the mirror's lock.
func (s *Step) recordsChanged(batch mirror.Batch) {
	s.quiet.Store(false)
	all := batch.Complete
	for _, change := range batch.Changes {
		if change.New != nil && models.Of(change.New) == models.KubernetesService && change.Old == nil {
			all = true
		}
		if isPod(change.Old) && (change.New == nil || identityOf(change.New) != identityOf(change.Old)) && s.outbox != nil {
			s.outbox.vanished(change.Old)
		}
		for _, record := range []models.Record{change.Old, change.New} {
			if isPod(record) && models.Name(record) != everything {
				s.queue.Add(models.Name(record))
			}
		}
	}
	if all {
		s.queueAll()
	}
}

func (s *Step) process(ctx context.Context, name string) {
	service := s.config.Service()
	if service == nil || !s.mirror.Current() {
		return // the next complete read, or the service's creation, queues everything
	}
	if name == everything {
		for _, name := range s.mayDiffer() {
			s.quiet.Store(false)
			s.queue.Add(name)
		}
		return
	}
	began := time.Now()
	err := s.guarded(func() error { return s.reconcile(ctx, service, name) })
	if err == nil {
		s.queue.Forget(name)
		s.lag.settle(name, began)
		return
	}
	// The first failures are mostly races with a deletion, which the next try settles.
	if tries := s.queue.NumRequeues(name); tries == 3 && !routine(err) {
		s.config.Log.Warn("cannot pull a pod; trying again", zap.String("pod", name), zap.Error(err))
	}
	s.queue.AddRateLimited(name)
}

// mayDiffer returns the name of every pod and record, but for the pairs that still agree.
func (s *Step) mayDiffer() (names []string) {
	records := s.mirror.All(models.KubernetesServiceInstance)
	unmatched := make(map[models.Record]bool, len(records))
	for _, record := range records {
		unmatched[record] = true
	}
	for _, p := range s.pods.all() {
		if last := p.agreed.Load(); last != nil && unmatched[last.record] && last.image == s.parent(last.record, "image") {
			delete(unmatched, last.record)
		} else {
			names = append(names, p.recordName())
		}
	}
	for record := range unmatched {
		if name := models.Name(record); name != everything {
			names = append(names, name)
		}
	}
	return append(names, s.outbox.names()...)
}

func (s *Step) guarded(do func() error) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("internal error in xosync: %v", cause)
			s.config.Log.Error(err.Error(), zap.StackSkip("stack", 2))
		}
	}()
	return do()
}

// errLater is a wait that ends by itself.
var errLater = errors.New("not yet")

func routine(err error) bool {
	return errors.Is(err, mirror.ErrNotCurrent) || errors.Is(err, context.Canceled) || errors.Is(err, errLater)
}
