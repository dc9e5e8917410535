// Package workload defines the objects of the benchmark, so that every contender writes the same ones.
package workload

import (
	"context"
	"fmt"
	"strings"

	"golang.org/x/sync/errgroup"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	applyv1 "k8s.io/client-go/applyconfigurations/core/v1"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/rest"
)

const (
	// Namespace exists before any contender starts.
	Namespace = "bench"
	// Key is the one key of each ConfigMap.
	Key = "value"
	// Size is the length of its value.
	Size = 200
	// Parallelism is how many calls the limit makes at once.
	Parallelism = 32
	// WideParallelism is how many xosync makes. The limit is also timed with those, so that they are no unfair advantage.
	WideParallelism = 64
)

// Name is that of the i-th ConfigMap.
func Name(i int) string { return fmt.Sprintf("map-%06d", i) }

// Value differs for each name and edit. The first content is edit 0.
func Value(name string, edit int) string {
	head := fmt.Sprintf("%s-edit-%d-", name, edit)
	return head + strings.Repeat("x", Size-len(head))
}

// Manifest returns the ConfigMaps from the first to before the last, as YAML documents.
func Manifest(first, last int) string {
	const document = "---\napiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: %s\n  namespace: %s\ndata:\n  %s: %s\n"
	var text strings.Builder
	for i := first; i < last; i++ {
		fmt.Fprintf(&text, document, Name(i), Namespace, Key, Value(Name(i), 0))
	}
	return text.String()
}

// Client returns a typed client that speaks protobuf and has no rate limit.
func Client(config *rest.Config) (*corev1client.CoreV1Client, error) {
	config = rest.CopyConfig(config)
	config.QPS, config.ContentType = -1, runtime.ContentTypeProtobuf
	return corev1client.NewForConfig(config)
}

// Apply is one direct server-side apply.
func Apply(ctx context.Context, client corev1client.ConfigMapsGetter, name, value string) error {
	object := applyv1.ConfigMap(name, Namespace).WithData(map[string]string{Key: value})
	_, err := client.ConfigMaps(Namespace).Apply(ctx, object, metav1.ApplyOptions{FieldManager: "bench", Force: true})
	return err
}

// InParallel calls do for 0 to n-1, Parallelism at a time, until one fails.
func InParallel(ctx context.Context, n int, do func(ctx context.Context, i int) error) error {
	return AtOnce(ctx, Parallelism, n, do)
}

// AtOnce is InParallel with another number of calls at a time.
func AtOnce(ctx context.Context, width, n int, do func(ctx context.Context, i int) error) error {
	group, groupCtx := errgroup.WithContext(ctx)
	group.SetLimit(width)
	for i := 0; i < n && groupCtx.Err() == nil; i++ {
		group.Go(func() error { return do(groupCtx, i) })
	}
	if err := group.Wait(); err != nil {
		return err
	}
	return context.Cause(ctx)
}
