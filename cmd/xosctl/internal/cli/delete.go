package cli

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/xosync/xosync/cmd/xosctl/internal/render"
	"github.com/xosync/xosync/models"
	"github.com/xosync/xosync/pkg/ops"
	"github.com/xosync/xosync/pkg/records"
)

func init() { register(groupEdit, deleteCommand) }

const deleteUse = "delete (MODEL NAME... | -f PATH)"

type deleteFlags struct {
	files   fileFlags
	scope   records.Scope
	write   writeFlags
	yes     bool
	grace   int64
	claims  bool
	noHooks bool
}

func deleteCommand(a *app) *cobra.Command {
	var f deleteFlags
	cmd := &cobra.Command{
		Use:   deleteUse,
		Short: "Delete records, those that depend on them, and their objects",
		Long: `Delete records, those that depend on them, and their objects.

It lists what else would go, and asks. Where nobody answers, a deletion by name that takes other records needs --yes.
With -f it asks only on a terminal, and only if records outside the files would go.
A deleted record shows as Deleting until xosync has removed its objects. xosync holds a mass delete for ten minutes,
unless you have answered yes or given --yes.`,
		Example: `  xosctl delete pod web --wait
  xosctl delete namespace staging --dry-run
  xosctl delete resource shop --grace-period 0 --yes
  xosctl delete -f recipe.yaml`,
		ValidArgsFunction: a.completeRecords,
		RunE: func(cmd *cobra.Command, args []string) error {
			preview, err := a.previewDeletion(cmd, args, &f)
			if err != nil {
				return err
			}
			return a.delete(cmd.Context(), &f, preview)
		},
	}
	f.add(cmd)
	f.write.add(cmd)
	return cmd
}

func (f *deleteFlags) add(cmd *cobra.Command) {
	f.files.add(cmd)
	addScopeFlags(cmd, &f.scope)
	cmd.Flags().BoolVarP(&f.yes, "yes", "y", false, "do not ask, and confirm a mass delete, which xosync would otherwise hold")
	cmd.Flags().Int64Var(&f.grace, "grace-period", -1, "`seconds` that pods get to end; -1 leaves it to the record and the pod")
	cmd.Flags().BoolVar(&f.claims, "delete-claims", false, "delete a StatefulSet's volume claims with it")
	cmd.Flags().BoolVar(&f.noHooks, "no-hooks", false, "run none of a chart's delete hooks; this also frees a deletion that waits for one")
}

func (f *deleteFlags) options(confirmed bool) ops.DeleteOptions {
	return ops.DeleteOptions{GracePeriod: gracePeriod(f.grace), Claims: f.claims, SkipHooks: f.noHooks, Confirmed: confirmed}
}

// previewDeletion finds the records that the arguments or the files name, and those that would go with them.
func (a *app) previewDeletion(cmd *cobra.Command, args []string, f *deleteFlags) (preview ops.Preview, err error) {
	if (len(args) == 0) == (len(f.files.paths) == 0) {
		return preview, usage(cmd)
	}
	op := planNamedDeletion(cmd, args, f.scope)
	if len(args) == 0 {
		if op, err = a.planFileDeletion(cmd.Context(), f); err != nil {
			return preview, err
		}
	}
	core, err := a.client()
	if err != nil {
		return preview, err
	}
	return ops.Compute(cmd.Context(), core, op)
}

func planNamedDeletion(cmd *cobra.Command, args []string, scope records.Scope) ops.Operation {
	return func(g *records.Graph) (ops.Plan, error) {
		found, err := findAll(cmd, g, args, scope)
		if err != nil {
			return nil, err
		}
		return ops.Delete(found...)(g)
	}
}

// planFileDeletion plans for all files at once, last first, since the records of one may cascade into another's.
func (a *app) planFileDeletion(ctx context.Context, f *deleteFlags) (ops.Operation, error) {
	f.files.namespace, f.files.deleting = f.scope.Namespace, true
	s, err := a.load(ctx, &f.files)
	for i := range s.resources {
		s.resources[i].Service = f.scope.Service
		if f.scope.Namespace != "" {
			s.resources[i].Options = func(o *models.Options) { o.Namespace = f.scope.Namespace }
		}
	}
	parts := []ops.Operation{ops.Remove(s.resources...)}
	for _, r := range slices.Backward(s.recipes) {
		parts = append(parts, r.Remove)
	}
	return ops.DeleteAll(parts...), err
}

func (a *app) delete(ctx context.Context, f *deleteFlags, preview ops.Preview) error {
	for _, ref := range preview.Cleared {
		a.notef("%s stays, and loses its %s.", render.Line(placed(preview.Graph, ref.Record)), ref.Link.Relation)
	}
	agreed, err := a.confirm(preview.Graph, f, preview.Plan.Deleted(), preview.Taken)
	if err != nil {
		return err
	}
	return a.write(ctx, f.write, preview.Delete(f.options(agreed)))
}

// confirm shows the cascade, and fails unless the deletion is to go ahead. It reports whether the user has said yes.
func (a *app) confirm(g *records.Graph, f *deleteFlags, named, cascade []models.Record) (agreed bool, err error) {
	const mostShown = 50
	if len(cascade) > 0 {
		a.notef("These depend on what is deleted, and go with it:")
	}
	for i, r := range cascade {
		if i == mostShown && !f.write.dryRun {
			a.notef("  and %d more, which --dry-run lists", len(cascade)-i)
			break
		}
		a.notef("  %s", render.Line(placed(g, r)))
	}
	file, isFile := a.in.(*os.File)
	terminal := isFile && term.IsTerminal(int(file.Fd()))
	if f.yes || f.write.dryRun || len(f.files.paths) > 0 && (!terminal || len(cascade) == 0) {
		return f.yes, nil
	}
	what := render.Line(placed(g, named[0]))
	if others := len(named) + len(cascade) - 1; others > 0 {
		what += fmt.Sprintf(" and %d more", others)
	}
	question := fmt.Sprintf("Delete %s? [y/N] ", what)
	if terminal {
		fmt.Fprint(a.err, question)
	}
	answer, _ := bufio.NewReader(a.in).ReadString('\n') // Input that has ended is no answer.
	switch word := strings.ToLower(strings.TrimSpace(answer)); {
	case word == "y" || word == "yes" || answer == "" && !terminal && len(cascade) == 0:
		return answer != "", nil
	case answer == "" && !terminal:
		return false, errors.New("nothing was deleted, since there is nobody to ask; add --yes to delete all of these")
	default:
		return false, errors.New("nothing was deleted")
	}
}

// placed is a record's label with its namespace.
func placed(g *records.Graph, r models.Record) string {
	if namespace := g.Namespace(r); namespace != "" && models.Leaf(r) != models.TrustDomain {
		return records.Label(r) + " in " + namespace
	}
	return records.Label(r)
}
