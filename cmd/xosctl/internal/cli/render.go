package cli

import (
	"errors"
	"fmt"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/xosync/xosync/pkg/manifest"
	"github.com/xosync/xosync/pkg/ops"
)

func init() { register(groupFiles, renderCommand) }

func renderCommand(a *app) *cobra.Command {
	var files fileFlags
	var output documentFormat
	cmd := &cobra.Command{
		Use:   "render -f PATH",
		Short: "Print the manifests that apply would store; it needs no server",
		Long: `Print the manifests that apply would store for a chart, a kustomization or an application template, or for manifests
once they are checked.

It needs no server, so a chart's lookup finds nothing, as with helm template.
The values of Secrets are printed, since the output is meant to be applied.`,
		Example: `  xosctl render -f template.yaml --name blog --input replicas=2
  xosctl render -f ./chart --name shop -n shop --set replicaCount=2 --kube-version 1.34.0
  xosctl render -f template.yaml --types ./types | kubectl apply -f -`,
		Args: between(0, 0),
		RunE: func(cmd *cobra.Command, _ []string) error {
			s, err := a.load(cmd.Context(), &files)
			if err != nil {
				return err
			}
			if len(s.recipes) > 0 {
				return errors.New("a recipe describes records, not manifests; `xosctl diff -f` shows what it would change")
			}
			if output.json() {
				return a.printObjects(s.resources)
			}
			for i, spec := range s.resources {
				if i > 0 {
					a.out.Linef("---")
				}
				fmt.Fprint(a.out, spec.Definition)
			}
			return nil
		},
	}
	files.add(cmd)
	output.addTo(cmd)
	cmd.Flags().StringVarP(&files.namespace, "namespace", "n", "", "`namespace` that a chart's or a template's objects are to run in")
	return cmd
}

// printObjects writes the objects as one Kubernetes List.
func (a *app) printObjects(resources []ops.Resource) error {
	list := struct {
		APIVersion string                       `json:"apiVersion"`
		Kind       string                       `json:"kind"`
		Items      []*unstructured.Unstructured `json:"items"`
	}{APIVersion: "v1", Kind: "List"}
	for _, spec := range resources {
		documents, err := manifest.Parse([]byte(spec.Definition))
		if err != nil {
			return err
		}
		list.Items = append(list.Items, manifest.Objects(documents)...)
	}
	return printObject(a, list)
}
