package sandbox_test

import (
	"fmt"
	"net"
	"os/exec"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/xosync/xosync/deploy/sandbox"
)

const (
	apiService = `{apiVersion: apiregistration.k8s.io/v1, kind: APIService, metadata: {name: v1.egress.test}, spec: {group: egress.test,
  version: v1, groupPriorityMinimum: 1, versionPriority: 1, insecureSkipTLSVerify: true, service: SERVICE}}`
	webhook = `{apiVersion: admissionregistration.k8s.io/v1, kind: ValidatingWebhookConfiguration, metadata: {name: egress}, webhooks: [{
  name: hook.egress.test, admissionReviewVersions: [v1], sideEffects: None, failurePolicy: Ignore, clientConfig: CLIENT,
  rules: [{apiGroups: [""], apiVersions: [v1], operations: [CREATE], resources: [secrets]}]}]}`
	externalName = "{apiVersion: v1, kind: Service, metadata: {name: target}, spec: {type: ExternalName, externalName: HOST}}\n---\n"
	clusterIP    = "{apiVersion: v1, kind: Service, metadata: {name: target}, spec: {clusterIP: HOST, ports: [{port: PORT}]}}\n---\n"
)

// testEgress points the API server at listeners of its own. The forbidden host
// is 0.0.0.0, which is no loopback address and yet means this machine, so even a
// broken guard would send nothing elsewhere.
func testEgress(t *testing.T, cluster *sandbox.Cluster) {
	byService := strings.Replace(webhook, "CLIENT", "{service: SERVICE}", 1)
	byURL := strings.Replace(webhook, "CLIENT", `{url: "https://HOST:PORT"}`, 1)
	cacheDir := t.TempDir()
	kubectl := func(t require.TestingT, input, line string) string {
		cmd := exec.Command(cluster.Kubectl, append(strings.Fields(line), "--kubeconfig", cluster.Kubeconfig, "--cache-dir", cacheDir)...)
		cmd.Stdin = strings.NewReader(input)
		output, err := cmd.CombinedOutput()
		require.NoError(t, err, string(output))
		return string(output)
	}
	assert.Equal(t, "127.96.0.1", kubectl(t, "", "get service kubernetes -o jsonpath={.spec.clusterIP}"))

	for _, c := range []struct {
		name, objects, host string
		allowed             bool
	}{
		{"webhook by URL", byURL, "0.0.0.0", false},
		{"webhook by ExternalName", externalName + byService, "0.0.0.0", false},
		{"APIService by ExternalName", externalName + apiService, "0.0.0.0", false},
		{"webhook by loopback URL", byURL, "127.0.0.1", true},
		{"webhook by cluster IP", clusterIP + byService, "127.96.0.77", true},
		{"APIService on loopback", externalName + apiService, "127.0.0.1", true},
	} {
		t.Run(c.name, func(t *testing.T) {
			port, reached := listen(t, strings.Replace(c.host, "0.0.0.0", "127.0.0.1", 1))
			objects := strings.ReplaceAll(c.objects, "SERVICE", "{namespace: default, name: target, port: PORT}")
			objects = strings.NewReplacer("HOST", c.host, "PORT", port).Replace(objects)
			kubectl(t, objects, "create --validate=false -f -")
			defer kubectl(t, objects, "delete -f -")

			refused := func() bool { return slices.Contains(cluster.RefusedDials(), c.host+":"+port) }
			require.EventuallyWithT(t, func(t *assert.CollectT) {
				kubectl(t, "", "create secret generic probe --dry-run=server")
				assert.True(t, reached.Load() || refused(), "nothing was dialled")
			}, time.Minute, 100*time.Millisecond)
			assert.Equal(t, c.allowed, reached.Load(), "reached")
			assert.Equal(t, !c.allowed, refused(), "refused")
		})
	}
}

// listen notes whether anyone connects, and hangs up.
func listen(t *testing.T, host string) (port string, reached *atomic.Bool) {
	listener, err := net.Listen("tcp", host+":0")
	require.NoError(t, err)
	t.Cleanup(func() { _ = listener.Close() })
	reached = new(atomic.Bool)
	go func() {
		for {
			conn, err := listener.Accept()
			if err != nil {
				return
			}
			reached.Store(true)
			_ = conn.Close()
		}
	}()
	return fmt.Sprint(listener.Addr().(*net.TCPAddr).Port), reached
}
