// Package expr compiles and runs the CEL expressions of health rules.
//
// Nothing is set up before the first Compile. A run is counted and not timed, so it ends the same way on every machine.
package expr

import (
	"errors"
	"fmt"
	"strings"
	"sync"

	"github.com/google/cel-go/cel"
	"github.com/google/cel-go/common/types"
	"github.com/google/cel-go/common/types/ref"
	"github.com/google/cel-go/common/types/traits"
	"github.com/google/cel-go/interpreter"
	"k8s.io/utils/lru"
)

const (
	maxLength = 2048
	maxCost   = 100_000
)

// Result is the type that an expression must have.
type Result string

// The results.
const (
	Bool Result = "bool"
	Text Result = "string"
)

// sections are the parts of an object that have a variable of their own, beside self.
var sections = []string{"metadata", "spec", "status"}

var environment = sync.OnceValues(func() (*cel.Env, error) {
	fields := cel.MapType(cel.StringType, cel.DynType)
	options := []cel.EnvOption{
		cel.Variable("self", fields), cel.OptionalTypes(), cel.CrossTypeNumericComparisons(true),
		cel.ParserExpressionSizeLimit(maxLength), cel.ParserRecursionLimit(64), cel.RegexProgramSizeLimit(1000),
		cel.ASTValidators(cel.ValidateRegexLiterals(), noDoubling{}),
		cel.Function("sum", cel.MemberOverload("sum", []*cel.Type{cel.ListType(cel.DynType)}, cel.IntType, cel.UnaryBinding(sum))),
		conditionFunction("isTrue", cel.BoolType, func(c condition) ref.Val { return types.Bool(c("status") == "True") }),
		conditionFunction("isFalse", cel.BoolType, func(c condition) ref.Val { return types.Bool(c("status") == "False") }),
		conditionFunction("reason", cel.StringType, func(c condition) ref.Val { return types.String(c("reason")) }),
		conditionFunction("message", cel.StringType, func(c condition) ref.Val { return types.String(c("message")) }),
	}
	for _, name := range sections {
		options = append(options, cel.Variable(name, fields))
	}
	return cel.NewEnv(options...)
})

func sum(list ref.Val) ref.Val {
	total := ref.Val(types.IntZero)
	if items, ok := list.(traits.Lister); ok {
		for each := items.Iterator(); each.HasNext() == types.True; {
			number, ok := total.(types.Int)
			if !ok {
				break
			}
			total = number.Add(each.Next())
		}
	}
	return total
}

// condition gives the text of a condition's field, or "".
type condition func(field string) string

// conditionFunction declares HOLDER.name(TYPE), which reads the last condition of that type in HOLDER.conditions.
func conditionFunction(name string, result *cel.Type, read func(condition) ref.Val) cel.EnvOption {
	return cel.Function(name, cel.MemberOverload(name, []*cel.Type{cel.DynType, cel.StringType}, result,
		cel.BinaryBinding(func(holder, wanted ref.Val) ref.Val {
			var found map[string]any
			for _, item := range conditionsOf(holder) {
				if fields, _ := item.(map[string]any); fields["type"] == wanted.Value() {
					found = fields
				}
			}
			return read(func(field string) string { text, _ := found[field].(string); return text })
		})))
}

func conditionsOf(holder ref.Val) []any {
	fields, _ := holder.Value().(map[string]any)
	list, _ := fields["conditions"].([]any)
	return list
}

// Program is a compiled expression. It is safe for concurrent use, and a nil one is false or empty for every object.
type Program struct{ program cel.Program }

// compiled lets all the records that inherit a cluster's rule share its programs.
var compiled = lru.New(512)

// Compile checks an expression. It returns nil for an empty one.
func Compile(source string, result Result) (*Program, error) {
	if source == "" {
		return nil, nil
	}
	key := [2]string{source, string(result)}
	cached, _ := compiled.Get(key)
	if p, ok := cached.(*Program); ok {
		return p, nil
	}
	env, err := environment()
	if err != nil {
		return nil, err
	}
	tree, issues := env.Compile(source)
	if issues.Err() != nil {
		first := issues.Errors()[0]
		if at := first.Location; at.Line() > 0 {
			return nil, fmt.Errorf("at %d:%d: %s", at.Line(), at.Column()+1, first.Message)
		}
		return nil, errors.New(first.Message)
	}
	if got := tree.OutputType(); got.String() != string(result) && got.Kind() != types.DynKind {
		return nil, fmt.Errorf("it must give a %s, not %s", result, got)
	}
	program, err := env.Program(tree, cel.CostTracking(costs{}), cel.CostLimit(maxCost))
	if err != nil {
		return nil, err
	}
	p := &Program{program}
	// What is too costly for an empty object is too costly for any.
	if _, err := run[bool](p, nil); errors.Is(err, errTooCostly) {
		return nil, err
	}
	compiled.Add(key, p)
	return p, nil
}

// Holds runs a Bool expression. One that needs a field which the object lacks is false.
func (p *Program) Holds(object map[string]any) (bool, error) { return run[bool](p, object) }

// Text runs a Text expression. One that needs a field which the object lacks is empty.
func (p *Program) Text(object map[string]any) (string, error) { return run[string](p, object) }

var errTooCostly = fmt.Errorf("it takes more than the limit of %d steps", maxCost)

func run[T bool | string](p *Program, object map[string]any) (zero T, err error) {
	if p == nil {
		return zero, nil
	}
	variables := map[string]any{"self": object}
	for _, name := range sections {
		variables[name], _ = object[name].(map[string]any)
	}
	value, _, err := p.program.Eval(variables)
	if _, cancelled := errors.AsType[interpreter.EvalCancelledError](err); cancelled {
		return zero, errTooCostly
	}
	if err != nil {
		// The library has no error type for these.
		if text := err.Error(); strings.HasPrefix(text, "no such key") || strings.HasPrefix(text, "index out of bounds") {
			return zero, nil
		}
		return zero, err
	}
	result, ok := value.Value().(T)
	if !ok {
		return zero, fmt.Errorf("it must give a %T, not %s", zero, value.Type().TypeName())
	}
	return result, nil
}
