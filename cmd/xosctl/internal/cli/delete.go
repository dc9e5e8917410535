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

	"github.com/xosync/xosync/cmd/xosctl/internal/await"
	"github.com/xosync/xosync/cmd/xosctl/internal/records"
	"github.com/xosync/xosync/cmd/xosctl/internal/render"
	"github.com/xosync/xosync/models"
	"github.com/xosync/xosync/pkg/recipe"
)

func init() { register(groupEdit, deleteCommand) }

type deleteFlags struct {
	files  fileFlags
	scope  records.Scope
	write  writeFlags
	yes    bool
	grace  int64
	claims bool
}

func deleteCommand(a *app) *cobra.Command {
	var f deleteFlags
	cmd := &cobra.Command{
		Use:   "delete (MODEL NAME... | -f PATH)",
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
			if (len(args) == 0) == (len(f.files.paths) == 0) {
				return usage(cmd)
			}
			plan := planNamedDeletion(cmd, args, f.scope)
			if len(args) == 0 {
				var err error
				if plan, err = a.planFileDeletion(cmd.Context(), &f); err != nil {
					return err
				}
			}
			return a.delete(cmd.Context(), &f, plan)
		},
	}
	f.files.add(cmd)
	addScopeFlags(cmd, &f.scope)
	f.write.add(cmd)
	cmd.Flags().BoolVarP(&f.yes, "yes", "y", false, "do not ask, and confirm a mass delete, which xosync would otherwise hold")
	cmd.Flags().Int64Var(&f.grace, "grace-period", -1, "`seconds` that pods get to end; -1 leaves it to the record and the pod")
	cmd.Flags().BoolVar(&f.claims, "delete-claims", false, "delete a StatefulSet's volume claims with it")
	return cmd
}

func planNamedDeletion(cmd *cobra.Command, args []string, scope records.Scope) planner {
	return func(g *records.Graph) (plan recipe.Plan, err error) {
		found, err := findAll(cmd, g, args, scope)
		for _, r := range found {
			if r.GetWriteProtect() && !r.GetDeleted() {
				return nil, fmt.Errorf("%s is write-protected; first run `xosctl set %s write_protect=false`", records.Label(r), records.Ref(r))
			}
			plan = append(plan, recipe.Delete(r))
		}
		return plan, err
	}
}

// planFileDeletion plans for all files at once, last first, since the records of one may cascade into another's.
func (a *app) planFileDeletion(ctx context.Context, f *deleteFlags) (planner, error) {
	f.files.namespace, f.files.deleting = f.scope.Namespace, true
	s, err := a.load(ctx, &f.files)
	for i := range s.resources {
		s.resources[i].Service = f.scope.Service
		if f.scope.Namespace != "" {
			s.resources[i].Options = func(o *models.Options) { o.Namespace = f.scope.Namespace }
		}
	}
	return func(g *records.Graph) (recipe.Plan, error) {
		plan, err := planResourceDeletion(s.resources...)(g)
		if err != nil {
			return nil, err
		}
		for _, r := range slices.Backward(s.recipes) {
			changes, err := r.PlanDelete(ctx, a.core)
			if err != nil {
				return nil, err
			}
			plan = append(plan, changes...)
		}
		doomed := map[models.Key]bool{}
		for _, r := range deletions(plan) {
			doomed[models.KeyOf(r)] = false
		}
		return slices.DeleteFunc(plan, func(change recipe.Change) bool {
			listed, goes := doomed[models.KeyOf(change.Record)]
			if change.Action == recipe.Deleted {
				doomed[models.KeyOf(change.Record)] = true
			}
			return listed || goes && change.Action == recipe.Kept
		}), nil
	}, err
}

func deletions(plan recipe.Plan) (list []models.Record) {
	for _, change := range plan {
		if change.Action == recipe.Deleted {
			list = append(list, change.Record)
		}
	}
	return list
}

func (a *app) delete(ctx context.Context, f *deleteFlags, plan planner) error {
	g, err := a.graph(ctx)
	if err != nil {
		return err
	}
	changes, err := plan(g)
	if err != nil {
		return err
	}
	named := deletions(changes)
	cascade := g.Cascade(named)
	doomed := slices.Concat(named, cascade)
	outliving := await.Outliving(g, doomed)
	if g.Err() != nil {
		return g.Err()
	}
	for _, r := range cascade {
		if r.GetWriteProtect() {
			return fmt.Errorf("this would delete %s too, which is write-protected; first run `xosctl set %s write_protect=false`", records.Label(r), records.Ref(r))
		}
	}
	agreed, err := a.confirm(g, f, named, cascade)
	if err != nil {
		return err
	}
	var confirmed []models.Record
	if agreed && !f.write.dryRun {
		confirmed = doomed
	}
	// The records that were shown are the ones to go, whatever has their names by now.
	err = a.confirming(ctx, confirmed, func() error {
		_, err := a.commit(ctx, f.write.dryRun, func(g *records.Graph) (recipe.Plan, error) {
			options, err := f.planOptions(g, doomed)
			return append(options, slices.DeleteFunc(slices.Clone(changes), func(c recipe.Change) bool { return c.Record.GetDeleted() })...), err
		})
		return err
	})
	if err != nil {
		return err
	}
	a.report(changes, f.write)
	if err := a.settle(ctx, f.write, changes); err != nil || !f.write.wait || f.write.dryRun {
		return err
	}
	return a.await(ctx, await.Ready, outliving, f.write.timeout)
}

// planOptions stores the flags in the records, which is where xosync finds them when it removes the objects.
func (f *deleteFlags) planOptions(g *records.Graph, doomed []models.Record) (plan recipe.Plan, err error) {
	for _, r := range doomed {
		if f.grace < 0 && !f.claims || !models.Leaf(r).Is(models.ServiceInstance) {
			continue
		}
		if r = g.Get(models.Leaf(r), r.GetId()); r == nil {
			continue
		}
		after := models.Clone(r)
		err := models.EditOptions(after, func(o *models.Options) {
			if o.DeleteClaims = o.DeleteClaims || f.claims; f.grace >= 0 {
				o.GracePeriodSeconds = &f.grace
			}
		})
		if err != nil {
			return nil, fmt.Errorf("%s: %w", records.Label(r), err)
		}
		plan = append(plan, recipe.Edit(r, after))
	}
	return plan, nil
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
