package readiness

import (
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

// object reads fields leniently: one that is missing or of another type is zero.
type object struct{ *unstructured.Unstructured }

func (o object) text(path ...string) string {
	s, _, _ := unstructured.NestedString(o.Object, path...)
	return s
}

func (o object) number(path ...string) int64 {
	n, _ := o.count(path...)
	return n
}

// count is number for a field whose absence matters.
func (o object) count(path ...string) (int64, bool) {
	field, _, _ := unstructured.NestedFieldNoCopy(o.Object, path...)
	switch n := field.(type) {
	case int64:
		return n, true
	case float64:
		return int64(n), true
	}
	return 0, false
}

func (o object) child(name string) object {
	fields, _ := o.Object[name].(map[string]any)
	return object{&unstructured.Unstructured{Object: fields}}
}

// parts returns the map in a field, or the maps in its list.
func (o object) parts(name string) []object {
	if part := o.child(name); part.Object != nil {
		return []object{part}
	}
	return o.list(name)
}

func (o object) keys() []string { return slices.Sorted(maps.Keys(o.Object)) }

// lastCondition returns a condition of a status. Some controllers append to the list, so the last one is the newest.
func (o object) lastCondition(name string) object {
	for _, c := range slices.Backward(o.list("conditions")) {
		if c.text("type") == name {
			return c
		}
	}
	return object{&unstructured.Unstructured{}}
}

// isEmpty reports whether a value holds nothing but empty texts, lists and maps.
func isEmpty(value any) bool {
	switch v := value.(type) {
	case map[string]any:
		for _, field := range v {
			if !isEmpty(field) {
				return false
			}
		}
		return true
	case []any:
		return len(v) == 0
	}
	return value == nil || value == ""
}

func (o object) list(path ...string) (items []object) {
	field, _, _ := unstructured.NestedFieldNoCopy(o.Object, path...)
	list, _ := field.([]any)
	for _, item := range list {
		if fields, ok := item.(map[string]any); ok {
			items = append(items, object{&unstructured.Unstructured{Object: fields}})
		}
	}
	return items
}

type condition struct {
	holds           bool
	reason, message string
}

func (o object) condition(name string) condition {
	c := o.child("status").lastCondition(name)
	return condition{c.text("status") == "True", c.text("reason"), c.text("message")}
}

func sentence(summary, detail string) string {
	if detail == "" {
		return summary
	}
	return summary + ": " + detail
}
