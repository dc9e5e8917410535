package chart

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"helm.sh/helm/v4/pkg/chart/common"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	kubejson "k8s.io/apimachinery/pkg/util/json"

	"github.com/xosync/xosync/models"
)

// Cluster answers what a chart asks. It is an *ops.Cluster.
type Cluster interface {
	Capabilities(ctx context.Context) (models.Capabilities, error)
	Lookup(ctx context.Context, apiVersion, kind, namespace, name string) (json.RawMessage, error)
}

// Assumptions are what the user says of the cluster, which is then not asked for that.
type Assumptions struct {
	// KubeVersion stands for all capabilities: that version, the built-in APIs, and APIVersions.
	KubeVersion string
	// APIVersions count as served, beside the others.
	APIVersions []string
	// NoLookup has lookup find nothing.
	NoLookup bool
}

// query is what a template gives to lookup.
type query struct{ apiVersion, kind, namespace, name string }

// informant answers the templates of one Release, and asks the cluster each question once and only if a template does.
type informant struct {
	ctx context.Context
	// cluster is nil where the chart is only rendered.
	cluster Cluster
	assumed Assumptions
	warn    func(string)

	known   *common.Capabilities
	unknown error
	found   map[query]json.RawMessage
}

func (in *informant) capabilities() (*common.Capabilities, error) {
	if in.known == nil && in.unknown == nil {
		in.known, in.unknown = in.askCapabilities()
	}
	return in.known, in.unknown
}

func (in *informant) askCapabilities() (*common.Capabilities, error) {
	caps := common.DefaultCapabilities.Copy()
	version := cmp.Or(in.assumed.KubeVersion, caps.KubeVersion.Version)
	if in.cluster != nil && in.assumed.KubeVersion == "" {
		real, err := in.cluster.Capabilities(in.ctx)
		if err != nil {
			return nil, err
		}
		version, caps.APIVersions = real.Version, real.APIVersions
	}
	parsed, err := common.ParseKubeVersion(version)
	if err != nil {
		return nil, fmt.Errorf("%q is no version of Kubernetes, such as 1.34.0", version)
	}
	caps.KubeVersion, caps.APIVersions = *parsed, slices.Concat(caps.APIVersions, in.assumed.APIVersions)
	return caps, nil
}

func (in *informant) lookup(q query) (json.RawMessage, error) {
	switch {
	case in.found[q] != nil:
		return in.found[q], nil
	case in.assumed.NoLookup:
		return json.RawMessage("{}"), nil
	case in.cluster == nil:
		in.warn("the chart uses lookup, which finds nothing here; apply and plan ask the cluster")
		return json.RawMessage("{}"), nil
	}
	answer, err := in.cluster.Lookup(in.ctx, q.apiVersion, q.kind, q.namespace, q.name)
	in.found[q] = answer
	return answer, err
}

// inquiry is what one rendering has asked.
type inquiry struct {
	*informant
	// ownAPIs are those of the chart's crds/, which Helm installs before it renders.
	ownAPIs []string

	lookups []query
	// version and apis are the capabilities that were read, as text.
	version, apis string
	// refusal is kept here because a template can swallow an error, as toYaml does.
	refusal error
}

// lookupFunc is the template function lookup.
func (i *inquiry) lookupFunc(apiVersion, kind, namespace, name string) (found table, err error) {
	q := query{apiVersion, kind, namespace, name}
	answer, err := i.lookup(q)
	if err != nil {
		i.refusal = fmt.Errorf("the chart looks up %s, and the cluster cannot be asked for that: %w\n"+
			"Give the chart a value in place of what it looks up, or add --no-lookup to have it find nothing, which makes generated passwords anew",
			strings.TrimSpace(kind+" "+strings.Trim(namespace+"/"+name, "/")), err)
		return nil, i.refusal
	}
	i.lookups = append(i.lookups, q)
	return found, kubejson.Unmarshal(answer, &found)
}

func (i *inquiry) read(version, apis bool) (*common.Capabilities, error) {
	caps, err := i.capabilities()
	if err != nil {
		i.refusal = fmt.Errorf("the chart reads .Capabilities, and the cluster cannot be asked for them: %w\n"+
			"State them with --kube-version, and with --api-versions for the APIs that are not built in", err)
		return nil, i.refusal
	}
	if version {
		i.version = caps.KubeVersion.Version
	}
	if apis && i.cluster != nil {
		if i.assumed.KubeVersion != "" && len(i.assumed.APIVersions) == 0 {
			i.warn("the chart asks which APIs are served, and with --kube-version only the built-in ones count; name others with --api-versions")
		}
		caps = caps.Copy()
		caps.APIVersions = slices.Compact(slices.Sorted(slices.Values(slices.Concat(caps.APIVersions, i.ownAPIs))))
		i.apis = strings.Join(caps.APIVersions, " ")
	}
	return caps, nil
}

// lazyCapabilities is .Capabilities. Its field is exported so that it survives a template's deepCopy.
type lazyCapabilities struct {
	Read func(version, apis bool) (*common.Capabilities, error)
}

func (c lazyCapabilities) KubeVersion() (*common.KubeVersion, error) {
	caps, err := c.Read(true, false)
	if err != nil {
		return nil, err
	}
	return &caps.KubeVersion, nil
}

func (c lazyCapabilities) APIVersions() (common.VersionSet, error) {
	caps, err := c.Read(false, true)
	if err != nil {
		return nil, err
	}
	return caps.APIVersions, nil
}

// HelmVersion has a type that Helm does not export.
func (lazyCapabilities) HelmVersion() any { return common.DefaultCapabilities.HelmVersion }

// String is for charts that tell Helm's version by the printed form of .Capabilities, which ends with it.
func (c lazyCapabilities) String() string {
	caps, _ := c.Read(true, true) // The inquiry keeps the error.
	return fmt.Sprint(caps)
}

func (c lazyCapabilities) MarshalJSON() ([]byte, error) {
	caps, err := c.Read(true, true)
	if err != nil {
		return nil, err
	}
	return json.Marshal(caps)
}

// apisOf returns what the CRDs among the objects serve, as Capabilities lists it.
func apisOf(objects []object) (apis []string) {
	for _, o := range objects {
		group, _, _ := unstructured.NestedString(o.Object, "spec", "group")
		kind, _, _ := unstructured.NestedString(o.Object, "spec", "names", "kind")
		versions, _, _ := unstructured.NestedFieldNoCopy(o.Object, "spec", "versions")
		list, _ := versions.([]any)
		for _, entry := range list {
			if version, _ := entry.(table); o.GetKind() == crdKind && version["served"] == true {
				api := fmt.Sprint(group, "/", version["name"])
				apis = append(apis, api, api+"/"+kind)
			}
		}
	}
	return apis
}
