package v1alpha1

import (
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// InventoryMirror copies an inventory service's list into the params that policies read, and narrows what
// that list allows when the inventory can't be confirmed. Editing a mirror is as strong as editing the
// policies that read its list.
//
// +kubebuilder:object:root=true
// +kubebuilder:resource:scope=Cluster,shortName=mirror;mirrors,categories=vapmirror
// +kubebuilder:subresource:status
// +kubebuilder:printcolumn:name="State",type=string,JSONPath=`.status.state`
// +kubebuilder:printcolumn:name="Entries",type=integer,JSONPath=`.status.entries`
// +kubebuilder:printcolumn:name="Confirmed",type=date,JSONPath=`.status.lastConfirmedAt`
// +kubebuilder:printcolumn:name="Narrows at",type=string,JSONPath=`.status.narrowsAt`
// +kubebuilder:printcolumn:name="Fail closed",type=string,JSONPath=`.status.conditions[?(@.type=="FailClosed")].status`
// +kubebuilder:printcolumn:name="Reason",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].reason`
// +kubebuilder:printcolumn:name="Message",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].message`,priority=1
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`
type InventoryMirror struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitzero"`

	// spec says where the inventory is, what to take from it, and how long to trust it.
	Spec InventoryMirrorSpec `json:"spec"`

	// status is what the controller last saw and published.
	// +default={"observedGeneration":-1}
	// +optional
	Status InventoryMirrorStatus `json:"status,omitzero"`
}

// InventoryMirrorSpec describes an inventory and the trade between staleness and a freeze.
//
// +kubebuilder:validation:XValidation:rule="!has(self.interval) || duration(self.interval) + duration(self.interval) <= duration(self.maxStaleness)",message="interval must be at most half of maxStaleness, or the lease could end between two good polls",fieldPath=".interval"
// +kubebuilder:validation:XValidation:rule="(has(self.list) && self.list == 'Denylist') == (has(oldSelf.list) && oldSelf.list == 'Denylist')",message="list can't be changed; make a mirror with another name",fieldPath=".list"
// +kubebuilder:validation:XValidation:rule="!has(self.list) || self.list != 'Denylist' || !has(self.configMap)",message="a Denylist can't be published in a ConfigMap, whose readers would not see a freeze",fieldPath=".configMap"
// +kubebuilder:validation:XValidation:rule="!has(self.list) || self.list != 'Denylist' || !has(self.guards) || !has(self.guards.maxGrowthPercent)",message="maxGrowthPercent is for an Allowlist; a Denylist publishes additions at once, and has maxShrinkPercent",fieldPath=".guards.maxGrowthPercent"
// +kubebuilder:validation:XValidation:rule="has(self.list) && self.list == 'Denylist' || !has(self.guards) || !has(self.guards.maxShrinkPercent)",message="maxShrinkPercent is for a Denylist; an Allowlist publishes withdrawals at once, and has maxGrowthPercent",fieldPath=".guards.maxShrinkPercent"
type InventoryMirrorSpec struct {
	// list says whether the inventory names what is allowed or what is refused, and is the kind of the
	// published object. It can't be changed. Defaults to Allowlist.
	// +optional
	List ListKind `json:"list,omitempty"`

	// match says which keys an entry covers:
	// Exact: that key alone. This is the default.
	// Prefix: what starts with the text before a final *, as in role/pay-*.
	// Image: a repository, a tag, a digest, or every repository below a path, as in ghcr.io/acme/*.
	// Domain: a host, or every host below a domain, as in *.shop.example.
	// CIDR: an address, or whatever lies inside a block.
	// +optional
	Match Match `json:"match,omitempty"`

	// packed is accepted and ignored, and can be removed. The controller divides a long list by itself.
	// +optional
	Packed *Packed `json:"packed,omitempty"`

	// source says how to ask the inventory.
	Source Source `json:"source"`

	// select turns each page of the answer into entries.
	// +optional
	Select Selection `json:"select,omitzero"`

	// interval is the time from the start of one poll to the start of the next, such as "30s". A
	// withdrawal takes up to this long to be enforced, unless a watch or the receiver tells of it sooner.
	// It must be at most half of maxStaleness.
	// Defaults to 30s, or to a quarter of maxStaleness if that is shorter.
	// +kubebuilder:validation:Type=string
	// +kubebuilder:validation:MaxLength=32
	// +kubebuilder:validation:XValidation:rule="duration(self) >= duration('100ms')",message="interval must be a duration of at least 100ms, such as 30s"
	// +optional
	Interval *metav1.Duration `json:"interval,omitempty"`

	// maxStaleness is how long a confirmed list stays in force without a new confirmation, such as "5m"
	// or "24h". It is both the longest that a withdrawn entry can be admitted during an outage, and the
	// shortest outage that freezes rollouts. There is no default: someone must choose this trade.
	// +kubebuilder:validation:Type=string
	// +kubebuilder:validation:MaxLength=32
	// +kubebuilder:validation:XValidation:rule="duration(self) >= duration('2s') && duration(self) <= duration('8760h')",message="maxStaleness must be a duration from 2s to 8760h, such as 5m"
	MaxStaleness metav1.Duration `json:"maxStaleness"`

	// onUnconfirmed says what to publish once maxStaleness has passed.
	// +default={}
	// +optional
	OnUnconfirmed OnUnconfirmed `json:"onUnconfirmed,omitzero"`

	// guards refuse an answer that is well formed but implausible.
	// +default={}
	// +optional
	Guards Guards `json:"guards,omitzero"`

	// configMap also publishes the list in a ConfigMap, for policies and engines that read those.
	// +optional
	ConfigMap *ConfigMapTarget `json:"configMap,omitempty"`

	// receiver lets the inventory ask for a poll when it changes. The controller must run its receiver too.
	// +optional
	Receiver *Receiver `json:"receiver,omitempty"`

	// suspend stops polling. It doesn't stop the lease: the list narrows when that ends.
	// +optional
	Suspend bool `json:"suspend,omitempty"`

	// override keeps the last confirmed list in force until a stated time, or restores it during a
	// freeze. It has no effect if source or select has been edited since that list was confirmed.
	// +optional
	Override *Override `json:"override,omitempty"`

	// exceptions each allow one key for one workload until a stated time. Rendered rules honour them.
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=32
	// +optional
	Exceptions []Exception `json:"exceptions,omitempty"`
}

const defaultInterval = 30 * time.Second

// leaseMargin is how far below maxStaleness PollInterval keeps a configured interval. It leaves time for the poll that renews
// the lease, and for the rounding of the lease to whole seconds.
const leaseMargin = 1500 * time.Millisecond

// PollInterval returns interval or its default, shortened if the lease could end between two good polls.
func (s *InventoryMirrorSpec) PollInterval() time.Duration {
	if s.Interval != nil {
		return min(s.Interval.Duration, s.MaxStaleness.Duration-leaseMargin)
	}
	return min(defaultInterval, s.MaxStaleness.Duration/4)
}

const defaultTimeout = 30 * time.Second

// PollTimeout returns source.timeout, or its default.
func (s *InventoryMirrorSpec) PollTimeout() time.Duration {
	if s.Source.Timeout != nil {
		return s.Source.Timeout.Duration
	}
	return min(defaultTimeout, s.MaxStaleness.Duration/2)
}

// Receiver accepts a POST to /poll/NAME as a request for a poll. The call's body never changes the list.
type Receiver struct {
	// secretRef names the secret with which a call is signed, or which it carries as a token.
	SecretRef SecretKeyRef `json:"secretRef"`
}

// UnconfirmedAction is what happens to a list when its lease ends.
//
// +kubebuilder:validation:Enum=Narrow;Delete
type UnconfirmedAction string

// The values of UnconfirmedAction.
const (
	ActionNarrow UnconfirmedAction = "Narrow"
	ActionDelete UnconfirmedAction = "Delete"
)

// OnUnconfirmed says what a freeze leaves allowed.
type OnUnconfirmed struct {
	// action is Narrow or Delete. Narrow refuses every key outside keep. Delete removes the
	// list's head, and its Allowlist or Denylist: a binding with parameterNotFoundAction Deny then refuses
	// every request that its policy matches, which also stops controllers from replacing Pods.
	// +default="Narrow"
	// +optional
	Action UnconfirmedAction `json:"action,omitempty"`

	// keep names the keys that stay allowed during a freeze, written as entries of the same match. A key
	// passes only if the last confirmed list admitted it too. One added during a freeze counts from the
	// next confirmation. Ignored under Delete.
	// +listType=set
	// +kubebuilder:validation:MaxItems=256
	// +kubebuilder:validation:items:MaxLength=253
	// +optional
	Keep []string `json:"keep,omitempty"`
}

// Guards are checks on a complete answer.
type Guards struct {
	// minEntries is the fewest entries that count as a confirmation. The default of 1 refuses an empty
	// list, which is how many services answer a caller that has lost its rights. With 0, an empty list
	// withdraws everything. From source.kubernetes, a shorter list still withdraws an Allowlist's keys.
	// +default=1
	// +kubebuilder:validation:Minimum=0
	// +optional
	MinEntries *int32 `json:"minEntries,omitempty"`

	// maxGrowthPercent holds back a poll that adds more keys than this share of the last confirmed
	// list, as when a service ignores a filter and returns everything. Its withdrawals still apply, and
	// the lease isn't renewed until someone sets the annotation vapmirror.io/approve to status.held.revision.
	// Only for an Allowlist.
	// +kubebuilder:validation:Minimum=0
	// +optional
	MaxGrowthPercent *int32 `json:"maxGrowthPercent,omitempty"`

	// maxShrinkPercent holds back a poll that drops more than this share of the entries that haven't
	// ended, or that leaves the list shorter by more than this share than the longest of the last day.
	// Its additions still apply, and the lease isn't renewed until someone sets the annotation
	// vapmirror.io/approve to status.held.revision. Only for a Denylist. Left out, it is 50, and the
	// loss of one entry alone is never held. 100 turns the guard off.
	// +kubebuilder:validation:Minimum=0
	// +kubebuilder:validation:Maximum=100
	// +optional
	MaxShrinkPercent *int32 `json:"maxShrinkPercent,omitempty"`
}

// InventoryMirrorList is a list of InventoryMirrors.
//
// +kubebuilder:object:root=true
type InventoryMirrorList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitzero"`
	Items           []InventoryMirror `json:"items"`
}
