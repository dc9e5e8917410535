package sandbox_test

import (
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/xosync/xosync/deploy/sandbox"
)

func TestCluster(t *testing.T) {
	cluster, err := sandbox.Start(t.Context(), sandbox.Options{Controllers: true, Node: true, AuditLog: true})
	require.NoError(t, err)
	t.Cleanup(cluster.Stop)

	cacheDir := t.TempDir()
	kubectlAs := func(kubeconfig string, args ...string) (string, error) {
		args = append([]string{"--kubeconfig", kubeconfig, "--cache-dir", cacheDir}, args...)
		output, err := exec.Command(cluster.Kubectl, args...).CombinedOutput()
		return string(output), err
	}
	kubectl := func(t *testing.T, line string) string {
		t.Helper()
		output, err := kubectlAs(cluster.Kubeconfig, strings.Fields(line)...)
		require.NoError(t, err, output)
		return output
	}

	t.Run("image names steer pods", func(t *testing.T) {
		for _, image := range []string{"sim-pending", "sim-nopull", "sim-crash", "sim-fail", "sim-unready", "plain"} {
			kubectl(t, "run "+image+" --image="+image)
		}
		require.EventuallyWithT(t, func(c *assert.CollectT) {
			output, _ := kubectlAs(cluster.Kubeconfig, "get", "pods", "-o", `jsonpath={range .items[*]}{.metadata.name} {.status.phase} `+
				`{.status.containerStatuses[0].ready} {.status.containerStatuses[0].state.waiting.reason};{end}`)
			assert.Equal(c, "plain Running true ;sim-crash Running false CrashLoopBackOff;sim-fail Failed false ;"+
				"sim-nopull Pending false ImagePullBackOff;sim-pending Pending  ;sim-unready Running false ;", output)
		}, 2*time.Minute, 200*time.Millisecond)

		kubectl(t, "set image pod/sim-crash sim-crash=mended")
		kubectl(t, "wait --timeout=2m --for=condition=Ready pod/sim-crash")
		kubectl(t, "delete --timeout=2m pods --all")
	})

	t.Run("workloads converge", func(t *testing.T) {
		kubectl(t, "create deployment web --image=web --replicas=2")
		kubectl(t, "create job once --image=once")
		kubectl(t, "rollout status --timeout=2m deployment/web")
		kubectl(t, "wait --timeout=2m --for=condition=Complete job/once")
		ips := strings.Fields(kubectl(t, "get pods -l app=web -o jsonpath={..podIP}"))
		require.Len(t, ips, 2)
		assert.NotEqual(t, ips[0], ips[1])
	})

	t.Run("a new user has no rights and is audited", func(t *testing.T) {
		user, err := cluster.NewUser("visitor")
		require.NoError(t, err)
		output, err := kubectlAs(user.Kubeconfig, "create", "configmap", "mine")
		require.Error(t, err)
		assert.Contains(t, output, "forbidden")
		require.Eventually(t, func() bool {
			log, _ := os.ReadFile(cluster.AuditLog)
			return strings.Contains(string(log), `"username":"visitor"`)
		}, time.Minute, 100*time.Millisecond)
	})

	t.Run("data and the node outlive the API server", func(t *testing.T) {
		kubectl(t, "create configmap kept")
		cluster.StopAPIServer()
		_, err := kubectlAs(cluster.Kubeconfig, "get", "--raw", "/readyz")
		require.Error(t, err)
		require.NoError(t, cluster.StartAPIServer(t.Context()))
		kubectl(t, "get configmap kept")
		kubectl(t, "run later --image=later")
		kubectl(t, "wait --timeout=2m --for=condition=Ready pod/later")
	})

	t.Run("the API server dials loopback only", func(t *testing.T) { testEgress(t, cluster) })

	t.Run("etcd goes back to a snapshot, and is emptied", func(t *testing.T) {
		const names, identity = "get configmaps -o name", "get namespace kube-system -o jsonpath={.metadata.uid}"
		uid := kubectl(t, identity)
		kubectl(t, "create configmap before")
		snapshot, err := cluster.SnapshotEtcd(t.Context())
		require.NoError(t, err)
		kubectl(t, "create configmap after")

		require.NoError(t, cluster.RestoreEtcd(t.Context(), snapshot))
		assert.Contains(t, kubectl(t, names), "before")
		assert.NotContains(t, kubectl(t, names), "after")
		assert.Equal(t, uid, kubectl(t, identity))

		require.NoError(t, cluster.EmptyEtcd(t.Context()))
		assert.NotContains(t, kubectl(t, names), "before")
		assert.NotEqual(t, uid, kubectl(t, identity))
		kubectl(t, "run fresh --image=fresh")
		kubectl(t, "wait --timeout=2m --for=condition=Ready pod/fresh")
	})
}
