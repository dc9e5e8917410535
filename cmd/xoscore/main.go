// Command xoscore is a model service that speaks the API of XOS 4.0, on SQLite or PostgreSQL.
package main

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/xosync/xosync/pkg/core/store"
	"github.com/xosync/xosync/pkg/heap"
	"github.com/xosync/xosync/pkg/logging"
	"github.com/xosync/xosync/pkg/version"
)

const defaultDatabase = "xoscore.db"

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, stop) // so that a second signal ends the process at once
	go heap.PaceAmply(ctx)
	if err := newCommand().ExecuteContext(ctx); err != nil {
		fmt.Fprintln(os.Stderr, "xoscore:", err)
		os.Exit(1)
	}
}

// common holds the flags of every command.
type common struct {
	database, keyFile string
	log               logging.Config
}

func (c *common) storeOptions(cmd *cobra.Command) (store.Options, error) {
	log, err := c.log.New(cmd.ErrOrStderr())
	return store.Options{Database: cmp.Or(c.database, os.Getenv("XOS_DB"), defaultDatabase), KeyFile: c.keyFile, Log: log}, err
}

func newCommand() *cobra.Command {
	var shared common
	root := newServeCommand(&shared)
	root.Version, root.SilenceErrors, root.SilenceUsage = version.String(), true, true
	root.CompletionOptions.DisableDefaultCmd = true
	root.AddCommand(newBackupCommand(&shared), newRestoreCommand(&shared), newUserCommand(&shared))
	flags := root.PersistentFlags()
	flags.StringVar(&shared.database, "db", "", "SQLite `file` or postgres:// URL (default $XOS_DB, else "+defaultDatabase+")")
	flags.StringVar(&shared.keyFile, "encryption-key-file", "", "`file` with keys for Secret data and definitions, one a line; the first encrypts")
	shared.log.AddFlags(flags)
	return root
}
