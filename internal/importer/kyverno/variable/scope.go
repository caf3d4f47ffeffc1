package variable

import (
	"fmt"
	"reflect"
	"slices"
	"strings"

	admissionv1 "k8s.io/api/admissionregistration/v1"

	"github.com/vapmirror/vapmirror/internal/importer/kyverno/logic"
	"github.com/vapmirror/vapmirror/internal/importer/kyverno/match"
)

// Object is the CEL for the objects of a request.
type Object struct {
	New, Old string
	// Either is the new one, and for a delete the old one.
	Either string
}

// Scope says what a rule's variables refer to.
type Scope struct {
	Operations []admissionv1.OperationType
	Object     Object
	// Pod takes the place of Object for paths into spec and metadata. In a rule for Pods' controllers it is the template.
	Pod    Object
	Schema Schema
	// Names may be nil.
	Names *Names

	isNaming bool
	elements []Value
	// taken holds the names of the loops that are being written, so that an inner one hides none of them.
	taken map[string]bool
}

// NewScope returns the scope of a rule.
func NewScope(operations []admissionv1.OperationType, object, pod Object, schema Schema) Scope {
	return Scope{Operations: operations, Object: object, Pod: pod, Schema: schema, taken: map[string]bool{}}
}

// WithElement returns the scope inside a foreach.
func (s Scope) WithElement(element Value) Scope {
	s.elements = append(slices.Clone(s.elements), element)
	return s
}

// Operand reads a condition's key or value.
func (s Scope) Operand(decoded any) (Operand, error) {
	text, _ := decoded.(string)
	inner, ok := Whole(text)
	if !ok {
		value, err := Constant(decoded)
		return always(value), err
	}
	return s.resolve(inner, true)
}

// List reads the list of a foreach. Unlike a variable, it doesn't take the old object for the new one in a delete.
func (s Scope) List(text string) (Operand, error) { return s.resolve(text, false) }

func (s Scope) resolve(text string, isVariable bool) (Operand, error) {
	p, err := parse(text)
	if err != nil {
		return Operand{}, err
	}
	if len(p.steps) == 2 && p.steps[0].field == "request" && p.steps[1].field == "operation" {
		return s.operation(), nil
	}
	start, steps, err := s.root(p, isVariable)
	if err != nil {
		return Operand{}, err
	}
	start.taken = s.taken
	operand, err := start.follow(steps, p.fallback)
	if err != nil {
		return Operand{}, fmt.Errorf("%q: %w", p.text, err)
	}
	return operand, nil
}

// operation is a constant for each possible operation, so that a test of it often folds away.
func (s Scope) operation() Operand {
	operand := Operand{Defined: logic.True}
	for i, operation := range s.Operations {
		test := match.IsOperation(s.Operations[i:], func(o admissionv1.OperationType) bool { return o == operation })
		operand.cases = append(operand.cases, branch{test, Text(string(operation))})
	}
	return operand
}

// request has the fields that mean the same to Kyverno and to a policy.
type request struct {
	Name        string `json:"name"`
	Namespace   string `json:"namespace"`
	SubResource string `json:"subResource"`
	DryRun      bool   `json:"dryRun"`
	Kind        struct {
		Group   string `json:"group"`
		Version string `json:"version"`
		Kind    string `json:"kind"`
	} `json:"kind"`
	UserInfo struct {
		Username string   `json:"username"`
		UID      string   `json:"uid"`
		Groups   []string `json:"groups"`
	} `json:"userInfo"`
}

// root returns where a path starts, and the steps from there.
func (s Scope) root(p path, isVariable bool) (place, []step, error) {
	first, rest := p.steps[0].field, p.steps[1:]
	for i, element := range s.elements {
		if first == fmt.Sprint("element", i) || first == "element" && i == len(s.elements)-1 {
			return place{plain: element.CEL, optional: element.CEL, schema: element.schema, fields: element.Fields, isNull: logic.False}, rest, nil
		}
	}
	if first == "request" && len(rest) > 0 {
		if rest[0].field == "object" || rest[0].field == "oldObject" {
			return s.object(p, isVariable), rest[1:], nil
		}
		start := place{plain: "request", optional: "request", schema: Schema{reflect.TypeFor[request]()}, isNull: logic.False}
		if start.field(rest[0].field).schema != nil {
			return start, rest, nil
		}
	}
	return place{}, nil, fmt.Errorf("%q is not a path into the request or a foreach's element", p.text)
}

// object follows Kyverno in going by a path's text: request."object".spec is the way to keep it from being rewritten.
func (s Scope) object(p path, isVariable bool) place {
	field := p.steps[1].field
	objects := s.Object
	if strings.HasPrefix(p.text, "request."+field+".spec") || strings.HasPrefix(p.text, "request."+field+".metadata") {
		objects = s.Pod
	}
	root, nullFor := objects.New, []admissionv1.OperationType{admissionv1.Delete}
	if field == "oldObject" {
		root, nullFor = objects.Old, []admissionv1.OperationType{admissionv1.Create, admissionv1.Connect}
	} else if isVariable && strings.HasPrefix(p.text, "request.object") {
		root, nullFor = objects.Either, nil
	}
	isNull := match.IsOperation(s.Operations, func(o admissionv1.OperationType) bool { return slices.Contains(nullFor, o) })
	start := place{plain: root, optional: root, schema: s.Schema, fields: []string{}, isNull: isNull, isOld: field == "oldObject"}
	if s.isNaming {
		start.names = s.Names
	}
	return start
}
