package expr
import _ "github.com/google/cel-go/cel"
