package kinds

import (
	"slices"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/vapmirror/vapmirror/api/v1alpha1"
)

// V1 returns version v1 of a built-in kind.
func V1(group, kind string) Resource {
	resource, _, _ := History(schema.GroupVersionKind{Group: group, Version: "v1", Kind: kind})
	return resource
}

// These are the built-in kinds that other packages refer to by name.
var (
	ConfigMaps          = V1("", "ConfigMap")
	LimitRanges         = V1("", "LimitRange")
	Namespaces          = V1("", "Namespace")
	Nodes               = V1("", "Node")
	Claims              = V1("", "PersistentVolumeClaim")
	Pods                = V1("", "Pod")
	Quotas              = V1("", "ResourceQuota")
	Secrets             = V1("", "Secret")
	ServiceAccounts     = V1("", "ServiceAccount")
	Services            = V1("", "Service")
	CRDs                = V1("apiextensions.k8s.io", "CustomResourceDefinition")
	IngressClasses      = V1("networking.k8s.io", "IngressClass")
	ServiceCIDRs        = V1("networking.k8s.io", "ServiceCIDR")
	RuntimeClasses      = V1("node.k8s.io", "RuntimeClass")
	PriorityClasses     = V1("scheduling.k8s.io", "PriorityClass")
	StorageClasses      = V1("storage.k8s.io", "StorageClass")
	Policies            = V1("admissionregistration.k8s.io", "ValidatingAdmissionPolicy")
	Bindings            = V1("admissionregistration.k8s.io", "ValidatingAdmissionPolicyBinding")
	MutatingPolicies    = V1("admissionregistration.k8s.io", "MutatingAdmissionPolicy")
	MutatingBindings    = V1("admissionregistration.k8s.io", "MutatingAdmissionPolicyBinding")
	ValidatingWebhooks  = V1("admissionregistration.k8s.io", "ValidatingWebhookConfiguration")
	MutatingWebhooks    = V1("admissionregistration.k8s.io", "MutatingWebhookConfiguration")
	Roles               = V1("rbac.authorization.k8s.io", "Role")
	RoleBindings        = V1("rbac.authorization.k8s.io", "RoleBinding")
	ClusterRoles        = V1("rbac.authorization.k8s.io", "ClusterRole")
	ClusterRoleBindings = V1("rbac.authorization.k8s.io", "ClusterRoleBinding")
)

// Allowlists is the kind of a lookup's param.
var Allowlists = Resource{Group: "vapmirror.io", Version: "v1alpha1", Kind: "Allowlist", Plural: "allowlists", Stored: true, InlineStatus: true}

// Denylists is the kind of the param of a lookup that refuses what is listed.
var Denylists = Resource{Group: "vapmirror.io", Version: "v1alpha1", Kind: "Denylist", Plural: "denylists", Stored: true, InlineStatus: true}

// Mirrors is the kind InventoryMirror.
var Mirrors = Resource{Group: "vapmirror.io", Version: "v1alpha1", Kind: "InventoryMirror", Plural: "inventorymirrors", Stored: true}

// AdmissionReads are the kinds, other than policies' params, that the API server may read to decide on a create.
var AdmissionReads = []Resource{
	Namespaces, CRDs, Policies, Bindings, MutatingPolicies, MutatingBindings, ValidatingWebhooks, MutatingWebhooks,
	ServiceAccounts, LimitRanges, Quotas, PriorityClasses, RuntimeClasses, StorageClasses, IngressClasses,
	Services, ServiceCIDRs, Roles, RoleBindings, ClusterRoles, ClusterRoleBindings,
}

// Lists returns the resource of a kind of list.
func Lists(kind v1alpha1.ListKind) Resource {
	if kind == v1alpha1.KindDenylist {
		return Denylists
	}
	return Allowlists
}

// HasRegularPlurals reports whether every kind of an API group is known to have the plural that its name suggests.
func HasRegularPlurals(group string) bool {
	return slices.Contains([]string{"argoproj.io", "apps.openshift.io", "gateway.networking.k8s.io"}, group)
}
