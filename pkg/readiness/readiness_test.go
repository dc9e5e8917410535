package readiness

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/yaml"
)

// parse builds an object of generation 2 from "GROUP/VERSION KIND" and the rest of its fields, as flow YAML.
func parse(t *testing.T, kind, fields string) *unstructured.Unstructured {
	t.Helper()
	version, name, _ := strings.Cut(kind, " ")
	text, err := yaml.YAMLToJSON([]byte("{apiVersion: " + version + ", kind: " + name + ", metadata: {name: web, generation: 2}, " + fields + "}"))
	require.NoError(t, err)
	u := &unstructured.Unstructured{}
	require.NoError(t, u.UnmarshalJSON(text))
	return u
}

type example struct {
	name, fields string
	state        State
	reason       string
}

func check(t *testing.T, kind string, examples ...example) {
	t.Helper()
	for _, e := range examples {
		t.Run(kind+": "+e.name, func(t *testing.T) {
			assert.Equal(t, Verdict{e.state, e.reason}, Of(parse(t, kind, e.fields), true))
		})
	}
}

func conditions(list ...string) string { return "conditions: [{" + strings.Join(list, "}, {") + "}]" }

func holds(name string) string { return "type: " + name + `, status: "True"` }

func TestPod(t *testing.T) {
	container := func(fields string) string {
		return "status: {phase: Running, containerStatuses: [{name: app, image: nginx, " + fields + "}]}"
	}
	waits := func(reason string) string {
		return container("state: {waiting: {reason: " + reason + ", message: details}}")
	}
	const crashing, unpullable = "CrashLoopBackOff: container app keeps exiting", "ImagePullBackOff: container app cannot pull the image nginx"
	check(t, "v1 Pod",
		example{"new", "", Waiting, "phase is Pending"},
		example{"ready", "status: {phase: Running, " + conditions(holds("Ready")) + "}", Ready, ""},
		example{"running alone is not enough", "status: {phase: Running}", Waiting, "running, but not ready"},
		example{"ready before an edit", "status: {phase: Running, observedGeneration: 1, " + conditions(holds("Ready")) + "}", Waiting, "its node has yet to see the change"},
		example{"succeeded", "spec: {restartPolicy: OnFailure}, status: {phase: Succeeded}", Ready, ""},
		example{"stopped by a shutdown", "spec: {restartPolicy: Always}, status: {phase: Succeeded, reason: Terminated}", Failed, "the pod should always run, but has been stopped for good: Terminated"},
		example{"evicted", "status: {phase: Failed, reason: Evicted}", Failed, "the pod has failed: Evicted"},
		example{"exited", "status: {phase: Failed, containerStatuses: [{name: app, state: {terminated: {exitCode: 3, message: output}}}]}", Failed, "the pod has failed: container app exited with code 3"},
		example{"unschedulable", "status: {" + conditions(`type: PodScheduled, status: "False", reason: Unschedulable, message: no nodes`) + "}", Waiting, "Unschedulable: no nodes"},
		example{"starting", waits("ContainerCreating"), Waiting, "running, but not ready"},
		example{"crash loop", waits("CrashLoopBackOff"), Failed, crashing},
		example{"crash loop, between backoffs", container("restartCount: 2, state: {terminated: {exitCode: 1}}"), Failed, crashing},
		example{"one crash", container("restartCount: 0, state: {terminated: {exitCode: 1}}"), Waiting, "running, but not ready"},
		example{"crash loop in an init container", "status: {initContainerStatuses: [{name: app, state: {waiting: {reason: CrashLoopBackOff}}}]}", Failed, crashing},
		example{"pull error", waits("ErrImagePull"), Failed, unpullable},
		example{"pull backoff reads the same", waits("ImagePullBackOff"), Failed, unpullable},
		example{"missing key", waits("CreateContainerConfigError"), Failed, "CreateContainerConfigError in container app: details"},
		example{"a runtime's message may quote a secret", waits("RunContainerError"), Failed, "RunContainerError in container app; the pod's events say why"},
		example{"fields of the wrong type", "status: {phase: 1, conditions: yes, containerStatuses: [1]}", Waiting, "phase is Pending"},
	)
}

func TestReplicatedWorkloads(t *testing.T) {
	const three = "replicas: 3, readyReplicas: 3, availableReplicas: 3, updatedReplicas: 3, currentReplicas: 3, fullyLabeledReplicas: 3, "
	rolledOut := conditions(holds("Available"), holds("Progressing")+", reason: NewReplicaSetAvailable")
	for _, kind := range []string{"apps/v1 Deployment", "apps/v1 ReplicaSet", "apps/v1 StatefulSet", "v1 ReplicationController"} {
		check(t, kind,
			example{"no status", "spec: {replicas: 0}", Waiting, "its controller has yet to see the change"},
			example{"ready", "spec: {replicas: 3}, status: {observedGeneration: 2, " + three + rolledOut + "}", Ready, ""},
			example{"stale status", "spec: {replicas: 3}, status: {observedGeneration: 1, " + three + rolledOut + "}", Waiting, "its controller has yet to see the change"},
			example{"zero replicas", "spec: {replicas: 0}, status: {observedGeneration: 2}", Ready, ""},
			example{"scaling to zero", "spec: {replicas: 0}, status: {observedGeneration: 2, replicas: 2}", Waiting, "2 old or extra replicas are still there"},
			example{"one of three", "spec: {replicas: 3}, status: {observedGeneration: 2, replicas: 1, readyReplicas: 1}", Waiting, "1 of 3 replicas ready"},
			example{"one by default", "status: {observedGeneration: 2}", Waiting, "0 of 1 replicas ready"},
			example{"pods refused", "status: {observedGeneration: 2, " + conditions(holds("ReplicaFailure")+", message: over quota") + "}", Waiting, "0 of 1 replicas ready: over quota"},
		)
	}
	const oneUpdated = "status: {observedGeneration: 2, replicas: 3, readyReplicas: 3, availableReplicas: 3, updatedReplicas: 1, currentReplicas: 2, currentRevision: a, updateRevision: b}"
	check(t, "apps/v1 Deployment",
		example{"old pods are ready", "spec: {replicas: 3}, " + oneUpdated, Waiting, "Updated: 1/3"},
		example{"deadline", "status: {observedGeneration: 2, " + conditions(`type: Progressing, status: "False", reason: ProgressDeadlineExceeded, message: timed out`) + "}", Failed, "ProgressDeadlineExceeded: timed out"},
		example{"paused in a rollout", "spec: {replicas: 3, paused: true}, " + oneUpdated, Waiting, "its rollout is paused"},
		example{"paused after one", "spec: {replicas: 3, paused: true, progressDeadlineSeconds: 600}, status: {observedGeneration: 2, " + three + conditions(holds("Available"), "type: Progressing, status: Unknown, reason: DeploymentPaused") + "}", Ready, ""},
	)
	const rolling = "spec: {replicas: 3, updateStrategy: {type: RollingUpdate, rollingUpdate: {partition: "
	check(t, "apps/v1 StatefulSet",
		example{"old pods are ready", rolling + "0}}}, " + oneUpdated, Waiting, "updated: 1/3"},
		example{"updated up to the partition", rolling + "2}}}, " + oneUpdated, Ready, ""},
	)
	const onTwoNodes = "status: {observedGeneration: 2, desiredNumberScheduled: 2, currentNumberScheduled: 2, "
	check(t, "apps/v1 DaemonSet",
		example{"no status", "", Waiting, "its controller has yet to see the change"},
		example{"no node matches", "status: {observedGeneration: 2, desiredNumberScheduled: 0}", Ready, ""},
		example{"one of two", onTwoNodes + "numberReady: 1}", Waiting, "1 of 2 replicas ready"},
		example{"old pods are ready", onTwoNodes + "numberReady: 2, numberAvailable: 2, updatedNumberScheduled: 1}", Waiting, "Updated: 1/2"},
		example{"ready", onTwoNodes + "numberReady: 2, numberAvailable: 2, updatedNumberScheduled: 2}", Ready, ""},
	)
}

func TestJob(t *testing.T) {
	check(t, "batch/v1 Job",
		example{"started", `status: {startTime: "2026-01-01T00:00:00Z", active: 1}`, Waiting, "not complete"},
		example{"complete, with no completions", "spec: {parallelism: 2}, status: {" + conditions(holds("Complete")) + "}", Ready, ""},
		example{"failed", "status: {" + conditions(holds("Failed")+", reason: BackoffLimitExceeded, message: too often") + "}", Failed, "BackoffLimitExceeded: too often"},
		example{"about to fail", "status: {" + conditions(holds("FailureTarget")+", reason: DeadlineExceeded") + "}", Failed, "DeadlineExceeded"},
		example{"suspended", "status: {" + conditions(holds("Suspended")) + "}", Waiting, "suspended"},
	)
}

func TestOtherKindsWithARule(t *testing.T) {
	const balancer = "spec: {type: LoadBalancer, clusterIP: 10.0.0.1}"
	check(t, "v1 Service",
		example{"address", "spec: {clusterIP: 10.0.0.1}", Ready, ""},
		example{"headless", "spec: {clusterIP: None}", Ready, ""},
		example{"no address", "spec: {}", Waiting, "has no cluster IP"},
		example{"external name", "spec: {type: ExternalName}", Ready, ""},
		example{"balancer pending", balancer, Waiting, "the load balancer has no address"},
		example{"balancer up", balancer + ", status: {loadBalancer: {ingress: [{ip: 192.0.2.1}]}}", Ready, ""},
	)
	check(t, "v1 PersistentVolumeClaim",
		example{"bound", "status: {phase: Bound}", Ready, ""},
		example{"pending", "status: {phase: Pending}", Waiting, "phase is Pending, not Bound"},
		example{"lost", "status: {phase: Lost}", Failed, "phase is Lost"},
	)
	check(t, "v1 PersistentVolume",
		example{"available", "status: {phase: Available}", Ready, ""},
		example{"bound", "status: {phase: Bound}", Ready, ""},
		example{"no status", "", Waiting, "phase is unknown, not Available or Bound"},
		example{"failed", "status: {phase: Failed, message: no recycler}", Failed, "phase is Failed: no recycler"},
	)
	check(t, "v1 Namespace",
		example{"active", "status: {phase: Active}", Ready, ""},
		example{"terminating", "status: {phase: Terminating}", Waiting, "phase is Terminating, not Active"},
	)
	check(t, "v1 Node",
		example{"no conditions", "", Waiting, "not Ready"},
		example{"ready", "status: {" + conditions(holds("Ready")) + "}", Ready, ""},
	)
	check(t, "apiregistration.k8s.io/v1 APIService",
		example{"no conditions", "", Waiting, "not Available"},
		example{"dead", "status: {" + conditions(`type: Available, status: "False", reason: MissingEndpoints`) + "}", Waiting, "not Available: MissingEndpoints"},
		example{"available", "status: {" + conditions(holds("Available")) + "}", Ready, ""},
	)
	check(t, "storage.k8s.io/v1 VolumeAttachment",
		example{"attached", "status: {attached: true}", Ready, ""},
		example{"not attached", "status: {attached: false, attachError: {message: busy}}", Waiting, "not attached: busy"},
	)
	check(t, "apiextensions.k8s.io/v1 CustomResourceDefinition",
		example{"new", "status: {}", Waiting, "Install in progress"},
		example{"established", "status: {" + conditions(holds("Established")) + "}", Ready, ""},
	)
}

func TestEditsThatAreNotYetInEffect(t *testing.T) {
	running := func(more string) string { return "status: {phase: Running, " + conditions(holds("Ready"), more) + "}" }
	check(t, "v1 Pod",
		example{"resizing", running(holds("PodResizeInProgress")), Waiting, "it has yet to be resized"},
		example{"too large", running(holds("PodResizePending") + ", reason: Infeasible, message: no room"), Failed, "its node cannot resize it: no room"},
	)
	check(t, "apps/v1 StatefulSet", example{
		"ready too briefly", "spec: {minReadySeconds: 30}, status: {observedGeneration: 2, replicas: 1, readyReplicas: 1, currentReplicas: 1}",
		Waiting, "0 of 1 replicas have been ready for minReadySeconds",
	})
	const grown = "spec: {resources: {requests: {storage: 2Gi}}}, status: {phase: Bound, "
	check(t, "v1 PersistentVolumeClaim",
		example{"larger than asked", grown + "capacity: {storage: 3Gi}}", Ready, ""},
		example{"growing", grown + "capacity: {storage: 1Gi}}", Waiting, "it has yet to grow from 1Gi to 2Gi"},
		example{"grows when mounted", grown + "capacity: {storage: 1Gi}, " + conditions(holds("FileSystemResizePending")) + "}", Ready, ""},
		example{"cannot grow", grown + "capacity: {storage: 1Gi}, allocatedResourceStatuses: {storage: ControllerResizeInfeasible}}", Failed, "it cannot grow to 2Gi"},
	)
}

func TestDeadEnds(t *testing.T) {
	check(t, "v1 PersistentVolume", example{
		"released", "spec: {persistentVolumeReclaimPolicy: Retain}, status: {phase: Released}",
		Failed, "its claim is gone, and no other can bind it until spec.claimRef is cleared",
	})
	check(t, "certificates.k8s.io/v1 CertificateSigningRequest",
		example{"pending", "status: {}", Ready, ""},
		example{"denied", "status: {" + conditions(holds("Denied")+", message: no such user") + "}", Failed, "Denied: no such user"},
	)
	check(t, "flowcontrol.apiserver.k8s.io/v1 FlowSchema",
		example{"dangling", "status: {" + conditions(holds("Dangling")) + "}", Waiting, "its priority level does not exist"},
	)
	for fields, dead := range map[string]bool{
		"status: {phase: Succeeded}": true, "spec: {restartPolicy: Always}, status: {phase: Failed}": true,
		"spec: {restartPolicy: Never}, status: {phase: Failed}": false, "status: {phase: Running}": false,
	} {
		assert.Equal(t, dead, DeadForGood(parse(t, "v1 Pod", fields)), fields)
		assert.False(t, DeadForGood(parse(t, "example.com/v1 Pod", fields)))
	}
}

func TestKindsThatAreReadyAtOnce(t *testing.T) {
	for version, kinds := range map[string]string{
		"v1": "ConfigMap Secret ServiceAccount LimitRange ResourceQuota PodTemplate", "apps/v1": "ControllerRevision", "batch/v1": "CronJob",
		"autoscaling/v1": "HorizontalPodAutoscaler", "coordination.k8s.io/v1": "Lease", "networking.k8s.io/v1": "NetworkPolicy Ingress",
		"rbac.authorization.k8s.io/v1": "Role RoleBinding ClusterRole ClusterRoleBinding", "scheduling.k8s.io/v1": "PriorityClass",
		"storage.k8s.io/v1": "StorageClass", "authentication.k8s.io/v1": "TokenReview", "authorization.k8s.io/v1": "SubjectAccessReview",
	} {
		for _, kind := range strings.Fields(kinds) {
			check(t, version+" "+kind, example{name: "at once"})
		}
	}
}

func TestPodsAreCurrent(t *testing.T) {
	for _, c := range []struct {
		kind, status string
		want         bool
	}{
		{"batch/v1 Job", "", true},
		{"apps/v1 ReplicaSet", "observedGeneration: 2", true},
		{"apps/v1 ReplicaSet", "observedGeneration: 1", false},
		{"apps/v1 Deployment", "observedGeneration: 2, updatedReplicas: 1", true},
		{"apps/v1 Deployment", "observedGeneration: 1, updatedReplicas: 1", false},
		{"apps/v1 StatefulSet", "observedGeneration: 2", false},
		{"apps/v1 DaemonSet", "observedGeneration: 2, updatedNumberScheduled: 1", true},
	} {
		assert.Equal(t, c.want, PodsAreCurrent(parse(t, c.kind, "status: {"+c.status+"}")), "%s with %s", c.kind, c.status)
	}
}
