// Package files presents the kinds that are only files as if they were custom resources, so that controller-gen describes
// them as it does those. Nothing installs the result.
//
// +groupName=files.vapmirror.io
// +versionName=v1alpha1
package files

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/vapmirror/vapmirror/api/v1alpha1"
)

// SplitRule is a file that vapmirror render turns into plain policies and bindings.
type SplitRule struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata"`
	Spec              v1alpha1.SplitRuleSpec `json:"spec"`
}

// RuleTest is a file of cases for vapmirror test.
type RuleTest struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`
	Spec              v1alpha1.RuleTestSpec `json:"spec"`
}

// Waivers is a file that excuses named workloads from a rule or a policy for a while.
// +kubebuilder:resource:path=waivers,singular=waivers
type Waivers struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`
	Spec              v1alpha1.WaiversSpec `json:"spec"`
}
