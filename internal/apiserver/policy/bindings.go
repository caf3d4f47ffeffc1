package policy

import (
	"slices"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/vapmirror/vapmirror/internal/input/kinds"
)

// bindingIndex finds the bindings that could select a namespace, so that a policy with a binding for each
// namespace costs a request no more than a policy with one. The dispatcher still decides whether they match.
type bindingIndex struct {
	// byLabel holds the positions of the bindings that require a label, and others those of the rest.
	byLabel map[label][]int
	others  []int
}

type label struct {
	key, value string
}

// With up to fewBindings bindings, trying each of them is quicker than looking up the namespace's labels.
const fewBindings = 4

func newBindingIndex(bindings []*admissionv1.ValidatingAdmissionPolicyBinding) bindingIndex {
	index := bindingIndex{byLabel: map[label][]int{}}
	choices, users := make([][][]label, len(bindings)), map[label]int{}
	for i, binding := range bindings {
		choices[i] = requirements(binding)
		for _, l := range slices.Concat(choices[i]...) {
			users[l]++
		}
	}
	for i := range bindings {
		// The first binding is always tried, since a policy whose paramKind is unknown refuses whatever its bindings select.
		if i == 0 || len(choices[i]) == 0 {
			index.others = append(index.others, i)
			continue
		}
		// Any one of the binding's requirements will do. The one that the fewest bindings share narrows the search
		// most.
		for _, l := range slices.MinFunc(choices[i], func(a, b []label) int { return users[a[0]] - users[b[0]] }) {
			index.byLabel[l] = append(index.byLabel[l], i)
		}
	}
	return index
}

// requirements returns sets of labels. A namespace that the binding selects has one label of each set.
func requirements(binding *admissionv1.ValidatingAdmissionPolicyBinding) (sets [][]label) {
	match := binding.Spec.MatchResources
	if match == nil || match.NamespaceSelector == nil {
		return nil
	}
	if _, err := metav1.LabelSelectorAsSelector(match.NamespaceSelector); err != nil {
		return nil // The dispatcher must see it, to report it.
	}
	for key, value := range match.NamespaceSelector.MatchLabels {
		sets = append(sets, []label{{key, value}})
	}
	for _, requirement := range match.NamespaceSelector.MatchExpressions {
		if requirement.Operator == metav1.LabelSelectorOpIn {
			var anyOf []label
			for _, value := range requirement.Values {
				anyOf = append(anyOf, label{requirement.Key, value})
			}
			sets = append(sets, anyOf)
		}
	}
	return sets
}

// bindingsFor returns, in order, the positions of the bindings that could match a request.
func (p *Policy) bindingsFor(request *Request) []int {
	labels, known := map[string]string(nil), false
	if len(p.Bindings) > fewBindings && len(request.Unknown) == 0 {
		labels, known = request.namespaceLabels(p.ReadsNamespace())
	}
	if !known {
		return p.everyBinding
	}
	index := p.index()
	positions := slices.Clone(index.others)
	for key, value := range labels {
		positions = append(positions, index.byLabel[label{key, value}]...)
	}
	slices.Sort(positions)
	return slices.Compact(positions)
}

// namespaceLabels returns the labels that a namespace selector is compared with, unless the request has no namespace or
// it can't be read.
func (r *Request) namespaceLabels(readsNamespace bool) (labels map[string]string, known bool) {
	name := r.Attributes.GetNamespace()
	if r.Attributes.GetResource().GroupResource() == kinds.Namespaces.Storage() {
		object, ok := r.Attributes.GetObject().(metav1.Object)
		if !ok {
			return nil, false
		}
		return object.GetLabels(), true
	}
	if name == "" || !readsNamespace {
		return map[string]string{nameLabel: name}, name != ""
	}
	namespace := r.View.Get(kinds.Namespaces, "", name)
	if namespace == nil {
		return nil, false
	}
	return namespace.GetLabels(), true
}
