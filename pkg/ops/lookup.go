package ops

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"time"

	"github.com/xosync/xosync/models"
	"github.com/xosync/xosync/pkg/coreclient"
	"github.com/xosync/xosync/pkg/recordgraph"
	"github.com/xosync/xosync/pkg/records"
)

// lookupTime is how long a cluster may take over one lookup.
const lookupTime = time.Minute

// Cluster reads the cluster that a resource would be applied to, with the rights that it would be applied with.
// Its methods fail as coreclient.Client.Ask does where there is nobody to answer, and for a read-only account.
type Cluster struct {
	core   *coreclient.Client
	id     int32
	record models.Packed
}

// Cluster returns the resource's cluster. It goes by the name, the service and the options, and not by the definition.
func (spec Resource) Cluster(g *records.Graph) (*Cluster, error) {
	spec.Definition, spec.NameGuessed = "", false
	change, err := spec.Change(g)
	if err != nil {
		return nil, err
	}
	record, err := models.Pack(change.Record)
	return &Cluster{core: g.Core(), id: recordgraph.ClusterID(g.Reader(), change.Record), record: record}, err
}

// Capabilities returns the cluster's version, what it serves, and the resource's default namespace.
func (c *Cluster) Capabilities(ctx context.Context) (capabilities models.Capabilities, err error) {
	err = askJSON(ctx, c.core, lookupTime, c.id, coreclient.LookupQuestion, models.LookupRequest{For: c.record}, &capabilities)
	return capabilities, err
}

// Lookup returns an object as JSON or, if name is empty, a list with its "items"; then an empty namespace means all.
// An object or a kind that does not exist gives {}.
func (c *Cluster) Lookup(ctx context.Context, apiVersion, kind, namespace, name string) (found json.RawMessage, err error) {
	if apiVersion == "" || kind == "" {
		return nil, fmt.Errorf("a lookup needs an apiVersion and a kind, not %q and %q", apiVersion, kind)
	}
	request := models.LookupRequest{For: c.record, APIVersion: apiVersion, Kind: kind, Namespace: namespace, Name: name}
	err = askJSON(ctx, c.core, lookupTime, c.id, coreclient.LookupQuestion, request, &found)
	return found, err
}

func askJSON[Request, Reply any](ctx context.Context, core *coreclient.Client, limit time.Duration, cluster int32, kind string, request Request, reply *Reply) error {
	body, err := json.Marshal(request)
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	var answer bytes.Buffer
	if err := core.Ask(ctx, coreclient.Question{Cluster: cluster, Kind: kind, Body: body}, &answer); err != nil {
		return err
	}
	if err := json.Unmarshal(answer.Bytes(), reply); err != nil {
		return fmt.Errorf("the cluster's answer is malformed: %w", err)
	}
	return nil
}
