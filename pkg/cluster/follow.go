package cluster

import (
	"crypto/sha256"
	"fmt"
	"net/http"
	"os"
	"slices"

	"go.uber.org/zap"
	utilnet "k8s.io/apimachinery/pkg/util/net"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/xosync/xosync/pkg/internal/reread"
)

// FollowConfig is LoadConfig for a process that outlives its credentials. Clients that are made from the config use the
// CA, certificate and token that the kubeconfig and its files hold at the time of each call. Another server or default
// namespace takes a restart.
func FollowConfig(path string, log *zap.Logger) (config *rest.Config, namespace string, err error) {
	f := &follower{rules: loadingRules(path), log: log}
	if f.config, namespace, err = load(f.rules); err != nil {
		return nil, "", err
	}
	server, _, err := rest.DefaultServerUrlFor(f.config)
	if err != nil {
		return nil, "", fmt.Errorf("cannot use the kubeconfig: %w", err)
	}
	current, err := reread.New(f.refresh)
	if err != nil {
		return nil, "", fmt.Errorf("cannot use the kubeconfig: %w", err)
	}
	return &rest.Config{Host: server.String(), Transport: newest(current)}, namespace, nil
}

type newest func() http.RoundTripper

func (n newest) RoundTrip(request *http.Request) (*http.Response, error) {
	return n().RoundTrip(request)
}

type follower struct {
	rules *clientcmd.ClientConfigLoadingRules
	log   *zap.Logger

	config    *rest.Config
	transport http.RoundTripper
	// seen is the digest of the files when they were last loaded, with or without success.
	seen [sha256.Size]byte
}

func (f *follower) refresh() (http.RoundTripper, error) {
	digest := f.digest()
	if digest == f.seen {
		return f.transport, nil
	}
	f.seen = digest
	old, err := f.transport, f.connect()
	switch {
	case old == nil:
	case err != nil:
		f.log.Warn("keeping the old credentials for the cluster", zap.Error(err))
	default:
		utilnet.CloseIdleConnectionsFor(old)
		f.log.Info("loaded new credentials for the cluster")
	}
	return f.transport, err
}

func (f *follower) digest() [sha256.Size]byte {
	var all []byte
	for _, path := range slices.Concat(f.rules.GetLoadingPrecedence(), []string{f.config.CAFile, f.config.CertFile, f.config.KeyFile, f.config.BearerTokenFile}) {
		content, _ := os.ReadFile(path) // loading names a file that is missing
		all = append(append(all, content...), 0)
	}
	return sha256.Sum256(all)
}

func (f *follower) connect() error {
	config, _, err := load(f.rules)
	if err != nil {
		return err
	}
	if config.Host != f.config.Host {
		return fmt.Errorf("the kubeconfig now names the server %s; restart xosync to use it", config.Host)
	}
	// client-go caches a transport by the names of its files, and an OIDC login by its server, and would hand back the old.
	fresh := rest.CopyConfig(config)
	if err := rest.LoadTLSFiles(fresh); err != nil {
		return err
	}
	fresh.CAFile, fresh.CertFile, fresh.KeyFile = "", "", ""
	if fresh.AuthProvider != nil {
		fresh.Host += fmt.Sprintf("#%x", f.seen)
		fresh.AuthConfigPersister = lenientPersister{fresh.AuthConfigPersister, f.log}
	}
	transport, err := rest.TransportFor(fresh)
	if err == nil {
		f.config, f.transport = config, transport
	}
	return err
}

// lenientPersister lets a renewed OIDC token be used although the kubeconfig is read-only, as a mounted Secret is.
type lenientPersister struct {
	next rest.AuthProviderConfigPersister
	log  *zap.Logger
}

func (p lenientPersister) Persist(settings map[string]string) error {
	if err := p.next.Persist(settings); err != nil {
		p.log.Warn("cannot save a renewed token in the kubeconfig, so it lasts only until a restart", zap.Error(err))
	}
	return nil
}
