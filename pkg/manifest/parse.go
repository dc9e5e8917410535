// Package manifest reads, writes and edits definitions: the text of Kubernetes objects in YAML or JSON.
//
// It guarantees that:
//   - nothing is dropped silently: Parse returns every object or none, with the faults and their places;
//   - values have the types that kubectl gives them, and numbers stay exact;
//   - no error holds a value of a Secret;
//   - an edit changes what it was asked to and nothing else, which it checks by reading its result.
//
// It knows no cluster, so unknown kinds and fields are for the API server to find.
package manifest

import (
	"errors"
	"fmt"
	"strings"

	"go.yaml.in/yaml/v3"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/xosync/xosync/pkg/yamlfile"
)

const (
	// MaxSize is the largest definition, in bytes.
	MaxSize = yamlfile.MaxSize
	// MaxObjects is the most objects in one definition.
	MaxObjects = yamlfile.MaxDocuments
)

// ErrNoObjects is the error for a definition that holds only blanks, comments or empty lists.
var ErrNoObjects = errors.New("the definition holds no objects")

// Document is one object of a definition, and where it was written.
type Document struct {
	Object *unstructured.Unstructured
	Index  int // from 1, among the documents that are not empty; the items of a list share theirs
	Line   int // from 1

	node *yaml.Node
}

// Place reads like "document 2, line 14".
func (d Document) Place() string {
	return fmt.Sprintf("document %d, line %d", d.Index, d.Line)
}

// Objects returns the objects of docs.
func Objects(docs []Document) []*unstructured.Unstructured {
	objects := make([]*unstructured.Unstructured, len(docs))
	for i, d := range docs {
		objects[i] = d.Object
	}
	return objects
}

// Parse returns the objects of a definition in the order written, with lists flattened and with what a server or
// xosync set on an exported object removed. The error is ErrNoObjects or a yamlfile.Errors.
func Parse(data []byte) ([]Document, error) {
	roots, err := yamlfile.Documents(data)
	if err != nil {
		return nil, err
	}
	return read(roots)
}

func read(roots []*yaml.Node) ([]Document, error) {
	total := 0
	for _, root := range roots {
		total += countObjects(root)
	}
	if total > MaxObjects {
		return nil, yamlfile.Errors{yamlfile.Errorf(0, "%d objects are more than the limit of %d; split them over several records", total, MaxObjects)}
	}
	p := parser{seen: map[identity]Document{}}
	for i, root := range roots {
		if p.errs.Enough() {
			break
		}
		before := len(p.errs)
		p.index = i + 1
		p.errs = append(p.errs, yamlfile.RepeatedKeys(root)...)
		p.add(root, typeMeta{})
		for _, e := range p.errs[before:] {
			e.Document = p.index
		}
	}
	if err := p.errs.Err(); err != nil {
		return nil, err
	}
	if len(p.docs) == 0 {
		return nil, ErrNoObjects
	}
	return p.docs, nil
}

type typeMeta struct{ apiVersion, kind string }

type identity struct{ group, kind, namespace, name string }

type parser struct {
	index int // of the document being read
	docs  []Document
	seen  map[identity]Document
	errs  yamlfile.Errors
}

// add reads an object or a list. The items of a typed list, such as PodList, may leave their type implied.
func (p *parser) add(n *yaml.Node, implied typeMeta) {
	switch {
	case yamlfile.IsNull(n) || p.errs.Enough():
	case yamlfile.IsList(n):
		for _, item := range yamlfile.Items(n) {
			p.add(item, implied)
		}
	case isList(n):
		p.addList(n)
	default:
		p.addObject(n, implied)
	}
}

// countObjects returns how many objects add would find, good or bad.
func countObjects(n *yaml.Node) (count int) {
	switch {
	case yamlfile.IsNull(n):
	case yamlfile.IsList(n):
		for _, item := range yamlfile.Items(n) {
			count += countObjects(item)
		}
	case isList(n):
		return countObjects(yamlfile.Lookup(n, "items"))
	default:
		return 1
	}
	return count
}

// isList tells a list from a custom resource whose kind only ends in List, which has a name.
func isList(n *yaml.Node) bool {
	kind := yamlfile.Text(yamlfile.Lookup(n, "kind"))
	return kind == "List" || (strings.HasSuffix(kind, "List") &&
		yamlfile.Lookup(n, "items") != nil && yamlfile.Text(yamlfile.Lookup(n, "metadata", "name")) == "")
}

func (p *parser) addList(n *yaml.Node) {
	var implied typeMeta
	if kind := yamlfile.Text(yamlfile.Lookup(n, "kind")); kind != "List" {
		implied = typeMeta{yamlfile.Text(yamlfile.Lookup(n, "apiVersion")), strings.TrimSuffix(kind, "List")}
	}
	if yamlfile.Lookup(n, "items") == nil {
		p.errs.Addf(n.Line, "a List needs items")
	}
	for _, e := range yamlfile.Entries(n) {
		switch {
		case e.Key == "apiVersion" || e.Key == "kind" || e.Key == "metadata":
		case e.Key != "items":
			p.errs.Addf(e.KeyNode.Line, "unknown field %s in a list", yamlfile.Quote(e.Key))
		case yamlfile.IsList(e.Value) || yamlfile.IsNull(e.Value):
			p.add(e.Value, implied)
		default:
			p.errs.Addf(e.KeyNode.Line, "items must be a list")
		}
	}
}

func (p *parser) addObject(n *yaml.Node, implied typeMeta) {
	value, err := yamlfile.Value(n)
	if p.errs.Add(err); p.errs.Enough() {
		return
	}
	fields, ok := value.(map[string]any)
	if !ok {
		p.errs.Addf(n.Line, "this is not a Kubernetes object, which is a map with apiVersion, kind and metadata")
		return
	}
	if implied.kind != "" && fields["kind"] == nil && fields["apiVersion"] == nil {
		fields["apiVersion"], fields["kind"] = implied.apiVersion, implied.kind
	}
	doc := Document{Object: &unstructured.Unstructured{Object: fields}, Index: p.index, Line: n.Line, node: n}
	faults := check(doc)
	p.errs = append(p.errs, faults...)

	gvk := doc.Object.GroupVersionKind()
	id := identity{gvk.Group, gvk.Kind, doc.Object.GetNamespace(), doc.Object.GetName()}
	if events := doc.Object.GetAnnotations()["helm.sh/hook"]; events != "" {
		id.kind += " for " + events // a chart may have a hook and an ordinary object of one name
	}
	if first, twice := p.seen[id]; twice {
		p.errs.Addf(doc.Line, "%s is listed twice (first in %s)", describe(doc.Object), first.Place())
	} else if id.kind != "" && id.name != "" && !IsReview(gvk.GroupKind()) {
		p.seen[id] = doc
	}
	clean(doc.Object)
	p.docs = append(p.docs, doc)
}

// describe names an object as far as it can, like "Deployment shop/web".
func describe(object *unstructured.Unstructured) string {
	kind, name := object.GetKind(), object.GetName()
	switch {
	case kind == "":
		return "the object"
	case name == "":
		return kind
	case object.GetNamespace() != "":
		return kind + " " + object.GetNamespace() + "/" + name
	}
	return kind + " " + name
}
