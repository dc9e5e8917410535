package main

import (
	"context"
	"encoding/json"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/xosync/xosync/models"
	"github.com/xosync/xosync/pkg/coreclient"
)

// results NAME FILE stores the objects in the file as the results of a resource record, as xosync would.
func results(ts *testscript.TestScript, _ bool, args []string) {
	ctx, core := context.Background(), ts.Value(clientKey{}).(*coreclient.Client)
	found, err := core.List(ctx, models.KubernetesResourceInstance, coreclient.Live(coreclient.Equal("name", args[0])))
	ts.Check(err)
	var objects []models.ObjectResult
	ts.Check(json.Unmarshal([]byte(ts.ReadFile(args[1])), &objects))
	encoded := models.EncodeResults(models.Revision(found[0]), objects)
	models.Set(found[0], "backend_register", models.Text(models.Register{Results: models.ResultsDigest(encoded)}.String()))
	_, err = core.Do(ctx, coreclient.Op{Verb: coreclient.Update, Synchronizer: true, Record: found[0], Fields: []string{"backend_register"}, Results: encoded})
	ts.Check(err)
}
