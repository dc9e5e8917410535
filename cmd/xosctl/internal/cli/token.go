package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/xosync/xosync/models"
	"github.com/xosync/xosync/pkg/coreclient"
	"github.com/xosync/xosync/pkg/records"
)

func init() { register(groupOther, tokenCommand) }

// defaultGrace is how long a token goes on working after it has been rotated.
const defaultGrace = 24 * time.Hour

func tokenCommand(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:     "token (create | list | rotate | revoke)",
		Aliases: []string{"tokens"},
		Short:   "Give a team, a job or a cluster a credential that reaches only what is its own",
		Long: `Give a team, a job or a cluster a credential that reaches only what is its own. This needs xoscore, and an admin.

xosctl and xosync use a token that is given as $XOS_TOKEN, which may be @FILE.`,
		Example: "  xosctl token create shop --role writer --namespaces shop\n  xosctl token list",
		Args:    between(0, 0),
		RunE:    func(cmd *cobra.Command, _ []string) error { return usage(cmd) },
	}
	cmd.AddCommand(createTokenCommand(a), listTokensCommand(a), rotateTokenCommand(a), revokeTokenCommand(a))
	return cmd
}

func createTokenCommand(a *app) *cobra.Command {
	var (
		role                 string
		namespaces, clusters []string
		lifetime             time.Duration
	)
	cmd := &cobra.Command{
		Use:   "create NAME",
		Short: "Make a token, and print it",
		Long: `Make a token, and print it. The core keeps only a hash, so it cannot be shown again.

With --cluster alone it is for that cluster's xosync. Otherwise it has a role, within the given namespaces and clusters.`,
		Example: `  xosctl token create shop --role writer --namespaces shop,shop-staging --expires 2160h
  xosctl token create dashboard --role read-only
  xosctl token create edge --cluster edge`,
		Args: between(1, 1),
		RunE: func(cmd *cobra.Command, args []string) error {
			// An empty variable in a script must not give a token without limits.
			for flag, list := range map[string][]string{"namespaces": namespaces, "cluster": clusters} {
				if cmd.Flags().Changed(flag) && (len(list) == 0 || slices.Contains(list, "")) {
					return fmt.Errorf("--%s has an empty name; leave the flag out for no limit", flag)
				}
			}
			grant := models.Grant{Role: models.Role(role), Namespaces: namespaces}
			if !cmd.Flags().Changed("role") {
				if grant.Role = models.RoleSynchronizer; len(clusters) != 1 || len(namespaces) > 0 {
					return errors.New("give --role read-only, writer or admin; or, for a cluster's xosync, one --cluster alone")
				}
			}
			g, err := a.graph(cmd.Context())
			if err != nil {
				return err
			}
			for _, name := range clusters {
				cluster, err := g.Only(models.KubernetesService, name, "--cluster")
				if err != nil {
					return err
				}
				grant.Clusters = append(grant.Clusters, cluster.GetId())
			}
			return a.printSecret(a.core.CreateToken(cmd.Context(), args[0], grant, lifetime))
		},
	}
	cmd.Flags().StringVar(&role, "role", "", "`role`: read-only, writer or admin")
	cmd.Flags().StringSliceVar(&namespaces, "namespaces", nil, "limit it to these `namespaces`, of which the first is its default")
	cmd.Flags().StringSliceVar(&clusters, "cluster", nil, "limit it to the clusters of these `names`")
	cmd.Flags().DurationVar(&lifetime, "expires", 0, "how long it lasts (default for ever)")
	completeFlag(cmd, "role", words("read-only", "writer", "admin"))
	return cmd
}

func (a *app) printSecret(token coreclient.NewToken, err error) error {
	if err == nil {
		a.out.Linef("%s", token.Secret)
	}
	return err
}

func addGraceFlag(cmd *cobra.Command, grace *time.Duration) {
	cmd.Flags().DurationVar(grace, "grace", defaultGrace, "how long the old token goes on working")
}

func rotateTokenCommand(a *app) *cobra.Command {
	var lifetime, grace time.Duration
	cmd := &cobra.Command{
		Use:     "rotate NAME",
		Short:   "Print a new token with the same rights, and let the old one run out",
		Example: "  xosctl token rotate shop --grace 1h",
		Args:    between(1, 1),
		RunE: func(cmd *cobra.Command, args []string) error {
			core, err := a.client()
			if err != nil {
				return err
			}
			return a.printSecret(core.RotateToken(cmd.Context(), args[0], lifetime, grace))
		},
	}
	addGraceFlag(cmd, &grace)
	cmd.Flags().DurationVar(&lifetime, "expires", 0, "how long the new token lasts (default as long as the old one was to)")
	return cmd
}

func revokeTokenCommand(a *app) *cobra.Command {
	return &cobra.Command{
		Use:     "revoke NAME",
		Short:   "End a token, those that it was rotated from, and their open streams",
		Example: "  xosctl token revoke shop",
		Args:    between(1, 1),
		RunE: func(cmd *cobra.Command, args []string) error {
			if _, err := a.client(); err != nil {
				return err
			}
			return a.revoke(cmd.Context(), args[0])
		},
	}
}

func (a *app) revoke(ctx context.Context, name string) error {
	err := a.core.RevokeToken(ctx, name)
	if err == nil {
		a.out.Linef("token %q revoked", name)
	}
	return err
}

func listTokensCommand(a *app) *cobra.Command {
	var output listFormat
	cmd := &cobra.Command{
		Use:     "list",
		Short:   "List the tokens and sign-on sessions, with their rights, expiry and last use",
		Example: "  xosctl token list -o json",
		Args:    between(0, 0),
		RunE: func(cmd *cobra.Command, _ []string) error {
			g, err := a.graph(cmd.Context())
			if err != nil {
				return err
			}
			tokens, err := a.core.Tokens(cmd.Context())
			if err != nil {
				return err
			}
			return a.printTokens(g, output, tokens...)
		},
	}
	output.addTo(cmd)
	return cmd
}

func (a *app) printTokens(g *records.Graph, output listFormat, tokens ...models.Token) error {
	type entry struct {
		models.Token
		Clusters []string `json:"clusters,omitempty"`
	}
	var list []entry
	rows, now := [][]string{{"NAME", "ROLE", "NAMESPACES", "CLUSTERS", "EXPIRES", "LAST USED"}}, time.Now()
	for _, token := range tokens {
		e, expires := entry{Token: token}, timeOrNever(token.Expires)
		for _, id := range token.Clusters {
			name := fmt.Sprintf("id:%d (removed)", id)
			if cluster := g.Get(models.KubernetesService, id); cluster != nil {
				name = models.Name(cluster)
			}
			e.Clusters = append(e.Clusters, name)
		}
		if token.Expired(now) {
			expires += " (expired)"
		}
		list, rows = append(list, e), append(rows, []string{
			token.Name, string(token.Role), cmp.Or(strings.Join(token.Namespaces, ","), "all"), cmp.Or(strings.Join(e.Clusters, ","), "all"), expires, timeOrNever(token.Used),
		})
	}
	switch {
	case g.Err() != nil:
		return g.Err()
	case output.json():
		return printJSON(a, list)
	case len(list) == 0:
		a.notef("There are no tokens; `xosctl token create --help` shows how to make one.")
	default:
		a.plainTable(rows)
	}
	return nil
}

func timeOrNever(t time.Time) string {
	if t.IsZero() {
		return "never"
	}
	return t.UTC().Format(time.RFC3339)
}
