package steps

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"

	"github.com/xosync/xosync/pkg/manifest"
	"github.com/xosync/xosync/pkg/recordgraph"
	"github.com/xosync/xosync/proto/xospb"
)

// resource wants the objects of a definition.
func resource(p *planner, r *xospb.KubernetesResourceInstance) error {
	definition := r.GetResourceDefinition()
	parse := func() ([]manifest.Document, error) { return manifest.Parse([]byte(definition)) }
	documents, err := parse()
	if errors.Is(err, manifest.ErrNoObjects) {
		return errors.New("resource_definition holds no objects; to remove them all, delete the record")
	}
	if err != nil {
		return fmt.Errorf("resource_definition: %w", err)
	}
	// The parsed text is large and only an error needs it, so it is not kept but read again.
	reparse := sync.OnceValues(parse)
	namespaces := map[string]bool{}
	for i, document := range documents {
		namespaces[cmp.Or(document.Object.GetNamespace(), p.namespace)] = true
		object, err := p.add(document.Object)
		if err != nil {
			return fmt.Errorf("resource_definition: %s: %w", document.Place(), err)
		}
		object.Locate = func(path string) string {
			again, _ := reparse() // it was read before
			at := again[i]
			at.Line = at.LineOf(path)
			return at.Place()
		}
	}
	for _, namespace := range slices.Sorted(maps.Keys(namespaces)) {
		p.need(recordgraph.DomainsNamed(reader{p.View}, r, namespace)...)
	}
	return nil
}
