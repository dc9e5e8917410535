// Package shallow copies records without copying their values, each of which is an allocation of its own.
//
// A copy and its original stay independent under models.Set, which replaces a value and never overwrites one. They must
// not be changed in any other way. The models are those of models.All.
package shallow

import (
	"reflect"

	"github.com/xosync/xosync/models"
)

// route pairs the indexes of the fields that the Go structs of two models have in common.
type route []struct{ from, to int }

var routes = func() map[[2]*models.Model]route {
	all := map[[2]*models.Model]route{}
	for _, from := range models.All() {
		for _, to := range models.All() {
			if from.Is(to) || to.Is(from) {
				all[[2]*models.Model{from, to}] = routeBetween(structOf(models.New(from, nil)).Type(), structOf(models.New(to, nil)).Type())
			}
		}
	}
	return all
}()

func routeBetween(from, to reflect.Type) (r route) {
	for source := range from.Fields() {
		if target, found := to.FieldByName(source.Name); found && source.IsExported() {
			r = append(r, struct{ from, to int }{source.Index[0], target.Index[0]})
		}
	}
	return r
}

func structOf(r models.Record) reflect.Value { return reflect.ValueOf(r).Elem() }

// As returns the record as one of m, which is its own model, a base of that, or derived from it. Fields that m lacks are
// left out, and so are those that the schema does not know.
func As(r models.Record, m *models.Model) models.Record {
	out := models.New(m, nil)
	from, to := structOf(r), structOf(out)
	for _, field := range routes[[2]*models.Model{models.Of(r), m}] {
		to.Field(field.to).Set(from.Field(field.from))
	}
	return out
}

// With returns the record with some fields changed. It keeps those that the schema does not know.
func With(r models.Record, values models.Values) models.Record {
	out := As(r, models.Of(r))
	out.ProtoReflect().SetUnknown(r.ProtoReflect().GetUnknown())
	for name, v := range values {
		models.Set(out, name, v)
	}
	return out
}

// Sharing returns a record equal to r, which takes from another of its model the values that they have in common.
// Most records have most in common, so many of them then need far less memory. The other may be nil.
func Sharing(r, other models.Record) models.Record {
	if other == nil {
		return r
	}
	m, out := models.Of(r), With(r, nil)
	ours, theirs := structOf(out), structOf(other)
	for _, field := range routes[[2]*models.Model{m, m}] {
		a, b := ours.Field(field.to), theirs.Field(field.to)
		if a.Kind() != reflect.Slice && reflect.Indirect(a).Equal(reflect.Indirect(b)) {
			a.Set(b)
		}
	}
	return out
}
