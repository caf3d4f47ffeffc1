package rule

import (
	"maps"
	"slices"
	"strings"

	admissionv1 "k8s.io/api/admissionregistration/v1"

	"github.com/vapmirror/vapmirror/api/v1alpha1"
)

// PolicyNames returns the names of the policies that the rule renders to, in order.
func (r *Rule) PolicyNames(options Options) (names []string) {
	for _, bound := range r.Render(options) {
		names = append(names, bound.Policy.Name)
	}
	return names
}

// Leftovers returns the policies that their rule no longer has, as after a lookup was renamed and nothing pruned.
// For a rule that isn't given, it goes by the list of the rule's policies that each of them carries.
func Leftovers(policies []*admissionv1.ValidatingAdmissionPolicy, given []*Rule) (left []*admissionv1.ValidatingAdmissionPolicy) {
	families := map[string]family{}
	for _, p := range policies {
		if name := p.Labels[v1alpha1.RuleLabel]; name != "" && p.Labels[v1alpha1.HalfLabel] != "" {
			families[name] = append(families[name], p)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(families)) {
		current := families[name].currentLists()
		if i := slices.IndexFunc(given, func(r *Rule) bool { return r.Metadata.Name == name }); i >= 0 {
			current = [][]string{given[i].PolicyNames(Options{Pipeline: true})}
		}
		for _, p := range families[name] {
			if slices.ContainsFunc(current, func(names []string) bool { return !slices.Contains(names, p.Name) }) {
				left = append(left, p)
			}
		}
	}
	return left
}

// family holds the installed policies of one rule.
type family []*admissionv1.ValidatingAdmissionPolicy

func listedBy(p *admissionv1.ValidatingAdmissionPolicy) []string {
	return strings.Fields(p.Annotations[v1alpha1.PoliciesAnnotation])
}

// currentLists returns the list of policies from the rule's latest rendering. It returns several if it can't tell which that is.
func (f family) currentLists() (lists [][]string) {
	listing := slices.DeleteFunc(slices.Clone(f), func(p *admissionv1.ValidatingAdmissionPolicy) bool { return len(listedBy(p)) == 0 })
	candidates := slices.DeleteFunc(slices.Clone(listing), f.isOvertaken)
	if len(candidates) == 0 {
		candidates = listing
	}
	// Renderings that share no policy can be told apart only by their age.
	for _, p := range candidates {
		isNewer := func(other *admissionv1.ValidatingAdmissionPolicy) bool {
			return p.CreationTimestamp.Before(&other.CreationTimestamp)
		}
		if !slices.ContainsFunc(candidates, isNewer) {
			lists = append(lists, listedBy(p))
		}
	}
	return lists
}

// isOvertaken reports whether one of the policies that were rendered with p has since been given another list.
func (f family) isOvertaken(p *admissionv1.ValidatingAdmissionPolicy) bool {
	own := listedBy(p)
	return slices.ContainsFunc(f, func(other *admissionv1.ValidatingAdmissionPolicy) bool {
		theirs := listedBy(other)
		return slices.Contains(own, other.Name) && len(theirs) > 0 && !slices.Equal(own, theirs)
	})
}
