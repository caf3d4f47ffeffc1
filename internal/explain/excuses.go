package explain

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

func showExcuses(compilers *policy.Compilers, p *policy.Policy) {
	d := p.Definition
	if !waiver.AreIn(d) && !rule.IsLookup(d) {
		return
	}
	e := &excuses{definition: d, waivedIn: map[string]bool{}, strict: sync.OnceValue(func() *policy.Policy {
		strict := policy.New(compilers, waiver.Without(d), nil)
		strict.Explain = explainer(compilers, strict.Definition)
		return strict
	})}
	for _, row := range waiver.RowsOf(d) {
		e.waivedIn[row.Namespace] = true
	}
	p.Annotate = e.find
	if waiver.AreIn(d) {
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
		excuse := decidingExcuse{match: match, key: finding.Subject}
		if row, found := waiver.Deciding(rows, ptr.Deref(finding.Validation, -1), finding.Subject, match); found {
			excuse.considerWaiver(row)
		}
		for _, exception := range exceptions {
			excuse.considerException(exception)
		}
		if !excuse.until.IsZero() {
			excuse.mark(&finding)
			excused = append(excused, finding)
		}
	}
	return excused
}

// namespaceOf returns the namespace that a request's object is in. That is none for a Namespace, although the server
// gives such a request the Namespace's own name as its namespace.
func namespaceOf(request admission.Attributes) string {
	if kind := request.GetKind(); kind.Group == "" && kind.Kind == "Namespace" {
		return ""
	}
	return request.GetNamespace()
}

// exceptionsFor returns the exceptions that name a request's object. If there are any, it also returns the list without
// its exceptions, under which the request shows what they excuse. Otherwise it returns params as they are.
func (e *excuses) exceptionsFor(request admission.Attributes, params runtime.Object) (own []v1alpha1.Exception, strict runtime.Object) {
	if params == nil || !rule.IsLookup(e.definition) {
		return nil, params
	}
	list, _ := e.lists.Get(params, func() (excepted, error) { return readExceptions(params), nil })
	object, named := request.GetObject().(metav1.Object)
	if !named {
		return nil, params
	}
	for _, exception := range list.exceptions {
		namesIn := func(namespace string) bool {
			return names(exception, kinds.Identity{Kind: request.GetKind().GroupKind(), Namespace: namespace, Name: object.GetName()})
		}
		if namesIn(namespaceOf(request)) || namesIn(request.GetNamespace()) {
			own = append(own, exception)
		}
	}
	if len(own) == 0 {
		return nil, params
	}
	return own, list.strict
}

// readExceptions reads a plain list or a shard. It finds no exceptions in a damaged one, which the policy itself reports.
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
		var part struct { // Decoding the whole list would take as long as it has entries.
			Exceptions []v1alpha1.Exception `json:"exceptions"`
		}
		err := runtime.DefaultUnstructuredConverter.FromUnstructured(spec, &part)
		if err == nil && len(part.Exceptions) > 0 {
			strict, spec := maps.Clone(params.Object), maps.Clone(spec)
			delete(spec, "exceptions")
			strict["spec"] = spec
			return excepted{part.Exceptions, &unstructured.Unstructured{Object: strict}}
		}
	}
	return excepted{}
}
