package cli

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/xosync/xosync/cmd/xosctl/internal/contexts"
	"github.com/xosync/xosync/models"
	"github.com/xosync/xosync/pkg/records"
)

func init() { register(groupOther, completionCommand) }

// completionTimeout keeps a core that does not answer from freezing the user's shell.
const completionTimeout = 3 * time.Second

func completionCommand(a *app) *cobra.Command {
	return &cobra.Command{
		Use:   "completion (bash | zsh | fish | powershell)",
		Short: "Print a script that completes commands, models, names and fields",
		Example: `  source <(xosctl completion bash)
  xosctl completion zsh > "${fpath[1]}/_xosctl"
  xosctl completion fish > ~/.config/fish/completions/xosctl.fish`,
		Args:      between(1, 1),
		ValidArgs: []string{"bash", "zsh", "fish", "powershell"},
		RunE: func(cmd *cobra.Command, args []string) error {
			switch args[0] {
			case "bash":
				return cmd.Root().GenBashCompletionV2(a.out, true)
			case "zsh":
				return cmd.Root().GenZshCompletion(a.out)
			case "fish":
				return cmd.Root().GenFishCompletion(a.out, true)
			case "powershell":
				return cmd.Root().GenPowerShellCompletionWithDesc(a.out)
			}
			return fmt.Errorf("there is no completion for %q; choose bash, zsh, fish or powershell", args[0])
		},
	}
}

func completeFlag(cmd *cobra.Command, flag string, complete cobra.CompletionFunc) {
	if err := cmd.RegisterFlagCompletionFunc(flag, complete); err != nil {
		panic(err)
	}
}

func words(choices ...string) cobra.CompletionFunc {
	return cobra.FixedCompletions(choices, cobra.ShellCompDirectiveNoFileComp)
}

func starting(typed string, choices []string) []string {
	return slices.DeleteFunc(choices, func(choice string) bool { return !strings.HasPrefix(choice, typed) })
}

func completeModels(_ *cobra.Command, args []string, typed string) (choices []string, _ cobra.ShellCompDirective) {
	for _, m := range models.All() {
		if len(args) == 0 {
			choices = append(choices, records.ModelWord(m)+"\t"+m.Description)
			if long := strings.ToLower(m.Name); typed != "" && long != records.ModelWord(m) {
				choices = append(choices, long+"\t"+m.Description)
			}
		}
	}
	return starting(strings.ToLower(typed), choices), cobra.ShellCompDirectiveNoFileComp
}

// completeRecords completes MODEL NAME...
func (a *app) completeRecords(cmd *cobra.Command, args []string, typed string) ([]string, cobra.ShellCompDirective) {
	if len(args) == 0 {
		return completeModels(cmd, args, typed)
	}
	var names []string
	ctx, cancel := context.WithTimeout(cmd.Context(), completionTimeout)
	defer cancel()
	if m, err := records.ParseModel(args[0]); err == nil {
		if g, err := a.graph(ctx); err == nil {
			for _, r := range g.All(m) {
				names = append(names, records.Name(r))
			}
		}
	}
	return starting(typed, names), cobra.ShellCompDirectiveNoFileComp
}

// completeResource completes the name of a resource record, as the first argument.
func (a *app) completeResource(cmd *cobra.Command, args []string, typed string) ([]string, cobra.ShellCompDirective) {
	if len(args) > 0 {
		return nil, cobra.ShellCompDirectiveNoFileComp
	}
	return a.completeRecords(cmd, []string{models.KubernetesResourceInstance.Name}, typed)
}

// completeFields completes MODEL NAME FIELD=...
func (a *app) completeFields(cmd *cobra.Command, args []string, typed string) (choices []string, _ cobra.ShellCompDirective) {
	if len(args) < 2 {
		return a.completeRecords(cmd, args, typed)
	}
	if m, err := records.ParseModel(args[0]); err == nil {
		for _, f := range m.Fields {
			if records.Settable(f) {
				choices = append(choices, records.FieldWord(f)+"=")
			}
		}
	}
	return starting(typed, choices), cobra.ShellCompDirectiveNoFileComp | cobra.ShellCompDirectiveNoSpace
}

func completeContexts(_ *cobra.Command, _ []string, typed string) (names []string, _ cobra.ShellCompDirective) {
	if saved, err := contexts.Load(); err == nil {
		names = saved.Names()
	}
	return starting(typed, names), cobra.ShellCompDirectiveNoFileComp
}
