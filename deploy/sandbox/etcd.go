package sandbox

import (
	"context"
	"errors"
	"os"
	"os/exec"
	"path/filepath"

	"k8s.io/client-go/rest"
)

// An EtcdSnapshot is the cluster's whole state at one moment. It lasts as long
// as the cluster's folder, and can be restored any number of times.
type EtcdSnapshot struct{ dir string }

// SnapshotEtcd copies etcd's data. etcd is away for a moment, but the API
// server stays up, and so do the watches on it.
func (c *Cluster) SnapshotEtcd(ctx context.Context) (EtcdSnapshot, error) {
	dir, err := os.MkdirTemp(c.dir, "etcd-snapshot-")
	if err != nil {
		return EtcdSnapshot{}, err
	}
	c.etcd.Kill()
	if err := errors.Join(os.CopyFS(dir, os.DirFS(c.path("etcd"))), c.startEtcd(ctx)); err != nil {
		return EtcdSnapshot{}, err
	}
	return EtcdSnapshot{dir}, await(ctx, c.apiServer, c.Config, "/readyz")
}

// RestoreEtcd takes the cluster back to a snapshot, resource versions included.
// The control plane restarts, with the same address and credentials.
func (c *Cluster) RestoreEtcd(ctx context.Context, snapshot EtcdSnapshot) error {
	return c.replaceData(ctx, func(dir string) error { return os.CopyFS(dir, os.DirFS(snapshot.dir)) })
}

// RestoreEtcdAlone is RestoreEtcd as a careless operator does it: the API
// server stays up, with what it has cached.
func (c *Cluster) RestoreEtcdAlone(ctx context.Context, snapshot EtcdSnapshot) error {
	c.etcd.Kill()
	dir := c.path("etcd")
	if err := errors.Join(os.RemoveAll(dir), os.Mkdir(dir, 0o700), os.CopyFS(dir, os.DirFS(snapshot.dir))); err != nil {
		return err
	}
	return c.startEtcd(ctx)
}

// EmptyEtcd puts a new, empty cluster behind the same address and credentials.
// Its kube-system has another UID, and no role that a test granted is left.
func (c *Cluster) EmptyEtcd(ctx context.Context) error {
	return c.replaceData(ctx, func(string) error { return nil })
}

func (c *Cluster) replaceData(ctx context.Context, fill func(dir string) error) error {
	c.stopServers()
	dir := c.path("etcd")
	if err := errors.Join(os.RemoveAll(dir), os.Mkdir(dir, 0o700), fill(dir)); err != nil {
		return err
	}
	if err := c.startEtcd(ctx); err != nil {
		return err
	}
	if err := c.StartAPIServer(ctx); err != nil {
		return err
	}
	return c.startClients(ctx)
}

func (c *Cluster) startEtcd(ctx context.Context) (err error) {
	url := "http://" + c.etcdAddr
	c.etcd, err = c.serve(ctx, exec.Command(filepath.Join(c.etcdBinDir, "etcd"),
		"--data-dir="+c.path("etcd"), "--unsafe-no-fsync", "--log-level=warn",
		"--listen-client-urls="+url, "--advertise-client-urls="+url, "--listen-peer-urls=http://127.0.0.1:0",
	), &rest.Config{Host: url}, "/health")
	return err
}
