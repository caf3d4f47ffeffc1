package explain

import (
	"context"
	"slices"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/utils/ptr"

	"github.com/vapmirror/vapmirror/api/v1alpha1"
	"github.com/vapmirror/vapmirror/internal/apiserver/cache"
	"github.com/vapmirror/vapmirror/internal/apiserver/policy"
	"github.com/vapmirror/vapmirror/internal/input/kinds"
	"github.com/vapmirror/vapmirror/internal/report"
	"github.com/vapmirror/vapmirror/internal/rule"
	"github.com/vapmirror/vapmirror/internal/rule/waiver"
	"github.com/vapmirror/vapmirror/internal/util/memo"
)

// OwnerExcuses applies a lookup's waivers and exceptions along an object's owners, so that a waiver for a Deployment
// also covers its Pods. The policy can't do that itself, since it can't read an object's owners.
type OwnerExcuses struct {
	policy *policy.Policy
	cache  *cache.Cache
	// waivers are indexed by the name of the object that they excuse.
	waivers map[string][]waiver.Row
	// exceptions caches, by a binding's name, those of the list that the binding names.
	exceptions memo.Map[string, []v1alpha1.Exception]
}

// NewOwnerExcuses returns the excuses of a rendered lookup, whose lists are read from the cache.
func NewOwnerExcuses(c *cache.Cache, p *policy.Policy) *OwnerExcuses {
	o := &OwnerExcuses{policy: p, cache: c, waivers: map[string][]waiver.Row{}}
	for _, row := range waiver.RowsOf(p.Definition) {
		o.waivers[row.Name] = append(o.waivers[row.Name], row)
	}
	return o
}

// Excuse marks a finding as waived if a waiver or an exception for one of the objects covers it, and has not ended.
func (o *OwnerExcuses) Excuse(ctx context.Context, finding *report.Finding, objects []kinds.Identity) {
	excuse := decidingExcuse{match: rule.MatchOf(o.policy.Definition), key: finding.Subject}
	for _, object := range objects {
		for _, row := range o.waivers[object.Name] {
			if row.Excuses(object, ptr.Deref(finding.Validation, -1), finding.Subject, excuse.match) {
				excuse.considerWaiver(row)
			}
		}
		for _, exception := range o.exceptionsUnder(ctx, finding.Binding) {
			if names(exception, object) {
				excuse.considerException(exception)
			}
		}
	}
	if finding.Waiver == nil && excuse.until.After(o.cache.Time) {
		excuse.mark(finding)
	}
}

func (o *OwnerExcuses) exceptionsUnder(ctx context.Context, bindingName string) []v1alpha1.Exception {
	exceptions, _ := o.exceptions.Get(bindingName, func() ([]v1alpha1.Exception, error) {
		kind := o.policy.Definition.Spec.ParamKind
		i := slices.IndexFunc(o.policy.Bindings, func(bound *binding) bool { return bound.Name == bindingName && bound.Spec.ParamRef != nil })
		if i < 0 || kind == nil {
			return nil, nil
		}
		resource, _ := o.cache.Catalog.Find(schema.FromAPIVersionAndKind(kind.APIVersion, kind.Kind))
		ref := o.policy.Bindings[i].Spec.ParamRef
		list, err := o.cache.Get(ctx, resource, ref.Namespace, ref.Name) // A list that can't be read excuses nothing.
		return readExceptions(list).exceptions, err
	})
	return exceptions
}
