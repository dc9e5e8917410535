package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/util/jsonpath"
	"sigs.k8s.io/yaml"

	"github.com/xosync/xosync/pkg/manifest"
)

// resource returns the client for KIND or KIND.GROUP, and the plain name of [NAMESPACE/]NAME.
func (w *world) resource(kind, name string) (dynamic.ResourceInterface, string, error) {
	namespace := w.namespace
	if before, after, ok := strings.Cut(name, "/"); ok {
		namespace, name = before, after
	}
	for _, since := range []time.Time{{}, time.Now()} {
		catalog, err := w.kube.Catalog(context.Background(), since)
		if err != nil {
			return nil, "", err
		}
		for _, k := range catalog.Kinds() {
			if k.Kind == kind && !strings.HasSuffix(k.Group, ".test") && k.Group != "events.k8s.io" || k.GroupKind().String() == kind {
				if !k.Namespaced {
					namespace = ""
				}
				return w.kube.Dynamic.Resource(k.GroupVersionResource()).Namespace(namespace), name, nil
			}
		}
	}
	return nil, "", fmt.Errorf("the cluster has no kind %s", kind)
}

// read returns a JSONPath of an object, or of the list of its kind if the name is *.
func (w *world) read(kind, name, path string) (string, error) {
	client, name, err := w.resource(kind, name)
	if err != nil {
		return "", err
	}
	var object interface{ UnstructuredContent() map[string]any }
	if name == "*" {
		object, err = client.List(context.Background(), metav1.ListOptions{})
	} else {
		object, err = client.Get(context.Background(), name, metav1.GetOptions{})
	}
	if err != nil {
		return "", err
	}
	var text strings.Builder
	query := jsonpath.New("").AllowMissingKeys(true)
	if err = query.Parse("{" + path + "}"); err == nil {
		err = query.Execute(&text, object.UnstructuredContent())
	}
	return text.String(), err
}

func (w *world) object(negated bool, args []string) {
	if len(args) > 2 {
		w.eventually(negated, "^(?s:"+args[3]+")$", func() (string, error) { return w.read(args[0], args[1], args[2]) })
		return
	}
	// Without a path it does not wait, so that it shows what a record's state was worth.
	deleting, err := w.read(args[0], args[1], ".metadata.deletionTimestamp")
	switch {
	case negated && err == nil:
		w.ts.Fatalf("it exists")
	case !negated && deleting != "":
		w.ts.Fatalf("it is being deleted")
	case !negated || !apierrors.IsNotFound(err):
		w.ts.Check(err)
	}
}

func (w *world) note(_ bool, args []string) {
	value, err := w.read(args[1], args[2], cmp.Or(strings.Join(args[3:], ""), ".metadata.uid"))
	w.ts.Check(err)
	w.setOrCompare(args[0], value)
}

func (w *world) patch(_ bool, args []string) {
	client, name, err := w.resource(args[0], args[1])
	w.ts.Check(err)
	patch, err := yaml.YAMLToJSON([]byte(args[2]))
	w.ts.Check(err)
	format := types.MergePatchType
	if patch[0] == '[' {
		format = types.JSONPatchType
	}
	_, err = client.Patch(context.Background(), name, format, patch, metav1.PatchOptions{FieldManager: "stranger"}, args[3:]...)
	w.ts.Check(err)
}

func (w *world) remove(_ bool, args []string) {
	client, name, err := w.resource(args[0], args[1])
	w.ts.Check(err)
	w.ts.Check(client.Delete(context.Background(), name, metav1.DeleteOptions{PropagationPolicy: new(metav1.DeletePropagationBackground)}))
}

func (w *world) make(_ bool, args []string) { w.ts.Check(w.create([]byte(w.ts.ReadFile(args[0])))) }

// create makes objects as a stranger.
func (w *world) create(definition []byte) error {
	documents, err := manifest.Parse(definition)
	for _, u := range manifest.Objects(documents) {
		err = errors.Join(err, poll(func() error {
			client, _, err := w.resource(u.GroupVersionKind().GroupKind().String(), cmp.Or(u.GetNamespace(), w.namespace)+"/")
			if err == nil {
				_, err = client.Create(context.Background(), u, metav1.CreateOptions{FieldManager: "stranger"})
			}
			return err
		}))
	}
	return err
}

// refused FILE PATTERN waits until the server refuses a dry run of the file's first object.
// It loads admission policies only once a second.
func (w *world) refused(_ bool, args []string) {
	documents, err := manifest.Parse([]byte(w.ts.ReadFile(args[0])))
	w.ts.Check(err)
	u := manifest.Objects(documents)[0]
	client, _, err := w.resource(u.GetKind(), "")
	w.ts.Check(err)
	w.eventually(false, args[1], func() (string, error) {
		_, refusal := client.Create(context.Background(), u, metav1.CreateOptions{DryRun: []string{metav1.DryRunAll}})
		return fmt.Sprint(refusal), nil
	})
}

// fight KIND NAME YAML BLOB PATTERN repeats a patch until the record's status matches.
func (w *world) fight(_ bool, args []string) {
	w.eventually(false, args[4], func() (string, error) {
		w.patch(false, args[:3])
		return w.mustFind(modelAliases["blob"], args[3]).GetBackendStatus(), nil
	})
}
