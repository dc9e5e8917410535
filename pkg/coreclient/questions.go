package coreclient

import (
	"context"
	"errors"
	"io"

	"google.golang.org/grpc/codes"
	"google.golang.org/protobuf/types/known/emptypb"

	"github.com/xosync/xosync/models"
	"github.com/xosync/xosync/proto/xospb"
)

// The kinds of question that a read-only account may ask too.
const (
	LogsQuestion   = "logs"
	EventsQuestion = "events"
)

// The kinds of question whose answers could reveal a secret, and which a read-only account may therefore not ask.
const (
	LookupQuestion = "lookup"
	PlanQuestion   = "plan"
)

// MaxQuestionBytes is the limit of a question's body.
const MaxQuestionBytes = 32 << 20

// Question is a read-only request to a cluster's synchronizer.
type Question struct {
	// Cluster is the id of a KubernetesService.
	Cluster int32
	// Kind picks the handler in xosync, which alone knows what the body and the answer mean.
	Kind string
	Body []byte
	// Record is what the question is about, or nil.
	Record models.Record
}

// Ask writes the answer to a question as it arrives, and returns at its end or at that of ctx. The error is the
// handler's, or has the code Unimplemented on a core or an xosync that does not know such questions, FailedPrecondition
// if no synchronizer is there to answer, or ResourceExhausted if it is busy.
func (c *Client) Ask(ctx context.Context, question Question, answer io.Writer) error {
	if len(question.Body) > MaxQuestionBytes {
		return errorf(codes.ResourceExhausted, "a question to a cluster may have %d MiB; ask about less at once", MaxQuestionBytes>>20)
	}
	if features, err := c.Features(ctx); err != nil {
		return err
	} else if !features.Synchronizers {
		return needsXoscore(&Error{Code: codes.Unimplemented}, "passes no questions to a cluster")
	}
	request := &xospb.Question{Cluster: question.Cluster, Kind: question.Kind, Body: question.Body}
	if question.Record != nil {
		request.Record = keyOf(question.Record)
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	stream, err := c.synchronizers.Ask(ctx, request)
	for err == nil {
		var part *xospb.AnswerPart
		if part, err = stream.Recv(); err == nil {
			if _, err := answer.Write(part.Data); err != nil {
				return err
			}
		}
	}
	switch {
	case errors.Is(err, io.EOF):
		return nil
	case Code(err) == codes.DeadlineExceeded:
		return errorf(codes.DeadlineExceeded, "the cluster's answer did not end in time")
	}
	return c.explain(xospb.Synchronizers_Ask_FullMethodName, nil, err)
}

var livenesses = map[xospb.Presence_Liveness]models.Liveness{xospb.Presence_LIVE: models.Live, xospb.Presence_SILENT: models.Silent}

// Presence says of each cluster whether its synchronizer is heard. A core that cannot tell gives an empty list.
// The change stream does not report on this.
func (c *Client) Presence(ctx context.Context) ([]models.Presence, error) {
	if features, err := c.Features(ctx); err != nil || !features.Synchronizers {
		return nil, err
	}
	reply, err := c.synchronizers.ListPresence(ctx, &emptypb.Empty{})
	if Code(err) == codes.Unimplemented {
		return nil, nil
	}
	var list []models.Presence
	for _, cluster := range reply.GetClusters() {
		p := models.Presence{Cluster: cluster.Cluster, Name: cluster.Name, Liveness: models.CannotTell}
		if liveness, known := livenesses[cluster.Liveness]; known {
			p.Liveness, p.Heard, p.Version = liveness, models.Time(cluster.Heard), cluster.Version
		}
		list = append(list, p)
	}
	return list, err
}
