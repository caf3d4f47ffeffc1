package v1alpha1

import (
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// KubernetesSource names the objects that are the inventory. Whoever may write them decides what the
// list holds. In select, each object is `body`, and by default also the one `item`, with its name as the key.
//
// +kubebuilder:validation:XValidation:rule="self.apiVersion.contains('/') || self.kind != 'Secret'",message="Secrets can't be a source, since a list is readable by many",fieldPath=".kind"
// +kubebuilder:validation:XValidation:rule="!(has(self.name) && has(self.names))",message="set at most one of name and names"
type KubernetesSource struct {
	// apiVersion is the objects' group and version, such as v1 or teams.example.com/v1.
	// +kubebuilder:validation:MaxLength=317
	// +kubebuilder:validation:Pattern=`^([a-z0-9]([-a-z0-9.]*[a-z0-9])?/)?[a-z0-9]([-a-z0-9]*[a-z0-9])?$`
	APIVersion string `json:"apiVersion"`

	// kind is the objects' kind, such as Namespace.
	// +kubebuilder:validation:MaxLength=63
	// +kubebuilder:validation:Pattern=`^[a-zA-Z][-a-zA-Z0-9]*$`
	Kind string `json:"kind"`

	// namespace limits a namespaced kind to one namespace. Without it, every namespace counts.
	// +kubebuilder:validation:MaxLength=63
	// +kubebuilder:validation:Pattern=`^[a-z0-9]([-a-z0-9]*[a-z0-9])?$`
	// +optional
	Namespace string `json:"namespace,omitempty"`

	// name limits the source to one object, such as a ConfigMap. It is no confirmation if that is missing.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=253
	// +optional
	Name string `json:"name,omitempty"`

	// names limits the source to several objects, such as the Allowlists of other mirrors. It is no
	// confirmation if one of them is missing.
	// +kubebuilder:validation:MinItems=1
	// +kubebuilder:validation:MaxItems=64
	// +kubebuilder:validation:items:MinLength=1
	// +kubebuilder:validation:items:MaxLength=253
	// +listType=set
	// +optional
	Names []string `json:"names,omitempty"`

	// labelSelector limits the source to the objects whose labels match.
	// +optional
	LabelSelector *metav1.LabelSelector `json:"labelSelector,omitempty"`
}

// NamedObjects returns the names of the objects that must exist. If there are any, no other object counts.
func (s *KubernetesSource) NamedObjects() []string {
	if s.Name != "" {
		return []string{s.Name}
	}
	return s.Names
}

// Includes reports whether name and names let an object of this name count.
func (s *KubernetesSource) Includes(name string) bool {
	named := s.NamedObjects()
	return len(named) == 0 || slices.Contains(named, name)
}

// GroupVersionKind returns the objects' kind.
func (s *KubernetesSource) GroupVersionKind() schema.GroupVersionKind {
	return schema.FromAPIVersionAndKind(s.APIVersion, s.Kind)
}
