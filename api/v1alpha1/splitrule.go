package v1alpha1

import (
	admissionv1 "k8s.io/api/admissionregistration/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// What vapmirror render writes on a policy and its binding.
const (
	// RuleLabel is the name of the SplitRule.
	RuleLabel = "vapmirror.io/rule"
	// HalfLabel is a Half.
	HalfLabel = "vapmirror.io/half"
	// FormatAnnotation is the version of a lookup's layout. A release that doesn't know it takes the lookup for a plain policy.
	FormatAnnotation = "vapmirror.io/format"
	// CausesAnnotation has a line for each of a lookup's validations: the cause for which it refuses a key, and a digest of its expression.
	CausesAnnotation = "vapmirror.io/causes"
	// ExemptAnnotation lists the users of whom a lookup skips some requests, one per line.
	ExemptAnnotation = "vapmirror.io/exempt"
	// ExemptionDigestAnnotation is a digest of those users and of the match condition that skips them, which shows an edit of either.
	ExemptionDigestAnnotation = "vapmirror.io/exemption-digest"
	// ChecksAnnotation is a JSON list of the self-contained checks as their author wrote them, if each has a condition before it.
	ChecksAnnotation = "vapmirror.io/checks"
	// MatchAnnotation is the Match of a lookup, unless that is Exact.
	MatchAnnotation = "vapmirror.io/match"
	// ListKindAnnotation is the ListKind of a lookup that reads a head and shards.
	ListKindAnnotation = "vapmirror.io/list-kind"
	// UniqueAnnotation is "true" on a lookup whose keys may each be used by only one object.
	UniqueAnnotation = "vapmirror.io/unique-keys"
	// PackedAnnotation is the kind of list and the shards that a packed lookup of an earlier release reads, such as "allowlist.16".
	PackedAnnotation = "vapmirror.io/packed"
	// CreatorsAnnotation lists the exempt operators as Kind.group=USER, one per line, for scan.
	CreatorsAnnotation = "vapmirror.io/creators"
	// WorkloadsAnnotation lists the custom workloads that the rule names as "Kind.group RESOURCE TEMPLATE", one per line.
	WorkloadsAnnotation = "vapmirror.io/workloads"
)

// ExpectedOwnersAnnotation lists, on a rule, the kinds of owner whose Pods lint should not ask about, as Kind.group
// with commas between them.
const ExpectedOwnersAnnotation = "vapmirror.io/expected-owners"

// FixAnnotation says, on any policy, how to satisfy it. Reports show it beside each finding.
const FixAnnotation = "vapmirror.io/fix"

// Half says which part of a rule a policy holds: the checks that need no inventory, or a lookup.
type Half string

// The values of Half.
const (
	HalfSelfContained Half = "self-contained"
	HalfLookup        Half = "lookup"
)

// SplitRule is a file that vapmirror render turns into plain policies and bindings. It is not a
// custom resource, so that the operator needs no right to write policies.
type SplitRule struct {
	APIVersion string            `json:"apiVersion"`
	Kind       string            `json:"kind"`
	Metadata   metav1.ObjectMeta `json:"metadata"`
	Spec       SplitRuleSpec     `json:"spec"`
}

// SplitRuleSpec is a rule in two halves.
type SplitRuleSpec struct {
	// Actions say what a failure does: Deny, Warn or Audit, or Audit with one of the others. Defaults to Deny.
	// +kubebuilder:validation:items:Enum=Deny;Warn;Audit
	Actions []admissionv1.ValidationAction `json:"actions,omitempty"`
	// Match says what the rule applies to.
	Match RuleMatch `json:"match"`
	// Variables are available as variables.NAME to all that follows them.
	Variables []admissionv1.Variable `json:"variables,omitempty"`
	// Keys is a CEL expression that gives the strings to look up in the inventory, such as an object's images. Other
	// expressions can read the result as variables.keys.
	Keys string `json:"keys,omitempty"`
	// SelfContained are the checks that need no inventory.
	SelfContained []RuleCheck `json:"selfContained,omitempty"`
	// Lookup, with Keys, is the short form of one lookup.
	Lookup *RuleLookup `json:"lookup,omitempty"`
	// Lookups each become a policy of their own, so that one inventory's outage freezes only what needs it.
	Lookups []NamedLookup `json:"lookups,omitempty"`
}

// RuleMatch says what a rule applies to. It has no object selector, since a requester writes an object's labels.
type RuleMatch struct {
	// Workloads matches Pods, every built-in kind with a Pod template, Argo's Rollouts and OpenShift's
	// DeploymentConfigs. It defines variables.podSpec, variables.podMetadata and variables.images.
	Workloads bool `json:"workloads,omitempty"`
	// WorkloadKinds are more kinds for Workloads to match.
	WorkloadKinds []WorkloadKind `json:"workloadKinds,omitempty"`
	// ImageAnnotations are more annotations by which a Pod chooses an injected image, beside those of the common
	// injectors. One with the name of a built-in one takes its place.
	ImageAnnotations []ImageAnnotation `json:"imageAnnotations,omitempty"`
	// ResourceRules match any kinds, in place of Workloads. Operations default to CREATE and UPDATE. A rule with no
	// lookup may also name DELETE and CONNECT.
	ResourceRules []admissionv1.NamedRuleWithOperations `json:"resourceRules,omitempty"`
	// Namespaces, if given, are the only ones that the rule applies in. A final * stands for any text.
	Namespaces []string `json:"namespaces,omitempty"`
	// ExcludeNamespaces are left out, beside kube-system and the operator's namespace. A final * stands for any text.
	ExcludeNamespaces []string `json:"excludeNamespaces,omitempty"`
	// NamespaceSelector limits the rule to the namespaces with these labels.
	NamespaceSelector *metav1.LabelSelector `json:"namespaceSelector,omitempty"`
	// Conditions limit the rule to the requests for which none is false. They may read object, oldObject, request and
	// authorizer. One that fails counts as a failure of the rule.
	Conditions []admissionv1.MatchCondition `json:"conditions,omitempty"`
}

// ImageAnnotation is an annotation of a Pod from which an injector takes an image.
type ImageAnnotation struct {
	// Name may have a *, which stands for any text.
	Name string `json:"name"`
	// Holds defaults to Image.
	Holds AnnotationContent `json:"holds,omitempty"`
	// Repository is the one that the injector puts before a Tag.
	Repository string `json:"repository,omitempty"`
	// RepositoryAnnotation names the annotation by which a Pod chooses another repository for a Tag.
	RepositoryAnnotation string `json:"repositoryAnnotation,omitempty"`
	// Ignore are values that only choose among the images that the injector was configured with.
	Ignore []string `json:"ignore,omitempty"`
}

// AnnotationContent is what the value of an ImageAnnotation is.
//
// +kubebuilder:validation:Enum=Image;Tag;JSON;Other
type AnnotationContent string

// The values of AnnotationContent.
const (
	HoldsImage AnnotationContent = "Image"
	HoldsTag   AnnotationContent = "Tag"
	// HoldsJSON is containers, volumes, or a JSON patch of a container.
	HoldsJSON AnnotationContent = "JSON"
	// HoldsOther changes an image in a way that can't be worked out, so that no lookup of images allows it.
	HoldsOther AnnotationContent = "Other"
)

// RuleCheck is one validation.
type RuleCheck struct {
	// Name lets a waiver name the check, wherever it comes to stand in the list.
	Name string `json:"name,omitempty"`
	// Expression is CEL that is true of a request that passes.
	Expression string `json:"expression"`
	// Message is what a refusal says.
	Message string `json:"message,omitempty"`
	// MessageExpression is CEL that gives the message, in place of Message.
	MessageExpression string `json:"messageExpression,omitempty"`
}

// WorkloadKind is a custom kind that holds a Pod template.
type WorkloadKind struct {
	// Group is the kind's API group.
	Group string `json:"group"`
	// Kind is the name of the kind.
	Kind string `json:"kind"`
	// Resource is the kind's plural, in lower case.
	Resource string `json:"resource"`
	// Template is the path of the Pod template. Defaults to spec.template.
	Template string `json:"template,omitempty"`
}

// NamedLookup is one of a rule's lookups.
type NamedLookup struct {
	// Name is part of the name of the lookup's policy.
	Name string `json:"name"`
	// Keys gives the list of strings to look up. It defaults to the rule's own.
	Keys       string `json:"keys,omitempty"`
	RuleLookup `json:",inline"`
}

// RuleLookup requires each key to be in a mirror's Allowlist, or not to be in its Denylist.
type RuleLookup struct {
	// Mirror is the name of the InventoryMirror, and of its list.
	Mirror string `json:"mirror"`
	// List is the mirror's kind of list. It defaults to that of a mirror among the rule's files, or else to Allowlist.
	List ListKind `json:"list,omitempty"`
	// Match is the mirror's. It defaults to that of a mirror among the rule's files, or else to Exact.
	Match Match `json:"match,omitempty"`
	// Packed is accepted and ignored.
	Packed *Packed `json:"packed,omitempty"`
	// OnMissing says what becomes of a key that no entry covers. It defaults to Deny for an Allowlist. With Allow, the
	// entries restrict the keys that they cover, as Expression says, and the mirror should be a Denylist.
	OnMissing OnMissing `json:"onMissing,omitempty"`
	// Expression says whether `entry`, the attributes of `key`, is approved for this object.
	Expression string `json:"expression,omitempty"`
	// Message, such as whom to ask, is added when a key is refused because of what the inventory says. It is not added
	// when the cause is an outage.
	Message string `json:"message,omitempty"`
	// MessageExpression takes the place of Message. It may read `key` and `entry`.
	MessageExpression string `json:"messageExpression,omitempty"`
	// Enforce is Cluster, the default, for the cluster and the pipeline, or Pipeline for that alone.
	Enforce Enforcement `json:"enforce,omitempty"`
	// When is NewKeys, for creates and keys that an update brings in; Rollout, the default, which adds any update
	// of a Pod template; or Always, which adds what controllers create.
	When When `json:"when,omitempty"`
	// Unique says that no two objects may use one key. Only check and scan enforce that, and the cluster does not.
	Unique bool `json:"unique,omitempty"`
	// Exempt are operators whose requests aren't looked up, so that what they run goes on healing.
	Exempt []ExemptOperator `json:"exempt,omitempty"`
}

// OnMissing is what a lookup does with a key that no entry covers.
//
// +kubebuilder:validation:Enum=Deny;Allow
type OnMissing string

// The values of OnMissing.
const (
	OnMissingDeny  OnMissing = "Deny"
	OnMissingAllow OnMissing = "Allow"
)

// Enforcement is where a lookup is checked.
//
// +kubebuilder:validation:Enum=Cluster;Pipeline
type Enforcement string

// The values of Enforcement.
const (
	// EnforceCluster, the default, checks through the mirror and in the pipeline.
	EnforceCluster  Enforcement = "Cluster"
	EnforcePipeline Enforcement = "Pipeline"
)

// When says on which requests a lookup is checked.
//
// +kubebuilder:validation:Enum=NewKeys;Rollout;Always
type When string

// The values of When. Each includes the one before it.
const (
	// WhenNewKeys is a create, or an update that brings in a key.
	WhenNewKeys When = "NewKeys"
	// WhenRollout, the default, adds any update of a Pod template's spec.
	WhenRollout When = "Rollout"
	// WhenAlways adds what controllers create.
	WhenAlways When = "Always"
)

// ExemptOperator names an operator's user, whose requests aren't looked up, and the kind from which it creates Pods.
// Objects of that kind are looked up instead.
type ExemptOperator struct {
	// User is the name that the operator acts as, such as system:serviceaccount:NAMESPACE:NAME.
	User string `json:"user"`
	// Group is the kind's API group.
	Group string `json:"group"`
	// Kind is the kind from which the operator creates Pods.
	Kind string `json:"kind"`
	// Resource is the kind's plural, in lower case.
	Resource string `json:"resource"`
	// Template is the path of the kind's Pod template, under match.workloads. Defaults to spec.template.
	Template string `json:"template,omitempty"`
}
