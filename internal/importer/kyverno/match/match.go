// Package match turns a rule's match and exclude into a policy's resource rules, and a condition for what those can't say.
package match

import (
	"slices"

	admissionv1 "k8s.io/api/admissionregistration/v1"

	"github.com/vapmirror/vapmirror/internal/importer/kyverno/logic"
	"github.com/vapmirror/vapmirror/internal/importer/kyverno/source"
)

// Operations are those that a rule judges unless it names some.
var Operations = []admissionv1.OperationType{admissionv1.Create, admissionv1.Update, admissionv1.Delete, admissionv1.Connect}

// Scope is the requests that reach a rule's policy.
type Scope struct {
	Rules      []admissionv1.NamedRuleWithOperations
	Kinds      []Kind
	Operations []admissionv1.OperationType
	// Undefined are the kinds whose resource isn't known, so that Rules name every resource.
	Undefined []string

	plurals Plurals
	isExact bool
}

// NewScope returns the requests that a match may select, among those of some operations.
func NewScope(match source.Match, path string, operations []admissionv1.OperationType, plurals Plurals) (*Scope, error) {
	s := &Scope{plurals: plurals, isExact: true}
	for i, filter := range match.Filters() {
		path := match.PathOf(path, i) + ".resources"
		wanted := operations
		if named := filter.Resources.Operations; len(named) > 0 {
			if slices.ContainsFunc(named, func(o admissionv1.OperationType) bool { return !slices.Contains(Operations, o) }) {
				return nil, source.Faultf(path+".operations", "each must be CREATE, UPDATE, DELETE or CONNECT")
			}
			wanted = slices.DeleteFunc(slices.Clone(operations), func(o admissionv1.OperationType) bool { return !slices.Contains(named, o) })
		}
		if len(filter.Resources.Kinds) == 0 && !match.NeedsAll() {
			return nil, source.Faultf(path, "names no kinds, so what it judges depends on Kyverno's other policies")
		}
		for j, text := range filter.Resources.Kinds {
			if err := s.add(text, source.Item(path+".kinds", j), wanted); err != nil {
				return nil, err
			}
		}
	}
	return s, nil
}

func (s *Scope) add(text, path string, wanted []admissionv1.OperationType) error {
	kind, err := s.parse(text, path)
	if err != nil {
		return err
	}
	operations := kind.operations(wanted)
	if len(operations) == 0 || text == NoKind {
		return nil
	}
	rule, isExact := kind.rule(s.plurals)
	s.isExact = s.isExact && isExact
	if s.plurals.of(kind) == nil && !logic.HasWildcard(kind.Name) {
		s.Undefined = union(s.Undefined, []string{kind.Name})
	}
	s.Kinds = append(s.Kinds, kind)
	s.Operations = union(s.Operations, operations)
	for i, other := range s.Rules {
		// The API server refuses a wildcard beside a resource that it covers.
		if slices.Equal(other.APIGroups, rule.APIGroups) && slices.Equal(other.APIVersions, rule.APIVersions) && slices.Equal(other.Operations, operations) &&
			!slices.ContainsFunc(slices.Concat(other.Resources, rule.Resources), logic.HasWildcard) {
			s.Rules[i].Resources = union(other.Resources, rule.Resources)
			return nil
		}
	}
	added := admissionv1.NamedRuleWithOperations{RuleWithOperations: admissionv1.RuleWithOperations{Operations: operations, Rule: rule}}
	if !slices.ContainsFunc(s.Rules, func(other admissionv1.NamedRuleWithOperations) bool { return other.String() == added.String() }) {
		s.Rules = append(s.Rules, added)
	}
	return nil
}

func (s *Scope) parse(text, path string) (Kind, error) {
	kind, ok := ParseKind(text)
	if !ok {
		return kind, source.Faultf(path, "%q can't be read as a kind", text)
	}
	if !kind.keepsKind() && kind.Name != "*" && s.plurals.of(kind) == nil {
		return kind, source.Faultf(path, "the resource of %s isn't known; give its CustomResourceDefinition too", kind.Name)
	}
	return kind, nil
}

func union[T comparable](list, more []T) []T {
	for _, item := range more {
		if !slices.Contains(list, item) {
			list = append(list, item)
		}
	}
	return list
}

// Subject gives the object that a request is about, which for a delete is the old one.
func (s *Scope) Subject() string { return s.Either("object", "oldObject") }

// Either gives one value, or for a delete another.
func (s *Scope) Either(value, deleted string) string {
	switch {
	case !slices.Contains(s.Operations, admissionv1.Delete):
		return value
	case len(s.Operations) == 1:
		return deleted
	}
	return "(request.operation == 'DELETE' ? " + deleted + " : " + value + ")"
}

// Matched is true of those requests in the scope that its own match selects.
func (s *Scope) Matched(match source.Match, path string) (logic.Bool, error) {
	var details []logic.Bool
	for i, filter := range match.Filters() {
		test, err := s.details(filter, match.PathOf(path, i), false)
		if err != nil {
			return logic.False, err
		}
		details = append(details, test)
	}
	if len(details) > 1 && (match.NeedsAll() || len(union(nil, details)) > 1) {
		return s.Selects(match, path)
	}
	// The filters differ only in what the rules already tell apart.
	if s.isExact {
		return details[0], nil
	}
	bare := source.Match{}
	for _, filter := range match.Filters() {
		bare.Any = append(bare.Any, source.Filter{Resources: source.Resources{Kinds: filter.Resources.Kinds, Operations: filter.Resources.Operations}})
	}
	kinds, err := s.Selects(bare, path)
	return logic.And(kinds, details[0]), err
}

// Selects is true of those requests in the scope that a match or an exclude selects.
func (s *Scope) Selects(match source.Match, path string) (logic.Bool, error) {
	return s.selects(match, path, false)
}

// Excepts is Selects for the match of a PolicyException, whose operations Kyverno doesn't read.
func (s *Scope) Excepts(match source.Match, path string) (logic.Bool, error) {
	return s.selects(match, path, true)
}

func (s *Scope) selects(match source.Match, path string, isException bool) (logic.Bool, error) {
	var tests []logic.Bool
	for i, filter := range match.Filters() {
		path := match.PathOf(path, i)
		kinds, err := s.IsOneOf(filter.Resources.Kinds, path+".resources.kinds")
		if err != nil {
			return logic.False, err
		}
		details, err := s.details(filter, path, isException)
		if err != nil {
			return logic.False, err
		}
		operations := logic.True
		if named := filter.Resources.Operations; len(named) > 0 && !isException {
			operations = IsOperation(s.Operations, func(o admissionv1.OperationType) bool { return slices.Contains(named, o) })
		}
		tests = append(tests, logic.And(kinds, operations, details))
	}
	if match.NeedsAll() {
		return logic.And(tests...), nil
	}
	return logic.Or(tests...), nil
}

// IsOneOf is true of those requests in the scope that are for one of some kinds, or of all if none is given.
func (s *Scope) IsOneOf(texts []string, path string) (logic.Bool, error) {
	subresources := slices.ContainsFunc(s.Kinds, func(k Kind) bool { return k.Subresource != "" })
	var named []Kind
	var tests []logic.Bool
	for i, text := range texts {
		kind, err := s.parse(text, source.Item(path, i))
		if err != nil {
			return logic.False, err
		}
		named = append(named, kind)
		if !s.isExact || slices.ContainsFunc(s.Kinds, func(k Kind) bool { return logic.HasWildcard(k.Name) || logic.Covers(kind.Name, k.Name) }) {
			tests = append(tests, kind.test(s.plurals, subresources))
		}
	}
	hasOthers := !s.isExact || slices.ContainsFunc(s.Kinds, func(k Kind) bool { return !slices.Contains(named, k) })
	if len(texts) == 0 || !hasOthers {
		return logic.True, nil
	}
	return logic.Or(tests...), nil
}

// IsOperation is true of the requests whose operation passes a test, among those that have one of the possible ones.
func IsOperation(possible []admissionv1.OperationType, test func(admissionv1.OperationType) bool) logic.Bool {
	var passed, others []string
	for _, operation := range possible {
		if test(operation) {
			passed = append(passed, string(operation))
		} else {
			others = append(others, string(operation))
		}
	}
	if len(others) < len(passed) {
		return logic.Not(logic.In("request.operation", others))
	}
	return logic.In("request.operation", passed)
}
