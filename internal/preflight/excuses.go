package preflight

import (
	"maps"
	"slices"
	"sync"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apiserver/pkg/admission"
	"k8s.io/utils/ptr"

	"github.com/vapmirror/vapmirror/api/v1alpha1"
	"github.com/vapmirror/vapmirror/internal/apiserver/policy"
	"github.com/vapmirror/vapmirror/internal/input/kinds"
	"github.com/vapmirror/vapmirror/internal/list/packed"
	"github.com/vapmirror/vapmirror/internal/list/pattern"
	"github.com/vapmirror/vapmirror/internal/report"
	"github.com/vapmirror/vapmirror/internal/rule"
	"github.com/vapmirror/vapmirror/internal/rule/waiver"
	"github.com/vapmirror/vapmirror/internal/util/memo"
)

// excuses finds the failures that a waiver or an exception excuses, of which the API server says nothing. It asks
// the request again without them. The verdict always comes from the policy as it is.
type excuses struct {
	definition *definition
	// strict is the policy without its waivers.
	strict func() *policy.Policy
	// waivedIn holds the namespaces that have a waiver, so that other requests aren't asked twice.
	waivedIn map[string]bool
	lists    memo.Map[runtime.Object, excepted]
}

// excepted is a list's exceptions, and the list without them.
type excepted struct {
	exceptions []v1alpha1.Exception
	strict     runtime.Object
}

func (b *builder) showExcuses(p *policy.Policy) {
	d := p.Definition
	if !waiver.AreIn(d) && !rule.IsLookup(d) {
		return
	}
	e := &excuses{definition: d, waivedIn: map[string]bool{}, strict: sync.OnceValue(func() *policy.Policy {
		strict := policy.New(b.compilers, waiver.Without(d), nil)
		strict.Explain = explainer(b.compilers, strict.Definition)
		return strict
	})}
	for _, row := range waiver.RowsOf(d) {
		e.waivedIn[row.Namespace] = true
	}
	if p.Annotate = e.find; waiver.AreIn(d) {
		p.Original = e.strict()
	}
}

func (e *excuses) find(evaluation policy.Failure) (excused []report.Finding) {
	request := evaluation.Request()
	var rows []string
	if e.waivedIn[namespaceOf(request)] {
		rows, _ = evaluation.Strings(waiver.OwnRows) // If this fails, so did the policy's own search, and nothing was waived.
	}
	exceptions, params := e.exceptionsFor(request, evaluation.Params)
	if len(rows)+len(exceptions) == 0 {
		return nil
	}
	match := rule.MatchOf(e.definition)
	for _, finding := range evaluation.Under(e.strict(), params) {
		stands := func(f report.Finding) bool {
			return ptr.Equal(f.Validation, finding.Validation) && f.Subject == finding.Subject
		}
		if slices.ContainsFunc(evaluation.Findings, stands) {
			continue
		}
		excuse := report.Waiver{Severity: finding.Severity}
		if row, found := waiver.Deciding(rows, ptr.Deref(finding.Validation, -1), finding.Subject, match); found {
			excuse.Owner, excuse.Until = row.Owner, row.Until
		}
		for _, exception := range exceptions {
			if exception.Until.After(excuse.Until) && slices.Contains(pattern.Covering(match, finding.Subject), exception.Key) {
				excuse.Owner, excuse.Until, excuse.Exception = exception.By, exception.Until.UTC(), true
			}
		}
		if finding.Severity, finding.Waiver = report.SeverityInfo, &excuse; !excuse.Until.IsZero() {
			excused = append(excused, finding)
		}
	}
	return excused
}

// namespaceOf returns the object's namespace. A request for a Namespace has that Namespace as its own.
func namespaceOf(request admission.Attributes) string {
	if kind := request.GetKind(); kind.Group == "" && kind.Kind == "Namespace" {
		return ""
	}
	return request.GetNamespace()
}

// exceptionsFor returns the exceptions that name a request's object, and the param to ask with in order to see what they excuse.
func (e *excuses) exceptionsFor(request admission.Attributes, params runtime.Object) (own []v1alpha1.Exception, strict runtime.Object) {
	if params == nil || !rule.IsLookup(e.definition) {
		return nil, params
	}
	list, _ := e.lists.Get(params, func() (excepted, error) { return readExceptions(params), nil })
	for _, exception := range list.exceptions {
		object, named := request.GetObject().(metav1.Object)
		if named && exception.Name == object.GetName() && kinds.MayName(exception.GroupKind(), request.GetKind().GroupKind()) &&
			(exception.Namespace == namespaceOf(request) || exception.Namespace == request.GetNamespace()) {
			own = append(own, exception)
		}
	}
	if len(own) == 0 {
		return nil, params
	}
	return own, list.strict
}

// readExceptions finds none in a list that is damaged, which the policy itself reports.
func readExceptions(params runtime.Object) excepted {
	switch params := params.(type) {
	case *corev1.ConfigMap:
		if header, err := packed.Header(params); err == nil && len(header.Exceptions) > 0 {
			strict := params.DeepCopy()
			strict.Data[packed.ExceptionsKey] = ""
			return excepted{header.Exceptions, strict}
		}
	case *unstructured.Unstructured:
		spec, _ := params.Object["spec"].(map[string]any)
		list, err := Typed[v1alpha1.Denylist](&unstructured.Unstructured{Object: map[string]any{"spec": map[string]any{"exceptions": spec["exceptions"]}}})
		if err == nil && len(list.Spec.Exceptions) > 0 {
			strict, spec := maps.Clone(params.Object), maps.Clone(spec)
			delete(spec, "exceptions")
			strict["spec"] = spec
			return excepted{list.Spec.Exceptions, &unstructured.Unstructured{Object: strict}}
		}
	}
	return excepted{}
}
