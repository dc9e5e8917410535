package expr

import (
	"slices"

	"github.com/google/cel-go/cel"
	"github.com/google/cel-go/common/ast"
	"github.com/google/cel-go/common/operators"
	"github.com/google/cel-go/common/overloads"
	"github.com/google/cel-go/common/types"
	"github.com/google/cel-go/common/types/ref"
	"github.com/google/cel-go/common/types/traits"
)

// costs charges a call for the data that it handles. The library charges one step where it does not know the types
// beforehand, as for every field of an object, so a string that is doubled forty times would cost forty.
type costs struct{}

func (costs) CallCost(function, _ string, args []ref.Val, _ ref.Val) *uint64 {
	cost := uint64(1)
	switch function {
	case operators.Add:
		// A loop adds to its result in place.
		if _, inPlace := args[0].(traits.MutableLister); !inPlace {
			cost += weight(args[0], maxCost)
		}
		cost += weight(args[1], maxCost)
	case operators.In:
		if _, list := args[1].(traits.Lister); list {
			cost += weight(args[1], maxCost)
		}
	case operators.Equals, operators.NotEquals:
		cost += weight(args[0], weight(args[1], maxCost))
	case overloads.Matches, overloads.Contains:
		cost += weight(args[0], maxCost) * weight(args[1], maxCost)
	case "sum":
		cost += weight(args[0], maxCost)
	case "isTrue", "isFalse", "reason", "message":
		cost += uint64(len(conditionsOf(args[0])))
	default:
		for _, arg := range args {
			if kind := arg.Type(); kind == types.StringType || kind == types.BytesType {
				cost += weight(arg, maxCost)
			}
		}
	}
	return &cost
}

// weight counts the values in v, and ten characters as one. It stops counting once it is past limit.
func weight(v ref.Val, limit uint64) uint64 {
	total := uint64(1)
	switch v := v.(type) {
	case types.String:
		total += uint64(len(v) / 10)
	case types.Bytes:
		total += uint64(len(v) / 10)
	case *types.Optional:
		if v.HasValue() {
			total += weight(v.GetValue(), limit)
		}
	case traits.Iterable:
		fields, isMap := v.(traits.Mapper)
		for items := v.Iterator(); total <= limit && items.HasNext() == types.True; {
			item := items.Next()
			if isMap {
				item = fields.Get(item)
			}
			total += weight(item, limit-total)
		}
	}
	return total
}

// noDoubling refuses a literal such as [x, x] of a loop's variable. Nested loops would build from it, in a few steps,
// a value so large that one comparison never ends, and a call is charged only when it has ended.
type noDoubling struct{}

func (noDoubling) Name() string { return "xosync.no_doubling" }

func (noDoubling) Validate(_ *cel.Env, _ cel.ValidatorConfig, tree *ast.AST, issues *cel.Issues) {
	isLiteral := func(e ast.NavigableExpr) bool { return e.Kind() == ast.ListKind || e.Kind() == ast.MapKind }
	isLocal := func(e ast.NavigableExpr) bool {
		return e.Kind() == ast.IdentKind && e.AsIdent() != "self" && !slices.Contains(sections, e.AsIdent())
	}
	for _, literal := range ast.MatchDescendants(ast.NavigateAST(tree), isLiteral) {
		uses := 0
		for _, member := range literal.Children() {
			if len(ast.MatchDescendants(member, isLocal)) > 0 {
				uses++
			}
		}
		if uses > 1 {
			issues.ReportErrorAtID(literal.ID(), "only one member of a list or map may use a loop's variable")
		}
	}
}
