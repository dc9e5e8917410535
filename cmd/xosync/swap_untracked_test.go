package main

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/xosync/xosync/models"
)

// TestSwapMendsObjectsWithoutManagers has edits that the Python synchronizer never applied, to objects from before Kubernetes 1.18.
func TestSwapMendsObjectsWithoutManagers(t *testing.T) {
	t.Parallel()
	s := newCordSite(t, time.Now().Add(time.Hour))
	in := s.inherit(true)
	s.kubectl(strings.Replace(fmt.Sprintf(pythonDefinition, s.namespace), `image: "web:1"`, `image: "web:1", env: [{name: DROPPED}]`, 1), "apply", "-f", "-")
	s.kubectl("", "set", "resources", "deployment/web", "--limits=cpu=1")
	s.kubectl("", "patch", "service/shop", "--type=json", "-p", `[{"op": "replace", "path": "/spec/ports/0/port", "value": 81}]`)
	s.kubectl("", "annotate", "configmap/settings", "team=blue")
	s.forgetManagers()

	s.start(nil)
	s.eventually(func(t *assert.CollectT) {
		assert.Equal(t, `1 80 {"mode":"fast"} blue`, s.kubectl("", "get", "deployment/web", "service/shop", "configmap/settings", "-o",
			"jsonpath={.items[0]..env[*].name}{.items[0]..limits.cpu} {.items[1].spec.ports[*].port} {.items[2].data} {.items[2].metadata.annotations.team}"))
	})
	for _, r := range []models.Record{in.definition, in.service, in.settings} {
		s.await(r, models.CodeOK, "^OK")
	}
}
