package cli

import (
	"context"
	"time"

	"github.com/spf13/cobra"
	"google.golang.org/protobuf/types/known/emptypb"

	"github.com/xosync/xosync/cmd/xosctl/internal/render"
	"github.com/xosync/xosync/pkg/version"
	"github.com/xosync/xosync/proto/xospb"
)

func init() { register(groupOther, versionCommand) }

const versionTimeout = 5 * time.Second

func versionCommand(a *app) *cobra.Command {
	var clientOnly bool
	var output listFormat
	cmd := &cobra.Command{
		Use:     "version",
		Short:   "Print the versions of xosctl and of the core",
		Example: "  xosctl version\n  xosctl version --client",
		Args:    between(0, 0),
		RunE: func(cmd *cobra.Command, _ []string) error {
			versions := struct {
				Xosctl string `json:"xosctl"`
				Core   string `json:"core,omitempty"`
			}{Xosctl: version.String()}
			if !clientOnly {
				// The version is asked for when something is wrong, too, so a core that does not answer is no failure.
				var err error
				if versions.Core, err = a.coreVersion(cmd.Context()); err != nil {
					a.notef("warning: %v", err)
				}
			}
			if output.json() {
				return printObject(a, versions)
			}
			if a.out.Linef("xosctl: %s", versions.Xosctl); versions.Core != "" {
				a.out.Linef("core: %s", render.Line(versions.Core))
			}
			return nil
		},
	}
	output.addTo(cmd)
	cmd.Flags().BoolVar(&clientOnly, "client", false, "do not ask the core")
	return cmd
}

func (a *app) coreVersion(ctx context.Context) (string, error) {
	core, err := a.client()
	if err != nil {
		return "", err
	}
	ctx, cancel := context.WithTimeout(ctx, versionTimeout)
	defer cancel()
	api, err := xospb.NewUtilityClient(core.Conn()).GetVersion(ctx, &emptypb.Empty{})
	if err != nil {
		return "", err
	}
	if features, err := xospb.NewExtrasClient(core.Conn()).GetFeatures(ctx, &emptypb.Empty{}); err == nil {
		return "xoscore " + features.Version + " (XOS API " + api.Version + ")", nil
	}
	return "XOS API " + api.Version, nil
}
