// Command fetch installs a development tool into the cache if it is not there,
// and prints the folder that holds it.
package main

import (
	"context"
	"fmt"
	"os"

	"github.com/xosync/xosync/deploy/sandbox/toolcache"
)

func main() {
	ctx := context.Background()
	tools := map[string]func() (string, error){
		"etcd":          func() (string, error) { return toolcache.Etcd(ctx, os.Stderr) },
		"kubernetes":    func() (string, error) { return toolcache.Kubernetes(ctx, os.Stderr) },
		"released":      func() (string, error) { return toolcache.Released(ctx) },
		"helm":          func() (string, error) { return toolcache.Helm(ctx) },
		"golangci-lint": func() (string, error) { return toolcache.Linter(ctx) },
	}
	if len(os.Args) != 2 || tools[os.Args[1]] == nil {
		fmt.Fprintln(os.Stderr, "usage: fetch etcd|kubernetes|helm|golangci-lint|released")
		os.Exit(2)
	}
	binDir, err := tools[os.Args[1]]()
	if err != nil {
		fmt.Fprintln(os.Stderr, "fetch:", err)
		os.Exit(1)
	}
	fmt.Println(binDir)
}
