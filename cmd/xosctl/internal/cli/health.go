package cli

import (
	"errors"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/xosync/xosync/cmd/xosctl/internal/input"
	"github.com/xosync/xosync/models"
	"github.com/xosync/xosync/pkg/healthrules"
	"github.com/xosync/xosync/pkg/readiness"
)

func init() { register(groupFiles, healthCommand) }

func healthCommand(a *app) *cobra.Command {
	var (
		paths     []string
		recursive bool
		ownRules  models.HealthRules
		output    listFormat
	)
	cmd := &cobra.Command{
		Use:   "health -f PATH",
		Short: "Say whether Kubernetes objects are ready, as xosync would; it needs no server",
		Long: `Say whether Kubernetes objects are Ready, Waiting, Failed or Unknown, by the rules that xosync uses.

It needs no server, so the objects must come with their status. The exit status is 0 whatever their states are.`,
		Example: `  kubectl get certificates -A -o yaml | xosctl health -f -
  xosctl health -f widget.yaml --health-rules rules.yaml -o json`,
		Args: between(0, 0),
		RunE: func(cmd *cobra.Command, _ []string) error {
			if len(paths) == 0 {
				return errors.New("name a file or a directory with -f, or standard input with -f -")
			}
			rules, err := healthrules.Compile(ownRules)
			if err != nil {
				return err
			}
			files, err := input.Read(cmd.Context(), paths, recursive, a.in, func(notice string) { a.notef("%s", notice) })
			if err != nil {
				return err
			}
			objects, err := input.LiveObjects(files)
			if err != nil {
				return err
			}
			results := judgeAll(objects, rules)
			if output.json() {
				return printJSON(a, results)
			}
			a.out.Table(append([][]string{{"OBJECT", "NAMESPACE", "STATE", "MESSAGE"}}, a.objectRows("", results)...))
			return nil
		},
	}
	cmd.Flags().StringArrayVarP(&paths, "filename", "f", nil, "`path` of a file or a directory, or - for standard input")
	cmd.Flags().BoolVarP(&recursive, "recursive", "R", false, "read subdirectories too")
	addHealthRulesFlag(cmd.Flags(), &ownRules, "`file` of health rules to use over the built-in ones")
	output.addTo(cmd)
	return cmd
}

// addHealthRulesFlag reads the file as the flag is parsed. Several files add up, and "" adds nothing.
func addHealthRulesFlag(flags *pflag.FlagSet, rules *models.HealthRules, usage string) {
	flags.Func("health-rules", usage, func(path string) error {
		if path == "" {
			return nil
		}
		more, err := healthrules.ReadFile(path)
		*rules = append(*rules, more...)
		return err
	})
}

// judgeAll expects a status of every custom kind, unless the kind's definition is among the objects and has none.
func judgeAll(objects []*unstructured.Unstructured, rules *readiness.Rules) (results []models.ObjectResult) {
	statusless := map[schema.GroupVersionKind]bool{}
	for _, o := range objects {
		for _, kind := range kindsWithoutStatus(o) {
			statusless[kind] = true
		}
	}
	for _, o := range objects {
		verdict := rules.Judge(o, !statusless[o.GroupVersionKind()])
		results = append(results, models.ObjectResult{
			APIVersion: o.GetAPIVersion(), Kind: o.GetKind(), Namespace: o.GetNamespace(), Name: o.GetName(),
			State: models.ObjectState(verdict.State.String()), Message: verdict.Reason,
		})
	}
	return results
}

// kindsWithoutStatus returns the versions of a CustomResourceDefinition that have no status subresource.
func kindsWithoutStatus(o *unstructured.Unstructured) (kinds []schema.GroupVersionKind) {
	if o.GetKind() != "CustomResourceDefinition" {
		return nil
	}
	group, _, _ := unstructured.NestedString(o.Object, "spec", "group")
	kind, _, _ := unstructured.NestedString(o.Object, "spec", "names", "kind")
	field, _, _ := unstructured.NestedFieldNoCopy(o.Object, "spec", "versions")
	versions, _ := field.([]any)
	for _, item := range versions {
		version, _ := item.(map[string]any)
		name, _ := version["name"].(string)
		if _, has, _ := unstructured.NestedFieldNoCopy(version, "subresources", "status"); !has {
			kinds = append(kinds, schema.GroupVersionKind{Group: group, Version: name, Kind: kind})
		}
	}
	return kinds
}
