package v1alpha1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// InventoryCheckpoint is the controller's record of the last list that an inventory confirmed. It has
// the name of its InventoryMirror. The published list is derived from it, so a restart or a new leader
// publishes the same list. Whoever may edit it may decide what is admitted.
//
// +kubebuilder:object:root=true
// +kubebuilder:resource:scope=Cluster
// +kubebuilder:printcolumn:name="Confirmed",type=date,JSONPath=`.spec.confirmedAt`
// +kubebuilder:printcolumn:name="Valid until",type=string,JSONPath=`.spec.validUntil`
// +kubebuilder:printcolumn:name="Narrowed",type=boolean,JSONPath=`.spec.narrowed`
type InventoryCheckpoint struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitzero"`

	// spec is the record.
	Spec Checkpoint `json:"spec"`
}

// Checkpoint is what must outlive the controller's process.
type Checkpoint struct {
	// entries is the last confirmed list, as JSON that is gzipped and in base64. The API server takes
	// seconds over a large map, and no time over a string.
	// +kubebuilder:validation:Schemaless
	// +kubebuilder:validation:Type=string
	Entries Entries `json:"entries"`

	// parts holds the digests of the shards, in the operator's namespace, that hold the entries of a long
	// list in place of entries. Earlier releases gave the names of other ConfigMaps here.
	// +listType=atomic
	// +optional
	Parts []string `json:"parts,omitempty"`

	// list is the kind of list that the entries belong to. It is left out for an Allowlist.
	// +optional
	List ListKind `json:"list,omitempty"`

	// match is the mirror's match when the entries were confirmed, which decides how they are written. It is left out for Exact.
	// +optional
	Match Match `json:"match,omitempty"`

	// unconfirmed is how many of a Denylist's entries came from answers that weren't confirmed. The
	// shrink guard leaves them out of the list's size.
	// +optional
	Unconfirmed int32 `json:"unconfirmed,omitempty"`

	// peaks are the greater lengths that a Denylist has had within the last day, longest first. The shrink
	// guard measures an answer against them.
	// +listType=atomic
	// +optional
	Peaks []Peak `json:"peaks,omitempty"`

	// usedApproval is the last value of the annotation vapmirror.io/approve that let an answer through. That
	// value can't approve a second answer.
	// +optional
	UsedApproval string `json:"usedApproval,omitempty"`

	// source is a digest of the mirror's source and selection at the time of the poll that confirmed the entries.
	Source string `json:"source"`

	// confirmedAt is when the poll that confirmed the entries started, less the Age of its oldest page if a cache answered.
	ConfirmedAt metav1.MicroTime `json:"confirmedAt"`

	// replyDate is the Date header that a reply must be later than to renew the lease. It comes from the last
	// confirming reply that had one. If a later reply withdrew keys, it is one second before that reply's Date.
	// +optional
	ReplyDate metav1.Time `json:"replyDate,omitzero"`

	// withdrawnAt is the time of the latest withdrawal in entries, if that came after confirmedAt, as when a
	// poll's additions were held back. An answer from before this time can't add a key. For a Denylist it is
	// the time of the latest addition, and an earlier answer can't remove a key.
	// +optional
	WithdrawnAt *metav1.MicroTime `json:"withdrawnAt,omitempty"`

	// validUntil is the end of the lease that this confirmation earned.
	ValidUntil metav1.Time `json:"validUntil"`

	// narrowed is true once the lease has ended. Only a new confirmation clears it.
	// +optional
	Narrowed bool `json:"narrowed,omitempty"`

	// kept is what stays allowed after narrowing. It only shrinks, so that no edit of the mirror
	// widens a list that is unconfirmed.
	// +listType=atomic
	// +optional
	Kept []string `json:"kept,omitempty"`

	// lostRevision is set if the checkpoint was deleted and only its kept entries could be recovered. It is
	// the digest of the list that was lost, which the guards let through when the inventory returns it.
	// +optional
	LostRevision string `json:"lostRevision,omitempty"`
}

// Peak is a length that a Denylist had before it shrank.
type Peak struct {
	// entries is the number of entries that the list had, not counting those that expire by until.
	Entries int32 `json:"entries"`

	// until is when the shrink guard stops comparing answers with this length.
	Until metav1.Time `json:"until"`
}

// CheckpointSummary is a checkpoint with digests in place of its entries.
type CheckpointSummary struct {
	// revision is the digest of the checkpoint's entries.
	Revision string `json:"revision"`

	// match is the mirror's match when the entries were confirmed. It is left out for Exact.
	// +optional
	Match Match `json:"match,omitempty"`

	// unconfirmed is how many of a Denylist's entries came from answers that weren't confirmed.
	// +optional
	Unconfirmed int32 `json:"unconfirmed,omitempty"`

	// peaks are the greater lengths that a Denylist has had within the last day.
	// +listType=atomic
	// +optional
	Peaks []Peak `json:"peaks,omitempty"`

	// usedApproval is the last approval that let an answer through.
	// +optional
	UsedApproval string `json:"usedApproval,omitempty"`

	// source is a digest of the source and selection that gave the entries.
	Source string `json:"source"`

	// confirmedAt is the time from which the lease counts.
	ConfirmedAt metav1.MicroTime `json:"confirmedAt"`

	// replyDate is the Date header that a reply must be later than to renew the lease.
	// +optional
	ReplyDate metav1.Time `json:"replyDate,omitzero"`

	// withdrawnAt is the time of the latest withdrawal, if that came after confirmedAt.
	// +optional
	WithdrawnAt *metav1.MicroTime `json:"withdrawnAt,omitempty"`

	// validUntil is the end of the lease, whatever an override says.
	ValidUntil metav1.Time `json:"validUntil"`

	// narrowed is true once the lease has ended.
	// +optional
	Narrowed bool `json:"narrowed,omitempty"`

	// kept names the keys that stay allowed during a freeze.
	// +listType=atomic
	// +optional
	Kept []string `json:"kept,omitempty"`

	// keptRevision is the digest of the entries that overlap kept.
	KeptRevision string `json:"keptRevision"`

	// lostRevision is the digest of a confirmed list that couldn't be recovered.
	// +optional
	LostRevision string `json:"lostRevision,omitempty"`
}

// InventoryCheckpointList is a list of InventoryCheckpoints.
//
// +kubebuilder:object:root=true
type InventoryCheckpointList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitzero"`
	Items           []InventoryCheckpoint `json:"items"`
}
