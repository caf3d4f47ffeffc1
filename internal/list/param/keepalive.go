package param

import (
	"slices"

	admissionv1 "k8s.io/api/admissionregistration/v1"

	"github.com/vapmirror/vapmirror/api/v1alpha1"
)

// IsKeepAlive reports whether a policy exists only to keep the API server's watch of ConfigMap params running. Such a
// policy matches just the made-up resource "nothing". That is what identifies it, since a name or a label could also be
// put on a policy that does judge requests.
func IsKeepAlive(policy *admissionv1.ValidatingAdmissionPolicy) bool {
	match := policy.Spec.MatchConstraints
	return match != nil && len(match.ResourceRules) == 1 &&
		slices.Equal(match.ResourceRules[0].APIGroups, []string{v1alpha1.GroupVersion.Group}) && slices.Equal(match.ResourceRules[0].Resources, []string{"nothing"})
}
