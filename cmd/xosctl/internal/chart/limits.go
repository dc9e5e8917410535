package chart

import (
	"cmp"
	"errors"
	"fmt"
	"reflect"
	"strings"
	"text/template"
	"time"

	"github.com/Masterminds/sprig/v3"

	"github.com/xosync/xosync/pkg/yamlfile"
)

const (
	// maxTime is the processor time for each of reading a chart, reading its values and rendering it.
	maxTime = 20 * time.Second
	// maxText bounds what one function of a template makes, and what all templates do. It is more than a record can
	// hold, since comments and blank lines are dropped.
	maxText = 4 * yamlfile.MaxSize
	// maxCounted bounds the numbers that until and untilStep give in one rendering. Loops count with those, so most
	// that run away end here, long before maxTime.
	maxCounted = 10_000_000
)

var (
	errTooMuchText    = fmt.Errorf("the text would be larger than the limit of %d MiB", maxText>>20)
	errCountedTooMuch = fmt.Errorf("the templates count through more than the limit of %d numbers", maxCounted)
)

// boundedFuncs are the functions of templates that can ask for any amount of memory at once, before a watchdog sees it.
func boundedFuncs() template.FuncMap {
	helms := sprig.TxtFuncMap()
	funcs := template.FuncMap{
		"repeat": func(count int, text string) (string, error) {
			return ifFits(count, len(text), func() string { return strings.Repeat(text, count) })
		},
		"replace": func(old, replacement, text string) (string, error) {
			return ifFits(strings.Count(text, old), len(replacement), func() string { return strings.ReplaceAll(text, old, replacement) })
		},
		"join": func(separator string, list any) (string, error) {
			count := 1
			if items := reflect.ValueOf(list); items.Kind() == reflect.Slice {
				count = items.Len()
			}
			return ifFits(count, len(separator), func() string { return helms["join"].(func(string, any) string)(separator, list) })
		},
		"randBytes": func(count int) (string, error) {
			if count > maxText {
				return "", errTooMuchText
			}
			return helms["randBytes"].(func(int) (string, error))(count)
		},
	}
	var counted float64
	untilStep := func(start, stop, step int) ([]int, error) {
		if step != 0 {
			counted += max(0, (float64(stop)-float64(start))/float64(step))
		}
		if counted > maxCounted {
			return nil, errCountedTooMuch
		}
		return helms["untilStep"].(func(int, int, int) []int)(start, stop, step), nil
	}
	funcs["untilStep"] = untilStep
	funcs["until"] = func(count int) ([]int, error) { return untilStep(0, count, cmp.Compare(count, 0)) }
	for _, name := range []string{"indent", "nindent"} {
		indent := helms[name].(func(int, string) string)
		funcs[name] = func(width int, text string) (string, error) {
			return ifFits(width, strings.Count(text, "\n")+1, func() string { return indent(width, text) })
		}
	}
	for _, name := range []string{"randAlpha", "randAlphaNum", "randAscii", "randNumeric"} {
		random := helms[name].(func(int) string)
		funcs[name] = func(count int) (string, error) { return ifFits(count, 1, func() string { return random(count) }) }
	}
	return funcs
}

func ifFits(count, each int, build func() string) (string, error) {
	if each > 0 && count > maxText/each {
		return "", errTooMuchText
	}
	return build(), nil
}

func checkSize(files map[string]string) error {
	size := 0
	for _, text := range files {
		size += len(text)
	}
	if size > maxText {
		return fmt.Errorf("its templates make more text than the limit of %d MiB", maxText>>20)
	}
	return nil
}

// abridged drops the middle of an error that names each of a thousand calls of a template that includes itself.
func abridged(err error) error {
	const kept = 2000
	if err == nil || len(err.Error()) <= 2*kept {
		return err
	}
	text := err.Error()
	return errors.New(strings.ToValidUTF8(text[:kept]+" [...] "+text[len(text)-kept:], ""))
}
