package cli

import (
	"cmp"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/xosync/xosync/cmd/xosctl/internal/contexts"
	"github.com/xosync/xosync/cmd/xosctl/internal/render"
	"github.com/xosync/xosync/pkg/coreclient"
)

func init() { register(groupOther, contextCommand) }

func contextCommand(a *app) *cobra.Command {
	var output listFormat
	list := func(*cobra.Command, []string) error { return a.listContexts(output) }
	cmd := &cobra.Command{
		Use:     "context (list | set | use | delete)",
		Aliases: []string{"contexts", "config"},
		Short:   "Save how to reach several cores, and switch between them",
		Long: `Save how to reach several cores, and switch between them.

Flags and the environment go before the current context, and --context goes before the environment.
The file is $XOSCTL_CONFIG, else xosctl/config.yaml in your configuration directory. It holds no password.`,
		Example: `  xosctl context set prod --core xos.example.org:50051 --password-file ~/.xos/prod
  xosctl context use prod`,
		Args: between(0, 0),
		RunE: list,
	}
	lister := &cobra.Command{Use: "list", Short: "List the contexts", Example: "  xosctl context list", Args: between(0, 0), RunE: list}
	output.addTo(cmd)
	output.addTo(lister)
	cmd.AddCommand(
		lister,
		setContextCommand(a),
		changeContext(a, "use", "Make a context the current one", "is now the current one", func(saved *contexts.File, name string) error {
			_, err := saved.Get(name)
			saved.Current = name
			return err
		}),
		changeContext(a, "delete", "Forget a context", "deleted", func(saved *contexts.File, name string) error {
			_, err := saved.Get(name)
			if delete(saved.Contexts, name); saved.Current == name {
				saved.Current = ""
			}
			return err
		}),
	)
	return cmd
}

func (a *app) listContexts(output listFormat) error {
	saved, err := contexts.Load()
	if err != nil {
		return err
	}
	type entry struct {
		Current bool   `json:"current"`
		Name    string `json:"name"`
		Core    string `json:"core"`
		User    string `json:"user"`
	}
	var list []entry
	rows := [][]string{{"CURRENT", "NAME", "CORE", "USER"}}
	for _, name := range saved.Names() {
		c := saved.Contexts[name]
		e := entry{name == saved.Current, name, cmp.Or(c.Core, coreclient.DefaultAddr), cmp.Or(c.Username, coreclient.DefaultUsername)}
		list = append(list, e)
		rows = append(rows, []string{map[bool]string{true: "*"}[e.Current], render.Line(name), render.Line(e.Core), render.Line(e.User)})
	}
	switch {
	case output.json():
		return printJSON(a, list)
	case len(list) == 0:
		a.notef("No contexts are saved; `xosctl context set --help` shows how.")
	default:
		a.out.Table(rows)
	}
	return nil
}

func changeContext(a *app, verb, short, outcome string, change func(saved *contexts.File, name string) error) *cobra.Command {
	return &cobra.Command{
		Use: verb + " NAME", Short: short, Example: "  xosctl context " + verb + " prod",
		Args: between(1, 1), ValidArgsFunction: completeContexts,
		RunE: func(_ *cobra.Command, args []string) error {
			saved, err := contexts.Load()
			if err != nil {
				return err
			}
			if err := change(saved, args[0]); err != nil {
				return err
			}
			if err := saved.Save(); err != nil {
				return err
			}
			a.out.Linef("context %q %s", args[0], outcome)
			return nil
		},
	}
}

func setContextCommand(a *app) *cobra.Command {
	var username, passwordFile, tokenFile string
	var cmd *cobra.Command
	cmd = changeContext(a, "set", "Save a context, or change what the flags name in one", "saved", func(saved *contexts.File, name string) (err error) {
		c := saved.Contexts[name]
		for flag, field := range map[string]*string{
			"core": &c.Core, "username": &c.Username, "core-server-name": &c.ServerName, "password-file": &c.PasswordFile, "token-file": &c.TokenFile, "core-ca": &c.CAFile,
		} {
			if given := cmd.Flags().Lookup(flag); given.Changed {
				*field = given.Value.String()
			}
		}
		if cmd.Flags().Changed("plaintext") {
			c.Plaintext = a.connection.Plaintext
		}
		for _, path := range []*string{&c.PasswordFile, &c.TokenFile, &c.CAFile} {
			if *path != "" && err == nil {
				*path, err = filepath.Abs(*path)
			}
		}
		if len(saved.Contexts) == 0 {
			saved.Current = name
		}
		saved.Contexts[name] = c
		return err
	})
	cmd.Example = "  xosctl context set prod --core xos.example.org:50051 --core-ca ca.pem --username me@example.org --password-file ~/.xos/prod"
	cmd.Flags().StringVar(&username, "username", "", "the user's e-mail `address`")
	cmd.Flags().StringVar(&passwordFile, "password-file", "", "`file` that holds the password")
	cmd.Flags().StringVar(&tokenFile, "token-file", "", "`file` that holds a token, which is used in place of a password")
	return cmd
}
