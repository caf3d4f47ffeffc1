package rule

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	celgo "github.com/google/cel-go/cel"
	"github.com/google/cel-go/common/ast"
	admissionv1 "k8s.io/api/admissionregistration/v1"
	"k8s.io/apiserver/pkg/admission/plugin/cel"
	"k8s.io/apiserver/pkg/admission/plugin/policy/validating"

	"github.com/vapmirror/vapmirror/internal/input/kinds"
	"github.com/vapmirror/vapmirror/internal/rule/expr"
)

// reserved are the names of the variables that rendering adds.
var reserved = []string{
	"podSpec", "podMetadata", "keys", "newKeys", "checked", "stamps", "frozen",
	"excepted", "wanted", "unconfirmed", "missing", "unapproved", "unproven",
}

// role is what an expression is for, which decides what it may read.
type role int

const (
	// variableRole is for keys and the author's variables. They are also evaluated for the old object.
	variableRole role = iota
	// checkRole is for a self-contained check and its messageExpression.
	checkRole
	// approvalRole is for a lookup's expression and messageExpression, the only ones that may read key and entry.
	approvalRole
	// conditionRole is for one of match.conditions.
	conditionRole
)

// checkExpressions compiles each expression by itself, as the API server would in a new policy.
func (c *checker) checkExpressions(minor kinds.Minor) {
	s, err := newScope(c, minor)
	if err != nil {
		c.faults = append(c.faults, err)
		return
	}
	if !c.defines(nowName) {
		s.define(nowName, "timestamp(0)") // Only its type counts here.
	}
	for _, variable := range slices.Concat(c.templateVariables(), c.providedVariables()) {
		s.define(variable.Name, variable.Expression)
	}
	names := slices.Clone(reserved)
	for i, variable := range c.Spec.Variables {
		path := fmt.Sprintf("spec.variables[%d]", i)
		free := variableName.MatchString(variable.Name) && expr.IsName(variable.Name) && !oldName.MatchString(variable.Name) && !slices.Contains(names, variable.Name)
		c.require(free, path+".name", "must be a name that starts in lower case, and none of: old[A-Z]..., %s", strings.Join(names, ", "))
		names = append(names, variable.Name)
		s.check(path+".expression", &validating.Variable{Expression: variable.Expression}, variableRole)
		s.define(variable.Name, variable.Expression)
	}
	// A keys expression must not read variables.keys, so each is compiled before that variable is defined.
	for _, l := range c.Lookups {
		if l.keysPath != "spec.keys" {
			s.checkKeys(l.keysPath, l.Keys)
		}
	}
	if c.Spec.Keys != "" {
		s.checkKeys("spec.keys", c.Spec.Keys)
		s.define("keys", c.Spec.Keys)
	}
	for i, validation := range c.Spec.SelfContained {
		path := fmt.Sprintf("spec.selfContained[%d]", i)
		s.check(path+".expression", &validating.ValidationCondition{Expression: validation.Expression}, checkRole)
		s.check(path+".messageExpression", &validating.MessageExpressionCondition{MessageExpression: validation.MessageExpression}, checkRole)
	}
	for i, condition := range c.Spec.Match.Conditions {
		s.checkCondition(fmt.Sprintf("spec.match.conditions[%d].expression", i), condition.Expression)
	}
	for _, l := range c.Lookups {
		s.define("keys", l.Keys)
		s.check(l.path+".expression", embedded{l.Expression, celgo.BoolType}, approvalRole)
		s.check(l.path+".messageExpression", embedded{l.MessageExpression, celgo.StringType}, approvalRole)
	}
}

// nameLaterVersion says which Kubernetes version, if any, would accept the expressions that this one doesn't.
func (c *checker) nameLaterVersion(minor kinds.Minor) {
	for later := minor + 1; len(c.faults) > 0 && later <= kinds.Newest; later++ {
		retry := &checker{Rule: c.Rule}
		retry.checkExpressions(later)
		if len(retry.faults) == 0 {
			c.require(false, "metadata.name", "this rule needs Kubernetes %s or later, and was compiled for %s; pass --kubernetes-version %[1]s", later, minor)
			return
		}
	}
}

func (s *scope) checkKeys(path, source string) {
	gives := s.check(path, &validating.Variable{Expression: source}, variableRole)
	s.require(gives == nil || isListOfText(gives), path, "must give a list of strings, not %s; for one key, write [...]", gives)
}

var (
	variableName = regexp.MustCompile(`^[a-z]`)
	oldName      = regexp.MustCompile(`^old[A-Z]`)
)

func isListOfText(t *celgo.Type) bool {
	is := func(t *celgo.Type, kind celgo.Kind) bool { return t.Kind() == kind || t.Kind() == celgo.DynKind }
	return is(t, celgo.ListKind) && (len(t.Parameters()) == 0 || is(t.Parameters()[0], celgo.StringKind))
}

// embedded is a lookup's expression or messageExpression. It is rendered inside a larger expression, so unlike a
// validation it may have the type dyn, as an attribute such as entry.public does.
type embedded struct {
	source string
	gives  *celgo.Type
}

func (e embedded) GetExpression() string { return e.source }

func (e embedded) ReturnTypes() []*celgo.Type { return []*celgo.Type{e.gives, celgo.DynType} }

var compileError = regexp.MustCompile(`<input>:(\d+):(\d+): (.*)`)

func (c *checker) checkOne(path string, compiled cel.CompilationResult, source string, r role) {
	fault := func(offset int, message string) {
		c.faults = append(c.faults, c.Document.TextErrorf(path, offset, "%s", message))
	}
	if compiled.Error != nil {
		if match := compileError.FindStringSubmatch(compiled.Error.Detail); match != nil {
			fault(offsetOf(source, match[1], match[2]), "does not compile: "+match[3])
		} else {
			fault(0, compiled.Error.Detail)
		}
		return
	}
	tree, err := expr.Parse(source)
	if err != nil {
		fault(0, err.Error())
		return
	}
	for _, reference := range tree.References() {
		switch name := reference.Path[0]; {
		case name == "params" && r == approvalRole:
			fault(reference.Offset, "reads params; use entry, the attributes of the key being looked up")
		case name == "params", r != approvalRole && (name == "entry" || name == "key"):
			fault(reference.Offset, "reads the inventory through "+name+", which only a lookup's expressions may; an outage must not touch the self-contained half")
		case name == "variables" && r == conditionRole:
			fault(reference.Offset, "reads variables, which the API server doesn't give to a condition; read object, or test this in the check itself")
		case name == "namespaceObject" && r == conditionRole:
			fault(reference.Offset, "reads namespaceObject, which is always null in a condition; use match.namespaceSelector")
		case name == "oldObject" && r == variableRole && !c.matchesOperation(admissionv1.Delete):
			fault(reference.Offset, "reads oldObject; write it for object alone, and it is applied to the old object too")
		}
	}
	if _, ok := tree.ForOldObject(); !ok {
		fault(0, "must write each variable as variables.NAME, and name no loop variable oldObject")
	}
}

func offsetOf(source, line, column string) int {
	lineNumber, _ := strconv.Atoi(line)
	offset, _ := strconv.Atoi(column)
	lines := strings.SplitAfter(source, "\n")
	return len([]rune(strings.Join(lines[:min(max(lineNumber-1, 0), len(lines))], ""))) + offset - 1
}

// checkOldCompiler refuses optMap and optFlatMap on anything but a plain name. Kubernetes 1.30 has both
// functions but fails to compile that use, which the newer compiler that we link doesn't reproduce.
func (c *checker) checkOldCompiler(path, source string, minor kinds.Minor) {
	tree, err := expr.Parse(source)
	if err != nil || minor > 30 {
		return
	}
	expr.Walk(tree.Root(), func(node ast.Expr, _ []string) bool {
		if call := node.AsCall(); strings.HasPrefix(call.FunctionName(), "opt") && expr.Loop(call) > 0 && call.Target().Kind() != ast.IdentKind {
			c.require(false, path, "Kubernetes 1.30 can't compile %s on a field; use orValue, or name a later --kubernetes-version", call.FunctionName())
		}
		return true
	})
}
