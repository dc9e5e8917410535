package readiness

import (
	"testing"

	"github.com/stretchr/testify/assert"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

func lacks(name string) string { return "type: " + name + `, status: "False"` }

func statusWith(list ...string) string { return "status: {" + conditions(list...) + "}" }

func TestNoStatus(t *testing.T) {
	for _, kind := range []string{"example.com/v1 Pod", "example.k8s.io/v1 Gate", "cert-manager.io/v1 Certificate"} {
		check(t, kind,
			example{"none", "", Waiting, NoStatus},
			example{"empty", "status: {conditions: [], phase: ''}", Waiting, NoStatus},
		)
	}
	check(t, "monitoring.coreos.com/v1 ServiceMonitor", example{name: "it never gets one"})
	assert.Equal(t, Verdict{}, Of(parse(t, "example.com/v1 Widget", "status: {}"), false), "a kind without a status")
}

func TestStaleStatus(t *testing.T) {
	const stale = "its controller has yet to see the change (generation 2, observed 1)"
	check(t, "example.com/v1 Widget",
		example{"a number", "status: {observedGeneration: 1, phase: Failed}", Waiting, stale},
		example{"text", "status: {observedGeneration: '1', phase: Ready}", Waiting, stale},
		example{"text that is current", "status: {observedGeneration: '2', phase: Ready}", Ready, ""},
		example{"a hash", "status: {observedGeneration: 7bcdbf, phase: Ready}", Ready, ""},
		example{"in a condition", statusWith(holds("Synced") + ", observedGeneration: 1"), Waiting, stale},
		example{"in Ready alone", statusWith(holds("Ready")+", observedGeneration: 1", holds("Synced")+", observedGeneration: 2"), Waiting, stale},
		example{"in a condition that did not change", statusWith(holds("Ready")+", observedGeneration: 2", holds("Installed")+", observedGeneration: 1"), Ready, ""},
		example{"in a part", "status: {parents: [{" + conditions(holds("Accepted")+", observedGeneration: 1") + "}]}", Waiting, stale},
	)
}

func TestConditions(t *testing.T) {
	check(t, "example.com/v1 Widget",
		example{"ready", statusWith(holds("Ready")), Ready, ""},
		example{"a boolean", statusWith("type: Ready, status: true"), Ready, ""},
		example{"not ready", statusWith(lacks("Ready") + ", message: starting"), Waiting, "Ready is False: starting"},
		example{"a fault as the reason", statusWith(lacks("Ready") + ", reason: SecretNotFound"), Failed, "Ready is False (SecretNotFound)"},
		example{"a retry after a fault", statusWith(lacks("Ready") + ", reason: Creating, message: last error"), Waiting, "Ready is False (Creating): last error"},
		example{"stalled", statusWith(holds("Stalled") + ", message: bad spec"), Failed, "Stalled is True: bad spec"},
		example{"ready but degraded", statusWith(holds("Ready"), holds("Degraded")), Failed, "Degraded is True"},
		example{"not degraded", statusWith(holds("Available"), lacks("Degraded"), lacks("Progressing")), Ready, ""},
		example{"negated", statusWith(holds("NotReady")), Waiting, "NotReady is True"},
		example{"reconciling", statusWith(holds("Ready"), holds("Reconciling")), Waiting, "Reconciling is True"},
		example{"rolled out", statusWith(holds("Progressing") + ", reason: NewReplicaSetAvailable"), Ready, ""},
		example{"a remark", statusWith(holds("Ready"), lacks("Active")), Ready, ""},
		example{"two summaries", statusWith(holds("Ready"), lacks("Synced")), Waiting, "Synced is False"},
		example{"the last of a type counts", statusWith(lacks("Ready"), holds("Ready")), Ready, ""},
	)
}

func TestPhasesAndCounts(t *testing.T) {
	const unreadable = "its status has no condition, phase or count that tells its health"
	check(t, "example.com/v1 Widget",
		example{"running", "status: {phase: Running}", Ready, ""},
		example{"an activity", "status: {state: Rebalancing}", Waiting, "state is Rebalancing"},
		example{"failed", "status: {syncStatus: CREATE_FAILED, message: no quota}", Failed, "syncStatus is CREATE_FAILED: no quota"},
		example{"one side of a ready object", "status: {lastBackupStatus: Failed, " + conditions(holds("Ready")) + "}", Ready, ""},
		example{"a part, where nothing else speaks", "status: {job: {state: FAILED}}", Failed, "job.state is FAILED"},
		example{"a part, beside a phase", "status: {phase: Ready, job: {state: FAILED}}", Ready, ""},
		example{"a part's health", "status: {phase: Ready, health: {status: Degraded}}", Failed, "health.status is Degraded"},
		example{"a flag", "status: {ready: false}", Waiting, "ready is false"},
		example{"an error", "status: {error: {message: disk full}}", Failed, "disk full"},
		example{"too few", "spec: {replicas: 3}, status: {phase: Running, readyReplicas: 2}", Waiting, "readyReplicas is 2 of 3"},
		example{"enough", "status: {replicas: 3, readyReplicas: 3}", Ready, ""},
		example{"zero is left out", "status: {replicas: 3}", Waiting, "none of 3 replicas is reported as ready"},
		example{"a strange phase", "status: {phase: Purple}", Unknown, "no rule says what it means that phase is Purple"},
		example{"nothing to read", "status: {url: x, observedGeneration: 2}", Unknown, unreadable},
		example{"wrong types", "status: {phase: 1, conditions: [1, {type: [], status: {}}]}", Unknown, unreadable},
		example{"no map", "status: 7", Unknown, unreadable},
	)
	check(t, "example.com/v1 PipelineRun", example{"running", "status: {phase: Running}", Waiting, "it is still running"})
}

func TestAnObjectThatIsBeingDeletedIsNotReady(t *testing.T) {
	u := parse(t, "example.com/v1 Widget", statusWith(holds("Ready")))
	u.SetDeletionTimestamp(new(metav1.Unix(1, 0)))
	assert.Equal(t, Verdict{Waiting, "it is being deleted"}, Of(u, true))
}

func TestTone(t *testing.T) {
	for want, texts := range map[tone][]string{
		neutral: {"", "Purple", "Warning", "NotPaused"},
		good:    {"Ready", "HEALTH_OK", "NoErrors", "ScalingActive", "UpToDate", "Cluster in healthy state"},
		busy:    {"Creating", "InProgress", "WaitingForPodsReady", "Setting up primary"},
		lacking: {"NotReady", "not yet available", "OutOfSync"},
		bad:     {"TLSError", "NotFound", "timed out", "CreatingFailed", "NonCompliant"},
	} {
		for _, text := range texts {
			assert.Equal(t, want, toneOf(text), text)
		}
	}
}
