// Command demo runs xoscore and xosync against a throwaway control plane, applies
// an example, and stays up for the user to explore. Run it as `make demo`.
//
// It touches a cluster of the user's only if -kubeconfig names one, whatever the
// environment says, and then deletes the example on its way out.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/xosync/xosync/deploy/sandbox"
)

const (
	// The example gives this name to its namespace, its pod and its Service.
	exampleName = "hello"
	// stageTimeout leaves a real cluster time to pull the image.
	stageTimeout = 5 * time.Minute
)

func main() {
	once := flag.Bool("once", false, "exit once the example has converged")
	kubeconfig := flag.String("kubeconfig", "", "use this cluster, not a sandbox")
	recipe := flag.String("recipe", "testdata/examples/hello.yaml", "where the example is")
	fleet := flag.Bool("fleet", false, "show a rollout over three throwaway clusters")
	flag.Parse()

	ctx, stop := signal.NotifyContext(whileParentLives(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	defer stop()
	// A closed pipe must not end the demo before it has cleaned up.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
	var err error
	switch {
	case !*fleet:
		err = run(ctx, *kubeconfig, *recipe, *once)
	case *kubeconfig != "":
		err = errors.New("FLEET=1 makes its own clusters, so it takes no KUBECONFIG")
	default:
		err = runFleet(ctx, *once)
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, "demo:", err)
		os.Exit(1)
	}
}

func run(ctx context.Context, kubeconfig, recipe string, once bool) (err error) {
	s, err := newSession(ctx)
	if err != nil {
		return err
	}
	defer s.close()

	if kubeconfig == "" {
		heading("Starting a Kubernetes control plane")
		if os.Getenv("KUBECONFIG") != "" {
			fmt.Println(`Your own cluster is left alone. To use it: make demo KUBECONFIG="$KUBECONFIG"`)
		}
		err = s.startSandbox(ctx)
	} else {
		heading("Using your cluster")
		err = s.useCluster(ctx, kubeconfig)
	}
	if err != nil {
		return err
	}

	heading("Starting xoscore and xosync")
	if err := s.startDaemons(ctx); err != nil {
		return err
	}

	heading("Applying the example")
	if kubeconfig != "" {
		defer func() {
			heading("Deleting the example from your cluster")
			err = errors.Join(err, s.xosctl(context.WithoutCancel(ctx), "delete", "-f", recipe, "--wait"))
		}()
	}
	if err := converge(ctx, s, recipe); err != nil {
		if ctx.Err() != nil {
			return errors.New("interrupted before the example converged")
		}
		return fmt.Errorf("the example did not converge: %w\nxosync's log ends:\n%s", err, s.xosync.Tail())
	}
	heading("The example has converged")
	if once {
		return nil
	}
	if err := s.printHints(recipe); err != nil {
		return err
	}
	select {
	case <-ctx.Done():
		return nil
	case <-s.xoscore.Done():
		return ended("xoscore", s.xoscore)
	case <-s.xosync.Done():
		return ended("xosync", s.xosync)
	}
}

func converge(ctx context.Context, s *session, recipe string) error {
	if err := s.xosctl(ctx, "apply", "-f", recipe, "--wait"); err != nil {
		return err
	}
	for _, model := range []string{"TrustDomain", "KubernetesServiceInstance", "Service"} {
		if err := s.xosctl(ctx, "get", model, exampleName); err != nil {
			return err
		}
	}
	return s.showPod(ctx)
}

func ended(name string, daemon *sandbox.Process) error {
	return fmt.Errorf("%s has ended; its log ends:\n%s", name, daemon.Tail())
}

func heading(text string) { fmt.Printf("\n== %s\n", text) }

// whileParentLives returns a context that ends if make is killed.
func whileParentLives() context.Context {
	ctx, cancel := context.WithCancel(context.Background())
	parent := os.Getppid()
	go func() {
		defer cancel()
		for os.Getppid() == parent {
			time.Sleep(time.Second)
		}
	}()
	return ctx
}
