// Package filter selects records by their fields and state, as the flags of get say.
package filter

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/xosync/xosync/models"
	"github.com/xosync/xosync/pkg/recordgraph"
	"github.com/xosync/xosync/pkg/records"
)

// StateWords returns the states as a command line gives them.
func StateWords() (words []string) {
	for _, state := range recordgraph.States() {
		words = append(words, strings.ToLower(string(state)))
	}
	return words
}

// Filter selects records by their fields and state. The zero Filter selects all.
type Filter struct {
	conditions []func(*records.Graph, models.Record) bool
}

var condition = regexp.MustCompile(`(?s)^\s*([\w]+)\s*(!=|==|=|~)(.*)$`)

// Parse reads conditions that must all hold, and states of which one must. A nil model stands for any.
func Parse(m *models.Model, conditions, states []string) (f Filter, err error) {
	if m == nil {
		m = models.ServiceInstance // It has a name and the shared bookkeeping.
	}
	for _, text := range conditions {
		holds, err := parseCondition(m, text)
		if err != nil {
			return f, err
		}
		f.conditions = append(f.conditions, holds)
	}
	var wanted []models.State
	for _, word := range states {
		i := slices.Index(StateWords(), strings.ToLower(word))
		if i < 0 {
			return f, fmt.Errorf("there is no state %q; the states are %s", word, strings.Join(StateWords(), ", "))
		}
		wanted = append(wanted, recordgraph.States()[i])
	}
	if len(wanted) > 0 {
		f.conditions = append(f.conditions, func(g *records.Graph, r models.Record) bool { return slices.Contains(wanted, g.Status(r).State) })
	}
	return f, nil
}

func parseCondition(m *models.Model, text string) (func(*records.Graph, models.Record) bool, error) {
	parts := condition.FindStringSubmatch(text)
	if parts == nil {
		return nil, fmt.Errorf("a filter is FIELD=VALUE, FIELD!=VALUE or FIELD~REGEXP, not %q", text)
	}
	name, operator, want := parts[1], parts[2], parts[3]
	f, err := records.ParseField(m, name)
	if err != nil {
		return nil, err
	}
	byName := f.Kind == models.KindLink && name != f.Name
	if !byName && operator != "~" && want != "" {
		v, err := f.Parse(want)
		if err != nil {
			return nil, err
		}
		want = v.String()
	}
	matches := func(got string) bool { return (got == want) == (operator != "!=") }
	if operator == "~" {
		pattern, err := regexp.Compile(want)
		if err != nil {
			return nil, fmt.Errorf("the filter on %s: %w", name, err)
		}
		matches = pattern.MatchString
	}
	return func(g *records.Graph, r models.Record) bool {
		if byName {
			if target := g.Follow(r, f.Name); target != nil {
				return matches(records.Name(target))
			}
		}
		return matches(models.Get(r, f.Name).String())
	}, nil
}

// Selects reports whether the filter can leave a record out.
func (f Filter) Selects() bool { return len(f.conditions) > 0 }

// Apply returns the records that pass.
func (f Filter) Apply(g *records.Graph, list []models.Record) []models.Record {
	for _, holds := range f.conditions {
		list = slices.DeleteFunc(slices.Clone(list), func(r models.Record) bool { return !holds(g, r) })
	}
	return list
}
