package main

import (
	"context"
	"encoding/base64"
	"encoding/pem"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"
	"google.golang.org/grpc/codes"

	"github.com/xosync/xosync/models"
	"github.com/xosync/xosync/pkg/coreclient"
	"github.com/xosync/xosync/pkg/ops"
	"github.com/xosync/xosync/pkg/records"
)

const guardedSetUp = `{apiVersion: v1, kind: Namespace, metadata: {name: guarded}}
---
{apiVersion: v1, kind: Secret, metadata: {name: login, namespace: guarded}, stringData: {password: hunter2}}
---
{apiVersion: v1, kind: ConfigMap, metadata: {name: present, namespace: guarded}, data: {colour: red}}
---
{apiVersion: rbac.authorization.k8s.io/v1, kind: Role, metadata: {name: maps, namespace: guarded}, rules: [{apiGroups: [""], resources: [configmaps], verbs: ["*"]}]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: maps, namespace: guarded}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: maps}
subjects: [{kind: ServiceAccount, name: maps, namespace: guarded}]
`

// questioned is a stack with a second xosync, which serves the KubernetesService guarded under every restriction.
type questioned struct {
	*stack
	core *coreclient.Client
}

func runQuestions(t *testing.T, s *stack) {
	q := questioned{stack: s, core: s.dial(t, coreclient.DefaultUsername)}
	q.kubectlApply(t, guardedSetUp)
	q.must(t, "xosctl create cluster guarded")
	s.startDaemon(t, "xosync", "--service", "guarded", "--namespaces", "guarded", "--require-service-account", "--workers", "1")
	q.must(t, "xosctl wait cluster guarded")

	t.Run("lookup", q.lookups)
	t.Run("plan", q.plans)
	t.Run("a flood delays no sync", q.flood)
}

func (s *stack) dial(t *testing.T, user string) *coreclient.Client {
	env := map[string]string{}
	for _, pair := range s.env {
		name, value, _ := strings.Cut(pair, "=")
		env[name] = value
	}
	core, err := coreclient.Dial(coreclient.Config{Addr: env["XOS_ADDR"], Username: user, Password: env["XOS_PASSWORD"]})
	require.NoError(t, err)
	t.Cleanup(func() { _ = core.Close() })
	return core
}

func (q questioned) must(t *testing.T, command string) {
	output, status := q.run(t, command)
	require.Zero(t, status, "$ %s\n%s", command, output)
}

func (q questioned) kubectlApply(t *testing.T, manifests string) {
	require.NoError(t, os.WriteFile(filepath.Join(q.dir, "manifests.yaml"), []byte(manifests), 0o600))
	q.must(t, "kubectl apply -f manifests.yaml")
}

func guarded(name, account, definition string) ops.Resource {
	return ops.Resource{Name: name, Service: "guarded", Definition: definition, Options: func(o *models.Options) {
		o.Namespace, o.ServiceAccount, o.Adopt = "guarded", account, true
	}}
}

func configMap(name string) string {
	return fmt.Sprintf("---\n{apiVersion: v1, kind: ConfigMap, metadata: {name: %s, labels: {role: %.5s}}}\n", name, name)
}

func (q questioned) lookups(t *testing.T) {
	clusterOf := func(core *coreclient.Client, account string) *ops.Cluster {
		c, err := guarded("chart", account, "").Cluster(records.NewGraph(t.Context(), core))
		require.NoError(t, err)
		return c
	}
	capabilities, err := clusterOf(q.core, "").Capabilities(t.Context())
	require.NoError(t, err)
	require.Regexp(t, `^v1\.\d+`, capabilities.Version)
	require.Subset(t, capabilities.APIVersions, []string{"v1", "apps/v1", "apps/v1/Deployment"})
	require.Equal(t, "guarded", capabilities.Namespace)

	for _, c := range []struct{ account, kind, namespace, name, found, refusal string }{
		{"maps", "ConfigMap", "guarded", "present", `"colour":"red"`, ""},
		{"maps", "ConfigMap", "", "", `"items":.*"colour":"red"`, ""},
		{"maps", "ConfigMap", "guarded", "absent", `^{}$`, ""},
		{"maps", "Nonesuch", "guarded", "present", `^{}$`, ""},
		{"maps", "Secret", "guarded", "login", "", "system:serviceaccount:guarded:maps"},
		{"maps", "ConfigMap", "kube-system", "", "", "only into the namespaces guarded"},
		{"maps", "Node", "", "", "", "only into the namespaces guarded"},
		{"", "ConfigMap", "guarded", "present", "", "requires the option service_account"},
	} {
		found, err := clusterOf(q.core, c.account).Lookup(t.Context(), "v1", c.kind, c.namespace, c.name)
		if c.refusal != "" {
			require.ErrorContains(t, err, c.refusal, c)
			continue
		}
		require.NoError(t, err, c)
		require.Regexp(t, c.found, string(found))
	}

	q.must(t, `xosctl create user reader@example.com firstname=A lastname=B site=mysite is_readonly=true password="$XOS_PASSWORD"`)
	_, err = clusterOf(q.dial(t, "reader@example.com"), "maps").Lookup(t.Context(), "v1", "ConfigMap", "guarded", "present")
	require.Equal(t, codes.PermissionDenied, coreclient.Code(err))
}

func (q questioned) plans(t *testing.T) {
	const secret = "---\n{apiVersion: v1, kind: Secret, metadata: {name: login}, stringData: {other: value}}\n"
	open := ops.Resource{Name: "open", Service: "kubernetes", Definition: configMap("open")}
	forecast, err := ops.PlanObjects(t.Context(), q.core, ops.Apply(
		open, guarded("first", "maps", configMap("fresh")+secret), guarded("second", "maps", configMap("fresh")), guarded("third", "", configMap("more")),
	))
	require.NoError(t, err)
	var lines []string
	for _, c := range forecast.Changes {
		lines = append(lines, fmt.Sprintf("%s: %s %s: %s", c.Cluster, c.Action, c.Subject(), c.Message))
		require.NotContains(t, c.Diff, "password", "a key of a Secret that the account may not read")
	}
	require.Len(t, lines, 5, lines)
	for _, pattern := range []string{
		`kubernetes: create ConfigMap default/open: is new`,
		`guarded: create ConfigMap guarded/fresh: is new`,
		`guarded: refuse Secret guarded/login: .*system:serviceaccount:guarded:maps.* cannot patch.*`,
		`guarded: refuse ConfigMap guarded/fresh: is wanted by KubernetesResourceInstance "first" too.*`,
		`guarded: refuse KubernetesResourceInstance/third: this xosync requires the option service_account.*`,
	} {
		require.Regexp(t, "(?m)^"+pattern+"$", strings.Join(lines, "\n"))
	}

	q.must(t, "xosctl create cluster unattended")
	forecast, err = ops.PlanObjects(t.Context(), q.core, ops.Apply(open, ops.Resource{Name: "far", Service: "unattended", Definition: configMap("far")}))
	require.ErrorContains(t, err, "no plan for the cluster unattended")
	require.Len(t, forecast.Changes, 1)
}

const stuckWebhook = `apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata: {name: stuck}
webhooks:
  - name: stuck.example.com
    clientConfig: {url: %q, caBundle: %s}
    objectSelector: {matchLabels: {role: stuck}}
    rules: [{apiGroups: [""], apiVersions: [v1], resources: [configmaps], operations: [CREATE]}]
    sideEffects: None
    admissionReviewVersions: [v1]
    timeoutSeconds: 30
`

// flood has a webhook hold every call that plans make, and syncs a record while not one of them has been answered.
func (q questioned) flood(t *testing.T) {
	var holding atomic.Bool
	held, released := make(chan struct{}, 1000), make(chan struct{})
	webhook := httptest.NewTLSServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {
		if holding.Load() {
			held <- struct{}{}
			<-released
		}
	}))
	defer webhook.Close()
	defer close(released)
	authority := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: webhook.Certificate().Raw})
	q.kubectlApply(t, fmt.Sprintf(stuckWebhook, webhook.URL, base64.StdEncoding.EncodeToString(authority)))
	defer q.must(t, "kubectl delete validatingwebhookconfiguration stuck")
	q.must(t, `while echo '`+configMap("stuck")+`' | kubectl create --dry-run=server -f -; do sleep 0.1; done`)
	holding.Store(true)

	var stuck, ordinary strings.Builder
	for i := range 40 {
		stuck.WriteString(configMap(fmt.Sprint("stuck", i)))
		ordinary.WriteString(configMap(fmt.Sprint("plain", i)))
	}
	ctx, stop := context.WithTimeout(t.Context(), patience)
	var asking sync.WaitGroup
	var answered atomic.Int32
	defer asking.Wait()
	defer stop()
	for range 40 {
		asking.Go(func() {
			if _, err := ops.PlanObjects(ctx, q.core, ops.Apply(guarded("stuck", "maps", stuck.String()))); err == nil {
				answered.Add(1)
			}
		})
	}
	select {
	case <-held:
	case <-ctx.Done():
		t.Fatal("no plan has reached the webhook")
	}
	plan, err := ops.Commit(ctx, q.core, ops.Apply(guarded("ordinary", "maps", ordinary.String())))
	require.NoError(t, err)
	require.NoError(t, ops.Wait(ctx, q.core, plan, ops.WaitOptions{}))
	require.Zero(t, answered.Load())
	require.Less(t, len(held), 16, "the plans' calls leave the API server's seats to the syncs")
}
