package pull

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"

	"github.com/xosync/xosync/models"
	"github.com/xosync/xosync/pkg/coreclient"
)

var podModel = models.KubernetesServiceInstance

const longIP = "2001:db8:1111:2222:3333:4444:5555:6666"

func TestFollowsAPodFromStartToEnd(t *testing.T) {
	onBothCores(t, func(w *world) {
		set := w.workload("ReplicaSet", w.a, "web-1", "", w.workload("Deployment", w.a, "web", ""))
		w.pod(w.a, "bare", "busybox")
		w.start()
		w.pod(w.a, "web-1-x", "host:5000/web", set)
		w.expect(podModel, "name pod_ip xos_managed need_event backend_need_delete backend_code backend_status backend_handle owner.name slice.name image.name",
			"web-1-x  false false false 1 OK /api/v1/namespaces/<A>/pods/web-1-x kubernetes web host:5000/web")
		w.expect(models.Slice, "name controller_kind xos_managed backend_handle site.name trust_domain.name principal.name",
			"web Deployment false /apis/apps/v1/namespaces/<A>/deployments/web mysite <A> runner")
		w.expect(models.TrustDomain, "xos_managed backend_handle owner.name", "false /api/v1/namespaces/<A> kubernetes")
		w.expect(models.Principal, "xos_managed backend_handle", "false /api/v1/namespaces/<A>/serviceaccounts/runner")
		w.expect(models.Image, "tag kind xos_managed", "master container false")

		w.setIP(w.a, "web-1-x", "10.0.0.1")
		w.patch(w.a, "web-1-x", `{"spec":{"containers":[{"name":"c","image":"web:2","imagePullPolicy":"Always"}]}}`)
		w.expect(podModel, "id pod_ip image.name image.tag", "1 10.0.0.1 web 2")

		// Only a full pass notices an edit to the Image.
		w.fullPasses(1)
		w.write(coreclient.Update, models.Image, "id=2", "tag=edited")
		w.expect(podModel, "image_id image.tag", "3 2")

		w.write(coreclient.Delete, podModel, "id=1")
		w.expect(podModel, "id pod_ip", "2 10.0.0.1")

		w.stop()
		w.deletePod(w.a, "web-1-x")
		w.pod(w.a, "web-1-x", "web:2", set)
		w.start()
		w.expect(podModel, "id pod_ip", "3")

		w.deletePod(w.a, "web-1-x")
		w.expect(podModel, "name")
	})
}

func TestNamesakesAndOddPodsGetTheirOwnRecords(t *testing.T) {
	onBothCores(t, func(w *world) {
		long := strings.Repeat("n", 240)
		w.start()
		w.pod(w.a, "web-0", "web", w.workload("StatefulSet", w.a, "web", ""))
		w.expect(models.Slice, "name", "web")
		w.pod(w.b, "web-0", "web", w.workload("StatefulSet", w.b, "web", ""))
		w.expect(models.Slice, "name", "web", "web-<B>")
		w.pod(w.b, "other-kind", "web", w.workload("DaemonSet", w.b, "web", ""))
		w.pod(w.a, "labelled", "web", w.workload("DaemonSet", w.a, "agent", "xos_slice_name: agents"))
		w.pod(w.a, long+"1", "NOT AN IMAGE é", stranger(long+"1"))
		w.pod(w.a, long+"2", "web", stranger(long+"2"))
		w.pod(w.a, "odd", "web", stranger("é / ?"))
		w.expect(podModel, "backend_handle slice.controller_kind slice.trust_domain.name slice.principal.trust_domain.name",
			"/api/v1/namespaces/<A>/pods/web-0 StatefulSet <A> <A>", "/api/v1/namespaces/<B>/pods/web-0 StatefulSet <B> <B>",
			"/api/v1/namespaces/<B>/pods/other-kind DaemonSet <B> <B>", "/api/v1/namespaces/<A>/pods/labelled DaemonSet <A> <A>",
			"/api/v1/namespaces/<A>/pods/"+long+"1 Herd <A> <A>", "/api/v1/namespaces/<A>/pods/"+long+"2 Herd <A> <A>", "/api/v1/namespaces/<A>/pods/odd Herd <A> <A>")
		w.expect(models.Slice, "name", "web", "web-<B>", "web-<B>-"+shortHash("kubernetes", w.b, "DaemonSet", "web"), "agents",
			long[:69]+"-"+shortHash(long+"1"), long[:69]+"-"+shortHash(long+"2"), "--/-?-"+shortHash("é / ?"))

		w.deletePod(w.b, "web-0")
		w.deletePod(w.a, long+"1")
		w.expect(podModel, "slice.trust_domain.name", "<A>", "<A>", "<A>", "<A>", "<B>")
	})
}

func TestAnyKindOfControllerCounts(t *testing.T) {
	w := newWorld(t, false)
	const job = `{template: {spec: {restartPolicy: Never, containers: [{name: c, image: i}]}}}`
	cron := w.object("cronjobs", w.a, `{apiVersion: batch/v1, kind: CronJob, metadata: {name: nightly}, spec: {schedule: "@daily", jobTemplate: {spec: `+job+`}}}`)
	w.pod(w.a, "run", "i", w.object("jobs", w.a, `{apiVersion: batch/v1, kind: Job, metadata: {name: nightly-1}, spec: `+job+`}`, cron))
	w.object("customresourcedefinitions", "", `{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: geese.pull.example},
 spec: {group: pull.example, scope: Cluster, names: {kind: Goose, plural: geese}, versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object}}}]}}`)
	goose := w.object("geese", "", `{apiVersion: pull.example/v1, kind: Goose, metadata: {name: grey}}`)
	w.pod(w.a, "db-0", "i", w.workload("StatefulSet", w.a, "db", "", goose))
	w.pod(w.a, "orphan", "i", metav1.OwnerReference{APIVersion: "apps/v1", Kind: "ReplicaSet", Name: "gone", UID: "1", Controller: new(true)})
	w.start()
	w.expect(podModel, "name slice.name slice.controller_kind slice.backend_handle",
		"run nightly CronJob /apis/batch/v1/namespaces/<A>/cronjobs/nightly", "db-0 grey Goose /apis/pull.example/v1/geese/grey",
		"orphan gone ReplicaSet /apis/apps/v1/namespaces/<A>/replicasets/gone")
}

func TestABrokenPodsRecordIsFailedUntilItRecovers(t *testing.T) {
	onBothCores(t, func(w *world) {
		waits := func(reason string) {
			w.patch(w.a, "web", `{"status": {"containerStatuses": [{"name": "main", "state": {"waiting": {"reason": "`+reason+`"}}}]}}`, "status")
		}
		w.pod(w.a, "web", "i", stranger("s"))
		waits("CrashLoopBackOff")
		w.start()
		w.expect(podModel, "backend_code backend_status", "2 CrashLoopBackOff: container main keeps exiting")
		waits("ContainerCreating")
		w.expect(podModel, "backend_code backend_status", "1 OK")
		waits("RunContainerError")
		w.expect(podModel, "backend_code", "2")
	})
}

func TestAnAddressThatDoesNotFitIsNamedOnceAndThenAllIsQuiet(t *testing.T) {
	w := newWorld(t, true)
	kafka := w.newBroker()
	kafka.up()
	var reads atomic.Int32
	w.intercept(func(*http.Request) error { reads.Add(1); return nil })
	w.pod(w.a, "six", "i", stranger("s"))
	w.startPolling(time.Hour)
	kafka.expect("created six 1 demo")
	w.setIP(w.a, "six", longIP)
	kafka.expect("updated six 1 demo " + longIP)
	w.expect(podModel, "pod_ip need_event last_event_sent backend_status", "false updated OK: pod_ip cannot hold the address "+longIP+": this core takes 32 characters")

	w.fullPasses(1)
	calls, asked := w.proxy.Count(""), reads.Load()
	w.fullPasses(3)
	assert.Equal(t, calls, w.proxy.Count(""), "calls to the core at rest")
	assert.Equal(t, asked, reads.Load(), "calls to the cluster at rest")
	assert.Zero(t, w.gauge("xosync_pull_lag_seconds"))

	w.stop()
	writes := w.proxy.Writes()
	w.startPolling(time.Hour)
	w.eventually(func(t *assert.CollectT) { assert.True(t, w.step.pods.allListed() && w.step.mirror.Current()) })
	w.fullPasses(2)
	assert.Equal(t, writes, w.proxy.Writes(), "writes after a restart")

	w.setIP(w.a, "six", "10.0.0.1")
	w.expect(podModel, "pod_ip backend_status", "10.0.0.1 OK")
}

func TestThePythonSynchronizersRecordsKeepTheirIdsAndNames(t *testing.T) {
	onBothCores(t, func(w *world) {
		// It matched by bare name, cut images at any colon, and got no handles from a new cluster.
		w.pod(w.a, "web-a", "host:5000/web", w.workload("DaemonSet", w.a, "web", ""))
		w.pod(w.b, "web-b", "host:5000/web", w.workload("DaemonSet", w.b, "web", ""))
		w.write(coreclient.Create, models.TrustDomain, "name="+w.a, "owner=1", "xos_managed=false")
		w.write(coreclient.Create, models.Principal, "name=runner", "trust_domain=1", "xos_managed=false")
		w.write(coreclient.Create, models.Slice, "name=web", "site=1", "trust_domain=1", "principal=1", "controller_kind=DaemonSet", "xos_managed=false")
		w.write(coreclient.Create, models.Slice, "name=mine", "site=1", "trust_domain=1")
		w.write(coreclient.Create, models.Image, "name=host", "tag=5000/web", "kind=container", "xos_managed=false")
		for _, name := range []string{"web-a", "web-b", "web-gone"} {
			w.write(coreclient.Create, podModel, "name="+name, "owner=1", "slice=1", "image=1", "xos_managed=false", "last_event_sent=created")
		}
		w.write(coreclient.Create, podModel, "name=a-users-note", "owner=1", "slice=2", "image=1", "xos_managed=false")
		w.start()
		w.expect(podModel, "id name slice.name image.name backend_handle",
			"1 web-a web host:5000/web /api/v1/namespaces/<A>/pods/web-a", "2 web-b web-<B> host:5000/web /api/v1/namespaces/<B>/pods/web-b", "4 a-users-note mine host")
		w.expect(models.Slice, "id name backend_handle", "1 web /apis/apps/v1/namespaces/<A>/daemonsets/web", "2 mine", "3 web-<B> /apis/apps/v1/namespaces/<B>/daemonsets/web")
		w.expect(models.TrustDomain, "id backend_handle", "1 /api/v1/namespaces/<A>", "2 /api/v1/namespaces/<B>")
	})
}

func TestUnusedRecordsGoUnlessAUserPointsToThem(t *testing.T) {
	onBothCores(t, func(w *world) {
		w.pod(w.a, "used", "used", stranger("used"))
		w.start()
		w.expect(podModel, "slice_id image_id", "1 1")
		w.pod(w.b, "unused", "unused", stranger("unused"))
		w.expect(podModel, "name", "used", "unused")
		w.write(coreclient.Create, podModel, "name=mine", "owner=1", "slice=1", "image=1")
		w.write(coreclient.Create, models.Image, "name=a-users", "xos_managed=false")
		w.deletePod(w.a, "used")
		w.deletePod(w.b, "unused")
		w.expect(podModel, "name", "mine")
		if w.proxy != nil {
			w.fullPasses(3)
			w.expect(models.Slice, "name", "used", "unused")
			w.stop()
			w.options.Collect = "true"
			w.start()
		}
		w.expect(models.TrustDomain, "name", "<A>")
		w.expect(models.Slice, "name", "used")
		w.expect(models.Image, "name", "used", "a-users")
		w.expect(podModel, "name", "mine")
	})
}

func TestCollectingLooksAgainAtWhatTheMirrorHasNotSeen(t *testing.T) {
	w := newWorld(t, true)
	w.options.Collect = "true"
	w.pod(w.a, "p", "used", stranger("used"))
	w.startPolling(time.Hour)
	w.expect(podModel, "name", "p")
	w.write(coreclient.Create, podModel, "name=mine", "owner=1", "slice=1", "image=1")
	w.deletePod(w.a, "p")
	w.eventually(func(t *assert.CollectT) { assert.Greater(t, w.proxy.Count("GetSlice"), 1) })
	w.expect(podModel, "name slice.name image.name", "mine used used")
}

func TestAUsersTrustDomainTakesOverAndItsDeletionHolds(t *testing.T) {
	w := newWorld(t, false)
	w.pod(w.a, "p", "i", stranger("s"))
	w.start()
	w.expect(models.TrustDomain, "id xos_managed", "1 false")
	w.expect(podModel, "id", "1")
	w.write(coreclient.Create, models.TrustDomain, "name="+w.a, "owner=1", "backend_need_delete=true")
	w.expect(podModel, "id slice.trust_domain_id slice.principal.trust_domain_id", "1 2 2")
	w.expect(models.TrustDomain, "id xos_managed", "2 true")

	w.write(coreclient.Delete, models.TrustDomain, "id=2")
	w.fullPasses(3)
	w.expect(models.TrustDomain, "id")
	require.NoError(t, w.pods.Namespaces().Delete(t.Context(), w.a, metav1.DeleteOptions{}))
	w.write(coreclient.Update, models.TrustDomain, "id=2", "backend_need_reap=true")
	w.fullPasses(3)
	w.expect(models.TrustDomain, "id")
}

type roundTripper func(*http.Request) (*http.Response, error)

func (f roundTripper) RoundTrip(r *http.Request) (*http.Response, error) { return f(r) }

// intercept lets a function see, change or fail each of the step's calls to the cluster.
func (w *world) intercept(see func(*http.Request) error) {
	w.cluster = rest.CopyConfig(w.cluster)
	w.cluster.Wrap(func(next http.RoundTripper) http.RoundTripper {
		return roundTripper(func(r *http.Request) (*http.Response, error) {
			if err := see(r); err != nil {
				return nil, err
			}
			return next.RoundTrip(r)
		})
	})
}

func TestAFailedOrShortListDeletesNothing(t *testing.T) {
	w := newWorld(t, false)
	w.pod(w.a, "a", "i", stranger("a"))
	w.pod(w.b, "b", "i", stranger("b"))
	w.start()
	w.expect(podModel, "name", "a", "b")
	w.stop()

	var failing atomic.Bool
	failing.Store(true)
	w.intercept(func(r *http.Request) error {
		if strings.HasSuffix(r.URL.Path, w.a+"/pods") && failing.Load() {
			return fmt.Errorf("no list today")
		}
		if strings.HasSuffix(r.URL.Path, w.b+"/pods") {
			r.URL.RawQuery += "&fieldSelector=metadata.name!%3Db"
		}
		return nil
	})
	w.deletePod(w.a, "a")
	w.pod(w.b, "new", "i", stranger("b"))
	w.start()
	w.expect(podModel, "name", "a", "b", "new")
	w.fullPasses(3)
	w.expect(podModel, "name", "a", "b", "new")
	assert.Positive(t, w.gauge("xosync_pull_lag_seconds"))

	failing.Store(false)
	w.expect(podModel, "name", "b", "new")
}

func TestRecordsMatchTheClusterAfterABrokenWatch(t *testing.T) {
	w := newWorld(t, false)
	w.options.Namespaces = []string{w.a}
	var broken atomic.Bool
	connected, cut := context.WithCancel(t.Context())
	defer cut()
	w.cluster = rest.CopyConfig(w.cluster)
	w.cluster.Wrap(func(next http.RoundTripper) http.RoundTripper {
		return roundTripper(func(r *http.Request) (*http.Response, error) {
			switch query := r.URL.Query(); {
			case connected.Err() == nil:
				return next.RoundTrip(r.WithContext(connected))
			case broken.Load():
				return nil, errors.New("no route")
			case query.Has("watch") && !query.Has("sendInitialEvents"):
				// What happened meanwhile has been compacted away, so only a new list shows it.
				return &http.Response{StatusCode: http.StatusGone, Body: http.NoBody, Request: r}, nil
			}
			return next.RoundTrip(r)
		})
	})
	for _, name := range []string{"kept", "gone", "replaced"} {
		w.pod(w.a, name, "i", stranger("s"))
	}
	w.start()
	w.expect(podModel, "name", "kept", "gone", "replaced")

	broken.Store(true)
	cut()
	w.setIP(w.a, "kept", "10.0.0.1")
	w.deletePod(w.a, "gone")
	w.deletePod(w.a, "replaced")
	w.pod(w.a, "replaced", "j", stranger("t"))
	w.pod(w.a, "new", "i", stranger("s"))
	w.fullPasses(2)
	w.expect(podModel, "name slice.name pod_ip", "kept s", "gone s", "replaced s")
	broken.Store(false)
	w.expect(podModel, "name slice.name pod_ip", "kept s 10.0.0.1", "replaced t", "new s")
}

func TestStopsWithoutWaitingForAStuckInformer(t *testing.T) {
	w := newWorld(t, false)
	var stuck atomic.Bool
	w.intercept(func(*http.Request) error {
		stuck.Store(true)
		<-t.Context().Done()
		return t.Context().Err()
	})
	w.start()
	require.Eventually(t, stuck.Load, patience, often)
	assert.Eventually(t, func() bool { w.stop(); return true }, patience, often)
}

func TestLimitsDoNotApplyToManagedPods(t *testing.T) {
	w := newWorld(t, false)
	w.options.Namespaces, w.options.Selector = []string{w.a}, "app=demo"
	w.managedPod(w.b, "ours")
	w.setIP(w.b, "ours", longIP)
	w.pod(w.a, "in", "i", stranger("s"))
	w.pod(w.a, "leaving", "i", stranger("s"))
	w.pod(w.b, "out", "i", stranger("s"))
	w.start()
	w.expect(podModel, "name pod_ip", "in", "leaving", "ours "+longIP)
	w.patch(w.a, "leaving", `{"metadata":{"labels":null}}`)
	w.expect(podModel, "name", "in", "ours")
}

func TestAManagedPodGetsItsAddressWhoeverOwnsIt(t *testing.T) {
	w := newWorld(t, false)
	w.managedPod(w.a, "ours")
	w.setIP(w.a, "ours", "10.0.0.1")
	w.write(coreclient.Create, models.Service, "name=shop")
	w.write(coreclient.Update, podModel, "id=1", "owner=2", "backend_register="+models.Register{Service: 9}.String())
	w.start()
	w.fullPasses(3)
	w.expect(podModel, "name pod_ip", "ours")
	w.write(coreclient.Update, podModel, "id=1", "backend_register="+models.Register{Service: 1}.String())
	w.expect(podModel, "name pod_ip", "ours 10.0.0.1")
}

// managedPod makes a pod and its record as the scheduler would leave them. It must be the world's first.
func (w *world) managedPod(namespace, name string) {
	w.pod(namespace, name, "i")
	w.write(coreclient.Create, models.Slice, "name=mine", "site=1")
	w.write(coreclient.Create, models.Image, "name=mine")
	w.write(coreclient.Create, podModel, "name="+name, "owner=1", "slice=1", "image=1", "backend_need_delete=true",
		"backend_handle=/api/v1/namespaces/"+namespace+"/pods/"+name)
}

func TestRecordsComeBackInARebuiltCore(t *testing.T) {
	w := newWorld(t, false)
	w.pod(w.a, "p", "i", stranger("s"))
	w.start()
	w.expect(podModel, "name", "p")
	w.core.Options.Store.Database += "2"
	w.core.Restart()
	w.expect(podModel, "name slice.name", "p s")
}
