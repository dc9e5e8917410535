package chart

import (
	"bytes"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"helm.sh/helm/v4/pkg/chart/common"
	helm "helm.sh/helm/v4/pkg/chart/v2"
)

// seal returns a digest of a definition's meaning and of all that the rendering took from outside the chart. What it
// looked up of its own objects is left out, since those are there only once it has been applied.
func (j *job) seal(r rendering, meaning string) string {
	own := map[query]bool{}
	for _, o := range r.objects() {
		own[query{kind: o.GetKind(), name: o.GetName()}] = true
	}
	answers, sealed := slices.Clone(r.asked.served), map[query]bool{}
	for _, q := range r.asked.lookups {
		if !own[query{kind: q.kind, name: q.name}] && !sealed[q] {
			sealed[q] = true
			answers = append(answers, fmt.Sprintf("%q %x", q, sha256.Sum256(gistOf(q, j.informant.found[q]))))
		}
	}
	slices.Sort(answers)
	inputs := fmt.Sprintf("%q", []string{
		j.chart.digest, j.Values.canonical(), j.Name, j.Namespace, fmt.Sprint(j.CreateNamespace, j.SkipCRDs),
		r.asked.version, r.asked.apis, strings.Join(slices.Compact(answers), "\n"),
	})
	return fmt.Sprintf("%x", sha256.Sum256([]byte(inputs+meaning)))
}

// gistOf returns a list's items without the list's own version, which moves with every write to the cluster.
func gistOf(q query, answer json.RawMessage) []byte {
	var list struct{ Items json.RawMessage }
	if q.name == "" && json.Unmarshal(answer, &list) == nil {
		return list.Items
	}
	return answer
}

// asksByName reports whether a chart and its values use .Capabilities.APIVersions only to call Has. Then just the APIs
// that it names go into the seal, and another team's new CRD does not renew its random text.
func asksByName(c *helm.Chart, values string) bool {
	usesList := func(text []byte) bool {
		return bytes.Count(text, []byte(".APIVersions")) > bytes.Count(text, []byte(".APIVersions.Has"))
	}
	return !usesList([]byte(values)) &&
		!slices.ContainsFunc(slices.Concat(c.Templates, c.Files), func(f *common.File) bool { return usesList(f.Data) }) &&
		!slices.ContainsFunc(c.Dependencies(), func(sub *helm.Chart) bool { return !asksByName(sub, "") })
}
