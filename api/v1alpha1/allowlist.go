package v1alpha1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
)

// Entries maps each key of an inventory to its attributes, a JSON object.
//
// +mapType=atomic
type Entries map[string]runtime.RawExtension

// Allowlist is a mirror's list as one object, for people and for policies that are written by hand. It holds
// up to 50,000 entries and 1.4 MB. The controller writes it, gives it the name of its InventoryMirror, and
// undoes any other edit while that mirror exists.
//
// +kubebuilder:object:root=true
// +kubebuilder:resource:scope=Cluster,categories=vapmirror
// +kubebuilder:printcolumn:name="Valid until",type=string,JSONPath=`.spec.validUntil`
// +kubebuilder:printcolumn:name="Narrowed",type=boolean,JSONPath=`.spec.narrowed`
// +kubebuilder:printcolumn:name="Revision",type=string,JSONPath=`.spec.revision`,priority=1
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`
type Allowlist struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitzero"`

	// spec is what a policy sees as params.spec.
	Spec AllowlistSpec `json:"spec"`
}

// AllowlistSpec is a list of allowed keys, and the time until which it may be trusted.
type AllowlistSpec struct {
	// entries maps each allowed key to its attributes. It is always present, even when empty.
	// Look a key up with `key in params.spec.entries`, which costs the same at any size.
	// +default={}
	// +optional
	Entries Entries `json:"entries"`

	// keep names the entries that stay allowed after validUntil. It is always present, even when empty.
	// +mapType=atomic
	// +default={}
	// +optional
	Keep map[string]bool `json:"keep"`

	// validUntil is the end of the lease. A lease-aware policy refuses a request that the API server
	// stamps at or after this time, unless keep names its key. It is 1970-01-01T00:00:00Z until the
	// inventory is first confirmed.
	// +kubebuilder:validation:Type=string
	// +kubebuilder:validation:Pattern=`^\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(\.\d+)?(Z|[+-](0\d|1[0-4]):[0-5]\d)$`
	ValidUntil metav1.Time `json:"validUntil"`

	// confirmedAt is the time from which the lease counts. A policy can quote it when it refuses.
	// +kubebuilder:validation:Type=string
	// +kubebuilder:validation:Pattern=`^\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(\.\d+)?(Z|[+-](0\d|1[0-4]):[0-5]\d)$`
	// +optional
	ConfirmedAt *metav1.Time `json:"confirmedAt,omitempty"`

	// narrowed is true once the controller has cut entries down to keep.
	// +optional
	Narrowed bool `json:"narrowed,omitempty"`

	// exceptions each allow one key for one workload, until their own time.
	// +listType=atomic
	// +optional
	Exceptions []Exception `json:"exceptions,omitempty"`

	// revision is a SHA-256 digest of entries.
	// +optional
	Revision string `json:"revision,omitempty"`

	// match says which keys an entry covers. Entries and keep hold patterns in their normal form.
	// It is left out for Exact.
	// +optional
	Match Match `json:"match,omitempty"`

	// lengths holds, longest first, the lengths of the list's prefixes, under match Prefix or CIDR. A
	// policy cuts a key to each of them to find the patterns that could cover it.
	// +listType=atomic
	// +optional
	Lengths []int32 `json:"lengths,omitempty"`
}

// AllowlistList is a list of Allowlists.
//
// +kubebuilder:object:root=true
type AllowlistList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitzero"`
	Items           []Allowlist `json:"items"`
}
