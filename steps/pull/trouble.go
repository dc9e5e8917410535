package pull

import (
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/xosync/xosync/pkg/readiness"
)

// maxTrouble keeps a cause well within a status.
const maxTrouble = 500

// troubleOf says why a pod that has not ended cannot run, in text that every core stores unchanged. A pod that is
// merely starting has no trouble, so a healthy one costs no write for its health.
func troubleOf(full *corev1.Pod) string {
	stuck := func(c corev1.ContainerStatus) bool {
		return c.State.Waiting != nil || c.State.Terminated != nil && !c.Ready
	}
	if phase := full.Status.Phase; phase == corev1.PodSucceeded || phase == corev1.PodFailed ||
		!slices.ContainsFunc(full.Status.ContainerStatuses, stuck) && !slices.ContainsFunc(full.Status.InitContainerStatuses, stuck) {
		return ""
	}
	status, err := runtime.DefaultUnstructuredConverter.ToUnstructured(&full.Status)
	if err != nil {
		return ""
	}
	verdict := readiness.Of(&unstructured.Unstructured{Object: map[string]any{"apiVersion": "v1", "kind": "Pod", "status": status}}, true)
	if verdict.State != readiness.Failed {
		return ""
	}
	var text []byte
	for _, r := range verdict.Reason {
		if r >= ' ' && r <= '~' {
			text = append(text, byte(r))
		} else {
			quoted := strconv.QuoteRuneToASCII(r)
			text = append(text, quoted[1:len(quoted)-1]...)
		}
	}
	return strings.TrimSpace(string(text[:min(len(text), maxTrouble)]))
}
