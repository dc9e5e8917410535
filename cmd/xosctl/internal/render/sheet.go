package render

import (
	"cmp"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/rogpeppe/go-internal/diff"

	"github.com/xosync/xosync/models"
	"github.com/xosync/xosync/pkg/manifest"
	"github.com/xosync/xosync/pkg/ops"
	"github.com/xosync/xosync/pkg/recordgraph"
	"github.com/xosync/xosync/pkg/records"
)

// UserFields returns the fields that a user may set, the model's own before the shared bookkeeping.
func UserFields(m *models.Model) []*models.Field {
	fields := slices.DeleteFunc(slices.Clone(m.Fields), func(f *models.Field) bool { return !records.Settable(f) })
	rank := func(f *models.Field) int {
		switch {
		case f.Name == records.Key(m)[0]:
			return 0
		case f.Owner != nil:
			return 1
		default:
			return 2
		}
	}
	slices.SortStableFunc(fields, func(a, b *models.Field) int { return rank(a) - rank(b) })
	return fields
}

// Sheet writes what a user has set in a record, a field or a key to a line, and leaves out defaults.
type Sheet struct {
	Graph       *records.Graph
	ShowSecrets bool

	// other is the record that this one is compared with. Hidden values that differ from its own get the mark.
	other models.Record
	mark  string
	// unsaved names the targets of links that have no id yet.
	unsaved map[string]string
}

// Text returns the sheet of a record, which may be nil.
func (s Sheet) Text(r models.Record) string {
	if r == nil {
		return ""
	}
	var text strings.Builder
	for _, f := range UserFields(models.Of(r)) {
		raw, word := models.Get(r, f.Name), records.FieldWord(f)
		shown := Value(r, f.Name, s.ShowSecrets).String()
		switch keys, valid := records.Data(r); {
		case s.unsaved[f.Name] != "":
			entry(&text, "", word, s.unsaved[f.Name])
		case raw.String() == "" || raw == f.Default || f.Kind == models.KindLink && raw.Int() == 0:
		case f.Kind == models.KindLink:
			entry(&text, "", word, s.target(r, f))
		case f.Name == "data" && valid:
			text.WriteString("data:\n")
			s.writeKeys(&text, r, keys)
		case shown == Hidden && s.other != nil && models.Get(s.other, f.Name) != raw:
			entry(&text, "", word, shown+s.mark)
		default:
			entry(&text, "", word, shown)
		}
	}
	return Block(text.String())
}

func (s Sheet) target(r models.Record, link *models.Field) string {
	target := s.Graph.Follow(r, link.Name)
	if target == nil {
		return "id:" + models.Get(r, link.Name).String()
	}
	if s.other != nil {
		if other := s.Graph.Follow(s.other, link.Name); other != nil && other.GetId() != target.GetId() && records.Name(other) == records.Name(target) {
			return records.Name(target) + " (" + records.ByID(target) + ")"
		}
	}
	return records.Name(target)
}

func (s Sheet) writeKeys(text *strings.Builder, r models.Record, keys map[string]string) {
	var others map[string]string
	if s.other != nil {
		others, _ = records.Data(s.other)
	}
	for _, key := range slices.Sorted(maps.Keys(keys)) {
		value := records.Plain(r, keys[key])
		if !utf8.ValidString(value) {
			value = strconv.Quote(value)
		}
		if !s.ShowSecrets && recordgraph.Sensitive(models.Leaf(r), models.Of(r).Field("data")) {
			value = Hidden
			if other, both := others[key]; both && other != keys[key] {
				value += s.mark
			}
		}
		entry(text, "  ", Line(key), value)
	}
}

func entry(text *strings.Builder, indent, key, value string) {
	if !strings.Contains(value, "\n") {
		fmt.Fprintf(text, "%s%s: %s\n", indent, key, cmp.Or(value, `""`))
		return
	}
	body, ended := strings.CutSuffix(value, "\n")
	fmt.Fprintf(text, "%s%s: %s\n", indent, key, map[bool]string{true: "|", false: "|-"}[ended])
	for line := range strings.SplitSeq(body, "\n") {
		text.WriteString(indent + "  " + line + "\n")
	}
}

// Diff writes a change of a plan as a unified diff. A hidden value that changes is marked, not shown.
func (s Screen) Diff(sheet Sheet, plan ops.Plan, change ops.Change, oldSide, newSide string) {
	old, next := sheet, sheet
	old.other, old.mark = change.Record, " (before)"
	next.other, next.mark, next.unsaved = change.Before, " (after)", map[string]string{}
	for field, index := range change.Links {
		next.unsaved[field] = records.Name(plan[index].Record) + " (new)"
	}
	label := Line(records.Label(change.Record))
	oldName, newName := label+" ("+oldSide+")", label+" ("+newSide+")"
	s.Linef("--- %s\n+++ %s", oldName, newName)
	const headerLines = 3
	lines := slices.Collect(strings.Lines(string(diff.Diff(oldName, []byte(old.Text(change.Before)), newName, []byte(next.Text(change.Record))))))
	for _, line := range lines[min(len(lines), headerLines):] {
		s.Linef("%s", s.paint(map[byte]string{'-': red, '+': green, '@': cyan}[line[0]], strings.TrimSuffix(line, "\n")))
	}
	notes := hiddenChanges(change)
	if sheet.ShowSecrets {
		notes = nil
	}
	if len(lines) == 0 && len(notes) == 0 {
		notes = []string{strings.Join(change.Fields, ", ") + ": only the spelling or a hidden value changes"}
	}
	for _, note := range notes {
		s.Linef("# %s", Line(note))
	}
}

// hiddenChanges names the Secrets of a definition whose values change, which the masked text cannot show.
func hiddenChanges(change ops.Change) (notes []string) {
	if change.Before == nil {
		return nil
	}
	secrets := func(r models.Record) map[string]map[string]any {
		docs, _ := manifest.Parse([]byte(models.Get(r, "resource_definition").Text())) // Then nothing of it is shown at all.
		byName := map[string]map[string]any{}
		for _, object := range manifest.Objects(docs) {
			if object.GetKind() == "Secret" {
				byName[strings.TrimPrefix(object.GetNamespace()+"/"+object.GetName(), "/")] = object.Object
			}
		}
		return byName
	}
	before, after := secrets(change.Before), secrets(change.Record)
	for _, name := range slices.Sorted(maps.Keys(after)) {
		if old, both := before[name]; both && (!reflect.DeepEqual(old["data"], after[name]["data"]) || !reflect.DeepEqual(old["stringData"], after[name]["stringData"])) {
			notes = append(notes, "Secret "+name+": hidden values change")
		}
	}
	return notes
}
