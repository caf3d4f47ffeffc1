package bundle

import (
	"embed"
	"fmt"
	"strings"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"
)

// label says which bundle a policy or a binding is from, so that a selector can remove it.
const label = "vapmirror.io/bundle"

//go:embed policies/*.yaml
var files embed.FS

// readPolicies returns a bundle's policies. Each document of the bundle's file holds only what is particular to one
// policy, and frame.yaml supplies what they all share.
func readPolicies(bundle string) ([]*admissionv1.ValidatingAdmissionPolicy, error) {
	frame, err := readFile("frame")
	if err != nil {
		return nil, err
	}
	controls, err := readFile(bundle)
	if err != nil {
		return nil, err
	}
	var policies []*admissionv1.ValidatingAdmissionPolicy
	for _, control := range controls {
		policy := frame[0].DeepCopy()
		policy.ObjectMeta = control.ObjectMeta
		policy.Labels = map[string]string{label: bundle}
		if own := control.Spec.MatchConstraints; own != nil {
			match := policy.Spec.MatchConstraints
			match.ResourceRules = append(match.ResourceRules, own.ResourceRules...)
			match.ExcludeResourceRules = own.ExcludeResourceRules
		}
		policy.Spec.Variables = append(policy.Spec.Variables, control.Spec.Variables...)
		policy.Spec.Validations = control.Spec.Validations
		policies = append(policies, policy)
	}
	return policies, nil
}

func readFile(name string) ([]admissionv1.ValidatingAdmissionPolicy, error) {
	content, err := files.ReadFile("policies/" + name + ".yaml")
	if err != nil {
		return nil, err
	}
	documents := strings.Split(string(content), "\n---")
	policies := make([]admissionv1.ValidatingAdmissionPolicy, len(documents))
	for i, document := range documents {
		if err := yaml.UnmarshalStrict([]byte(document), &policies[i]); err != nil {
			return nil, fmt.Errorf("%s.yaml, document %d: %w", name, i+1, err)
		}
	}
	return policies, nil
}

func denyBinding(policy *admissionv1.ValidatingAdmissionPolicy) *admissionv1.ValidatingAdmissionPolicyBinding {
	return &admissionv1.ValidatingAdmissionPolicyBinding{
		TypeMeta:   metav1.TypeMeta{APIVersion: policy.APIVersion, Kind: "ValidatingAdmissionPolicyBinding"},
		ObjectMeta: metav1.ObjectMeta{Name: policy.Name, Labels: policy.Labels},
		Spec: admissionv1.ValidatingAdmissionPolicyBindingSpec{
			PolicyName: policy.Name, ValidationActions: []admissionv1.ValidationAction{admissionv1.Deny},
		},
	}
}
