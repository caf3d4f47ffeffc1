package cluster

import (
	"context"
	"fmt"
	"path"
	"slices"
	"strings"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/vapmirror/vapmirror/api/v1alpha1"
	"github.com/vapmirror/vapmirror/internal/input/kinds"
	"github.com/vapmirror/vapmirror/internal/list/param"
)

// This file saves the ConfigMaps that lookups read, without the right to list all of a cluster's ConfigMaps.

// readsListConfigMaps reports whether a policy is a rendered lookup whose params are ConfigMaps.
func readsListConfigMaps(policy *admissionv1.ValidatingAdmissionPolicy) bool {
	return policy.Labels[v1alpha1.HalfLabel] == string(v1alpha1.HalfLookup) && takesConfigMaps(policy)
}

// protectsLists reports whether a policy is the chart's, which keeps the operator's namespace from being deleted. Its
// params are heads and shards, so it needs no other ConfigMap.
func protectsLists(policy *admissionv1.ValidatingAdmissionPolicy) bool {
	return policy.Name == "vapmirror-namespace-held" && takesConfigMaps(policy)
}

func takesConfigMaps(policy *admissionv1.ValidatingAdmissionPolicy) bool {
	kind := policy.Spec.ParamKind
	return kind != nil && *kind == admissionv1.ParamKind{APIVersion: "v1", Kind: kinds.ConfigMaps.Kind}
}

// wantList notes where a binding of such a lookup finds its params.
func (c *capture) wantList(binding *admissionv1.ValidatingAdmissionPolicyBinding) {
	_, _, selects := param.SelectedBy(binding)
	switch ref := binding.Spec.ParamRef; {
	case ref == nil:
	case selects && ref.Namespace != "":
		c.listNamespaces = append(c.listNamespaces, ref.Namespace)
	case ref.Name != "" && ref.Namespace != "":
		c.packedShards = append(c.packedShards, path.Join(ref.Namespace, ref.Name))
	default: // The binding was edited.
		c.wanted = append(c.wanted, kinds.ConfigMaps.Storage())
	}
}

// saveLists saves every head and shard in the namespaces that bindings name. It also tries the default one, so that a
// rule which isn't installed yet finds its list.
func (c *capture) saveLists(ctx context.Context) error {
	c.end.ListsIn = []string{}
	for _, namespace := range slices.Compact(slices.Sorted(slices.Values(append(c.listNamespaces, v1alpha1.DefaultNamespace)))) {
		switch err := c.saveListsIn(ctx, namespace); {
		case err == nil:
			c.end.ListsIn = append(c.end.ListsIn, namespace)
		case !apierrors.IsForbidden(err):
			return fmt.Errorf("saving the lists in %s: %w", namespace, err)
		case slices.Contains(c.listNamespaces, namespace):
			c.forbidden = append(c.forbidden, "the lists in "+namespace+" (bind the Role vapmirror-shard-reader there)")
		}
	}
	return c.savePackedShards(ctx)
}

// saveListsIn takes the heads first, since the controller renews a head only after it has written the shards.
func (c *capture) saveListsIn(ctx context.Context, namespace string) error {
	for _, role := range []param.Role{param.RoleHead, param.RoleShard} {
		if err := c.state.ListLabelled(ctx, Labelled{Namespace: namespace, Label: string(role)}, c.write); err != nil {
			return err
		}
	}
	return nil
}

// savePackedShards gets, each by its name, the shards that lookups of earlier releases read.
func (c *capture) savePackedShards(ctx context.Context) error {
	slices.Sort(c.packedShards)
	for _, shard := range slices.Compact(c.packedShards) {
		namespace, name, _ := strings.Cut(shard, "/")
		object, err := c.state.Get(ctx, kinds.ConfigMaps, namespace, name)
		if err == nil {
			err = c.write([]runtime.Object{object})
		}
		if err != nil && !apierrors.IsNotFound(err) {
			return fmt.Errorf("saving the shard %s: %w", shard, err)
		}
		c.end.Shards = append(c.end.Shards, shard)
	}
	return nil
}

// isSaved reports whether an object is a ConfigMap of the sort that saveLists has dealt with. One that appeared since then
// is left out too, so that a list's parts are all from one moment.
func (c *capture) isSaved(object runtime.Object) bool {
	configMap, isConfigMap := object.(*corev1.ConfigMap)
	if !isConfigMap {
		return false
	}
	_, role, _ := param.Of(configMap)
	return (role == param.RoleHead || role == param.RoleShard) && slices.Contains(c.end.ListsIn, configMap.Namespace) ||
		slices.Contains(c.end.Shards, path.Join(configMap.Namespace, configMap.Name))
}
