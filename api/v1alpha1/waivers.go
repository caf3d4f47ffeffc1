package v1alpha1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// What vapmirror render writes on a policy that it was given a Waivers file for.
const (
	// WaiversAnnotation is the number of waivers in the policy.
	WaiversAnnotation = "vapmirror.io/waivers"
	// WaiverCreatorsAnnotation lists the operators that its waivers trust as Kind.group=USER, one per line.
	WaiverCreatorsAnnotation = "vapmirror.io/waiver-creators"
	// UnwaivedAnnotation holds, as JSON, the validations that waivers were added to, as they were before.
	UnwaivedAnnotation = "vapmirror.io/unwaived"
)

// Waivers is a file that excuses named workloads from a rule or a policy for a while. vapmirror render
// writes it into the policy.
type Waivers struct {
	APIVersion string            `json:"apiVersion"`
	Kind       string            `json:"kind"`
	Metadata   metav1.ObjectMeta `json:"metadata"`
	Spec       WaiversSpec       `json:"spec"`
}

// WaiversSpec names either a rule or a policy.
type WaiversSpec struct {
	// Rule is the name of a SplitRule.
	Rule string `json:"rule,omitempty"`
	// Policy is the name of a ValidatingAdmissionPolicy, in place of Rule.
	Policy string `json:"policy,omitempty"`
	// Creators gives, by Kind.group, the user that an operator acts as. A waiver for an object of that kind
	// then covers what this user creates for it.
	Creators map[string]string `json:"creators,omitempty"`
	// Entries are the waivers.
	Entries []Waiver `json:"entries"`
}

// Waiver excuses one workload, and what its controller creates for it.
type Waiver struct {
	// Kind is the workload's kind.
	Kind string `json:"kind"`
	// Group defaults to that of the built-in kind of this name or, if there is none, to the only one that the rule or policy allows.
	Group string `json:"group,omitempty"`
	// Namespace is the workload's namespace, if it has one.
	Namespace string `json:"namespace,omitempty"`
	// Name is the workload's name.
	Name string `json:"name"`
	// Check limits the waiver to one check: by its name in the rule, or as a report shows it.
	Check string `json:"check,omitempty"`
	// Key limits the waiver to one key of a lookup, written as an entry of its match.
	Key string `json:"key,omitempty"`
	// Until is when the waiver ends: a time in RFC 3339, or a date, which stands for its start in UTC.
	Until string `json:"until"`
	// Owner is who answers for the waiver.
	Owner string `json:"owner"`
	// Reason says why it is needed.
	Reason string `json:"reason"`
}
