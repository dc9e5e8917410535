package main

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/protobuf/proto"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/xosync/xosync/models"
	"github.com/xosync/xosync/pkg/coreclient"
)

// pythonObjects are what the Python synchronizer made of the records below. It never removed a key, nor applied a
// later mount or image.
const pythonObjects = `
{apiVersion: v1, kind: ServiceAccount, metadata: {name: runner}}
---
{apiVersion: v1, kind: ConfigMap, metadata: {name: settings}, data: {mode: fast, removed: long ago}}
---
{apiVersion: v1, kind: ConfigMap, metadata: {name: doomed}}
---
{apiVersion: v1, kind: Secret, metadata: {name: keys}, data: {key: c2VjcmV0}}
---
{apiVersion: v1, kind: Service, metadata: {name: shop}, spec: {type: NodePort, ports: [{name: http, protocol: TCP, port: 80, targetPort: 80}]}}
---
apiVersion: v1
kind: Pod
metadata: {name: same}
spec:
  serviceAccount: runner
  containers:
  - name: same
    image: shop:2
    volumeMounts: [{name: settings, mountPath: /etc/mode, subPath: mode}, {name: keys, mountPath: /keys}]
  volumes: [{name: settings, configMap: {name: settings}}, {name: keys, secret: {secretName: keys}}]
---
{apiVersion: v1, kind: Pod, metadata: {name: unmounted}, spec: {serviceAccount: runner, containers: [{name: unmounted, image: "shop:2"}]}}
---
{apiVersion: v1, kind: Pod, metadata: {name: outdated}, spec: {serviceAccount: runner, containers: [{name: outdated, image: "shop:1"}]}}
`

const pythonDefinition = `apiVersion: apps/v1
kind: Deployment
metadata: {name: web, namespace: %s}
spec:
  selector: {matchLabels: {app: web}}
  template:
    metadata: {labels: {app: web}}
    spec: {serviceAccountName: runner, containers: [{name: web, image: "web:1"}]}
`

// inheritance is the records that the Python synchronizer has left.
type inheritance struct {
	domain, account, settings, keys, service, definition, same, unmounted, outdated, doomed models.Record
	// pulled is the record of the Deployment's pod.
	pulled models.Record
	// foreign are other synchronizers'.
	foreign []models.Record
}

// inherit sets the site up as the Python synchronizer leaves it. Where the cluster has no selfLink, its work fails after
// each object is made, so that a record has no handle and stays dirty.
func (s *cordSite) inherit(selfLinks bool) (in inheritance) {
	definition := fmt.Sprintf(pythonDefinition, s.namespace)
	s.kubectl("{apiVersion: v1, kind: Namespace, metadata: {name: "+s.namespace+"}}\n---"+pythonObjects, "create", "--field-manager=OpenAPI-Generator", "-f", "-")
	s.kubectl(definition, "apply", "-f", "-")
	var replica string
	s.eventually(func(t *assert.CollectT) {
		pods, err := s.api.Pods(s.namespace).List(s.Context(), metav1.ListOptions{LabelSelector: "app=web"})
		require.NoError(t, err)
		require.Len(t, pods.Items, 1)
		replica = pods.Items[0].Name
	})

	worked := func(m *models.Model, path string, fields ...string) models.Record {
		r := s.create(m, append(fields, "backend_need_delete=true")...)
		done := []string{fmt.Sprintf("enacted=%f", r.GetUpdated()), "backend_code=1", "backend_status=OK", `backend_register={"next_run": 0, "exponent": 0, "last_success": 1.5e9}`}
		switch {
		case m == models.KubernetesResourceInstance:
			return s.save(m, r, true, append(done, "kubectl_state=created")...)
		case selfLinks:
			return s.save(m, r, true, append(done, "backend_handle=/api/v1/namespaces/"+s.namespace+path)...)
		}
		return r
	}
	in.domain = worked(models.TrustDomain, "", "name="+s.namespace, "owner=1")
	in.account = worked(models.Principal, "/serviceaccounts/runner", "name=runner", "trust_domain=1")
	in.settings = worked(models.KubernetesConfigMap, "/configmaps/settings", "name=settings", "trust_domain=1", `data={"mode": "fast"}`)
	in.keys = worked(models.KubernetesSecret, "/secrets/keys", "name=keys", "trust_domain=1", `data={"key": "c2VjcmV0"}`)
	in.doomed = worked(models.KubernetesConfigMap, "/configmaps/doomed", "name=doomed", "trust_domain=1", "data={}")
	s.delete(in.doomed)
	in.service = worked(models.Service, "/services/shop", "name=shop")
	s.create(models.ServicePort, "name=http", "service=2", "internal_port=80", "external_port=0", "protocol=TCP")
	s.create(models.Slice, "name=shop", "site=1", "service=2", "trust_domain=1", "principal=1")
	s.create(models.Image, "name=shop", "tag=2", "kind=container")
	pod := func(name string) models.Record {
		return worked(models.KubernetesServiceInstance, "/pods/"+name, "name="+name, "owner=1", "slice=1", "image=1")
	}
	in.same, in.unmounted, in.outdated = pod("same"), pod("unmounted"), pod("outdated")
	s.create(models.KubernetesConfigVolumeMount, "service_instance=1", "config=1", "mount_path=/etc/mode", "sub_path=mode")
	s.create(models.KubernetesSecretVolumeMount, "service_instance=1", "secret=2", "mount_path=/keys")
	s.create(models.KubernetesConfigVolumeMount, "service_instance=2", "config=1", "mount_path=/etc/shop")
	in.definition = worked(models.KubernetesResourceInstance, "", "name=web", "owner=1", "resource_definition="+definition)

	s.create(models.Slice, "name=web", "site=1", "trust_domain=1", "principal=1", "controller_kind=Deployment", "xos_managed=false")
	s.create(models.Image, "name=web", "tag=1", "kind=container", "xos_managed=false")
	in.pulled = worked(models.KubernetesServiceInstance, "/pods/"+replica, "name="+replica, "owner=1", "slice=2", "image=2", "xos_managed=false", "last_event_sent=created")

	in.foreign = []models.Record{
		s.create(models.Service, "name=openstack", "backend_need_delete=true"),
		s.create(models.ServicePort, "name=api", "service=3", "internal_port=5000", "external_port=5000"),
		s.create(models.TrustDomain, "name="+s.namespace+"-vms", "owner=3", "backend_need_delete=true"),
		s.create(models.Principal, "name=tenant", "trust_domain=2"),
		s.create(models.Slice, "name=vms", "site=1", "service=3", "trust_domain=2"),
		s.create(models.Image, "name=ubuntu", "kind=vm"),
	}
	return in
}

// forgetManagers leaves the objects as those are that were made before Kubernetes 1.18.
func (s *cordSite) forgetManagers() {
	objects := strings.Fields("configmap/settings configmap/doomed secret/keys service/shop deployment/web pod/same pod/unmounted pod/outdated")
	s.kubectl("", append([]string{"patch", "--type=merge", "-p", `{"metadata": {"managedFields": [{}]}}`}, objects...)...)
	require.Empty(s, s.kubectl("", append([]string{"get", "--show-managed-fields", "-o", "jsonpath={..manager}"}, objects...)...))
}

func (s *cordSite) pod(name string) *corev1.Pod {
	pod, err := s.api.Pods(s.namespace).Get(s.Context(), name, metav1.GetOptions{})
	require.NoError(s, err)
	return pod
}

// workloads describes each object by what a restart or a rollout would change.
func (s *cordSite) workloads() []string {
	return strings.Split(strings.TrimSpace(s.kubectl("", "get", "pods,services,secrets,deployments", "--no-headers", "-o",
		"custom-columns=A:kind,B:metadata.name,C:metadata.uid,D:metadata.deletionTimestamp,E:spec.containers,F:spec.template.spec,G:spec.ports,H:spec.clusterIP")), "\n")
}

func TestSwapAdoptsWhatThePythonSynchronizerMade(t *testing.T) {
	t.Parallel()
	for name, selfLinks := range map[string]bool{"with handles": true, "without handles or managers": false} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := newCordSite(t, time.Now().Add(time.Hour))
			in := s.inherit(selfLinks)
			if !selfLinks {
				s.forgetManagers()
			}
			before := s.workloads()
			require.Len(t, before, 7)
			xosync := s.start(nil)

			for _, r := range []models.Record{in.unmounted, in.outdated} {
				s.await(r, models.CodeOK, "differs from its record.*the next edit replaces it")
			}
			s.settle()
			for r, path := range map[models.Record]string{
				in.domain: "", in.account: "/serviceaccounts/runner", in.settings: "/configmaps/settings", in.keys: "/secrets/keys",
				in.service: "/services/shop", in.same: "/pods/same", in.definition: "/deployments/web", in.pulled: "/pods/" + models.Name(in.pulled),
			} {
				s.eventually(func(t *assert.CollectT) {
					now, err := s.core.Client.Get(s.Context(), models.Of(r), r.GetId())
					require.NoError(t, err)
					assert.Regexp(t, "/namespaces/"+s.namespace+path+"$", now.GetBackendHandle())
				})
				s.await(r, models.CodeOK, "^OK")
			}
			s.await(in.same, models.CodeOK, "^OK$")
			assert.Equal(t, before, s.workloads())
			assert.Equal(t, `{"mode":"fast"}`, s.kubectl("", "get", "configmap/settings", "-o", "jsonpath={.data}"))
			s.awaitReaped(in.doomed)
			assert.Empty(t, s.kubectl("", "get", "configmap/doomed", "--ignore-not-found"))
			s.eventually(func(t *assert.CollectT) {
				slices := s.kubectl("", "get", "endpointslices", "-o", "jsonpath={..targetRef.name}")
				assert.ElementsMatch(t, []string{"same", "unmounted", "outdated"}, strings.Fields(slices), "the Service selects its slice's pods")
			})

			// A restart is no edit, and nor is the loss of the flag.
			require.NoError(t, xosync.Stop())
			writes := s.proxy.Writes()
			s.start(nil, "--takeover=false")
			s.nextPolls(5)
			assert.Equal(t, writes, s.proxy.Writes())
			assert.Equal(t, before, s.workloads())

			s.checkAnEditMendsADifferingPod(in)
			s.checkPulledRecords(in)
			s.checkNoNamespaceOrAccountWasClaimed(in)
			for _, r := range in.foreign {
				now, err := s.core.Client.GetMany(t.Context(), models.Of(r), []int32{r.GetId()})
				require.NoError(t, err)
				assert.True(t, proto.Equal(models.As(r, models.Of(r)), models.As(now[0], models.Of(r))), "another synchronizer's row was written: %v", now[0])
			}
		})
	}
}

func (s *cordSite) checkAnEditMendsADifferingPod(in inheritance) {
	uids := map[string]types.UID{"same": s.pod("same").UID, "unmounted": s.pod("unmounted").UID}
	for _, r := range []models.Record{in.same, in.unmounted, in.outdated} {
		s.edit(r)
		s.await(r, models.CodeOK, "^OK$")
	}
	assert.Equal(s, uids["same"], s.pod("same").UID)
	assert.NotEqual(s, uids["unmounted"], s.pod("unmounted").UID)
	assert.Contains(s, s.pod("unmounted").Spec.Containers[0].VolumeMounts, corev1.VolumeMount{Name: "settings", MountPath: "/etc/shop"})
	assert.Equal(s, "shop:2", s.pod("outdated").Spec.Containers[0].Image)
}

// checkPulledRecords deletes a pulled record, for which the Python synchronizer would have deleted the pod.
func (s *cordSite) checkPulledRecords(in inheritance) {
	pod := s.pod(models.Name(in.pulled))
	s.delete(in.pulled)
	s.awaitReaped(in.pulled)
	s.eventually(func(t *assert.CollectT) {
		again, err := s.core.Client.List(s.Context(), models.KubernetesServiceInstance, coreclient.Live(coreclient.Equal("name", pod.Name)))
		require.NoError(t, err)
		require.Len(t, again, 1)
		assert.Equal(t, pod.Status.PodIP, models.Get(again[0], "pod_ip").Text())
		for _, m := range []*models.Model{models.KubernetesServiceInstance, models.Slice, models.Image} {
			dirty, err := s.core.Client.List(s.Context(), m, coreclient.Dirty(coreclient.EqualInt("xos_managed", 0)))
			require.NoError(t, err)
			assert.Empty(t, dirty)
		}
	})
	assert.Equal(s, pod.ResourceVersion, s.pod(pod.Name).ResourceVersion)
}

func (s *cordSite) checkNoNamespaceOrAccountWasClaimed(in inheritance) {
	s.delete(in.definition)
	s.delete(in.domain)
	s.awaitReaped(in.definition)
	s.awaitReaped(in.domain)
	assert.Empty(s, s.kubectl("", "get", "services,secrets,deployments", "-o", "name"), "what was adopted goes with its record")
	assert.Equal(s, s.namespace+" runner",
		s.kubectl("", "get", "namespace/"+s.namespace, "serviceaccount/runner", "-o", "jsonpath={.items[*].metadata['name','deletionTimestamp']}"))
}

func TestSwapServesTheRealCore(t *testing.T) {
	t.Parallel()
	s := newCordSite(t, time.Now().Add(time.Hour))
	xosync := s.start(nil)
	s.await(s.create(models.TrustDomain, "name="+s.namespace, "owner=1"), models.CodeOK, "^OK$")
	configMap := func(name string) models.Record {
		return s.create(models.KubernetesConfigMap, "name="+name, "trust_domain=1", `data={"a": "b"}`)
	}

	t.Log("the models are loaded at the start, and again when the core has forgotten them")
	assert.Equal(t, 1, s.proxy.Count("LoadModels"))
	s.proxy.Forget()
	s.await(configMap("reloaded"), models.CodeOK, "^OK$")
	assert.Equal(t, 2, s.proxy.Count("LoadModels"))
	assert.Equal(t, models.KubernetesXproto, s.proxy.Loaded().Xprotos[0].Contents)

	t.Log("a new record costs two writes, an edit one, and neither a read of its parent")
	s.settle()
	writes, gets := s.proxy.Writes(), s.proxy.Count("Get")
	cheap := configMap("cheap")
	s.await(cheap, models.CodeOK, "^OK$")
	s.settle()
	assert.Equal(t, writes+2, s.proxy.Writes())
	s.edit(cheap, `data={"a": "c"}`)
	s.await(cheap, models.CodeOK, "^OK$")
	s.settle()
	assert.Equal(t, writes+3, s.proxy.Writes())
	assert.Equal(t, gets, s.proxy.Count("Get"))

	t.Log("a later record takes nothing over")
	s.kubectl("{apiVersion: v1, kind: ConfigMap, metadata: {name: theirs}, data: {a: theirs}}", "create", "--field-manager=OpenAPI-Generator", "-f", "-")
	later := configMap("theirs")
	s.await(later, models.CodeFailed, "xosync did not make it")
	s.edit(later)
	s.settle()
	s.delete(later)
	s.awaitReaped(later)
	assert.Equal(t, "theirs", s.kubectl("", "get", "configmap/theirs", "-o", "jsonpath={.data.a}{.metadata.labels}"))

	t.Log("a poisoned row is named, and stops no other")
	poisoned := s.create(models.KubernetesConfigMap, "name=poisoned", "trust_domain=1", `data={"a": "café"}`)
	s.await(configMap("healthy"), models.CodeOK, "^OK$")
	s.logs(xosync, fmt.Sprintf(`cannot send Kubernetes\w+ \(id %d\).*non-ASCII`, poisoned.GetId()))
	s.edit(poisoned, `data={"a": "caf\u00e9"}`)
	s.await(poisoned, models.CodeOK, "^OK$")
	assert.Equal(t, "café", s.kubectl("", "get", "configmap/poisoned", "-o", "jsonpath={.data.a}"))
	assert.NotContains(t, xosync.log(), cordPassword)
}

// The calls of each poll are counted, and then scaled to the default intervals, so that no clock decides.
func TestSwapMakesAtMost200IdleCallsAMinute(t *testing.T) {
	t.Parallel()
	s := newCordSite(t, time.Now().Add(time.Hour))
	s.start(nil, "--pull-interval=100ms", "--poll-interval=250ms")
	s.await(s.create(models.TrustDomain, "name="+s.namespace, "owner=1"), models.CodeOK, "^OK$")
	s.settle()
	const polls = 10
	calls := s.nextPolls(polls)
	lists := strings.Count(strings.Join(calls, "\n"), " dirty") / polls

	perMinute := func(flag string) float64 {
		interval, err := newCommand().Flags().GetDuration(flag)
		require.NoError(t, err)
		return float64(time.Minute) / float64(interval)
	}
	// A resync reads the live and the deleted records of each list.
	rate := float64(len(calls))/polls*perMinute("poll-interval") + float64(2*lists)*perMinute("resync-interval")
	t.Log(rate, "calls a minute")
	assert.LessOrEqual(t, rate, 200.0)
}

func TestSwapSaysWhatIsWrongWithTheMountedFiles(t *testing.T) {
	t.Parallel()
	s := newCordSite(t, time.Date(2022, 1, 5, 0, 0, 0, 0, time.UTC))
	says := func(pattern string, env []string, args ...string) {
		t.Helper()
		xosync := s.start(env, args...)
		s.logs(xosync, pattern)
		xosync.Kill()
		assert.NotContains(t, xosync.log(), "canary")
	}
	says("certificate has expired.*give the core a new certificate", nil)

	s.mount("canary-wrong", "")
	says("refused the password of admin@opencord.org", []string{"XOS_ADDR=" + s.proxy.Addr}, "--plaintext")
	says("read the core", []string{"XOS_ADDR=" + s.proxy.TLSAddr, "XOS_PASSWORD=" + cordPassword}, "--plaintext", "--core="+s.proxy.Addr)

	s.mount(cordPassword, "desired_state: unload\n")
	says("mounted_config.yaml, line 7: desired_state: unload is refused, because it would delete every", nil)
}
