package source

import (
	admissionv1 "k8s.io/api/admissionregistration/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// Match is a match or an exclude. Of Any, All and its own filter, the first that is given counts.
type Match struct {
	Filter `json:",inline"`
	Any    []Filter `json:"any"`
	All    []Filter `json:"all"`
}

// Filter selects the requests that meet all of its fields.
type Filter struct {
	Resources    Resources        `json:"resources"`
	Subjects     []rbacv1.Subject `json:"subjects"`
	Roles        []string         `json:"roles"`
	ClusterRoles []string         `json:"clusterRoles"`
}

// Resources is the part of a Filter that is about the object.
type Resources struct {
	Kinds             []string                    `json:"kinds"`
	Operations        []admissionv1.OperationType `json:"operations"`
	Name              string                      `json:"name"`
	Names             []string                    `json:"names"`
	Namespaces        []string                    `json:"namespaces"`
	Annotations       map[string]string           `json:"annotations"`
	Selector          *metav1.LabelSelector       `json:"selector"`
	NamespaceSelector *metav1.LabelSelector       `json:"namespaceSelector"`
}

// Filters returns the filters that count.
func (m Match) Filters() []Filter {
	switch {
	case len(m.Any) > 0:
		return m.Any
	case len(m.All) > 0:
		return m.All
	}
	return []Filter{m.Filter}
}

// NeedsAll reports whether a request must meet every filter, and not just one.
func (m Match) NeedsAll() bool { return len(m.Any) == 0 && len(m.All) > 0 }

// PathOf returns the path of one of Filters, given that of the Match.
func (m Match) PathOf(path string, index int) string {
	switch {
	case len(m.Any) > 0:
		return Item(path+".any", index)
	case len(m.All) > 0:
		return Item(path+".all", index)
	}
	return path
}

// WithKinds returns a copy in which each filter has the kinds that change gives for its own.
func (m Match) WithKinds(change func(kinds []string) []string) Match {
	var filters []Filter
	for _, filter := range m.Filters() {
		filter.Resources.Kinds = change(filter.Resources.Kinds)
		filters = append(filters, filter)
	}
	switch {
	case len(m.Any) > 0:
		return Match{Any: filters}
	case len(m.All) > 0:
		return Match{All: filters}
	}
	return Match{Filter: filters[0]}
}

// IsEmpty reports whether a filter says nothing. It then selects nothing.
func (f Filter) IsEmpty() bool {
	r := f.Resources
	if len(r.Annotations) == 0 {
		r.Annotations = nil // Here Kyverno doesn't tell an empty map from none.
	}
	return len(r.Kinds)+len(r.Operations)+len(r.Namespaces) == 0 && r.NamespaceSelector == nil && !r.ReadsObject() && !f.ReadsUser()
}

// ReadsUser reports whether a filter goes by who asks.
func (f Filter) ReadsUser() bool { return len(f.Subjects)+len(f.Roles)+len(f.ClusterRoles) > 0 }

// ReadsObject reports whether a filter goes by an object's name, labels or annotations.
func (r Resources) ReadsObject() bool {
	return r.Name != "" || len(r.Names) > 0 || r.Annotations != nil || r.Selector != nil
}
