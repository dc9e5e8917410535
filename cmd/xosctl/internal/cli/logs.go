package cli

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/xosync/xosync/cmd/xosctl/internal/render"
	"github.com/xosync/xosync/models"
	"github.com/xosync/xosync/pkg/coreclient"
	"github.com/xosync/xosync/pkg/recordgraph"
	"github.com/xosync/xosync/pkg/records"
)

func init() {
	register(groupRead, logsCommand)
	register(groupRead, eventsCommand)
}

// answerTime is how long a question may take that does not follow.
const answerTime = 5 * time.Minute

func logsCommand(a *app) *cobra.Command {
	var (
		scope   records.Scope
		request models.LogsRequest
		output  listFormat
		tail    int64
	)
	cmd := &cobra.Command{
		Use:   "logs [MODEL] NAME",
		Short: "Print the logs of a record's pods",
		Long: `Print the logs of a record's pods. With no MODEL, NAME is a resource record's.
It asks xosync through xoscore, so it needs no kubeconfig.

Where there are several containers, each line starts with [POD/CONTAINER]. With -o json, each line is an object.`,
		Example: `  xosctl logs shop --tail 20
  xosctl logs shop -c web --previous
  xosctl logs pod web -n shop -f`,
		Args:              between(1, 2),
		ValidArgsFunction: a.completeRecords,
		RunE: func(cmd *cobra.Command, args []string) error {
			if tail >= 0 {
				request.Tail = &tail
			}
			return askAbout(a, cmd, args, scope, coreclient.LogsQuestion, request, request.Follow, func(lines []models.LogLine) error {
				return a.printLog(lines, output.json())
			})
		},
	}
	addScopeFlags(cmd, &scope)
	output.addTo(cmd)
	flags := cmd.Flags()
	flags.BoolVarP(&request.Follow, "follow", "f", false, "go on with new lines, pods and restarts, until every pod has finished")
	flags.BoolVarP(&request.Previous, "previous", "p", false, "the run before each container's last restart")
	flags.StringVarP(&request.Container, "container", "c", "", "only the containers of this `name`")
	flags.StringVar(&request.Pod, "pod", "", "only the pod of this `name`")
	flags.Int64Var(&tail, "tail", -1, "only the last `N` lines of each container; -1 is all")
	flags.Var((*timeFlag)(&request.Since), "since", "only from this `time` on: an age such as 10m, a date, or an RFC 3339 time")
	flags.BoolVar(&request.Timestamps, "timestamps", false, "start each line with its time")
	return cmd
}

func (a *app) printLog(lines []models.LogLine, asJSON bool) error {
	out := bufio.NewWriter(a.out)
	for _, line := range lines {
		source := "[" + line.Pod + "/" + line.Container + "] "
		switch {
		case line.Notice:
			_ = out.Flush() // The last Flush returns the error.
			a.notef("%s", source+line.Text)
		case asJSON:
			line.Several = false
			_ = json.NewEncoder(out).Encode(line) // The last Flush returns the error.
		case line.Several:
			fmt.Fprintln(out, render.Block(source+line.Text))
		default:
			fmt.Fprintln(out, render.Block(line.Text))
		}
	}
	return out.Flush()
}

func eventsCommand(a *app) *cobra.Command {
	var (
		scope   records.Scope
		request models.EventsRequest
		output  listFormat
	)
	cmd := &cobra.Command{
		Use:   "events [MODEL] NAME",
		Short: "List the Kubernetes Events of a record's objects and their pods",
		Long: `List the Kubernetes Events of a record's objects and their pods, oldest first. With no MODEL, NAME is a resource record's.
It asks xosync through xoscore, so it needs no kubeconfig.

JSON is a list, and with --follow an object on each line.`,
		Example: `  xosctl events shop
  xosctl events pod web -n shop -f`,
		Args:              between(1, 2),
		ValidArgsFunction: a.completeRecords,
		RunE: func(cmd *cobra.Command, args []string) error {
			var held []models.Event
			printer := eventPrinter{table: render.Table{Screen: a.out}, asJSON: output.json()}
			err := askAbout(a, cmd, args, scope, coreclient.EventsQuestion, request, request.Follow, func(events []models.Event) error {
				if request.Follow {
					return printer.print(events)
				}
				held = append(held, events...)
				return nil
			})
			switch {
			case err != nil:
				return err
			case output.json():
				return printJSON(a, held)
			case len(held) == 0:
				a.notef("No events found. A cluster usually keeps them for an hour.")
				return nil
			}
			return printer.print(held)
		},
	}
	addScopeFlags(cmd, &scope)
	output.addTo(cmd)
	cmd.Flags().BoolVarP(&request.Follow, "follow", "f", false, "go on with the Events that are new or recur")
	return cmd
}

type eventPrinter struct {
	table          render.Table
	asJSON, headed bool
}

func (p *eventPrinter) print(events []models.Event) (err error) {
	if p.asJSON {
		for i := 0; i < len(events) && err == nil; i++ {
			err = json.NewEncoder(p.table.Screen).Encode(events[i])
		}
		return err
	}
	var rows [][]string
	if !p.headed {
		rows, p.headed = [][]string{{"AGE", "TYPE", "REASON", "OBJECT", "MESSAGE"}}, true
	}
	for _, e := range events {
		if e.Count > 1 {
			e.Message += fmt.Sprintf(" (%d times)", e.Count)
		}
		rows = append(rows, []string{
			render.Age(models.Seconds(e.Time), time.Now()), render.Line(e.Type), render.Line(e.Reason), render.Line(e.Kind + "/" + e.Name), render.Line(e.Message),
		})
	}
	p.table.Write(rows...)
	return nil
}

// askAbout puts a question about the record that the arguments name to the xosync that holds its objects.
func askAbout[Request, Item any](
	a *app, cmd *cobra.Command, args []string, scope records.Scope, kind string, request Request, follow bool, take func([]Item) error,
) error {
	g, r, err := a.lookUp(cmd, orResource(args), scope)
	if err != nil {
		return err
	}
	question := coreclient.Question{Kind: kind, Record: r, Cluster: models.RegisterOf(r).Service}
	if question.Cluster == 0 {
		question.Cluster = recordgraph.ClusterID(g.Reader(), r)
	}
	if question.Body, err = json.Marshal(request); err != nil || g.Err() != nil {
		return errors.Join(err, g.Err())
	} else if question.Cluster == 0 {
		return fmt.Errorf("%s belongs to no cluster", records.Label(r))
	}
	ctx := cmd.Context()
	if !follow {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, answerTime)
		defer cancel()
	}
	return a.core.Ask(ctx, question, &lineDecoder[Item]{take: take})
}

// lineDecoder turns an answer's JSON lines into items, as they arrive.
type lineDecoder[Item any] struct {
	take  func([]Item) error
	begun []byte
}

func (d *lineDecoder[Item]) Write(data []byte) (int, error) {
	d.begun = append(d.begun, data...)
	whole := bytes.LastIndexByte(d.begun, '\n') + 1
	var items []Item
	for line := range bytes.Lines(d.begun[:whole]) {
		var item Item
		if err := json.Unmarshal(line, &item); err != nil {
			return 0, fmt.Errorf("the cluster's answer is malformed: %w", err)
		}
		items = append(items, item)
	}
	d.begun = append(d.begun[:0], d.begun[whole:]...)
	return len(data), d.take(items)
}
