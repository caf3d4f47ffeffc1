package preflight

import (
	"context"
	"slices"
	"time"

	"k8s.io/utils/ptr"

	"github.com/vapmirror/vapmirror/api/v1alpha1"
	"github.com/vapmirror/vapmirror/internal/apiserver"
	"github.com/vapmirror/vapmirror/internal/apiserver/policy"
	"github.com/vapmirror/vapmirror/internal/input/kinds"
	"github.com/vapmirror/vapmirror/internal/list/pattern"
	"github.com/vapmirror/vapmirror/internal/report"
	"github.com/vapmirror/vapmirror/internal/rule"
	"github.com/vapmirror/vapmirror/internal/rule/waiver"
	"github.com/vapmirror/vapmirror/internal/util/memo"
)

// Lookup is an evaluator of one rendered lookup, for a caller that knows the owners of what it judges.
type Lookup struct {
	*apiserver.Evaluator
	Policy *policy.Policy
	// waivers are kept by the name of their object, and exceptions by the name of a binding.
	waivers    map[string][]waiver.Row
	exceptions memo.Map[string, []v1alpha1.Exception]
}

// Lookup returns the evaluator of one of the lookups in force.
func (e *Evaluator) Lookup(p *policy.Policy) *Lookup {
	l := &Lookup{Evaluator: apiserver.New(e.Cache(), []*policy.Policy{p}, e.options.Namespace), Policy: p, waivers: map[string][]waiver.Row{}}
	for _, row := range waiver.RowsOf(p.Definition) {
		l.waivers[row.Name] = append(l.waivers[row.Name], row)
	}
	return l
}

// Excuse marks a finding as waived if a waiver or an exception for one of the objects covers it now. The policy
// can't do that for an object's owners, since it can't read them.
func (l *Lookup) Excuse(ctx context.Context, finding *report.Finding, objects []kinds.Identity) {
	excuse, match := report.Waiver{Severity: finding.Severity, Until: l.Cache().Time}, rule.MatchOf(l.Policy.Definition)
	consider := func(owner string, until time.Time, isException bool) {
		if until.After(excuse.Until) {
			excuse.Owner, excuse.Until, excuse.Exception = owner, until.UTC(), isException
		}
	}
	for _, object := range objects {
		for _, row := range l.waivers[object.Name] {
			if row.Excuses(object, ptr.Deref(finding.Validation, -1), finding.Subject, match) {
				consider(row.Owner, row.Until, false)
			}
		}
		for _, exception := range l.exceptionsUnder(ctx, finding.Binding) {
			names := kinds.MayName(exception.GroupKind(), object.Kind) && exception.Namespace == object.Namespace && exception.Name == object.Name
			if names && slices.Contains(pattern.Covering(match, finding.Subject), exception.Key) {
				consider(exception.By, exception.Until.Time, true)
			}
		}
	}
	if finding.Waiver == nil && excuse.Until.After(l.Cache().Time) {
		finding.Severity, finding.Waiver = report.SeverityInfo, &excuse
	}
}

func (l *Lookup) exceptionsUnder(ctx context.Context, name string) []v1alpha1.Exception {
	exceptions, _ := l.exceptions.Get(name, func() ([]v1alpha1.Exception, error) {
		kind := l.Policy.Definition.Spec.ParamKind
		i := slices.IndexFunc(l.Policy.Bindings, func(bound *binding) bool { return bound.Name == name && bound.Spec.ParamRef != nil })
		if i < 0 || kind == nil {
			return nil, nil
		}
		resource, _ := l.Catalog().Find(paramGVK(kind))
		ref := l.Policy.Bindings[i].Spec.ParamRef
		list, err := l.Cache().Get(ctx, resource, ref.Namespace, ref.Name) // A list that can't be read excuses nothing.
		return readExceptions(list).exceptions, err
	})
	return exceptions
}
