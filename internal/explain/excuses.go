package explain

import (
	"slices"
	"strings"
	"sync"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apiserver/pkg/admission"
	"k8s.io/utils/ptr"

	"github.com/vapmirror/vapmirror/internal/apiserver/policy"
	"github.com/vapmirror/vapmirror/internal/excuse"
	"github.com/vapmirror/vapmirror/internal/input/kinds"
	"github.com/vapmirror/vapmirror/internal/lookup"
	"github.com/vapmirror/vapmirror/internal/report"
)

// excuses finds the failures that a waiver or an exception excuses, of which the API server says nothing. It asks
// the request again without them. The verdict always comes from the policy as it is.
type excuses struct {
	definition *definition
	// strict is the policy without its waivers.
	strict func() *policy.Policy
	// waivedIn holds the namespaces that have a waiver, so that find needn't search the waivers for a request in any
	// other.
	waivedIn map[string]bool
	reasons  excuse.Reasons
	lists    exceptionCache
}

func showExcuses(compilers *policy.Compilers, p *policy.Policy, reasons excuse.Reasons) {
	d := p.Definition
	if !excuse.HasWaivers(d) && !lookup.Is(d) {
		return
	}
	e := &excuses{definition: d, reasons: reasons, waivedIn: map[string]bool{}, strict: sync.OnceValue(func() *policy.Policy {
		strict := policy.New(compilers, excuse.WithoutWaivers(d), nil)
		strict.Explain = explainer(compilers, strict.Definition)
		return strict
	})}
	for _, row := range excuse.WaiversIn(d) {
		e.waivedIn[row.Object.Namespace] = true
	}
	p.Annotate = e.find
	if lookup.Is(d) {
		p.Original = policy.New(compilers, lookup.AssumingTimeIsShown(excuse.WithoutWaivers(d)), nil)
	} else {
		p.Original = e.strict()
	}
}

func (e *excuses) find(evaluation policy.Failure) (excused []report.Finding) {
	object := objectOf(evaluation.Request())
	var rows []string
	if e.waivedIn[object.Namespace] {
		rows, _ = evaluation.Strings(excuse.OwnRows) // If this fails, so did the policy's own search, and nothing was waived.
	}
	own, params := excuse.OfOwnRows(rows), evaluation.Params
	if len(own) > 0 && len(e.reasons) > 0 {
		names, _ := evaluation.Rows(excuse.OwnNames) // The rows were found by these names, so they can't fail.
		objects := excuse.OfOwnNames(names)
		for i := range own {
			own[i].Reason = e.reasons.Of(own[i], objects...)
		}
	}
	if params != nil && lookup.Is(e.definition) {
		list := e.lists.of(params)
		if exceptions := excuse.Naming(list.exceptions, object); len(exceptions) > 0 {
			own = append(own, exceptions...)
			params = list.strict
		}
	}
	if len(own) == 0 {
		return nil
	}
	for _, finding := range evaluation.Under(e.strict(), params) {
		stands := func(f report.Finding) bool {
			return ptr.Equal(f.Validation, finding.Validation) && f.Subject == finding.Subject
		}
		if slices.ContainsFunc(evaluation.Findings, stands) {
			continue
		}
		if deciding, found := excuse.Deciding(own, failureOf(e.definition, finding)); found {
			excused = append(excused, excusedBy(deciding, finding))
		}
	}
	return excused
}

func failureOf(d *definition, finding report.Finding) excuse.Failure {
	return excuse.Failure{Validation: finding.Validation, Key: finding.Subject, Match: lookup.MatchOf(d)}
}

// excusedBy makes a finding informational, and records the excuse and the severity that the finding would have without it.
func excusedBy(deciding excuse.Excuse, finding report.Finding) report.Finding {
	finding.Waiver = &report.Waiver{
		Severity: finding.Severity, Owner: deciding.Owner, Reason: strings.TrimSpace(deciding.Reason), Until: deciding.Until, Exception: deciding.IsException,
	}
	finding.Severity = report.SeverityInfo
	return finding
}

// objectOf takes the name from the object, as the policy does. A request to create with generateName has none.
func objectOf(request admission.Attributes) kinds.Identity {
	object := kinds.Identity{Kind: request.GetKind().GroupKind(), Namespace: request.GetNamespace()}
	if named, hasName := request.GetObject().(metav1.Object); hasName {
		object.Name = named.GetName()
	}
	return excuse.Object(object)
}
