package cli

import (
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/xosync/xosync/models"
	"github.com/xosync/xosync/pkg/records"
)

// optionFlags are the flags for a record's options. Those that are not given leave the record's options as they are.
type optionFlags struct {
	flags         *pflag.FlagSet
	given         models.Options
	grace         int64
	ignore        []string
	namespaceFlag string
}

func (f *optionFlags) add(cmd *cobra.Command) { f.addAs(cmd, "namespace", "n") }

// addAs is add for a command whose -n selects records, so that the option needs another flag.
func (f *optionFlags) addAs(cmd *cobra.Command, namespaceFlag, shorthand string) {
	f.namespaceFlag = namespaceFlag
	f.flags = pflag.NewFlagSet("options", pflag.ContinueOnError)
	f.flags.StringVarP(&f.given.Namespace, namespaceFlag, shorthand, "", "`namespace` for objects that name none")
	f.flags.StringVar((*string)(&f.given.Drift), "drift", "", "`mode` for changes made behind the record's back: repair (the default), report or ignore")
	f.flags.StringSliceVar(&f.given.DependsOn, "depends-on", nil, "`records` that must be OK first: NAME of a resource record, or MODEL/NAME")
	f.flags.BoolVar(&f.given.Adopt, "adopt", false, "take over existing objects that no other record holds")
	f.flags.BoolVar(&f.given.Recreate, "recreate", false, "delete and make again an object whose immutable field changes")
	f.flags.BoolVar(&f.given.DeleteClaims, "delete-claims", false, "delete a StatefulSet's volume claims with it")
	f.flags.BoolVar(&f.given.SkipHooks, "no-hooks", false, "run none of a chart's hooks, until --no-hooks=false is given")
	f.flags.StringArrayVar(&f.ignore, "ignore", nil, "leave a field to others, as `KIND[/NAME]:PATH`; may be repeated, and an empty one ends that")
	f.flags.Int64Var(&f.grace, "grace-period", -1, "`seconds` that deleted pods get to end; -1 leaves each its own")
	f.flags.StringVar(&f.given.ServiceAccount, "service-account", "", "write the objects as this `account`: NAME or NAMESPACE/NAME")
	addHealthRulesFlag(f.flags, &f.given.HealthRules, "`file` of rules that say when objects are ready; an empty name removes the rules")
	cmd.Flags().AddFlagSet(f.flags)
	completeFlag(cmd, "drift", words("repair", "report", "ignore"))
}

// changed returns the first of the flags that was given, or "".
func (f *optionFlags) changed() (name string) {
	f.flags.VisitAll(func(flag *pflag.Flag) {
		if flag.Changed && name == "" {
			name = flag.Name
		}
	})
	return name
}

// edit returns the change that the flags make to a record's options, or nil if none was given.
func (f *optionFlags) edit() func(*models.Options) {
	if f.changed() == "" {
		return nil
	}
	return func(o *models.Options) {
		for name, set := range map[string]func(){
			f.namespaceFlag:   func() { o.Namespace = f.given.Namespace },
			"drift":           func() { o.Drift = f.given.Drift },
			"depends-on":      func() { o.DependsOn = dependencies(f.given.DependsOn) },
			"health-rules":    func() { o.HealthRules = f.given.HealthRules },
			"adopt":           func() { o.Adopt = f.given.Adopt },
			"recreate":        func() { o.Recreate = f.given.Recreate },
			"delete-claims":   func() { o.DeleteClaims = f.given.DeleteClaims },
			"no-hooks":        func() { o.SkipHooks = f.given.SkipHooks },
			"ignore":          func() { o.Ignore = ignored(f.ignore) },
			"grace-period":    func() { o.GracePeriodSeconds = gracePeriod(f.grace) },
			"service-account": func() { o.ServiceAccount = f.given.ServiceAccount },
		} {
			if f.flags.Changed(name) {
				set()
			}
		}
	}
}

// ignored reads the flag --ignore. What is wrong with an entry is found when the options are checked.
func ignored(entries []string) (list []models.Ignore) {
	for _, entry := range entries {
		if entry != "" {
			objects, path, _ := strings.Cut(entry, ":")
			kind, name, _ := strings.Cut(objects, "/")
			list = append(list, models.Ignore{Kind: kind, Name: name, Paths: []string{path}})
		}
	}
	return list
}

func gracePeriod(seconds int64) *int64 {
	if seconds < 0 {
		return nil
	}
	return &seconds
}

// dependencies spells out short model names, which only xosctl knows.
func dependencies(entries []string) []string {
	entries = slices.Clone(entries)
	for i, entry := range entries {
		if m, name, err := splitModel(records.ParseModel, []string{entry}); err == nil && len(name) == 1 {
			entries[i] = m.Name + "/" + name[0]
		}
	}
	return entries
}
