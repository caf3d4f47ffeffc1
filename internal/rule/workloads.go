package rule

import (
	"fmt"
	"slices"
	"strings"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/vapmirror/vapmirror/api/v1alpha1"
	"github.com/vapmirror/vapmirror/internal/input/workload"
)

// recordWorkloads lists the rule's own custom workload kinds in an annotation of the policy. AddWorkloads reads them back
// when a command has only the rendered policy, and not the rule.
func (r *Rule) recordWorkloads(policy *admissionv1.ValidatingAdmissionPolicy) {
	var lines []string
	for _, kind := range r.CustomKinds() {
		if !slices.Contains(workload.WellKnown, kind) {
			lines = append(lines, fmt.Sprintf("%s.%s %s %s", kind.Kind, kind.Group, kind.Resource, kind.Template))
			metav1.SetMetaDataAnnotation(&policy.ObjectMeta, v1alpha1.WorkloadsAnnotation, strings.Join(lines, "\n"))
		}
	}
}

// Creators maps each custom kind, as Kind.group, to the username of its operator. It covers the operators that the policy
// exempts, and those that its Waivers files name in spec.creators.
func Creators(policy *admissionv1.ValidatingAdmissionPolicy) map[string]string {
	users := map[string]string{}
	for line := range strings.SplitSeq(policy.Annotations[v1alpha1.WaiverCreatorsAnnotation]+"\n"+policy.Annotations[v1alpha1.CreatorsAnnotation], "\n") {
		if kind, user, found := strings.Cut(line, "="); found {
			users[kind] = user
		}
	}
	return users
}

// AddWorkloads returns the catalog with the kinds that a rendered policy's rule names.
func AddWorkloads(catalog workload.Catalog, policy *admissionv1.ValidatingAdmissionPolicy) workload.Catalog {
	operators := Creators(policy)
	for line := range strings.SplitSeq(policy.Annotations[v1alpha1.WorkloadsAnnotation], "\n") {
		if words := strings.Fields(line); len(words) == 3 {
			kind := schema.ParseGroupKind(words[0])
			catalog = catalog.With(v1alpha1.WorkloadKind{Group: kind.Group, Kind: kind.Kind, Resource: words[1], Template: words[2]}, operators[words[0]])
		}
	}
	return catalog
}
