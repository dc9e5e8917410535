package readiness

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
)

// summaries are the conditions that speak for a whole object. While one is true, a lesser condition that is false,
// such as a scaler's Active, is taken for a remark unless it names a fault.
var summaries = []string{"Ready", "Available", "Healthy", "Synced", "Reconciled", "Succeeded", "Programmed"}

// readConditions reports whether a summary vouches for the object.
func (e *evidence) readConditions(o object) (vouched bool) {
	newest := map[string]object{}
	var names []string
	for _, c := range o.list("conditions") {
		name := c.text("type")
		if _, seen := newest[name]; !seen {
			names = append(names, name)
		}
		newest[name] = c
	}
	// A summary goes first, since its message is the one that a user wants.
	for _, name := range slices.Backward(summaries) {
		if i := slices.Index(names, name); i >= 0 {
			names = slices.Insert(slices.Delete(names, i, i+1), 0, name)
			vouched = vouched || truth(newest[name]) == "true"
		}
	}
	for _, name := range names {
		c := newest[name]
		if state, speaks := conditionState(c, vouched && !slices.Contains(summaries, name)); state == Ready && speaks {
			e.add(Ready, "")
		} else if speaks {
			e.add(state, describeCondition(c))
		}
	}
	return vouched
}

// truth returns a condition's status in lower case, also where it is a boolean.
func truth(c object) string {
	if status := c.Object["status"]; status != nil {
		return strings.ToLower(fmt.Sprint(status))
	}
	return ""
}

func describeCondition(c object) string {
	text := c.text("type")
	if status := c.Object["status"]; status != nil {
		text += fmt.Sprint(" is ", status)
	}
	if reason := c.text("reason"); reason != "" {
		text += " (" + reason + ")"
	}
	return sentence(text, c.text("message"))
}

// conditionState reads one condition by the polarity of its type. lesser says that a summary vouches for the object.
func conditionState(c object, lesser bool) (state State, speaks bool) {
	name, status, reason := c.text("type"), truth(c), toneOf(c.text("reason"))
	severity := strings.ToLower(c.text("severity"))
	// shortfall is the state if the condition is not as it should be. A message is prose, so a telling reason goes first.
	shortfall := Waiting
	if severity == "error" || reason == bad || reason != busy && severity != "info" && toneOf(c.text("message")) == bad {
		shortfall = Failed
	}
	kind := toneOf(name)
	switch {
	case status == "":
		return Unknown, false
	case kind == bad && status == "true":
		return Failed, true
	case kind == bad:
		return Ready, status == "false"
	case kind == lacking:
		return shortfall, status == "true" && (!lesser || shortfall == Failed)
	case kind == busy && status == "true":
		// Progressing stays true after a rollout, as a Deployment's does. Reconciling never does.
		if reason == good && name != "Reconciling" {
			return Ready, true
		}
		return Waiting, !lesser || reason == busy || name == "Reconciling" || name == "Progressing"
	case kind == busy:
		return Failed, status == "false" && reason == bad
	case status == "true" && c.text("reason") == "Running" && (c.Object["ansibleResult"] != nil || c.text("message") == "Running reconciliation"):
		// The Ansible operator SDK means its own run by this.
		return Waiting, true
	case status == "true" && kind == good && reason == bad && !lesser:
		return Failed, true
	case status == "true":
		return Ready, kind == good || reason == good
	case lesser:
		return Failed, status == "false" && reason == bad && cmp.Or(severity, "error") == "error"
	}
	return shortfall, kind == good || status == "false" && shortfall == Failed
}
