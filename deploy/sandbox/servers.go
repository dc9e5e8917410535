package sandbox

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"

	"k8s.io/client-go/rest"
	"k8s.io/client-go/util/keyutil"
)

const auditPolicy = `apiVersion: audit.k8s.io/v1
kind: Policy
omitStages: [RequestReceived]
rules:
- level: Metadata
  verbs: [create, update, patch, delete, deletecollection]
`

func (c *Cluster) writeConfig() (err error) {
	if c.ca, err = newAuthority(); err != nil {
		return err
	}
	serverCert, serverKey, err := c.ca.issueServer()
	if err != nil {
		return err
	}
	tokenKey, err := keyutil.MakeEllipticPrivateKeyPEM()
	if err != nil {
		return err
	}
	if c.opts.AuditLog {
		c.AuditLog = c.path("audit.log")
	}
	return errors.Join(
		os.WriteFile(c.path("egress.yaml"), c.egress.Config(), 0o600),
		os.WriteFile(c.path("ca.crt"), c.ca.pem(), 0o600),
		os.WriteFile(c.path("apiserver.crt"), serverCert, 0o600),
		os.WriteFile(c.path("apiserver.key"), serverKey, 0o600),
		os.WriteFile(c.path("tokens.key"), tokenKey, 0o600),
		os.WriteFile(c.path("audit-policy.yaml"), []byte(auditPolicy), 0o600),
	)
}

// StartAPIServer starts the API server after StopAPIServer, with the same
// address, certificates and data, and waits until it is ready.
func (c *Cluster) StartAPIServer(ctx context.Context) error {
	host, port, err := net.SplitHostPort(c.apiAddr)
	if err != nil {
		return err
	}
	cmd := exec.Command(filepath.Join(c.binDir, "kube-apiserver"),
		"--etcd-servers=http://"+c.etcdAddr,
		"--bind-address="+host, "--secure-port="+port, "--permit-address-sharing",
		// Endpoints may not hold a loopback address.
		"--advertise-address="+host, "--endpoint-reconciler-type=none",
		"--tls-cert-file="+c.path("apiserver.crt"), "--tls-private-key-file="+c.path("apiserver.key"),
		"--client-ca-file="+c.path("ca.crt"), "--authorization-mode=RBAC",
		"--service-account-key-file="+c.path("tokens.key"), "--service-account-signing-key-file="+c.path("tokens.key"),
		"--service-account-issuer=https://kubernetes.default.svc",
		"--service-cluster-ip-range=127.96.0.0/12", "--egress-selector-config-file="+c.path("egress.yaml"),
		"--allow-privileged",
	)
	// A proxy from the environment might listen on loopback and lead anywhere.
	cmd.Env = append(os.Environ(), "NO_PROXY=*")
	if !c.opts.Controllers {
		cmd.Args = append(cmd.Args, "--disable-admission-plugins=ServiceAccount")
	}
	if c.opts.AuditLog {
		cmd.Args = append(cmd.Args, "--audit-policy-file="+c.path("audit-policy.yaml"),
			"--audit-log-path="+c.AuditLog, "--audit-log-maxsize=100000") // never rotated
	}
	server, err := c.serve(ctx, cmd, c.Config, "/readyz", "/api/v1/namespaces/default")
	if err == nil {
		c.apiServer = server
	}
	return err
}

// StopAPIServer kills the API server, as a crash would.
func (c *Cluster) StopAPIServer() { c.apiServer.Kill() }

func (c *Cluster) startControllers(ctx context.Context) error {
	user, err := c.NewUser("kube-controller-manager", Admins)
	if err != nil {
		return err
	}
	c.controllers, err = c.serve(ctx, exec.Command(filepath.Join(c.binDir, "kube-controller-manager"),
		"--kubeconfig="+user.Kubeconfig, "--leader-elect=false", "--secure-port=0",
		"--service-account-private-key-file="+c.path("tokens.key"), "--root-ca-file="+c.path("ca.crt"),
		"--flex-volume-plugin-dir="+c.path("flex"),
		// With nobody to watch for heartbeats, the simulated node stays Ready and the cluster at rest.
		"--controllers=*,-node-lifecycle-controller",
		"--kube-api-qps=1000", "--kube-api-burst=2000",
		"--concurrent-namespace-syncs=20", "--concurrent-gc-syncs=40",
	), c.Config, "/api/v1/namespaces/default/serviceaccounts/default", "/api/v1/namespaces/default/configmaps/kube-root-ca.crt")
	return err
}

// serve starts cmd and waits until the server of config answers 200 on every path.
func (c *Cluster) serve(ctx context.Context, cmd *exec.Cmd, config *rest.Config, paths ...string) (*Process, error) {
	process, err := StartProcess(cmd, c.path(filepath.Base(cmd.Path)+".log"))
	if err != nil {
		return nil, err
	}
	if err := await(ctx, process, config, paths...); err != nil {
		process.Kill()
		return nil, err
	}
	return process, nil
}

func await(ctx context.Context, process *Process, config *rest.Config, paths ...string) error {
	client, err := rest.HTTPClientFor(config)
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, startTimeout)
	defer cancel()
	for _, path := range paths {
		if err := process.Await(ctx, Probe(client, config.Host+path)); err != nil {
			return err
		}
	}
	return nil
}

// Probe returns a check for Process.Await that passes once url answers 200.
func Probe(client *http.Client, url string) func(context.Context) error {
	return func(ctx context.Context) error {
		request, err := http.NewRequestWithContext(ctx, http.MethodGet, url, nil)
		if err != nil {
			return err
		}
		response, err := client.Do(request)
		if err != nil {
			return err
		}
		defer response.Body.Close()
		if response.StatusCode != http.StatusOK {
			return fmt.Errorf("%s: %s", url, response.Status)
		}
		return nil
	}
}
