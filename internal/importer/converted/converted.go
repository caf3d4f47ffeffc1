// Package converted holds what a dialect makes of another engine's policy.
package converted

import (
	admissionv1 "k8s.io/api/admissionregistration/v1"

	"github.com/vapmirror/vapmirror/api/v1alpha1"
	"github.com/vapmirror/vapmirror/internal/input/manifest"
)

// Options are the choices that a source policy doesn't hold.
type Options struct {
	// MaxStaleness is that of each mirror that is written. Without it, a policy that looks something up is left.
	MaxStaleness string
	// Action, if set, takes the place of each source's.
	Action admissionv1.ValidationAction
}

// Policy is the outcome for one source policy. It has either Parts or Faults, since a policy is converted whole or is left.
type Policy struct {
	// Source is the policy or, for Gatekeeper, the Constraint.
	Source *manifest.Document
	Parts  []Part
	// Notes say where the behaviour must differ from the engine's.
	Notes []string
	// Faults say what can't be converted, each with its file and line.
	Faults []error
}

// Part is what one rule of the source becomes: a plain policy with its bindings, or a SplitRule with its mirrors.
type Part struct {
	// SourceRule is the rule's name in the source, or "" in a dialect that has no rules.
	SourceRule string

	Policy   *admissionv1.ValidatingAdmissionPolicy
	Bindings []*admissionv1.ValidatingAdmissionPolicyBinding

	Rule    *v1alpha1.SplitRule
	Mirrors []*v1alpha1.InventoryMirror

	// Waivers may be nil.
	Waivers *v1alpha1.Waivers
}
