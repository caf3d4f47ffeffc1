package v1alpha1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// The annotations that an administrator sets on a mirror.
const (
	// PollAnnotation asks for a poll now, whenever its value changes.
	PollAnnotation = "vapmirror.io/poll"
	// ApproveAnnotation approves the one revision that a guard holds.
	ApproveAnnotation = "vapmirror.io/approve"
)

// The annotations in which the CLI records its latest command of each sort, as "TIME USER: WHAT". Whoever may edit
// a mirror can write them, so the API server's audit log is the proof.
const (
	LastPollAnnotation      = "vapmirror.io/last-poll"
	LastApprovalAnnotation  = "vapmirror.io/last-approval"
	LastOverrideAnnotation  = "vapmirror.io/last-override"
	LastExceptionAnnotation = "vapmirror.io/last-exception"
)

// Override is an administrator's decision to trust an unconfirmed list for a while.
type Override struct {
	// until is when this ends by itself, such as "2026-01-01T18:00:00Z".
	// +kubebuilder:validation:Type=string
	// +kubebuilder:validation:Pattern=`^\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(\.\d+)?(Z|[+-](0\d|1[0-4]):[0-5]\d)$`
	Until metav1.Time `json:"until"`

	// reason says why, for the Event and for whoever comes next.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=256
	Reason string `json:"reason"`

	// by is who decided. vapmirror override and vapmirror except set it to the API server's name for their user.
	// +kubebuilder:validation:MaxLength=256
	// +optional
	By string `json:"by,omitempty"`
}

// Why returns the reason and, if that is recorded, who gave it.
func (o Override) Why() string {
	if o.By == "" {
		return o.Reason
	}
	return o.Reason + " (by " + o.By + ")"
}

// Exception allows one key for one workload, whatever the inventory says or fails to say.
type Exception struct {
	// key is the key to allow, written as an entry of the mirror's match.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=512
	Key string `json:"key"`

	// kind is the workload's kind, such as Deployment.
	// +kubebuilder:validation:Pattern=`^[A-Z][A-Za-z0-9]*$`
	// +kubebuilder:validation:MaxLength=63
	Kind string `json:"kind"`

	// group is the API group of a custom kind. Without it the exception is for the built-in kind of that name or, if there is
	// none, for a custom workload of that name which the rule knows, such as Argo's Rollout.
	// +kubebuilder:validation:Pattern=`^[a-z0-9]([-.a-z0-9]*[a-z0-9])?$`
	// +kubebuilder:validation:MaxLength=253
	// +optional
	Group string `json:"group,omitempty"`

	// namespace is the workload's namespace. Leave it out for a cluster-scoped kind.
	// +kubebuilder:validation:MaxLength=63
	// +optional
	Namespace string `json:"namespace,omitempty"`

	// name is the workload's name.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=253
	Name string `json:"name"`

	Override `json:",inline"`
}

// GroupKind returns the workload's kind, as it was written.
func (e Exception) GroupKind() schema.GroupKind {
	return schema.GroupKind{Group: e.Group, Kind: e.Kind}
}
