package ops_test

import (
	"context"
	"fmt"
	"log"
	"time"

	"github.com/xosync/xosync/pkg/coreclient"
	"github.com/xosync/xosync/pkg/ops"
	"github.com/xosync/xosync/pkg/records"
)

// A program stores manifests as a record, waits until they run, and deletes them again.
func Example() {
	config, stop := startCore() // in a real program: coreclient.FromEnv()
	defer stop()
	ctx := context.Background()
	core, err := coreclient.Dial(config)
	if err != nil {
		log.Fatal(err)
	}
	defer core.Close()

	apply := ops.Apply(ops.Resource{Name: "shop", Definition: "{apiVersion: v1, kind: ConfigMap, metadata: {name: prices}}"})
	preview, err := ops.Compute(ctx, core, apply)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println("would be", preview.Plan[0].Action)

	for _, operation := range []ops.Operation{apply, apply, ops.Remove(ops.Resource{Name: "shop"})} {
		plan, err := ops.Commit(ctx, core, operation)
		if err != nil {
			log.Fatal(err)
		}
		if err := ops.Wait(ctx, core, plan, ops.WaitOptions{Timeout: time.Minute}); err != nil {
			log.Fatal(err)
		}
		fmt.Println(records.Label(plan[0].Record), plan[0].Action)
	}
	// Output:
	// would be created
	// KubernetesResourceInstance/shop created
	// KubernetesResourceInstance/shop unchanged
	// KubernetesResourceInstance/shop deleted
}
