package v1alpha1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// MirrorState says how far the published list can be trusted.
type MirrorState string

// The values of MirrorState.
const (
	StatePending     MirrorState = "Pending"
	StateConfirmed   MirrorState = "Confirmed"
	StateStale       MirrorState = "Stale"
	StateNarrowed    MirrorState = "Narrowed"
	StateOverridden  MirrorState = "Overridden"
	StateUnpublished MirrorState = "Unpublished"
)

// The types of a mirror's conditions.
const (
	ConditionReady       = "Ready"
	ConditionNarrowed    = "Narrowed"
	ConditionStalled     = "Stalled"
	ConditionFailClosed  = "FailClosed"
	ConditionOverridden  = "Overridden"
	ConditionClockSkewed = "ClockSkewed"
	ConditionOutgrown    = "Outgrown"
	ConditionWaiting     = "Waiting"
	ConditionUnwatched   = "Unwatched"
)

// InventoryMirrorStatus is what the controller last saw and published.
type InventoryMirrorStatus struct {
	// observedGeneration is the generation of the spec that the last finished poll used.
	// +optional
	ObservedGeneration int64 `json:"observedGeneration,omitempty"`

	// state is one of:
	// Pending: no poll has finished yet, and the list is empty.
	// Confirmed: the last poll confirmed the inventory, and the list is what it said.
	// Stale: the last poll didn't, and the last confirmed list holds until narrowsAt.
	// Narrowed: there is no valid lease, and every key outside keep is refused.
	// Overridden: the list would be narrowed, and spec.override keeps it in force.
	// Unpublished: the list can't be written, so policies read an older one or none. It stands in place of
	// Confirmed or Overridden, and of Narrowed while the older list's lease lasts.
	// +optional
	State MirrorState `json:"state,omitempty"`

	// entries is the number of published entries.
	// +optional
	Entries int32 `json:"entries"`

	// revision is the digest of the published entries.
	// +optional
	Revision string `json:"revision,omitempty"`

	// changeCount rises with each change of the entries, freeze, hold, override and exception. vapmirror history uses it to
	// tell whether its record has a gap.
	// +optional
	ChangeCount int64 `json:"changeCount,omitempty"`

	// lastConfirmedAt is the time from which the lease counts: the start of a poll, less the Age of its
	// oldest page if a cache answered. While the inventory is unchanged it moves only when the lease is
	// renewed, about twice per maxStaleness.
	// +optional
	LastConfirmedAt *metav1.Time `json:"lastConfirmedAt,omitempty"`

	// narrowsAt is when the list narrows unless a poll confirms it first. It is absent once narrowed.
	// +optional
	NarrowsAt *metav1.Time `json:"narrowsAt,omitempty"`

	// held is the answer that guards.maxGrowthPercent or guards.maxShrinkPercent holds back.
	// +optional
	Held *Held `json:"held,omitempty"`

	// exceptions is the number of exceptions in force.
	// +optional
	Exceptions int32 `json:"exceptions,omitempty"`

	// recommendedShards is never written. It is accepted so that a mirror exported from an earlier release can be read and applied.
	// +optional
	RecommendedShards int32 `json:"recommendedShards,omitempty"`

	// lastPollRequest is the value that the annotation vapmirror.io/poll had when the last finished poll began.
	// +optional
	LastPollRequest string `json:"lastPollRequest,omitempty"`

	// lastCallAt is when the receiver last accepted a call for this mirror. Any replica sets it, and the
	// leader then polls.
	// +optional
	LastCallAt *metav1.MicroTime `json:"lastCallAt,omitempty"`

	// waitsUntil is the time before which the inventory has asked not to be polled. It is set only while
	// the condition Waiting is present.
	// +optional
	WaitsUntil *metav1.Time `json:"waitsUntil,omitempty"`

	// configMapUID identifies the ConfigMap that the mirror owns, even if its annotations are edited.
	// +optional
	ConfigMapUID string `json:"configMapUID,omitempty"`

	// checkpoint summarizes the InventoryCheckpoint, so that the controller can rebuild a deleted one
	// without allowing more than it did.
	// +optional
	Checkpoint *CheckpointSummary `json:"checkpoint,omitempty"`

	// conditions are:
	// Ready: the last poll confirmed the inventory and its list is published; otherwise the cause.
	// Narrowed: a freeze is in force.
	// FailClosed: every binding that takes this list as its param refuses when it narrows, and the timer that ends its lease works.
	// Overridden: present while spec.override is set and hasn't ended.
	// ClockSkewed: present while the controller's clock differs from the API server's.
	// Outgrown: present while a binding reads the Allowlist or Denylist, and the list is too long for that object.
	// Waiting: present while the inventory's rate limit puts off the next poll.
	// Unwatched: present while source.kubernetes can be listed but not watched, so changes wait for a poll.
	// Stalled: present while no poll can succeed until someone edits the spec.
	// +listType=map
	// +listMapKey=type
	// +optional
	Conditions []metav1.Condition `json:"conditions,omitempty"`
}

// Held is an answer that waits for approval.
type Held struct {
	// revision is the digest of the whole answer. Approving it approves no other. If the same answer
	// was the last to be approved, a number follows, such as -2.
	Revision string `json:"revision"`

	// additions is the number of keys that it would add to an Allowlist.
	Additions int32 `json:"additions"`

	// removals is the number of keys that it would take out of a Denylist.
	// +optional
	Removals int32 `json:"removals,omitempty"`

	// longest is the greatest length that the Denylist had within the last day. It is set if the answer is held for
	// being too much shorter than that.
	// +optional
	Longest int32 `json:"longest,omitempty"`

	// sample holds the first few of the keys that it would add or take out. vapmirror fetch prints the whole answer.
	// +listType=atomic
	Sample []string `json:"sample"`
}
