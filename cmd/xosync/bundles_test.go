package main

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/xosync/xosync/models"
	"github.com/xosync/xosync/pkg/coreclient"
	"github.com/xosync/xosync/pkg/manifest"
)

// sampleFiles returns the files of each bundle, and those that a strict dry run refuses.
func sampleFiles(t *testing.T) (bundles map[string][]string, refused map[string]bool) {
	table, err := os.ReadFile(filepath.Join(inputs, "manifests", "RESULTS.tsv"))
	if err != nil {
		t.Skip("../shared/inputs is absent")
	}
	bundles, refused = map[string][]string{}, map[string]bool{}
	for _, line := range strings.Split(strings.TrimSpace(string(table)), "\n")[1:] {
		columns := strings.Split(line, "\t")
		file, bundle := columns[0], filepath.Dir(columns[0])
		if !slices.Contains(bundles[bundle], file) {
			bundles[bundle] = append(bundles[bundle], file)
		}
		refused[file] = refused[file] || columns[4] != "ok"
	}
	return bundles, refused
}

func readSamples(t *testing.T, files ...string) string {
	var texts []string
	for _, file := range files {
		text, err := os.ReadFile(filepath.Join(inputs, "manifests", file))
		require.NoError(t, err)
		texts = append(texts, string(text))
	}
	return strings.Join(texts, "\n---\n")
}

func TestSampleBundles(t *testing.T) {
	t.Parallel()
	bundles, refused := sampleFiles(t)
	require.Len(t, bundles, 6)
	// Tacker's two sets share the names of cluster-wide objects, so they take turns.
	for _, group := range [][]string{{"cassandra"}, {"guestbook"}, {"node-exporter"}, {"online-boutique"}, {"tacker-cnf", "tacker-one-per-kind"}} {
		t.Run(group[0], func(t *testing.T) {
			t.Parallel()
			w := newWorld(t, "xoscore", t.TempDir())
			w.liftHold()
			startXosync(t, w.env, "--pull-interval=0")
			for _, bundle := range group {
				trySamples(t, w, bundles[bundle], refused)
			}
		})
	}
}

func saveDefinition(t *testing.T, w *world, record models.Record, definition string) models.Record {
	op := coreclient.Op{Verb: coreclient.Update, Record: record, Fields: []string{"resource_definition"}}
	if record == nil {
		op = coreclient.Op{Verb: coreclient.Create, Record: w.blank(models.KubernetesResourceInstance, "sample")}
		// A claim that stayed would hold its volume.
		models.Set(op.Record, models.OptionsField, models.Text(`{"delete_claims": true}`))
	}
	models.Set(op.Record, "resource_definition", models.Text(definition))
	record, err := w.client.Do(t.Context(), op)
	require.NoError(t, err)
	return record
}

func trySamples(t *testing.T, w *world, files []string, refused map[string]bool) {
	good := slices.DeleteFunc(slices.Clone(files), func(file string) bool { return refused[file] })
	definition := readSamples(t, good...)
	documents, err := manifest.Parse([]byte(definition))
	require.NoError(t, err)
	objects := manifest.Objects(documents)
	stored := slices.DeleteFunc(slices.Clone(objects), func(u *unstructured.Unstructured) bool { return manifest.IsReview(u.GroupVersionKind().GroupKind()) })
	read := func(u *unstructured.Unstructured, path string) (string, error) {
		return w.read(u.GroupVersionKind().GroupKind().String(), cmp.Or(u.GetNamespace(), w.namespace)+"/"+u.GetName(), path)
	}

	// A namespace that the bundle uses and lacks comes from a record of its own.
	var records []models.Record
	for _, u := range objects {
		name := u.GetNamespace()
		defines := func(o *unstructured.Unstructured) bool { return o.GetKind() == "Namespace" && o.GetName() == name }
		if name != "" && !slices.ContainsFunc(objects, defines) && !slices.ContainsFunc(records, func(r models.Record) bool { return models.Name(r) == name }) {
			domain, err := w.client.Do(t.Context(), coreclient.Op{Verb: coreclient.Create, Record: w.blank(models.TrustDomain, name)})
			require.NoError(t, err)
			records = append(records, domain)
		}
	}

	// Some can never be ready here, for lack of volumes and load balancers, so this waits for them to be applied.
	record := awaitRecord(t, w, saveDefinition(t, w, nil, definition), models.Enacted)
	for _, u := range stored {
		require.NoError(t, unstructured.SetNestedField(u.Object, "2", "metadata", "labels", "edit"))
	}
	edited, err := manifest.Marshal(objects)
	require.NoError(t, err)
	record = awaitRecord(t, w, saveDefinition(t, w, record, string(edited)), models.Enacted)
	t.Logf("%s: %s", filepath.Dir(files[0]), record.GetBackendStatus())
	for _, u := range stored {
		label, err := read(u, ".metadata.labels.edit")
		assert.NoError(t, err)
		assert.Equal(t, "2", label, "%s %s", u.GetKind(), u.GetName())
	}

	records = append(records, record)
	for _, file := range files {
		// Its pod is there by now.
		if refused[file] && file != "tacker-cnf/bindings.yaml" {
			bad := awaitRecord(t, w, saveDefinition(t, w, nil, readSamples(t, file)), func(r models.Record) bool { return r.GetBackendCode() != models.CodeWaiting || models.Enacted(r) })
			assert.False(t, models.Enacted(bad), "%s must be refused, but is: %s", file, bad.GetBackendStatus())
			t.Logf("%s: %s", file, bad.GetBackendStatus())
			records = append(records, bad)
		}
	}

	for _, r := range slices.Backward(records) {
		_, err := w.client.Do(t.Context(), coreclient.Op{Verb: coreclient.Delete, Record: r})
		require.NoError(t, err)
		awaitRecord(t, w, r, isGone)
	}
	for _, u := range stored {
		_, err := read(u, ".metadata.name")
		assert.True(t, apierrors.IsNotFound(err) || strings.Contains(fmt.Sprint(err), "has no kind"), "%s %s is left: %v", u.GetKind(), u.GetName(), err)
	}
}
