package argocd

import (
	"context"
	"fmt"
	"reflect"
	"runtime/metrics"
	"slices"
	"strings"
	"time"

	"github.com/itchyny/gojq"
)

// The limits of the jq expressions that are run on one object. The library cannot be stopped within a step,
// and one step can build a value of any size. So an expression may only pick from the object.
const (
	maxJQBytes  = 4096
	maxJQSteps  = 1_000_000
	maxJQMemory = 128 << 20
	// maxJQTime is what Argo CD gives an expression by default.
	maxJQTime = time.Second
	// stepsPerMeasure spares the time of measuring the memory at every step.
	stepsPerMeasure = 16
)

var errJQPastLimit = fmt.Errorf("it runs past the limit of %d steps, %d MiB or %s", maxJQSteps, maxJQMemory>>20, maxJQTime)

// pickingFunctions give a part of their input, a fact about it, or a value that is no larger.
var pickingFunctions = strings.Fields(`
	IN all any arrays ascii_downcase ascii_upcase booleans contains empty endswith first getpath has in index inside
	iterables keys last length ltrimstr not nulls numbers objects rtrimstr scalars select startswith strings test
	tonumber type values`)

var pickingOperators = []gojq.Operator{
	gojq.OpPipe, gojq.OpComma, gojq.OpAlt, gojq.OpAnd, gojq.OpOr,
	gojq.OpEq, gojq.OpNe, gojq.OpGt, gojq.OpLt, gojq.OpGe, gojq.OpLe,
}

// jq runs expressions, all within one set of limits.
type jq struct {
	context.Context
	stop  context.CancelFunc
	steps int
	// allocatedBefore is the whole process's, since Go keeps no count for a goroutine.
	allocatedBefore uint64
	// selectsAll makes every select pass.
	selectsAll bool
}

func newJQ() *jq {
	ctx, stop := context.WithTimeout(context.Background(), maxJQTime)
	return &jq{Context: ctx, stop: stop, allocatedBefore: allocated()}
}

func allocated() uint64 {
	sample := []metrics.Sample{{Name: "/gc/heap/allocs:bytes"}}
	metrics.Read(sample)
	return sample[0].Value.Uint64()
}

// Done applies the limits: the library calls it before each step.
func (j *jq) Done() <-chan struct{} {
	j.steps++
	if j.steps > maxJQSteps || j.steps%stepsPerMeasure == 0 && allocated()-j.allocatedBefore > maxJQMemory {
		j.stop()
	}
	return j.Context.Done()
}

// without returns what Argo CD leaves of an object once it has deleted what an expression leads to.
func (j *jq) without(content map[string]any, expression string) (map[string]any, error) {
	code, err := j.compile(expression)
	if err != nil {
		return nil, notEvaluated(expression, err)
	}
	results := code.RunWithContext(j, content)
	first, _ := results.Next()
	rest, isObject := first.(map[string]any)
	hasMore := false
	if isObject {
		_, hasMore = results.Next()
	}
	switch {
	case j.Err() != nil:
		return nil, notEvaluated(expression, errJQPastLimit)
	case !isObject || hasMore:
		// Argo CD passes over an expression that fails on this object.
		return content, nil
	default:
		return rest, nil
	}
}

func notEvaluated(expression string, cause error) error {
	return fmt.Errorf("the jq expression %.80q was not evaluated: %w", expression, cause)
}

func (j *jq) compile(expression string) (*gojq.Code, error) {
	if len(expression) > maxJQBytes {
		return nil, fmt.Errorf("it is longer than the limit of %d bytes", maxJQBytes)
	}
	// The argument has to stand alone, or its brackets could end the del around it.
	path, err := gojq.Parse(expression)
	if err != nil {
		return nil, fmt.Errorf("it is not valid: %w", err)
	}
	what := firstThatBuilds(reflect.ValueOf(path))
	if what != "" {
		return nil, fmt.Errorf("it uses %s, and standdown runs only paths, comparisons and tests", what)
	}
	program := "del(" + expression + ")"
	if j.selectsAll {
		program = "def select(f): .; " + program
	}
	query, err := gojq.Parse(program)
	if err != nil {
		return nil, fmt.Errorf("it is not valid: %w", err)
	}
	code, err := gojq.Compile(query)
	if err != nil {
		return nil, fmt.Errorf("it is not valid: %w", err)
	}
	return code, nil
}

// firstThatBuilds names the first part of a syntax tree that could make a value grow, if there is one.
func firstThatBuilds(node reflect.Value) string {
	var children []reflect.Value
	switch {
	case node.Kind() == reflect.Pointer && !node.IsNil():
		what := builds(node.Interface())
		if what != "" {
			return what
		}
		children = append(children, node.Elem())
	case node.Kind() == reflect.Struct:
		for _, field := range node.Fields() {
			children = append(children, field)
		}
	case node.Kind() == reflect.Slice:
		for _, item := range node.Seq2() {
			children = append(children, item)
		}
	}
	for _, child := range children {
		what := firstThatBuilds(child)
		if what != "" {
			return what
		}
	}
	return ""
}

func builds(node any) string {
	switch n := node.(type) {
	case *gojq.Query:
		if n.Op != 0 && !slices.Contains(pickingOperators, n.Op) {
			return "the operator " + n.Op.String()
		}
	case *gojq.Func:
		if !slices.Contains(pickingFunctions, n.Name) && !strings.HasPrefix(n.Name, "$") {
			return "the function " + n.Name
		}
	case *gojq.Term:
		if n.Format != "" {
			return "the format " + n.Format
		}
	case *gojq.String:
		if len(n.Queries) > 0 {
			return "interpolation"
		}
	case *gojq.Array:
		if !isLiterals(n.Query) {
			return "an array that it computes"
		}
	case *gojq.Object:
		return "an object of its own"
	case *gojq.FuncDef, *gojq.Import:
		return "a definition"
	case *gojq.Reduce, *gojq.Foreach:
		return "a loop"
	case *gojq.Try:
		// The text of an error quotes its value.
		if n.Catch != nil {
			return "catch"
		}
	}
	return ""
}

// isLiterals is true of strings and numbers between commas.
func isLiterals(q *gojq.Query) bool {
	switch {
	case q == nil:
		return true
	case q.Term != nil:
		return len(q.Term.SuffixList) == 0 && (q.Term.Type == gojq.TermTypeString || q.Term.Type == gojq.TermTypeNumber)
	default:
		return q.Op == gojq.OpComma && isLiterals(q.Left) && isLiterals(q.Right)
	}
}
