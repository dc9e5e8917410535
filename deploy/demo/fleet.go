package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	apps "k8s.io/client-go/kubernetes/typed/apps/v1"

	"github.com/xosync/xosync/deploy/sandbox"
)

const (
	fleetExample = "testdata/examples/shop.yaml"
	goodImage    = "docker.io/library/nginx:stable-alpine"
	// The simulated node fails to pull an image of this name.
	badImage = "example.test/sim-nopull:2"
)

// site is one cluster of the fleet.
type site struct {
	name, ring string
	cluster    *sandbox.Cluster
	xosync     *sandbox.Process
}

// runFleet rolls a good version over three clusters, and then a bad one, which must stop at the canary.
func runFleet(ctx context.Context, once bool) error {
	s, err := newSession(ctx)
	if err != nil {
		return err
	}
	defer s.close()
	heading("Starting xoscore")
	if err := s.startCore(ctx); err != nil {
		return err
	}
	sites := []*site{{name: "canary", ring: "canary"}, {name: "east", ring: "main"}, {name: "west", ring: "main"}}
	for _, site := range sites {
		heading("Starting the cluster " + site.name)
		defer site.stop()
		if err := site.start(ctx, s); err != nil {
			return err
		}
	}
	apply := func(file string) error {
		return s.xosctl(ctx, "fleet", "apply", "-f", file, "--name", "shop", "-n", "shop", "--clusters", "ring", "--stage", "ring=canary", "--wait")
	}

	heading("Rolling out a good version")
	if err := apply(fleetExample); err != nil {
		return err
	}
	heading("Rolling out a version whose image cannot be pulled")
	good, err := os.ReadFile(fleetExample)
	if err != nil {
		return err
	}
	if err := os.WriteFile(s.path("bad.yaml"), []byte(strings.ReplaceAll(string(good), goodImage, badImage)), 0o600); err != nil {
		return err
	}
	if apply(s.path("bad.yaml")) == nil {
		return errors.New("the bad version was not stopped")
	}
	if err := errors.Join(s.xosctl(ctx, "fleet", "status", "shop"), s.xosctl(ctx, "fleet", "history", "shop")); err != nil {
		return err
	}
	fmt.Println()
	for _, site := range sites {
		if err := site.check(ctx); err != nil {
			return err
		}
	}
	heading("The bad version stopped at the canary, and was rolled back")
	if once {
		return nil
	}
	if err := s.writeEnv(); err != nil {
		return err
	}
	fmt.Printf(fleetHints, quote(s.path("env")), s.statusPage, username, quote(s.path("password")))
	select {
	case <-ctx.Done():
		return nil
	case <-s.xoscore.Done():
		return ended("xoscore", s.xoscore)
	}
}

const fleetHints = `
To go on, paste this into another terminal:

  . %s
  xosctl fleet status shop

The rollout  %s/status/fleets/shop
  user       %s
  password   cat %s

Press Ctrl-C here to stop.
`

func (site *site) start(ctx context.Context, s *session) (err error) {
	if site.cluster, err = sandbox.Start(ctx, sandbox.Options{Controllers: true, Node: true, Dir: s.path(site.name), Progress: os.Stdout}); err != nil {
		return err
	}
	if err := s.xosctl(ctx, "create", "cluster", site.name); err != nil {
		return err
	}
	if err := s.xosctl(ctx, "label", "cluster", site.name, "ring="+site.ring); err != nil {
		return err
	}
	site.xosync, _, err = s.startDaemon(ctx, "xosync", site.name+"-xosync", "--service", site.name, "--kubeconfig", site.cluster.Kubeconfig)
	return err
}

func (site *site) stop() {
	if site.xosync.Kill(); site.cluster != nil {
		site.cluster.Stop()
	}
}

// check asks the cluster itself, so that the demo does not take xosync's word. Each template that a Deployment has had
// leaves a ReplicaSet.
func (site *site) check(ctx context.Context) error {
	client, err := apps.NewForConfig(site.cluster.Config)
	if err != nil {
		return err
	}
	web, err := client.Deployments("shop").Get(ctx, "web", metav1.GetOptions{})
	if err != nil {
		return err
	}
	sets, err := client.ReplicaSets("shop").List(ctx, metav1.ListOptions{})
	if err != nil {
		return err
	}
	image, tried := web.Spec.Template.Spec.Containers[0].Image, len(sets.Items) > 1
	if image != goodImage || tried != (site.ring == "canary") {
		return fmt.Errorf("cluster %s has the image %s, and has had %d versions", site.name, image, len(sets.Items))
	}
	fmt.Printf("Cluster %s runs %s, and %s the bad version.\n", site.name, image, map[bool]string{true: "has tried", false: "never got"}[tried])
	return nil
}
