package cli

import (
	"context"
	"errors"
	"os"
	"os/exec"
	"runtime"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"golang.org/x/term"
	"google.golang.org/grpc/codes"

	"github.com/xosync/xosync/cmd/xosctl/internal/contexts"
	"github.com/xosync/xosync/pkg/coreclient"
	"github.com/xosync/xosync/pkg/signon"
)

func init() {
	register(groupOther, loginCommand)
	register(groupOther, logoutCommand)
	register(groupOther, whoamiCommand)
}

type loginFlags struct {
	device  bool
	port    uint16
	caFile  string
	timeout time.Duration
}

func loginCommand(a *app) *cobra.Command {
	var f loginFlags
	cmd := &cobra.Command{
		Use:   "login",
		Short: "Sign in at the core's OpenID Connect provider",
		Long: `Sign in at the core's OpenID Connect provider. This needs an xoscore with --oidc-config.

The session is kept in a private file beside the contexts. It is used for this core where no password or token is given.`,
		Example: "  xosctl login\n  xosctl login --device",
		Args:    between(0, 0),
		RunE: func(cmd *cobra.Command, _ []string) error {
			ctx := cmd.Context()
			if f.timeout > 0 {
				var cancel context.CancelFunc
				ctx, cancel = context.WithTimeout(ctx, f.timeout)
				defer cancel()
			}
			return a.login(ctx, f)
		},
	}
	cmd.Flags().BoolVar(&f.device, "device", false, "give a code in a browser elsewhere, in place of opening one here")
	cmd.Flags().Uint16Var(&f.port, "port", 0, "loopback `port` that the browser returns to (default any free one)")
	cmd.Flags().StringVar(&f.caFile, "provider-ca", "", "PEM `file` with the CA of the provider's certificate (default the system's)")
	addTimeoutFlag(cmd, &f.timeout)
	return cmd
}

// redial makes the run's connection one with that token, or with no credential at all.
func (a *app) redial(config coreclient.Config, token string) (err error) {
	if a.core != nil {
		_ = a.core.Close() // Every call has had its answer.
	}
	config.Password, config.Token, a.signingIn = "", token, true
	a.core, err = coreclient.Dial(config)
	return err
}

func (a *app) login(ctx context.Context, f loginFlags) error {
	saved, config, err := a.givenConfig()
	if err == nil {
		err = a.redial(config, "")
	}
	if err != nil {
		return err
	}
	identity, err := a.signOn(ctx, f)
	if err == nil {
		err = a.redial(config, identity)
	}
	if err != nil {
		return err
	}
	session, err := a.core.SignIn(ctx)
	if err == nil {
		err = saved.SaveSession(config.Addr, session.Secret)
	}
	if err != nil {
		return err
	}
	a.out.Linef("logged in as %q, with the role %s, until %s", session.Name, session.Role, timeOrNever(session.Expires))
	if config.Password != "" || config.Token != "" {
		a.notef("note: the environment or the context gives a password or a token, which goes before this session")
	}
	return nil
}

// signOn returns the identity token that the core's provider gives the user.
func (a *app) signOn(ctx context.Context, f loginFlags) (string, error) {
	offer, err := a.core.SignOn(ctx)
	if err != nil {
		return "", err
	}
	provider, err := signon.NewClient(offer.Issuer, offer.ClientId, offer.Scopes, f.caFile)
	if err != nil {
		return "", err
	}
	if f.device {
		return provider.OnDevice(ctx, func(address, code string) { a.notef("Open %s, and give the code %s", address, code) })
	}
	return provider.InBrowser(ctx, f.port, func(address string) {
		a.notef("Sign in at this address:\n\n  %s\n", address)
		if file, isFile := a.in.(*os.File); isFile && term.IsTerminal(int(file.Fd())) {
			openBrowser(address)
		}
	})
}

func openBrowser(address string) {
	opener := map[string]string{"linux": "xdg-open", "darwin": "open"}[runtime.GOOS]
	if opener != "" && strings.HasPrefix(address, "https://") {
		_ = exec.Command(opener, address).Start() // The address has been printed too.
	}
}

func logoutCommand(a *app) *cobra.Command {
	return &cobra.Command{
		Use: "logout", Short: "End the session of xosctl login", Example: "  xosctl logout", Args: between(0, 0),
		RunE: func(cmd *cobra.Command, _ []string) error {
			saved, config, err := a.givenConfig()
			if err != nil {
				return err
			}
			session := saved.Session(config.Addr)
			if session == "" {
				return errors.New("there is no session for the core at " + config.Addr)
			}
			if err := a.redial(config, session); err != nil {
				return err
			}
			if err := a.core.SignOut(cmd.Context()); err != nil && coreclient.Code(err) != codes.Unauthenticated {
				return err
			}
			a.out.Linef("logged out")
			return saved.ForgetSession(config.Addr)
		},
	}
}

func whoamiCommand(a *app) *cobra.Command {
	var output listFormat
	cmd := &cobra.Command{
		Use: "whoami", Short: "Show the name, role, namespaces and clusters of this login", Example: "  xosctl whoami", Args: between(0, 0),
		RunE: func(cmd *cobra.Command, _ []string) error {
			g, err := a.graph(cmd.Context())
			if err != nil {
				return err
			}
			me, err := a.core.WhoAmI(cmd.Context())
			if err != nil {
				return err
			}
			me.Used = time.Now().UTC()
			return a.printTokens(g, output, me)
		},
	}
	output.addTo(cmd)
	return cmd
}

// givenConfig is config without the session of a login.
func (a *app) givenConfig() (*contexts.File, coreclient.Config, error) {
	saved, err := contexts.Load()
	if err != nil {
		return nil, coreclient.Config{}, err
	}
	config, err := saved.Resolve(a.connection, coreclient.FromEnv(), a.contextName)
	return saved, config.Or(coreclient.Config{Addr: coreclient.DefaultAddr, Username: coreclient.DefaultUsername}), err
}
