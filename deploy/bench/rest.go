package main

import (
	"context"
	"errors"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/xosync/xosync/deploy/bench/internal/workload"
	"github.com/xosync/xosync/models"
)

const restMethod = `One xosync syncs %d KubernetesConfigMaps and pulls %d pods, %d to a controller, that stay Pending.
From %s after that it is observed for %s. Memory is the highest resident set in that time.
Only with a -rest beyond xosync's resync interval does the CPU time include a periodic resync: the passes show it.
Then xosync is restarted, and from %s after it has checked every record its memory is observed for %s more.`

const (
	podsPerController = 25
	// restTarget is in MiB.
	restTarget = 120
	// beforeRest lets the last writes end.
	beforeRest = 5 * time.Second
	// secondRest is how long the memory is observed after a restart.
	secondRest = 10 * time.Second
)

func (b *bench) restRow(ctx context.Context) error {
	c, err := startCluster(ctx)
	if err != nil {
		return err
	}
	defer c.stop()
	if err := c.makePods(ctx, b.pods); err != nil {
		return err
	}
	s, err := b.newSite(ctx, c, asRecords, b.large())
	if err != nil {
		return err
	}
	defer s.stop()
	if _, err := s.sync(ctx, "rest-setup"); err != nil {
		return err
	}
	if err := s.xosync.supervise(ctx, func(ctx context.Context) error {
		if err := s.core.awaitClean(ctx, models.KubernetesServiceInstance, b.pods); err != nil {
			return err
		}
		return sleep(ctx, beforeRest)
	}); err != nil {
		return err
	}
	progress("resting for %s", b.rest)
	if err := b.profiled(ctx, s.xosync, "rest", s.observeRest); err != nil {
		return err
	}
	if err := errors.Join(s.stopXosync(), s.startXosync()); err != nil {
		return err
	}
	return s.xosync.supervise(ctx, s.observeRestart)
}

func (s *site) observeRestart(ctx context.Context) error {
	if err := errors.Join(s.awaitPasses(ctx, s.size+s.pods), sleep(ctx, beforeRest)); err != nil {
		return err
	}
	highest, text, err := s.observeMemory(ctx, secondRest)
	if err == nil {
		s.table("memory after the restart\t" + text)
		s.judge(verdict{"rest", "  after a restart", highest, atMost, restTarget, "MiB"})
	}
	return err
}

// observeMemory returns the highest resident set in that time, and a line for the report.
func (s *site) observeMemory(ctx context.Context, length time.Duration) (highest float64, text string, err error) {
	var last, peak float64
	began := time.Now()
	err = until(ctx, 250*time.Millisecond, func() (done bool, err error) {
		last, peak, err = s.xosync.memory()
		highest = max(highest, last)
		return time.Since(began) >= length, err
	})
	return highest, fmt.Sprintf("%.0f MiB; %.0f at the end; %.0f at the peak since its start", highest, last, peak), err
}

func (s *site) observeRest(ctx context.Context) error {
	passesBefore, err := s.passes(ctx)
	if err != nil {
		return err
	}
	m, err := s.startMeter(ctx)
	if err != nil {
		return err
	}
	began := time.Now()
	highest, memory, err := s.observeMemory(ctx, s.rest)
	if err != nil {
		return err
	}
	percent := 100 / time.Since(began).Seconds()
	spent, err := m.read(ctx, s.size)
	if err != nil {
		return err
	}
	passes, err := s.passes(ctx)
	if err != nil {
		return err
	}

	s.section("At rest", restMethod, s.size, s.pods, podsPerController, beforeRest, s.rest, beforeRest, secondRest)
	s.table(
		"memory\t"+memory,
		fmt.Sprintf("CPU seconds\txosync %.2f, xoscore %.2f, apiserver %.2f", spent.cpu[contender], spent.cpu[xoscore], spent.cpu[apiServer]),
		fmt.Sprintf("API calls\t%.0f, with the server's own", spent.calls),
		fmt.Sprintf("passes over records\t%.0f", passes-passesBefore),
	)
	work := fmt.Sprintf("at rest with %d records and %d pods", s.size, s.pods)
	s.judge(verdict{"rest", work, highest, atMost, restTarget, "MiB"})
	s.judge(verdict{"rest", work, spent.cpu[contender] * percent, atMost, 0.3, "% of a core"})
	s.judgeWrites("rest", work, spent)
	return nil
}

// makePods makes ReplicationControllers and, since nothing else would, their pods.
func (c *cluster) makePods(ctx context.Context, n int) error {
	const namespace = "pods"
	if err := c.makeNamespace(ctx, namespace); err != nil {
		return err
	}
	controllers := (n + podsPerController - 1) / podsPerController
	return workload.InParallel(ctx, controllers, func(ctx context.Context, i int) error {
		app, replicas := fmt.Sprint("app-", i), min(podsPerController, n-i*podsPerController)
		template := podTemplate(app)
		controller, err := c.client.ReplicationControllers(namespace).Create(ctx, &corev1.ReplicationController{
			ObjectMeta: metav1.ObjectMeta{Name: app},
			Spec:       corev1.ReplicationControllerSpec{Replicas: new(int32(replicas)), Template: template},
		}, metav1.CreateOptions{})
		for j := 0; j < replicas && err == nil; j++ {
			pod := &corev1.Pod{ObjectMeta: template.ObjectMeta, Spec: template.Spec}
			pod.Name = fmt.Sprintf("%s-7d9f8c6b54-%05d", app, j)
			pod.OwnerReferences = []metav1.OwnerReference{*metav1.NewControllerRef(controller, corev1.SchemeGroupVersion.WithKind("ReplicationController"))}
			_, err = c.client.Pods(namespace).Create(ctx, pod, metav1.CreateOptions{})
		}
		return err
	})
}

func podTemplate(app string) *corev1.PodTemplateSpec {
	return &corev1.PodTemplateSpec{
		ObjectMeta: metav1.ObjectMeta{Labels: map[string]string{"app": app, "tier": "web"}},
		Spec: corev1.PodSpec{ServiceAccountName: "default", Containers: []corev1.Container{{
			Name: "main", Image: "registry.example/team/" + app + ":1.0",
			Env:   []corev1.EnvVar{{Name: "LOG_LEVEL", Value: "info"}, {Name: "APP", Value: app}},
			Ports: []corev1.ContainerPort{{Name: "http", ContainerPort: 8080}},
			Resources: corev1.ResourceRequirements{
				Requests: corev1.ResourceList{corev1.ResourceCPU: resource.MustParse("100m"), corev1.ResourceMemory: resource.MustParse("64Mi")},
			},
		}}},
	}
}
