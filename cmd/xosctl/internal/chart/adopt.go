package chart

import (
	"bytes"
	"compress/gzip"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"helm.sh/helm/v4/pkg/chart/common"
	helm "helm.sh/helm/v4/pkg/chart/v2"
)

// installed is a revision of a release, as Helm keeps it in a Secret.
type installed struct {
	Revision int                     `json:"version"`
	Info     struct{ Status string } `json:"info"`
	Chart    helm.Chart              `json:"chart"`
	Values   table                   `json:"config"`
	Manifest string                  `json:"manifest"`
}

// findInstalled returns the revisions of Helm's release from the last that was deployed on, oldest first, or nil.
func (j *job) findInstalled() []installed {
	var secrets struct {
		Items []struct {
			Metadata struct{ Labels map[string]string }
			Data     struct{ Release []byte }
		}
	}
	answer, err := j.Cluster.Lookup(j.informant.ctx, "v1", "Secret", j.Namespace, "")
	if err == nil {
		err = json.Unmarshal(answer, &secrets)
	}
	var revisions []installed
	for _, secret := range secrets.Items {
		if labels := secret.Metadata.Labels; err == nil && labels["owner"] == "helm" && labels["name"] == j.Name {
			var revision installed
			revision, err = decodeInstalled(secret.Data.Release)
			revisions = append(revisions, revision)
		}
	}
	if err != nil {
		j.warn(fmt.Sprintf("Helm's release cannot be read, so the chart is rendered without it, and objects that only the release has stay behind: %v", err))
		return nil
	}
	slices.SortFunc(revisions, func(a, b installed) int { return a.Revision - b.Revision })
	for i, revision := range slices.Backward(revisions) {
		switch revision.Info.Status {
		case "deployed":
			return revisions[i:]
		case "uninstalled":
			return nil
		}
	}
	return revisions
}

func decodeInstalled(encoded []byte) (revision installed, err error) {
	unpacked, err := gzip.NewReader(base64.NewDecoder(base64.StdEncoding, bytes.NewReader(encoded)))
	if err != nil {
		return revision, err
	}
	data, err := readBounded(unpacked)
	if err != nil {
		return revision, err
	}
	return revision, json.Unmarshal(data, &revision)
}

// adopt continues Helm's release. With the same chart and values its objects are taken as Helm rendered them, so that
// nothing random changes. Else it is upgraded, and the objects that it drops are held for one revision, since xosync
// deletes only what it has made its own.
func (j *job) adopt(revisions []installed) (Result, error) {
	last := revisions[len(revisions)-1]
	if strings.HasPrefix(last.Info.Status, "pending") || last.Info.Status == "uninstalling" {
		return Result{}, fmt.Errorf("Helm's release %s is %s; let Helm finish, or run `helm rollback`", j.Name, last.Info.Status) //nolint:staticcheck // A name.
	}
	if j.ReuseValues || len(j.Values.data) == 0 && len(last.Values) > 0 {
		j.Values = j.Values.over(Values{data: last.Values})
		j.warn("the values of Helm's release are kept for this revision; give them from now on, or add --reuse-values")
	}
	var held []object
	for _, revision := range revisions {
		objects, err := readObjects("Helm's release", revision.Manifest)
		if held = append(held, objects...); err != nil {
			return Result{}, err
		}
	}
	same, err := j.isInstalled(last)
	if err != nil {
		return Result{}, err
	}
	j.warn(fmt.Sprintf("this takes over Helm's release at revision %d. Once the record is OK, make Helm forget it, and do not run `helm uninstall`:\n"+
		"  kubectl delete secret -n %s -l owner=helm,name=%s", last.Revision, j.Namespace, j.Name))
	revision := last.Revision
	if !same {
		revision++
	}
	r, err := j.render(revision)
	if err != nil {
		return Result{}, err
	}
	if same {
		r.ordinary = held
	}
	return j.result(r, revision, j.leftovers(held, r.objects()))
}

// isInstalled reports whether a revision runs this chart with these values. Helm keeps no copy of the subcharts.
func (j *job) isInstalled(revision installed) (bool, error) {
	c, err := j.chart.fresh()
	if err != nil {
		return false, err
	}
	j.chart.unused = c
	theirs := &revision.Chart
	// Helm adds the values of subcharts to the defaults that it keeps.
	sameDefaults := true
	for key, value := range c.Values {
		isSubchart := slices.ContainsFunc(c.Metadata.Dependencies, func(d *helm.Dependency) bool { return d.Name == key || d.Alias == key })
		sameDefaults = sameDefaults && (isSubchart || compactJSON(value) == compactJSON(theirs.Values[key]))
	}
	files := func(c *helm.Chart) []*common.File { return slices.Concat(c.Templates, c.Files) }
	return revision.Info.Status == "deployed" && theirs.Metadata != nil && sameDefaults &&
		theirs.Name() == c.Name() && theirs.Metadata.Version == c.Metadata.Version && theirs.AppVersion() == c.AppVersion() &&
		digestOf(files(theirs)) == digestOf(files(c)) && Values{data: revision.Values}.canonical() == j.Values.canonical(), nil
}

// leftovers returns the objects that Helm's release holds and the new revision lacks.
func (j *job) leftovers(held, wanted []object) (left []object) {
	seen := map[identity]bool{}
	for _, o := range wanted {
		seen[o.identity(j.Namespace)] = true
	}
	var names []string
	for _, o := range held {
		if id := o.identity(j.Namespace); !seen[id] {
			seen[id], left, names = true, append(left, o), append(names, o.GetKind()+"/"+o.GetName())
		}
	}
	if len(left) > 0 {
		j.warn("the chart no longer has " + strings.Join(names, ", ") + "; the record takes them over too, and the next apply deletes them")
	}
	return left
}
