package cluster

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/rest"
)

func TestDirectDecodingGivesWhatClientGoDoes(t *testing.T) {
	codecs := dynamic.ConfigFor(&rest.Config{}).NegotiatedSerializer
	usual, direct := codecs.SupportedMediaTypes()[0], directCodecs{codecs}.SupportedMediaTypes()[0]
	require.IsType(t, directJSON{}, direct.Serializer)
	agree := func(usual, direct runtime.Decoder, text string, into func() runtime.Object) {
		want, _, wantErr := usual.Decode([]byte(text), nil, into())
		got, _, err := direct.Decode([]byte(text), nil, into())
		assert.Equal(t, wantErr, err, text)
		assert.Equal(t, want, got, text)
	}
	for _, text := range []string{
		`{"apiVersion": "apps/v1", "kind": "Deployment", "metadata": {"name": "a"}, "spec": {"n": 9007199254740993, "x": 0.5, "N": null}}`,
		`{"apiVersion": "example.com/v1", "kind": "Basket", "metadata": {"name": "a"}, "items": [1]}`,
		`{"apiVersion": "v1", "kind": "Pod", "metadata": {"resourceVersion": "12"}}`,
		`{"apiVersion": "v1", "kind": "Status", "metadata": {}, "status": "Failure", "reason": "Expired", "code": 410}`,
		`{"apiVersion": "v1", "kind": "PodList", "metadata": {}, "items": []}`,
		`{"apiVersion": "v1", "metadata": {"name": "a"}}`, `{"kind": "Pod", "metadata": {"name": "a"}}`, `{"kind": `, `[]`, `null`, ``,
	} {
		agree(usual.Serializer, direct.Serializer, text, func() runtime.Object { return nil })
		agree(usual.Serializer, direct.Serializer, text, func() runtime.Object { return &unstructured.Unstructured{} })
		for _, event := range []string{text, `{"type": "MODIFIED", "object": ` + text + `}`} {
			agree(usual.StreamSerializer.Serializer, direct.StreamSerializer.Serializer, event, func() runtime.Object { return &metav1.WatchEvent{} })
		}
	}
}
