package workload

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/vapmirror/vapmirror/api/v1alpha1"
	"github.com/vapmirror/vapmirror/internal/input/kinds"
	"github.com/vapmirror/vapmirror/internal/util/jsonerr"
)

// Catalog holds the kinds that lead to Pods in one run. Its zero value has the built-in and the well-known ones.
type Catalog struct {
	named []Kind
}

// With returns a catalog that also has a custom kind, whose controller acts as the user named by operator, or "" if
// that isn't known.
func (c Catalog) With(custom v1alpha1.WorkloadKind, operator string) Catalog {
	kind, named := customKind(custom), slices.Clone(c.named)
	same := func(k Kind) bool { return k.GroupKind() == kind.GroupKind() && k.Template == kind.Template }
	kind.Operator = operator
	if i := slices.IndexFunc(named, same); i >= 0 && operator != "" {
		named[i] = kind
	} else if !slices.ContainsFunc(c.Find(kind.GroupKind()), same) {
		named = append(named, kind)
	}
	return Catalog{named}
}

// Find returns the entries of one kind. A custom kind has one for each of its templates.
func (c Catalog) Find(groupKind schema.GroupKind) (found []Kind) {
	for _, some := range [][]Kind{Kinds, wellKnown, c.named} {
		for _, kind := range some {
			if kind.GroupKind() == groupKind {
				found = append(found, kind)
			}
		}
	}
	return found
}

// Served returns the custom kinds that a cluster serves, each in its preferred version.
func (c Catalog) Served(served *kinds.Catalog) (resources []kinds.Resource) {
	for _, resource := range served.All() {
		if found := c.Find(resource.GroupKind()); len(found) > 0 && found[0].Custom && resource == served.Versions(resource.Storage())[0] {
			resources = append(resources, resource)
		}
	}
	return resources
}

// TemplateOf returns the Pod template of an object of this kind, or nil if it has none.
func (k Kind) TemplateOf(object runtime.Object) (*corev1.PodTemplateSpec, error) {
	custom, isCustom := object.(*unstructured.Unstructured)
	if !isCustom {
		return Template(object), nil
	}
	value, _, _ := unstructured.NestedFieldNoCopy(custom.Object, strings.Split(k.Template, ".")...) // A path that leads nowhere holds no template.
	content, isMap := value.(map[string]any)
	if !isMap {
		return nil, nil //nolint:nilnil // For example, a Rollout with workloadRef has no template.
	}
	template := &corev1.PodTemplateSpec{}
	if err := runtime.DefaultUnstructuredConverter.FromUnstructured(content, template); err != nil {
		// The converter's error names no field, and a decoder's does.
		text, _ := json.Marshal(content) // It was read from JSON.
		return nil, fmt.Errorf("%s can't be read as a Pod template: %w", k.Template, cmp.Or(jsonerr.Unmarshal(text, template), err))
	}
	return template, nil
}
