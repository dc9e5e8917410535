package scheduler

import (
	"context"
	"maps"
	"strconv"
	"strings"
	"time"

	"go.uber.org/zap"

	"github.com/xosync/xosync/models"
	"github.com/xosync/xosync/pkg/coreclient"
)

const (
	// quietPeriod is how long a wait must last before it is stored. Most end sooner, and so cost no write.
	quietPeriod = 500 * time.Millisecond
	// MaxStatus is the length of backend_status.
	MaxStatus = 1024
)

// publish stores a verdict. It is the only place that does. It reports whether the core now holds the verdict.
func (s *Scheduler) publish(ctx context.Context, p *Pass, d duty, result Result) (bool, error) {
	if result.Status == "" {
		return false, nil
	}
	result.Status = storable(result.Status, s.mirror.Features())
	changed := result.Code != p.stored.GetBackendCode() || result.Status != p.stored.GetBackendStatus()
	var results []byte
	if d == apply || result.Code != models.CodeOK {
		results = p.noteResults(result.Objects)
	}
	if result.Code == models.CodeWaiting && (changed || results != nil) && !s.quietFor(p.node) {
		return false, nil
	}
	p.node.waitingSince = nil

	values := s.verdictFields(p, d, result, changed)
	var err error
	if d == leave && result.Code == models.CodeOK {
		// The xosync of its new cluster, if any, finds it among the dirty records.
		if _, err = s.mirror.Touch(ctx, p.stored, values); err != nil {
			err = p.interrupted(err)
		}
	} else {
		_, err = p.store(ctx, values, results)
	}
	if err != nil {
		return false, err
	}
	enacted := d == apply && result.Applied && !models.Enacted(p.Record)
	if enacted {
		s.metrics.latency.Observe(max(0, s.config.Clock.Since(models.Time(models.Revision(p.Record))).Seconds()))
	}
	if changed || enacted || d != apply && result.Code == models.CodeOK {
		s.logVerdict(p, d, result)
	}
	return true, nil
}

// quietFor reports whether the node has been waiting for the quiet period. If not, it has it passed again by then.
func (s *Scheduler) quietFor(n *node) bool {
	if n.waitingSince == nil {
		n.waitingSince = new(s.config.Clock.Now())
	}
	left := quietPeriod - s.config.Clock.Since(*n.waitingSince)
	if left > 0 {
		s.queue.remind(n.key, left)
	}
	return left <= 0
}

func (s *Scheduler) verdictFields(p *Pass, d duty, result Result, changed bool) models.Values {
	values := models.Values{"backend_code": models.Number(result.Code), "backend_status": models.Text(result.Status)}
	maps.Copy(values, result.Fields)
	register, done := p.Register, result.Code == models.CodeOK
	register.Judged = 0
	switch {
	case d == remove && done:
		values["backend_need_reap"] = models.Flag(true)
		// The namespace is for an undelete, which makes the objects again where they were.
		register = models.Register{Namespace: register.Namespace, Pod: register.Pod, Pulled: register.Pulled, LastSuccess: register.LastSuccess}
	case d == leave && done:
		values["backend_need_delete"], values["backend_handle"] = models.Flag(false), models.Text("")
		values["backend_code"] = models.Number(models.CodeWaiting)
		values["backend_status"] = models.Text("removed from the cluster that it no longer belongs to")
		register = models.Register{}
	case d != apply:
	case result.Applied && !models.Enacted(p.Record):
		values["enacted"] = models.Number(models.Revision(p.Record))
		changed = true
		if models.DeletionConfirmed(p.Record) && p.Record.GetEnacted() == 0 {
			// It has been brought back, and the confirmation was of that deletion alone.
			maps.Copy(values, models.ConfirmDeletion(false))
		}
	case !models.Enacted(p.Record):
		register.Judged = models.Revision(p.Record)
	}
	if d == apply && done && changed {
		register.LastSuccess = float64(s.config.Clock.Now().Unix())
	}
	// A clean record that has nothing to note, as after a takeover, is not written just to hold an empty register.
	if text, fits := registerText(register); fits && (changed || !holdsRegister(p.stored, text)) {
		values["backend_register"] = models.Text(text)
	}
	return values
}

func holdsRegister(record models.Record, text string) bool {
	return text == models.Get(record, "backend_register").Text() || text == models.RegisterOf(record).String()
}

func (s *Scheduler) logVerdict(p *Pass, d duty, result Result) {
	level, message := zap.InfoLevel, "waiting"
	switch {
	case result.Code == models.CodeFailed:
		level, message = zap.WarnLevel, "failed"
	case result.Code == models.CodeOK && d == apply:
		message = "synced"
	case result.Code == models.CodeOK:
		message = "removed"
	}
	// The pull step's records come and go with every pod of the cluster.
	if p.Register.Pulled {
		level = zap.DebugLevel
	}
	s.config.Log.Log(level, message, zap.String("record", models.Describe(p.Record)), zap.String("status", result.Status))
}

// storable returns a status on one line and within the limit, as the core will hold it, so that the two compare equal.
func storable(status string, core coreclient.Features) string {
	if status == "OK" {
		return status
	}
	var line []rune
	for _, r := range strings.ReplaceAll(strings.TrimSpace(status), "\n", "; ") {
		if !strconv.IsPrint(r) {
			line = append(line, []rune(strings.Trim(strconv.QuoteRune(r), "'"))...)
		} else {
			line = append(line, r)
		}
		if len(line) > MaxStatus {
			line = append(line[:MaxStatus-3], []rune("...")...)
			break
		}
	}
	// A status is the one text that no core refuses.
	stored, _ := core.Storable(models.New(models.Site, models.Values{"backend_status": models.Text(string(line))}))
	return stored.GetBackendStatus()
}
