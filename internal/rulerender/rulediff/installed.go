package rulediff

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/vapmirror/vapmirror/api/v1alpha1"
	"github.com/vapmirror/vapmirror/internal/apiserver/cache"
	"github.com/vapmirror/vapmirror/internal/apiserver/codec"
	"github.com/vapmirror/vapmirror/internal/excuse"
	"github.com/vapmirror/vapmirror/internal/input/cluster"
	"github.com/vapmirror/vapmirror/internal/input/kinds"
)

type (
	policy  = admissionv1.ValidatingAdmissionPolicy
	binding = admissionv1.ValidatingAdmissionPolicyBinding
)

// Installed holds the policies and bindings of a cluster or of committed output, by name and with the server's defaults.
type Installed struct {
	policies map[string]*policy
	bindings map[string]*binding
}

// Read returns what a state holds. It fails if that can't be told, as for a snapshot older than a maxAge other than 0.
func Read(ctx context.Context, state cluster.State, maxAge time.Duration) (*Installed, error) {
	about := state.About()
	if about.Origin == cluster.OriginSnapshot && maxAge > 0 && about.Time.Sub(about.TakenAt) > maxAge {
		return nil, fmt.Errorf("the snapshot was taken at %s, which is longer ago than --max-age; take a new one", about.TakenAt.Format(time.RFC3339))
	}
	for _, pair := range about.Superseded {
		if pair.Later.GroupVersionKind().Group == kinds.Policies.Group && !about.Complete() {
			return nil, pair.Later.Errorf("", "%s %s differs from the one at %s, so it can't be told which is installed", pair.Later.Kind, pair.Later.Name, pair.Earlier.Place())
		}
	}
	policies, policiesErr := list[*policy](ctx, state, kinds.Policies)
	bindings, bindingsErr := list[*binding](ctx, state, kinds.Bindings)
	return &Installed{policies, bindings}, errors.Join(policiesErr, bindingsErr)
}

func list[T cache.Object](ctx context.Context, state cluster.State, resource kinds.Resource) (map[string]T, error) {
	byName := map[string]T{}
	return byName, state.List(ctx, resource, "", func(page []runtime.Object) error {
		for _, object := range page {
			typed, ok := object.(T)
			if !ok {
				return fmt.Errorf("a %s has the apiVersion %s, and only %s can be compared", resource.Kind, object.GetObjectKind().GroupVersionKind().GroupVersion(), resource.APIVersion())
			}
			byName[typed.GetName()] = withDefaults(typed)
		}
		return nil
	})
}

func withDefaults[T cache.Object](object T) T {
	object = object.DeepCopyObject().(T) //nolint:forcetypeassert // A copy has the type of its original.
	codec.Builtin().Default(object)
	return object
}

// bindingsOf returns the bindings that name a policy, in the order of their names.
func (in *Installed) bindingsOf(policyName string) (own []*binding) {
	for _, name := range slices.Sorted(maps.Keys(in.bindings)) {
		if in.bindings[name].Spec.PolicyName == policyName {
			own = append(own, in.bindings[name])
		}
	}
	return own
}

func ruleOf(object metav1.Object) string { return object.GetLabels()[v1alpha1.RuleLabel] }

// isRendered reports whether any release of render wrote an object.
func isRendered(object metav1.Object) bool {
	p, isPolicy := object.(*policy)
	return ruleOf(object) != "" || object.GetAnnotations()[v1alpha1.SourceAnnotation] != "" || isPolicy && excuse.WaiversWereGiven(p)
}
