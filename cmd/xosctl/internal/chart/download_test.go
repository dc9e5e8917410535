package chart

import (
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	helm "helm.sh/helm/v4/pkg/chart/v2"
	chartutil "helm.sh/helm/v4/pkg/chart/v2/util"
	"helm.sh/helm/v4/pkg/registry"
)

func digest(data string) string { return fmt.Sprintf("sha256:%x", sha256.Sum256([]byte(data))) }

func archiveOf(t *testing.T, version string) (path, data string) {
	path, err := chartutil.Save(&helm.Chart{Metadata: &helm.Metadata{APIVersion: "v2", Name: "shop", Version: version}}, t.TempDir())
	require.NoError(t, err)
	content, err := os.ReadFile(path)
	require.NoError(t, err)
	return path, string(content)
}

// serve gives out files on loopback: to ann alone, or with no login wanted only to those who send none.
func serve(t *testing.T, files map[string]string, wantsLogin bool) string {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		user, password, given := r.BasicAuth()
		switch content, found := files[r.URL.Path]; {
		case given != wantsLogin || given && user+":"+password != "ann:hunter2":
			w.Header().Set("WWW-Authenticate", `Basic realm="charts"`)
			w.WriteHeader(http.StatusUnauthorized)
		case !found:
			http.NotFound(w, r)
		default:
			w.Header().Set("Content-Type", "application/vnd.oci.image.manifest.v1+json")
			w.Header().Set("Content-Length", fmt.Sprint(len(content)))
			w.Header().Set("Docker-Content-Digest", digest(content))
			_, _ = w.Write([]byte(content))
		}
	}))
	t.Cleanup(server.Close)
	return server.URL
}

func TestChartsAreFoundWithHelmsLogins(t *testing.T) {
	files, archives := map[string]string{"/v2/team/shop/tags/list": `{"tags": ["1.0.0", "1.10.0", "1.2.0", "2.0.0-rc1"]}`}, map[string]string{}
	index := "entries:\n  shop:\n"
	var local, pinned string
	for _, version := range []string{"1.0.0", "1.10.0", "2.0.0-rc1", "1.2.0"} {
		local, archives[version] = archiveOf(t, version)
		archive, config := archives[version], `{"name": "shop"}`
		index += fmt.Sprintf("  - {version: %s, digest: %s, urls: [shop-%[1]s.tgz]}\n", version, strings.TrimPrefix(digest(archive), "sha256:"))
		manifest := fmt.Sprintf(`{"schemaVersion": 2, "config": {"mediaType": %q, "digest": %q, "size": %d}, "layers": [{"mediaType": %q, "digest": %q, "size": %d}]}`,
			registry.ConfigMediaType, digest(config), len(config), registry.ChartLayerMediaType, digest(archive), len(archive))
		pinned = digest(manifest)
		files["/stable/shop-"+version+".tgz"] = archive
		files["/v2/team/shop/manifests/"+version], files["/v2/team/shop/manifests/"+pinned] = manifest, manifest
		files["/v2/team/shop/blobs/"+digest(config)], files["/v2/team/shop/blobs/"+digest(archive)] = config, archive
	}
	elsewhere := serve(t, map[string]string{"/shop.tgz": archives["1.0.0"]}, false)
	files["/stable/index.yaml"] = index + "  moved:\n  - {version: 1.0.0, urls: [" + elsewhere + "/shop.tgz]}\n" +
		"  altered:\n  - {version: 1.0.0, digest: abc, urls: [shop-1.0.0.tgz]}\n"
	server := serve(t, files, true)
	host := strings.TrimPrefix(server, "http://")
	for variable, content := range map[string]string{
		"HELM_REPOSITORY_CONFIG": "repositories: [{name: stable, url: '" + server + "/stable', username: ann, password: hunter2}]",
		"HELM_REGISTRY_CONFIG":   fmt.Sprintf(`{"auths": {%q: {"auth": %q}}}`, host, base64.StdEncoding.EncodeToString([]byte("ann:hunter2"))),
	} {
		t.Setenv(variable, filepath.Join(t.TempDir(), "config"))
		require.NoError(t, os.WriteFile(os.Getenv(variable), []byte(content), 0o600))
	}
	t.Setenv("DOCKER_CONFIG", t.TempDir())

	oci := "oci://" + host + "/team/shop"
	for location, version := range map[Location]string{
		{Path: local}:                                                   "1.2.0",
		{Path: "stable/shop"}:                                           "1.10.0",
		{Path: "stable/shop", Version: "~1.2"}:                          "1.2.0",
		{Path: "stable/shop", Version: "2.0.0-rc1"}:                     "2.0.0-rc1",
		{Path: "stable/moved"}:                                          "1.0.0",
		{Path: "shop", Repo: server + "/stable/"}:                       "1.10.0",
		{Path: server + "/stable/shop-1.0.0.tgz"}:                       "1.0.0",
		{Path: "http://ann:hunter2@" + host + "/stable/shop-1.0.0.tgz"}: "1.0.0",
		{Path: oci}:                                     "1.10.0",
		{Path: oci + ":1.0.0", PlainHTTP: true}:         "1.0.0",
		{Path: oci, Version: "1.2.x"}:                   "1.2.0",
		{Path: oci + "@" + pinned}:                      "1.2.0",
		{Path: "shop", Repo: "oci://" + host + "/team"}: "1.10.0",
	} {
		assert.True(t, location.IsChart(), "%v", location)
		if c, err := Open(t.Context(), location); assert.NoError(t, err, "%v", location) {
			assert.Equal(t, version, c.metadata.Version, "%v", location)
			assert.Equal(t, digest(archives[version]), c.digest, "%v", location)
			assert.NotContains(t, c.source, "hunter2")
		}
	}
	for location, want := range map[Location]string{
		{Path: "stable/shop", Version: "3.0.0"}: `no version matches "3.0.0"`,
		{Path: "stable/nothing"}:                `has no chart "nothing"`,
		{Path: "stable/altered"}:                "does not have the digest",
		{Path: "shop", Repo: server + "/other"}: "401 Unauthorized; give the login",
		{Path: oci + ":9.0.0"}:                  "not found",
	} {
		_, err := Open(t.Context(), location)
		assert.ErrorContains(t, err, want, "%v", location)
	}
}
