package coreclient

import (
	"context"
	"encoding/json"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/metadata"
	"google.golang.org/protobuf/types/known/emptypb"

	"github.com/xosync/xosync/models"
	"github.com/xosync/xosync/pkg/fleet"
	"github.com/xosync/xosync/proto/xospb"
)

// GuardHeader carries the deadline of WithGuard.
const GuardHeader = "x-xos-rollback-on-failure"

// WithGuard has xoscore undo each edit of a resource record that is written with the context, if the record then fails
// or is not OK by the deadline. Another core passes it over, so first see that Guard is not Unimplemented.
func WithGuard(ctx context.Context, deadline time.Duration) context.Context {
	return metadata.AppendToOutgoingContext(ctx, GuardHeader, deadline.String())
}

// Guard returns what has become of a resource record's latest guarded edit, or nil if it has had none.
func (c *Client) Guard(ctx context.Context, id int32) (*fleet.Guard, error) {
	reply, err := c.fleets().GetGuard(ctx, &xospb.RecordKey{Model: models.KubernetesResourceInstance.Name, Id: id})
	return fleetReply[*fleet.Guard](reply, needsXoscore(err, "cannot roll a record back by itself"))
}

// Fleets returns the fleets in order of name, with counts and without members. Like the calls below, it fails with
// Unimplemented on a core that has no fleets.
func (c *Client) Fleets(ctx context.Context) ([]fleet.Status, error) {
	reply, err := c.fleets().ListFleets(ctx, &emptypb.Empty{})
	return fleetReply[[]fleet.Status](reply, needsFleets(err))
}

// Fleet returns one fleet with its members.
func (c *Client) Fleet(ctx context.Context, name string) (fleet.Status, error) {
	reply, err := c.fleets().GetFleet(ctx, &xospb.FleetName{Name: name})
	return fleetReply[fleet.Status](reply, needsFleets(err))
}

// FleetSpec returns a fleet's policy and its latest version.
func (c *Client) FleetSpec(ctx context.Context, name string) (fleet.Spec, error) {
	reply, err := c.fleets().GetFleetSpec(ctx, &xospb.FleetName{Name: name})
	return fleetReply[fleet.Spec](reply, needsFleets(err))
}

// ApplyFleet makes or changes a fleet. Content that differs from the latest version's starts a rollout.
func (c *Client) ApplyFleet(ctx context.Context, spec fleet.Spec, dryRun bool) (fleet.Applied, error) {
	body, err := json.Marshal(spec)
	if err != nil {
		return fleet.Applied{}, err
	}
	reply, err := c.fleets().ApplyFleet(ctx, &xospb.ApplyFleetRequest{Json: body, DryRun: dryRun})
	return fleetReply[fleet.Applied](reply, needsFleets(err))
}

// SteerFleet carries out a command, and returns the status that it leaves or, for a deletion, the last one.
func (c *Client) SteerFleet(ctx context.Context, command fleet.Command) (fleet.Status, error) {
	body, err := json.Marshal(command)
	if err != nil {
		return fleet.Status{}, err
	}
	reply, err := c.fleets().SteerFleet(ctx, &xospb.FleetDocument{Json: body})
	return fleetReply[fleet.Status](reply, needsFleets(err))
}

func (c *Client) fleets() xospb.FleetsClient { return xospb.NewFleetsClient(c.conn) }

func needsFleets(err error) error { return needsXoscore(err, "has no fleets") }

func fleetReply[T any](reply *xospb.FleetDocument, failure error) (value T, err error) {
	if failure != nil {
		return value, failure
	}
	if err := json.Unmarshal(reply.Json, &value); err != nil {
		return value, errorf(codes.Internal, "the core's answer is malformed: %v", err)
	}
	return value, nil
}
