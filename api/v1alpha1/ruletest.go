package v1alpha1

import (
	admissionv1 "k8s.io/api/admissionregistration/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
)

// RuleTest is a file of cases for vapmirror test.
type RuleTest struct {
	APIVersion string            `json:"apiVersion"`
	Kind       string            `json:"kind"`
	Metadata   metav1.ObjectMeta `json:"metadata"`
	Spec       RuleTestSpec      `json:"spec"`
}

// RuleTestSpec holds cases and what they share. Paths are relative to the file.
type RuleTestSpec struct {
	// Policies are files or folders of rules, policies, bindings and params.
	Policies []string `json:"policies"`
	// State are files or folders of what else the cluster holds, such as namespaces and CRDs.
	State     []string      `json:"state,omitempty"`
	Inventory TestInventory `json:"inventory,omitzero"`
	// Inventories overrides Inventory for the mirrors that it names. A field that is left out comes from Inventory.
	Inventories map[string]TestInventory `json:"inventories,omitempty"`
	// Cases are the requests, each with its expected answer.
	Cases []TestCase `json:"cases"`
}

// TestInventory is what every list that the policies name holds. Its kind and match are those of the lookup.
type TestInventory struct {
	// Entries maps each key to its attributes.
	Entries Entries `json:"entries,omitempty"`
	// Keep are the keys that stay allowed in a freeze.
	Keep []string `json:"keep,omitempty"`
	// State is Confirmed (the default), Stale, Narrowed, Expired (the lease has ended with the controller
	// dead) or Missing (there is no Allowlist).
	// +kubebuilder:validation:Enum=Confirmed;Stale;Narrowed;Expired;Missing
	State string `json:"state,omitempty"`
}

// TestCase is one request and its expected answer.
type TestCase struct {
	// Name says what the case shows.
	Name string `json:"name"`
	// Object is the manifest that is sent.
	Object runtime.RawExtension `json:"object"`
	// OldObject makes the request an update.
	OldObject *runtime.RawExtension `json:"oldObject,omitempty"`
	// Operation is DELETE, to delete Object, or CONNECT, to connect to it. Left out, the request writes Object.
	// +kubebuilder:validation:Enum=DELETE;CONNECT
	Operation admissionv1.OperationType `json:"operation,omitempty"`
	// SubResource is what a CONNECT asks for, such as exec.
	SubResource string `json:"subResource,omitempty"`
	// Options are those of a CONNECT, such as an exec's command. A check reads them as object.
	Options *runtime.RawExtension `json:"options,omitempty"`
	// User defaults to an administrator.
	User string `json:"user,omitempty"`
	// Groups are the user's groups.
	Groups []string `json:"groups,omitempty"`
	// Inventory overrides the file's inventory for this case. A field that is left out comes from the file's.
	Inventory TestInventory `json:"inventory,omitzero"`
	// Inventories overrides Inventory for the mirrors that it names.
	Inventories map[string]TestInventory `json:"inventories,omitempty"`
	// Time is that of the request, for entries that end and rules that read variables.now. It defaults to the present.
	Time *metav1.Time `json:"time,omitempty"`
	// Expect is the answer that the request must get.
	Expect TestExpectation `json:"expect"`
}

// TestExpectation is an expected answer.
type TestExpectation struct {
	// Verdict is admit, warn or reject.
	// +kubebuilder:validation:Enum=admit;warn;reject
	Verdict string `json:"verdict"`
	// Message is text that one finding's message must contain.
	Message string `json:"message,omitempty"`
}
