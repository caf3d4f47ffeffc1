package explain

import (
	"context"
	"errors"
	"slices"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/vapmirror/vapmirror/internal/apiserver/cache"
	"github.com/vapmirror/vapmirror/internal/apiserver/policy"
	"github.com/vapmirror/vapmirror/internal/excuse"
	"github.com/vapmirror/vapmirror/internal/input/cluster"
	"github.com/vapmirror/vapmirror/internal/input/kinds"
	"github.com/vapmirror/vapmirror/internal/list/param"
	"github.com/vapmirror/vapmirror/internal/report"
	"github.com/vapmirror/vapmirror/internal/util/memo"
)

// OwnerExcuses applies a lookup's waivers and exceptions along an object's owners, so that a waiver for a Deployment
// also covers its Pods. The policy can't do that itself, since it can't read an object's owners.
type OwnerExcuses struct {
	policy *policy.Policy
	cache  *cache.Cache
	// waivers are indexed by the name of the object that they excuse.
	waivers map[string][]excuse.Excuse
	// exceptions caches, by a binding's name, those of the list that the binding names.
	exceptions memo.Map[string, []excuse.Excuse]
}

// NewOwnerExcuses returns the excuses of a rendered lookup, whose lists are read from the cache.
func NewOwnerExcuses(c *cache.Cache, p *policy.Policy, reasons excuse.Reasons) *OwnerExcuses {
	o := &OwnerExcuses{policy: p, cache: c, waivers: map[string][]excuse.Excuse{}}
	for _, row := range excuse.WaiversIn(p.Definition) {
		row.Reason = reasons.Of(row, row.Object)
		o.waivers[row.Object.Name] = append(o.waivers[row.Object.Name], row)
	}
	return o
}

// Excuse marks a finding as waived if a waiver or an exception for one of the objects covers it, and has not ended.
func (o *OwnerExcuses) Excuse(ctx context.Context, finding *report.Finding, objects []kinds.Identity) {
	var own []excuse.Excuse
	for _, object := range objects {
		own = append(own, excuse.Naming(o.waivers[object.Name], object)...)
		own = append(own, excuse.Naming(o.exceptionsUnder(ctx, finding.Binding), object)...)
	}
	deciding, found := excuse.Deciding(own, failureOf(o.policy.Definition, *finding))
	if found && finding.Waiver == nil && deciding.Until.After(o.cache.Time) {
		*finding = excusedBy(deciding, *finding)
	}
}

func (o *OwnerExcuses) exceptionsUnder(ctx context.Context, bindingName string) []excuse.Excuse {
	exceptions, _ := o.exceptions.Get(bindingName, func() ([]excuse.Excuse, error) {
		kind := o.policy.Definition.Spec.ParamKind
		i := slices.IndexFunc(o.policy.Bindings, func(bound *binding) bool { return bound.Name == bindingName && bound.Spec.ParamRef != nil })
		if i < 0 || kind == nil {
			return nil, nil
		}
		ref := o.policy.Bindings[i].Spec.ParamRef
		if mirror, _, selects := param.SelectedBy(o.policy.Bindings[i]); selects {
			return o.exceptionsInAll(ctx, mirror, ref.Namespace)
		}
		resource, _ := o.cache.Catalog.Find(schema.FromAPIVersionAndKind(kind.APIVersion, kind.Kind))
		list, err := o.cache.Get(ctx, resource, ref.Namespace, ref.Name) // A list that can't be read excuses nothing.
		return readExceptions(list).exceptions, err
	})
	return exceptions
}

// exceptionsInAll returns the exceptions that every head and shard of a list holds, since each of them must admit.
func (o *OwnerExcuses) exceptionsInAll(ctx context.Context, mirror, namespace string) ([]excuse.Excuse, error) {
	heads, headsErr := o.cache.ListLabelled(ctx, cluster.ParamsOf(mirror, param.RoleHead, namespace))
	shards, shardsErr := o.cache.ListLabelled(ctx, cluster.ParamsOf(mirror, param.RoleShard, namespace))
	if len(heads) == 0 || len(shards) == 0 {
		return nil, errors.Join(headsErr, shardsErr)
	}
	common := readExceptions(heads[0]).exceptions
	for _, other := range slices.Concat(heads[1:], shards) {
		own := readExceptions(other).exceptions
		common = slices.DeleteFunc(common, func(e excuse.Excuse) bool {
			return !slices.ContainsFunc(own, func(held excuse.Excuse) bool {
				return held.Object == e.Object && held.Key == e.Key && held.Until.After(o.cache.Time)
			})
		})
	}
	return common, nil
}
