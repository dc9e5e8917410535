package cli

import (
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/xosync/xosync/pkg/fleet"
)

// policyFlags are the flags for a fleet's policy. Those that are not given leave it as it is.
type policyFlags struct {
	flags                        *pflag.FlagSet
	given                        fleet.Policy
	stages                       []string
	onSilent, onFailure, onLeave string
}

func (f *policyFlags) add(cmd *cobra.Command) {
	f.flags = cmd.Flags()
	f.flags.StringVar(&f.given.Clusters, "clusters", "", "label `selector` of the fleet's clusters; an empty one chooses all")
	f.flags.StringArrayVar(&f.stages, "stage", nil, "`selector` of the next stage, which may be followed by ;at-once=N ;tolerate=N ;soak=TIME ;approve")
	f.flags.StringVar((*string)(&f.given.AtOnce), "at-once", "", "`count` or share of a stage's clusters that may be changing at once (default 100%)")
	f.flags.StringVar((*string)(&f.given.Tolerate), "tolerate", "", "`count` or share of a stage's clusters that may fail (default 0)")
	f.flags.DurationVar((*time.Duration)(&f.given.Soak), "soak", 0, "how long a stage's clusters must stay OK before it passes")
	f.flags.DurationVar((*time.Duration)(&f.given.Deadline), "deadline", fleet.DefaultDeadline, "how long a cluster gets to turn OK")
	f.flags.DurationVar((*time.Duration)(&f.given.Grace), "failure-grace", 0, "how long a cluster gets before a Failed record fails the gate")
	f.flags.BoolVar(&f.given.Approve, "approve", false, "have every stage but the first wait for approval")
	f.flags.StringVar(&f.onSilent, "on-silent", "wait", "`wait` for a silent or suspended cluster, or skip it")
	f.flags.StringVar(&f.onFailure, "on-failure", "rollback", "`rollback` when a gate fails, or pause")
	f.flags.StringVar(&f.onLeave, "on-leave", "keep", "`keep` the workloads of a cluster that no longer matches, or prune them")
	f.flags.BoolVar(&f.given.AllowEmptyStages, "allow-empty-stages", false, "accept a stage that matches no cluster")
	completeFlag(cmd, "on-silent", words("wait", "skip"))
	completeFlag(cmd, "on-failure", words("rollback", "pause"))
	completeFlag(cmd, "on-leave", words("keep", "prune"))
}

func (f *policyFlags) edit(p *fleet.Policy) error {
	var faults []error
	either := func(flag, word, usual, other string) bool {
		if word != usual && word != other {
			faults = append(faults, fmt.Errorf("--%s takes %s or %s, not %q", flag, usual, other, word))
		}
		return word == other
	}
	setters := map[string]func(){
		"clusters":           func() { p.Clusters = f.given.Clusters },
		"at-once":            func() { p.AtOnce = f.given.AtOnce },
		"tolerate":           func() { p.Tolerate = f.given.Tolerate },
		"soak":               func() { p.Soak = f.given.Soak },
		"failure-grace":      func() { p.Grace = f.given.Grace },
		"approve":            func() { p.Approve = f.given.Approve },
		"allow-empty-stages": func() { p.AllowEmptyStages = f.given.AllowEmptyStages },
		"on-silent":          func() { p.SkipSilent = either("on-silent", f.onSilent, "wait", "skip") },
		"on-failure":         func() { p.PauseOnFailure = either("on-failure", f.onFailure, "rollback", "pause") },
		"on-leave":           func() { p.Prune = either("on-leave", f.onLeave, "keep", "prune") },
		"deadline": func() {
			if p.Deadline = f.given.Deadline; p.Deadline <= 0 {
				faults = append(faults, errors.New("--deadline must be above 0"))
			}
		},
		"stage": func() {
			p.Stages = nil
			for _, text := range f.stages {
				if text != "" || len(f.stages) > 1 {
					stage, err := parseStage(text)
					p.Stages, faults = append(p.Stages, stage), append(faults, err)
				}
			}
		},
	}
	f.flags.Visit(func(flag *pflag.Flag) {
		if set := setters[flag.Name]; set != nil {
			set()
		}
	})
	return errors.Join(append(faults, p.Check())...)
}

// parseStage reads SELECTOR[;SETTING]...
func parseStage(text string) (fleet.Stage, error) {
	parts := strings.Split(text, ";")
	stage := fleet.Stage{Selector: strings.TrimSpace(parts[0])}
	if stage.Selector == "" {
		return stage, fmt.Errorf("--stage %q has no selector, and would take every cluster", text)
	}
	for _, part := range parts[1:] {
		switch key, value, _ := strings.Cut(strings.TrimSpace(part), "="); {
		case key == "" && value == "":
		case key == "at-once" && value != "":
			stage.AtOnce = fleet.Amount(value)
		case key == "tolerate" && value != "":
			stage.Tolerate = fleet.Amount(value)
		case key == "approve" && value == "":
			stage.Approve = true
		case key == "soak":
			if stage.Soak = new(fleet.Duration); stage.Soak.UnmarshalText([]byte(value)) != nil {
				return stage, fmt.Errorf("--stage %q: soak takes a time, such as 10m", text)
			}
		default:
			return stage, fmt.Errorf("--stage %q: %q is none of at-once=N, tolerate=N, soak=TIME and approve", text, part)
		}
	}
	return stage, nil
}
