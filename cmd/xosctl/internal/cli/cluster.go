package cli

import (
	"cmp"
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/xosync/xosync/models"
	"github.com/xosync/xosync/pkg/coreclient"
	"github.com/xosync/xosync/pkg/ops"
	"github.com/xosync/xosync/pkg/records"
)

func init() { register(groupLifecycle, clusterCommand) }

func clusterCommand(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:     "cluster (add | list | rotate | remove)",
		Aliases: []string{"clusters"},
		Short:   "Add, list and remove the clusters of a core",
		Example: "  xosctl cluster add edge\n  xosctl cluster list",
		Args:    between(0, 0),
		RunE:    func(cmd *cobra.Command, _ []string) error { return usage(cmd) },
	}
	cmd.AddCommand(addClusterCommand(a), listClustersCommand(a), rotateClusterCommand(a), removeClusterCommand(a))
	return cmd
}

// installFlags shape the command that installs xosync.
type installFlags struct{ address, chart, registry string }

func (f *installFlags) add(cmd *cobra.Command) {
	cmd.Flags().StringVar(&f.address, "address", "", "`HOST:PORT` at which the cluster reaches the core (default the one that xosctl uses)")
	cmd.Flags().StringVar(&f.chart, "chart", "deploy/chart/xosync", "where helm finds xosync's `chart`")
	cmd.Flags().StringVar(&f.registry, "registry", "", "`registry` that has xosync's image (default the chart's)")
}

var plainWord = regexp.MustCompile(`^[-\w./:=@]+$`)

// printInstall prints the one command that installs xosync with a token, or gives an installed one a new token.
func (a *app) printInstall(f installFlags, cluster, token string) {
	config, _ := a.config() // It has been read before.
	words := []string{"helm", "upgrade", "--install", "xosync", f.chart, "--namespace", "xos", "--create-namespace", "--reset-then-reuse-values"}
	set := func(flag, key, value string) {
		if value != "" {
			words = append(words, flag, key+"="+strings.NewReplacer(`\`, `\\`, ",", `\,`).Replace(value))
		}
	}
	address := cmp.Or(f.address, config.Addr)
	set("--set-string", "image.registry", f.registry)
	set("--set-string", "existingCore.address", address)
	if config.Plaintext || coreclient.IsLoopback(config.Addr) && config.CAFile == "" && config.ServerName == "" && f.address == "" {
		set("--set", "existingCore.plaintext", "true")
	} else {
		set("--set-file", "existingCore.ca", config.CAFile)
		set("--set-string", "existingCore.serverName", config.ServerName)
	}
	set("--set-string", "xosync.service", cluster)
	set("--set-string", "auth.token", token)
	for i, word := range words {
		if !plainWord.MatchString(word) {
			words[i] = "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
		}
	}
	if coreclient.IsLoopback(address) {
		a.notef("note: no pod reaches the core at %s; give the address that they can use with --address, or change it below", address)
	}
	a.notef("Run this with the cluster's kubeconfig. It holds the token, which cannot be shown again.")
	a.out.Linef("%s", strings.Join(words, " "))
}

func addClusterCommand(a *app) *cobra.Command {
	var install installFlags
	cmd := &cobra.Command{
		Use:   "add NAME",
		Short: "Make a cluster's record and token, and print the command that installs xosync there",
		Long: `Make a cluster's record and token, and print the command that installs xosync there. This needs xoscore, and an admin.

The token has the cluster's name. A cluster that has a record already gets only the token.`,
		Example: "  xosctl cluster add edge --address xos.example.org:50051",
		Args:    between(1, 1),
		RunE: func(cmd *cobra.Command, args []string) error {
			token, err := a.addCluster(cmd.Context(), args[0])
			if err == nil {
				a.printInstall(install, args[0], token.Secret)
			}
			return err
		},
	}
	install.add(cmd)
	return cmd
}

func (a *app) addCluster(ctx context.Context, name string) (token coreclient.NewToken, err error) {
	g, err := a.graph(ctx)
	if err != nil {
		return token, err
	}
	// What would keep the token from being made is found before the record is.
	tokens, err := a.core.Tokens(ctx)
	if err = cmp.Or(models.CheckTokenName(name), err); err != nil {
		return token, err
	} else if slices.ContainsFunc(tokens, func(t models.Token) bool { return t.Name == name && !t.Expired(time.Now()) }) {
		return token, fmt.Errorf("there is a token %q already; for a cluster that exists, `xosctl cluster rotate %s` gives a new one", name, name)
	}
	cluster := cmp.Or(records.Live(g.Named(models.KubernetesService, name))...)
	if cluster == nil && g.Err() == nil {
		cluster, err = a.core.Do(ctx, coreclient.Op{Verb: coreclient.Create, Record: models.New(models.KubernetesService, models.Values{"name": models.Text(name)})})
	}
	if err = cmp.Or(g.Err(), err); err != nil {
		return token, err
	}
	return a.core.CreateToken(ctx, name, models.Grant{Role: models.RoleSynchronizer, Clusters: []int32{cluster.GetId()}}, 0)
}

// findCluster returns a cluster, and the names of its synchronizer's tokens.
func (a *app) findCluster(ctx context.Context, name string) (cluster models.Record, names []string, err error) {
	g, err := a.graph(ctx)
	if err != nil {
		return nil, nil, err
	}
	if cluster, err = g.Find(models.KubernetesService, name, records.Scope{}); err != nil {
		return nil, nil, err
	}
	tokens, err := a.core.Tokens(ctx)
	for _, token := range tokens {
		if token.Role == models.RoleSynchronizer && token.HasCluster(cluster.GetId()) {
			names = append(names, token.Name)
		}
	}
	return cluster, slices.Compact(names), err
}

func rotateClusterCommand(a *app) *cobra.Command {
	var install installFlags
	var grace time.Duration
	cmd := &cobra.Command{
		Use:     "rotate NAME",
		Short:   "Give a cluster a new token, and print the command that hands it to xosync",
		Example: "  xosctl cluster rotate edge --grace 1h",
		Args:    between(1, 1),
		RunE: func(cmd *cobra.Command, args []string) error {
			cluster, names, err := a.findCluster(cmd.Context(), args[0])
			if err != nil {
				return err
			} else if len(names) != 1 {
				return fmt.Errorf("%s has %d tokens; use `xosctl cluster add` for its first, or `xosctl token rotate` for one of several", records.Label(cluster), len(names))
			}
			token, err := a.core.RotateToken(cmd.Context(), names[0], 0, grace)
			if err == nil {
				a.printInstall(install, models.Name(cluster), token.Secret)
			}
			return err
		},
	}
	install.add(cmd)
	addGraceFlag(cmd, &grace)
	return cmd
}

func removeClusterCommand(a *app) *cobra.Command {
	var f deleteFlags
	var workloads bool
	cmd := &cobra.Command{
		Use:     "remove NAME",
		Aliases: []string{"delete"},
		Short:   "Delete a cluster's records and tokens, and leave its workloads running",
		Long: `Delete a cluster's records and tokens, and leave its workloads running. This needs xoscore, and an admin.

With --delete-workloads its xosync first deletes all that it has made. The command waits for that, and then ends the tokens.`,
		Example: "  xosctl cluster remove edge\n  xosctl cluster remove edge --delete-workloads --yes",
		Args:    between(1, 1),
		RunE: func(cmd *cobra.Command, args []string) error {
			cluster, tokens, err := a.findCluster(cmd.Context(), args[0])
			if err == nil {
				err = a.removeCluster(cmd.Context(), &f, cluster, workloads)
			}
			for i := 0; i < len(tokens) && err == nil && !f.write.dryRun; i++ {
				err = a.revoke(cmd.Context(), tokens[i])
			}
			return err
		},
	}
	f.grace, f.write.wait = -1, true
	cmd.Flags().BoolVar(&workloads, "delete-workloads", false, "delete the objects of the cluster's records too")
	cmd.Flags().BoolVar(&f.write.dryRun, "dry-run", false, "say what would happen, and store nothing")
	cmd.Flags().BoolVarP(&f.yes, "yes", "y", false, "do not ask before workloads are deleted")
	addTimeoutFlag(cmd, &f.write.timeout)
	return cmd
}

func (a *app) removeCluster(ctx context.Context, f *deleteFlags, cluster models.Record, workloads bool) error {
	preview, err := ops.Compute(ctx, a.core, ops.Delete(cluster))
	if err == nil && workloads {
		return a.delete(ctx, f, preview)
	}
	if err == nil && !f.write.dryRun {
		err = ops.Release(coreclient.WithNote(ctx, "remove the cluster, and leave its workloads"), a.core, preview)
	}
	if err == nil {
		preview.Plan[0].Note = fmt.Sprintf("with %d other records; their objects stay in the cluster", len(preview.Taken))
		a.report(preview.Plan, f.write)
	}
	return err
}
