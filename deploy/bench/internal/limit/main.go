// Command limit applies the benchmark's objects as fast as the API server takes them.
// It is a program of its own so that it pays for its start like the others, and for nothing that it does not need.
package main

import (
	"context"
	"flag"
	"fmt"
	"os"

	"k8s.io/client-go/tools/clientcmd"

	"github.com/xosync/xosync/deploy/bench/internal/workload"
)

func main() {
	kubeconfig := flag.String("kubeconfig", "", "`file` that names the cluster (required)")
	objects := flag.Int("objects", 0, "how many ConfigMaps to apply")
	apps := flag.Bool("apps", false, "apply that many applications instead")
	width := flag.Int("width", workload.Parallelism, "how many to apply at once")
	flag.Parse()
	if err := run(*kubeconfig, *objects, *width, *apps); err != nil {
		fmt.Fprintln(os.Stderr, "limit:", err)
		os.Exit(1)
	}
}

func run(kubeconfig string, objects, width int, apps bool) error {
	file, err := clientcmd.LoadFromFile(kubeconfig)
	if err != nil {
		return fmt.Errorf("-kubeconfig: %w", err)
	}
	config, err := clientcmd.NewDefaultClientConfig(*file, nil).ClientConfig()
	if err != nil {
		return err
	}
	client, err := workload.Client(config)
	if err != nil {
		return err
	}
	return workload.AtOnce(context.Background(), width, objects, func(ctx context.Context, i int) error {
		if apps {
			return workload.ApplyApp(ctx, client.RESTClient(), i)
		}
		name := workload.Name(i)
		return workload.Apply(ctx, client, name, workload.Value(name, 0))
	})
}
