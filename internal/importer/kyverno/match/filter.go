package match

import (
	"maps"
	"slices"

	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/vapmirror/vapmirror/internal/importer/kyverno/logic"
	"github.com/vapmirror/vapmirror/internal/importer/kyverno/source"
	"github.com/vapmirror/vapmirror/internal/rule/expr"
)

// Namespace gives the request's namespace. The field is missing for an object that has none.
const Namespace = "request.?namespace.orValue('')"

// details is true of a request that meets all of a filter but its kinds and operations.
func (s *Scope) details(filter source.Filter, path string, isException bool) (logic.Bool, error) {
	r := filter.Resources
	switch {
	case filter.IsEmpty():
		return logic.False, nil
	case len(filter.Roles) > 0:
		return logic.False, source.Faultf(path+".roles", "a policy can't see a user's roles; name users or groups under subjects")
	case len(filter.ClusterRoles) > 0:
		return logic.False, source.Faultf(path+".clusterRoles", "a policy can't see a user's roles; name users or groups under subjects")
	case r.ReadsObject() && slices.ContainsFunc(s.Kinds, Kind.connects):
		return logic.False, source.Faultf(path+".resources", "a request to connect doesn't hold the object's name, labels or annotations")
	}
	tests := []logic.Bool{annotated(s.Subject()+".metadata.?annotations.orValue({})", r.Annotations)}
	for _, names := range [][]string{slices.DeleteFunc([]string{r.Name}, func(name string) bool { return name == "" }), r.Names} {
		if len(names) > 0 {
			tests = append(tests, logic.Matches(s.Subject()+".metadata.name", names...))
		}
	}
	if len(r.Namespaces) > 0 {
		// A Namespace lies in itself. The request doesn't say so if the name is generated.
		tests = append(tests, logic.Matches(s.NamespaceOr(s.Subject()+".metadata.name"), r.Namespaces...))
	}
	if len(filter.Subjects) > 0 {
		tests = append(tests, askedBy(filter.Subjects))
	}
	labelled, err := selects(s.Subject()+".metadata.?labels", r.Selector, path+".resources.selector")
	if err != nil {
		return logic.False, err
	}
	inNamespace, err := SelectsNamespace(r.NamespaceSelector, path+".resources.namespaceSelector")
	if r.NamespaceSelector != nil {
		// For a Namespace itself, a rule's selector never holds and an exception's always does.
		inNamespace = logic.If(s.isNamespace(), logic.Of(isException), inNamespace)
	}
	return logic.And(append(tests, labelled, inNamespace)...), err
}

func (s *Scope) isNamespace() logic.Bool {
	if !slices.ContainsFunc(s.Kinds, func(k Kind) bool { return logic.Covers(k.Name, "Namespace") }) {
		return logic.False
	}
	return logic.In("request.kind.kind", []string{"Namespace"})
}

// NamespaceOr gives the request's namespace, or another value if the request is for a Namespace.
func (s *Scope) NamespaceOr(value string) string {
	if s.isNamespace() == logic.False {
		return Namespace
	}
	return "(" + s.isNamespace().String() + " ? " + value + " : " + Namespace + ")"
}

func annotated(annotations string, wanted map[string]string) logic.Bool {
	var tests []logic.Bool
	for _, key := range slices.Sorted(maps.Keys(wanted)) {
		tests = append(tests, logic.Exists(annotations, "name",
			logic.And(logic.Matches("name", key), logic.Matches(annotations+"[name]", wanted[key]))))
	}
	return logic.And(tests...)
}

func askedBy(subjects []rbacv1.Subject) logic.Bool {
	var users, groups []string
	for _, subject := range subjects {
		switch subject.Kind {
		case rbacv1.ServiceAccountKind:
			users = append(users, "system:serviceaccount:"+subject.Namespace+":"+subject.Name)
		case rbacv1.UserKind:
			users = append(users, subject.Name)
		case rbacv1.GroupKind:
			groups = append(groups, subject.Name)
		}
	}
	return logic.Or(logic.Matches("request.userInfo.username", users...),
		logic.Exists("request.userInfo.?groups.orValue([])", "group", logic.Matches("group", groups...)))
}

// SelectsNamespace is true if the labels of the request's namespace meet a selector. Outside a namespace there are none.
func SelectsNamespace(selector *metav1.LabelSelector, path string) (logic.Bool, error) {
	return selects("dyn(namespaceObject).?metadata.?labels", selector, path)
}

// selects takes CEL that gives the labels as an optional.
func selects(labels string, selector *metav1.LabelSelector, path string) (logic.Bool, error) {
	if selector == nil {
		return logic.True, nil
	}
	label := func(key string) string { return labels + "[?" + expr.Quote(key) + "]" }
	oneOf := func(key string, values ...string) logic.Bool {
		value := logic.Matches(label(key)+".orValue('')", values...)
		if slices.ContainsFunc(values, func(value string) bool { return logic.Covers(value, "") }) {
			return logic.And(logic.Call(label(key)+".hasValue()"), value)
		}
		return value
	}
	var tests []logic.Bool
	for _, key := range slices.Sorted(maps.Keys(selector.MatchLabels)) {
		if logic.HasWildcard(key) {
			return logic.False, source.Faultf(path+".matchLabels", "a wildcard in a label's key isn't converted")
		}
		tests = append(tests, oneOf(key, selector.MatchLabels[key]))
	}
	if _, err := metav1.LabelSelectorAsSelector(&metav1.LabelSelector{MatchExpressions: selector.MatchExpressions}); err != nil {
		return logic.False, source.Faultf(path+".matchExpressions", "%v", err)
	}
	for _, requirement := range selector.MatchExpressions {
		test := logic.Call(label(requirement.Key) + ".hasValue()")
		if len(requirement.Values) > 0 {
			test = oneOf(requirement.Key, requirement.Values...)
		}
		if requirement.Operator == metav1.LabelSelectorOpNotIn || requirement.Operator == metav1.LabelSelectorOpDoesNotExist {
			test = logic.Not(test)
		}
		tests = append(tests, test)
	}
	return logic.And(tests...), nil
}
