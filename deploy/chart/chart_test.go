// Package chart_test installs the Helm chart into a real API server.
package chart_test

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/xosync/xosync/deploy/sandbox"
	"github.com/xosync/xosync/deploy/sandbox/toolcache"
)

// A tool runs a program with the words of line as arguments.
type tool func(line string) (output string, err error)

func newTool(path string, env ...string) tool {
	return func(line string) (string, error) {
		cmd := exec.Command(path, strings.Fields(line)...)
		cmd.Env = append(os.Environ(), env...)
		output, err := cmd.CombinedOutput()
		return strings.TrimSpace(string(output)), err
	}
}

func (run tool) must(t *testing.T, line string) string {
	t.Helper()
	output, err := run(line)
	require.NoError(t, err, output)
	return output
}

func newHelm(t *testing.T, env ...string) tool {
	t.Helper()
	binDir, err := toolcache.Helm(t.Context())
	if errors.Is(err, toolcache.ErrNoMicromamba) {
		path, lookErr := exec.LookPath("helm")
		if lookErr != nil {
			t.Skipf("helm is not on PATH: %v", err)
		}
		return newTool(path, env...)
	}
	require.NoError(t, err)
	return newTool(filepath.Join(binDir, "helm"), env...)
}

func TestBadValuesAreRefused(t *testing.T) {
	helm := newHelm(t)
	for values, want := range map[string]string{
		"xosync.replica=3":                                   "replica",
		"xosync.namespaces={Not_A_Name}":                     "namespaces",
		"logFormat=xml":                                      "logFormat",
		"existingCore.address=https://core":                  "address",
		"rbac.extraRules[0].verbs={get}":                     "apiGroups",
		"existingCore.address=xos-core:50051":                "needs auth.existingSecret",
		"existingCore.plaintext=true":                        "need existingCore.address",
		"auth.token=a":                                       "needs existingCore.address",
		"xoscore.replicas=2":                                 "needs xoscore.postgres.existingSecret",
		"xosync.requireServiceAccount=true":                  "needs rbac.impersonate",
		"xosync.kafka.tls=true":                              "need xosync.kafkaBrokers",
		"xosync.kafka.loginSecret=a,xosync.kafkaBrokers={b}": "needs xosync.kafka.tls",
		"xoscore.postgres.caSecret=a":                        "needs xoscore.postgres.existingSecret",
	} {
		output, err := helm("template demo xosync --set " + values)
		assert.Error(t, err, values)
		assert.Contains(t, output, want, values)
	}
}

func TestInstall(t *testing.T) {
	cluster, err := sandbox.Start(t.Context(), sandbox.Options{})
	require.NoError(t, err)
	t.Cleanup(cluster.Stop)
	env := []string{"KUBECONFIG=" + cluster.Kubeconfig, "KUBECACHEDIR=" + t.TempDir()}
	helm, kubectl := newHelm(t, env...), newTool(cluster.Kubectl, env...)

	// Each set-up is installed into a namespace of its name.
	for namespace, setup := range map[string]struct {
		values  string
		objects string
		// has are parts of the Deployments and Services as JSON.
		has         []string
		may, mayNot []string
	}{
		"volume": {
			values:  "logFormat=console,xoscore.oidc.providers[0].name=corp",
			has:     []string{"--oidc-config=", `"name":"demo-core-oidc"`},
			objects: "deployment.apps/demo deployment.apps/demo-core persistentvolumeclaim/demo-core secret/demo-auth secret/demo-sync secret/demo-tls",
			may:     []string{"create namespaces", "watch pods -A", "patch deployments.apps -n default", "update leases -n volume", "get pods --subresource=log -A", "list events -A"},
			mayNot: []string{
				"create clusterrolebindings", "create roles -n default", "impersonate serviceaccounts", "list nodes",
				"update leases -n default", "create pods --subresource=exec",
			},
		},
		"postgres": {
			values: "xoscore.replicas=2,xoscore.postgres.existingSecret=db,xoscore.encryption.existingSecret=key," +
				"xoscore.synchronizer.existingSecret=sync,xoscore.tls.existingSecret=tls,auth.existingSecret=login,image.pullSecrets={pull},xoscore.nodeSelector.disk=ssd," +
				"xoscore.postgres.caConfigMap=rds,xoscore.postgres.caKey=bundle.pem,xoscore.schemaPort=true,xoscore.webhook.existingSecret=slack," +
				"xosync.logsAndEvents=false,xosync.requireServiceAccount=true,rbac.impersonate=true,rbac.listEverything=true," +
				"rbac.extraRules[0].apiGroups={apiextensions.k8s.io},rbac.extraRules[0].resources={*},rbac.extraRules[0].verbs={create}",
			objects: "deployment.apps/demo deployment.apps/demo-core",
			has: []string{
				`"PGSSLROOTCERT"`, `"items":[{"key":"bundle.pem","path":"ca.crt"}],"name":"rds"}`,
				`"@/etc/xoscore/webhook/url"`, `"mountPath":"/etc/xoscore/webhook"`, `"secretName":"slack"`,
				"--schema-listen=:50055", `{"appProtocol":"tls","name":"grpc"`,
			},
			may:    []string{"impersonate serviceaccounts", "list podtemplates -A", "create customresourcedefinitions"},
			mayNot: []string{"delete customresourcedefinitions", "get pods --subresource=log"},
		},
		"joined": {
			values:  "existingCore.address=xos-core:50051,existingCore.ca=pem,auth.token=xos_secret,xosync.service=edge",
			has:     []string{`"name":"XOS_TOKEN"`, `[{"key":"token","path":"token"}],"secretName":"demo-join"`, `[{"key":"ca.crt","path":"ca.crt"}],"secretName":"demo-join"`},
			objects: "deployment.apps/demo secret/demo-join",
		},
		"beside": {
			values: "existingCore.address=xos-core:50051,existingCore.caConfigMap=ca-certificates,existingCore.serverName=xos-core," +
				"auth.existingSecret=login,xosync.namespaces={default,kube-public},xosync.kafkaBrokers={kafka:9092},xosync.service=edge," +
				"xosync.kafka.caSecret=ca,xosync.kafka.certSecret=client,xosync.kafka.loginSecret=sasl",
			has:     []string{"--kafka-sasl=scram-sha-512", `"mountPath":"/etc/xosync/kafka-login"`, `"secretName":"client"`},
			objects: "deployment.apps/demo",
			may:     []string{"create pods -n default", "watch secrets -n kube-public", "update leases -n beside"},
			mayNot:  []string{"create namespaces", "list pods -A", "get secrets -n kube-system", "get secrets -n beside"},
		},
	} {
		t.Run(namespace, func(t *testing.T) {
			in := " -n " + namespace
			kubectl.must(t, "create namespace "+namespace)
			kubectl.must(t, "label namespace "+namespace+" pod-security.kubernetes.io/enforce=restricted")
			helm.must(t, "lint --strict xosync --set "+setup.values)
			helm.must(t, "install demo xosync --set "+setup.values+in)

			objects := kubectl.must(t, "get deployments,pvc,secrets -o name -l app.kubernetes.io/instance=demo"+in)
			assert.ElementsMatch(t, strings.Fields(setup.objects), strings.Fields(objects))

			specs := kubectl.must(t, "get deployments,services -o jsonpath={.items[*].spec}"+in)
			for _, part := range setup.has {
				assert.Contains(t, specs, part)
			}

			// Pod Security is enforced on pods, not on their templates.
			pods := kubectl.must(t, `get deployments -o jsonpath={range.items[*]}{.spec.template.spec}{"\n"}{end}`+in)
			for spec := range strings.Lines(pods) {
				require.NoError(t, admit(t, kubectl, namespace, spec))
				require.ErrorContains(t, admit(t, kubectl, namespace, strings.ReplaceAll(spec, `"runAsNonRoot":true,`, "")), "violates PodSecurity")
			}

			canI := "auth can-i -q --as system:serviceaccount:" + namespace + ":demo "
			for _, action := range setup.may {
				assert.Eventually(t, func() bool { _, err := kubectl(canI + action); return err == nil }, time.Minute, 10*time.Millisecond, action)
			}
			for _, action := range setup.mayNot {
				output, _ := kubectl(strings.Replace(canI, " -q", "", 1) + action)
				assert.Regexp(t, `(?m)^no$`, output, action)
			}
		})
	}

	t.Run("generated credentials last", func(t *testing.T) {
		secret := func(name string) string { return kubectl.must(t, "get secret -o jsonpath={.data} "+name) }
		helm.must(t, "install demo xosync")
		password, certificate := secret("demo-auth"), secret("demo-tls")

		helm.must(t, "upgrade demo xosync --set xosync.replicas=3")
		assert.Equal(t, password, secret("demo-auth"))
		assert.Equal(t, certificate, secret("demo-tls"))

		helm.must(t, "upgrade demo xosync --set xoscore.tls.extraNames={xos.example.com}")
		assert.NotEqual(t, certificate, secret("demo-tls"))

		helm.must(t, "uninstall demo")
		assert.Empty(t, kubectl.must(t, "get pvc demo-core -o jsonpath={.metadata.deletionTimestamp}"))
		helm.must(t, "install demo xosync")
		assert.Equal(t, password, secret("demo-auth"))
	})
}

// admit tries a pod with this spec in a server-side dry run.
func admit(t *testing.T, kubectl tool, namespace, spec string) error {
	t.Helper()
	path := filepath.Join(t.TempDir(), "pod.json")
	pod := `{"apiVersion":"v1","kind":"Pod","metadata":{"name":"trial"},"spec":` + spec + "}"
	require.NoError(t, os.WriteFile(path, []byte(pod), 0o600))
	if output, err := kubectl("create --dry-run=server -n " + namespace + " -f " + path); err != nil {
		return errors.New(output)
	}
	return nil
}
