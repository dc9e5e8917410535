package chart

import (
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"sort"
	"strings"

	releaseutil "helm.sh/helm/v4/pkg/release/v1/util"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	kubeyaml "k8s.io/apimachinery/pkg/util/yaml"

	"github.com/xosync/xosync/cmd/xosctl/internal/sops"
	"github.com/xosync/xosync/pkg/manifest"
	"github.com/xosync/xosync/pkg/yamlfile"
)

const (
	crdKind = "CustomResourceDefinition"
)

// object is one that a chart makes, with the file that it comes from.
type object struct {
	*unstructured.Unstructured
	source string
}

type identity struct{ group, kind, namespace, name string }

func (o object) identity(namespace string) identity {
	return identity{o.GroupVersionKind().Group, o.GetKind(), cmp.Or(o.GetNamespace(), namespace), o.GetName()}
}

// markFoundation has an object applied before all others and never deleted, as Helm treats crds/ and the namespace.
func (o object) markFoundation() {
	annotations := map[string]string{"xosync.io/prune": "disabled", "xosync.io/wave": "-1000000"}
	maps.Copy(annotations, o.GetAnnotations())
	o.SetAnnotations(annotations)
}

// readObjects reads a template's output as leniently as Helm does, for which a repeated key is no fault.
func readObjects(source, text string) (objects []object, err error) {
	documents := releaseutil.SplitManifests(text)
	keys := releaseutil.BySplitManifestsOrder(slices.Collect(maps.Keys(documents)))
	sort.Sort(keys)
	for _, key := range keys {
		var fields table
		if err := kubeyaml.Unmarshal([]byte(documents[key]), &fields); err != nil {
			return nil, fmt.Errorf("%s does not give a YAML object: %w", source, err)
		}
		objects = appendFlat(objects, source, fields)
	}
	return objects, nil
}

func appendFlat(objects []object, source string, fields table) []object {
	o := object{&unstructured.Unstructured{Object: fields}, source}
	if _, has := fields["items"]; has && strings.HasSuffix(o.GetKind(), "List") && (o.GetKind() == "List" || o.GetName() == "") {
		items, _ := fields["items"].([]any)
		for _, item := range items {
			inner, _ := item.(table)
			objects = appendFlat(objects, source, inner)
		}
		return objects
	}
	if len(fields) == 0 {
		return objects
	}
	if o.GetKind() != crdKind {
		fillLabels(fields)
	}
	return append(objects, o)
}

// fillLabels makes a label or an annotation that has no value empty, as the API server does for Helm.
func fillLabels(fields table) {
	metadata, _ := fields["metadata"].(table)
	for _, name := range []string{"labels", "annotations"} {
		pairs, _ := metadata[name].(table)
		for key, value := range pairs {
			if value == nil {
				pairs[key] = ""
			}
		}
	}
	for _, name := range []string{"spec", "template", "jobTemplate"} {
		if inner, ok := fields[name].(table); ok {
			fillLabels(inner)
		}
	}
}

// distinct drops an object that repeats an earlier one exactly, as when two subcharts bring the same CRD.
func distinct(objects []object) []object {
	seen := map[identity]object{}
	return slices.DeleteFunc(objects, func(o object) bool {
		first, repeated := seen[o.identity("")]
		seen[o.identity("")] = o
		return repeated && reflect.DeepEqual(first.Object, o.Object)
	})
}

// write returns the objects as a definition that has been checked, and its meaning. A fault is named by the template
// that made it.
func write(objects []object) (definition, meaning string, err error) {
	if len(objects) == 0 {
		return "", "", errors.New("with these values it makes no objects; to remove all of a record's objects, delete the record")
	}
	var text strings.Builder
	for i, o := range objects {
		if err := sops.CheckPlain(o.Object); err != nil {
			return "", "", fmt.Errorf("%s: %w", o.source, err)
		}
		document, err := manifest.Marshal([]*unstructured.Unstructured{o.Unstructured})
		if err != nil {
			return "", "", fmt.Errorf("%s: %w", o.source, err)
		}
		if i > 0 {
			text.WriteString("---\n")
		}
		fmt.Fprintf(&text, "# Source: %+q\n%s", o.source, document)
	}
	meaning, err = meaningOf(text.String())
	if faults, ok := errors.AsType[yamlfile.Errors](err); ok {
		for _, fault := range faults {
			if fault.Document > 0 && fault.Document <= len(objects) {
				fault.File, fault.Document, fault.Line = objects[fault.Document-1].source, 0, 0
			}
		}
	}
	return text.String(), meaning, err
}

// meaningOf returns a digest of a definition's objects. It is the same after the real core's escapes have been put in.
func meaningOf(definition string) (string, error) {
	docs, err := manifest.Parse([]byte(definition))
	if err != nil {
		return "", err
	}
	hash := sha256.New()
	for _, doc := range docs {
		if err := json.NewEncoder(hash).Encode(doc.Object.Object); err != nil {
			return "", err
		}
	}
	return fmt.Sprintf("%x", hash.Sum(nil)), nil
}
