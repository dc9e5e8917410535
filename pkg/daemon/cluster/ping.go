package cluster

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	utilversion "k8s.io/apimachinery/pkg/util/version"
	"k8s.io/apimachinery/pkg/version"
)

// oldestServer is the release in which server-side apply became stable, and managedFields began to name subresources.
var oldestServer = utilversion.MajorMinor(1, 22)

// Down returns the error of the last Ping: an *UnreachableError, or one that says that the cluster is too old.
func (c *Cluster) Down() error {
	if err := c.down.Load(); err != nil {
		return *err
	}
	return nil
}

// Ping asks whether the API server answers, accepts our credentials and is new enough. One that is only busy passes.
func (c *Cluster) Ping(ctx context.Context) error {
	reply, err := c.get(ctx, "/version")
	if apierrors.IsTooManyRequests(err) || errors.Is(err, context.DeadlineExceeded) && c.lives(ctx) {
		if _, wasUnreachable := errors.AsType[*UnreachableError](c.Down()); wasUnreachable {
			c.setDown(nil)
		}
		c.checked.Store(true)
		return c.Down()
	}
	switch {
	case ctx.Err() != nil:
		return ctx.Err()
	case err != nil:
		err = &UnreachableError{err}
	default:
		err = checkVersion(reply)
	}
	c.setDown(err)
	c.checked.Store(true)
	return err
}

func (c *Cluster) setDown(err error) {
	if before := c.down.Swap(&err); (before != nil && *before != nil) == (err != nil) {
		return
	}
	select {
	case c.turned <- struct{}{}:
	default:
	}
}

// lives asks by a path that never waits for a seat under priority and fairness, as /version does.
func (c *Cluster) lives(ctx context.Context) bool {
	_, err := c.get(ctx, "/livez")
	return err == nil
}

// checkVersion passes a reply that it cannot read, since a proxy may give any.
func checkVersion(reply []byte) error {
	var info version.Info
	_ = json.Unmarshal(reply, &info)
	if found, _ := utilversion.ParseGeneric(info.GitVersion); found != nil && found.Major() > 0 && found.LessThan(oldestServer) {
		return fmt.Errorf("the cluster is too old: it runs Kubernetes %s, and xosync needs %s or later for server-side apply", info.GitVersion, oldestServer)
	}
	return nil
}

// Ready fails unless the API server has finished starting. Until then it may deny knowledge of kinds and objects that it has.
func (c *Cluster) Ready(ctx context.Context) error {
	if _, err := c.get(ctx, "/readyz"); err != nil {
		return fmt.Errorf("the API server is not ready: %w", err)
	}
	return nil
}

func (c *Cluster) get(ctx context.Context, path string) ([]byte, error) {
	ctx, cancel := context.WithTimeout(withRank(ctx, probing), pingTimeout)
	defer cancel()
	result := c.pings.Get().AbsPath(path).MaxRetries(0).Do(ctx)
	reply, _ := result.Raw()
	return reply, result.Error()
}
