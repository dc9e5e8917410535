package main

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/xosync/xosync/models"
)

func TestADryRunShowsTheTakeoverAndWritesNothing(t *testing.T) {
	t.Parallel()
	s := newCordSite(t, time.Now().Add(time.Hour))
	s.inherit(true)
	everything := func() string {
		return s.kubectl("", "get", "configmaps,secrets,services,serviceaccounts,pods,deployments", "-o", "jsonpath={..labels}{..annotations}{..data}{..spec}{..uid}")
	}
	before := everything()

	xosync := s.start(nil, "--dry-run")
	require.NoError(t, xosync.Wait())
	output := strings.ReplaceAll(xosync.log(), s.namespace+"/", "")
	for _, pattern := range []string{
		`update ConfigMap settings \(KubernetesConfigMap/settings\)\n(  .*\n)*  -  removed: long ago\n`,
		`update Service shop .*\n(  .*\n)*  \+  selector:\n`,
		`update Pod outdated .*\n  differs from its record`,
		`update Secret keys .*\n(  .*\n)*  only xosync's marks change`,
		`delete ConfigMap doomed`,
		`0 to create, 7 to update, 0 to recreate, 1 to delete, 0 to release, 0 refused`,
		`no Kafka brokers`,
	} {
		assert.Regexp(t, pattern, output)
	}
	assert.NotContains(t, output, "c2VjcmV0")

	s.create(models.KubernetesResourceInstance, "name=old", "owner=1",
		"resource_definition={apiVersion: apps/v1beta2, kind: Deployment, metadata: {name: old}}")
	xosync = s.start(nil, "--dry-run")
	require.Error(t, xosync.Wait())
	assert.Regexp(t, `refuse .*old.*\n  .*apps/v1beta2`, xosync.log())

	assert.Equal(t, before, everything())
	assert.Zero(t, s.proxy.Count("Create", "Update", "Delete", "LoadModels"))
}
