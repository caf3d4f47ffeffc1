package kyverno

import (
	"cmp"
	"slices"
	"strings"

	admissionv1 "k8s.io/api/admissionregistration/v1"

	"github.com/vapmirror/vapmirror/api/v1alpha1"
	"github.com/vapmirror/vapmirror/internal/importer/kyverno/logic"
	"github.com/vapmirror/vapmirror/internal/importer/kyverno/match"
	"github.com/vapmirror/vapmirror/internal/importer/kyverno/source"
	"github.com/vapmirror/vapmirror/internal/input/kinds"
)

// noEnd is the end of a waiver whose exception has none, since a waiver must have one.
const noEnd = "9999-12-31"

// waive turns an exception into waivers, and reports false if it does more than name objects.
func (r *ruleDraft) waive(exception source.Object[source.Exception], named []ruleCopy, end string) bool {
	spec := exception.Spec
	m := source.Match{Any: spec.Match.Any, All: spec.Match.All}
	// A waiver goes by the time stamps of an object that is written.
	onlyWrites := !slices.ContainsFunc(r.scope.Operations, func(o admissionv1.OperationType) bool { return o != admissionv1.Create && o != admissionv1.Update })
	hasSubresources := slices.ContainsFunc(r.scope.Kinds, func(k match.Kind) bool { return k.Subresource != "" })
	if !onlyWrites || hasSubresources || r.resolves != logic.True || source.IsSet(spec.Conditions) || m.NeedsAll() && len(m.All) > 1 {
		return false
	}
	var waivers []v1alpha1.Waiver
	for _, filter := range m.Filters() {
		objects, ok := objectsIn(filter)
		if !ok {
			return false
		}
		waivers = append(waivers, objects...)
	}
	for _, waiver := range waivers {
		if !r.judges(waiver, named) || slices.ContainsFunc(r.waivers, func(other v1alpha1.Waiver) bool { return other.Until >= cmp.Or(end, noEnd) && isSame(waiver, other) }) {
			continue
		}
		waiver.Until, waiver.Owner = cmp.Or(end, noEnd), "unknown"
		waiver.Reason = "Kyverno's PolicyException " + strings.TrimPrefix(exception.Metadata.Namespace+"/"+exception.Metadata.Name, "/")
		r.waivers = append(slices.DeleteFunc(r.waivers, func(other v1alpha1.Waiver) bool { return isSame(waiver, other) }), waiver)
		r.c.note("Objects that a PolicyException names are waivers, which vapmirror render writes into the policy. A waiver also covers what the object's controller makes for it.")
		if end == "" {
			r.c.note("A waiver needs an end and an owner. Those from an exception with no end have %s and unknown; choose better ones.", noEnd)
		}
	}
	return true
}

func isSame(a, b v1alpha1.Waiver) bool {
	return a.Group == b.Group && a.Kind == b.Kind && a.Namespace == b.Namespace && a.Name == b.Name
}

// judges reports whether one of the named copies of the rule is about an object's kind.
func (r *ruleDraft) judges(object v1alpha1.Waiver, named []ruleCopy) bool {
	covers := func(kind match.Kind) bool {
		return logic.Covers(kind.Group, object.Group) && logic.Covers(kind.Name, object.Kind)
	}
	return slices.ContainsFunc(r.scope.Kinds, covers) && slices.ContainsFunc(named, func(rule ruleCopy) bool {
		return rule.kinds == nil || slices.ContainsFunc(rule.kinds, func(text string) bool {
			kind, _ := match.ParseKind(text)
			return covers(kind)
		})
	})
}

// objectsIn returns the objects that a filter names, if it selects them only by built-in kind, namespace and name.
func objectsIn(filter source.Filter) ([]v1alpha1.Waiver, bool) {
	f := filter.Resources
	if filter.ReadsUser() || f.Name != "" || f.Annotations != nil || f.Selector != nil || f.NamespaceSelector != nil ||
		len(f.Kinds) == 0 || len(f.Names) == 0 || slices.ContainsFunc(slices.Concat(f.Names, f.Namespaces), logic.HasWildcard) {
		return nil, false
	}
	var objects []v1alpha1.Waiver
	for _, text := range f.Kinds {
		kind, _ := match.ParseKind(text)
		resource, isBuiltin := kind.Builtin()
		if !isBuiltin || kind.Subresource != "" || resource.Namespaced != (len(f.Namespaces) > 0) || !coversEveryVersion(kind, resource) {
			return nil, false
		}
		namespaces := f.Namespaces
		if !resource.Namespaced {
			namespaces = []string{""}
		}
		for _, namespace := range namespaces {
			for _, name := range f.Names {
				objects = append(objects, v1alpha1.Waiver{Group: resource.Group, Kind: resource.Kind, Namespace: namespace, Name: name})
			}
		}
	}
	return objects, true
}

// coversEveryVersion is needed since a waiver names no version.
func coversEveryVersion(kind match.Kind, resource kinds.Resource) bool {
	return !slices.ContainsFunc(kinds.Builtin(kinds.Newest), func(served kinds.Resource) bool {
		return served.GroupKind() == resource.GroupKind() && !logic.Covers(kind.Version, served.Version)
	})
}
