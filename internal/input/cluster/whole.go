package cluster

import (
	"errors"
	"slices"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/vapmirror/vapmirror/internal/input/kinds"
	"github.com/vapmirror/vapmirror/internal/input/manifest"
	"github.com/vapmirror/vapmirror/internal/input/workload"
)

// RequireWhole returns an error for a document that lacks what every stored object of its kind has, as when a file was
// cut short. A state is not otherwise validated, so such a document would silently count as no object, or as a policy
// that admits everything.
func RequireWhole(documents []*manifest.Document) error {
	for _, document := range documents {
		if document.Kind == snapshotKind || document.Kind == snapshotEndKind {
			continue
		}
		if err := requireWhole(document); err != nil {
			return cutShort(document, err)
		}
	}
	return nil
}

func requireWhole(document *manifest.Document) error {
	if document.Name == "" {
		var object metav1.PartialObjectMetadata
		if err := document.Decode(&object); err != nil || object.GenerateName == "" {
			return errors.New("it has no name")
		}
	}
	// A document that doesn't decode is reported when its kind is listed.
	switch document.GroupVersionKind().GroupKind() {
	case kinds.Policies.GroupKind():
		var p admissionv1.ValidatingAdmissionPolicy
		if document.Decode(&p) == nil && (p.Spec.MatchConstraints == nil || len(p.Spec.MatchConstraints.ResourceRules) == 0 || !hasChecks(p.Spec)) {
			return errors.New("it has no resource rules or no validations")
		}
	case kinds.Bindings.GroupKind():
		var b admissionv1.ValidatingAdmissionPolicyBinding
		if document.Decode(&b) == nil && (b.Spec.PolicyName == "" || len(b.Spec.ValidationActions) == 0 || slices.ContainsFunc(b.Spec.ValidationActions, isUnknownAction)) {
			return errors.New("it has no policyName or no valid validationActions")
		}
	}
	return nil
}

// lacksContainers is RequireWhole's check for Pods and workloads. It runs when they are listed, so that none is decoded
// twice. A Pod that was cut off before its spec may have lost its namespace too, and the scan of that namespace would
// then look clean.
func lacksContainers(object runtime.Object) bool {
	if pod, ok := object.(*corev1.Pod); ok {
		return len(pod.Spec.Containers) == 0
	}
	template := workload.Template(object)
	return template != nil && len(template.Spec.Containers) == 0
}

func cutShort(document *manifest.Document, cause error) error {
	return document.Errorf("", "no cluster could hold this %s, since %w; is the file cut short?", document.Kind, cause)
}

func hasChecks(spec admissionv1.ValidatingAdmissionPolicySpec) bool {
	isBlank := func(v admissionv1.Validation) bool { return v.Expression == "" }
	return len(spec.Validations)+len(spec.AuditAnnotations) > 0 && !slices.ContainsFunc(spec.Validations, isBlank)
}

func isUnknownAction(action admissionv1.ValidationAction) bool {
	return action != admissionv1.Deny && action != admissionv1.Warn && action != admissionv1.Audit
}
