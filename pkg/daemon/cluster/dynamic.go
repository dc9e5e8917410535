package cluster

import (
	"net/http"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	utiljson "k8s.io/apimachinery/pkg/util/json"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/rest"
)

// newDynamic returns client-go's dynamic client, but parses each object once where that would parse it three times.
func newDynamic(config *rest.Config, client *http.Client) (dynamic.Interface, error) {
	config = dynamic.ConfigFor(config)
	config.GroupVersion, config.NegotiatedSerializer = nil, directCodecs{config.NegotiatedSerializer}
	calls, err := rest.UnversionedRESTClientForConfigAndClient(config, client)
	if err != nil {
		return nil, err
	}
	return dynamic.New(calls), nil
}

type directCodecs struct{ runtime.NegotiatedSerializer }

func (c directCodecs) SupportedMediaTypes() []runtime.SerializerInfo {
	types := slices.Clone(c.NegotiatedSerializer.SupportedMediaTypes())
	for i, info := range types {
		if info.MediaType == runtime.ContentTypeJSON {
			stream := *info.StreamSerializer
			stream.Serializer = directJSON{stream.Serializer}
			types[i].Serializer, types[i].StreamSerializer = directJSON{info.Serializer}, &stream
		}
	}
	return types
}

// directJSON decodes events and single objects itself. Lists, statuses and whatever is malformed go the usual way.
type directJSON struct{ runtime.Serializer }

func (s directJSON) Decode(data []byte, defaults *schema.GroupVersionKind, into runtime.Object) (runtime.Object, *schema.GroupVersionKind, error) {
	u, isObject := into.(*unstructured.Unstructured)
	if event, isEvent := into.(*metav1.WatchEvent); isEvent && utiljson.Unmarshal(data, event) == nil && event.Type != "" {
		return event, nil, nil
	}
	if into == nil || isObject {
		var parsed unstructured.Unstructured
		if utiljson.Unmarshal(data, &parsed.Object) == nil && parsed.GetName() != "" && parsed.GetKind() != "" && parsed.GetAPIVersion() != "" {
			if u == nil {
				u = &unstructured.Unstructured{}
			}
			*u = parsed
			return u, new(u.GroupVersionKind()), nil
		}
	}
	return s.Serializer.Decode(data, defaults, into)
}
