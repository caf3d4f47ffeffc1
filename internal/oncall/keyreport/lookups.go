package keyreport

import (
	"context"
	"slices"

	admissionv1 "k8s.io/api/admissionregistration/v1"

	"github.com/vapmirror/vapmirror/api/v1alpha1"
	"github.com/vapmirror/vapmirror/internal/explain"
	"github.com/vapmirror/vapmirror/internal/lookup"
	"github.com/vapmirror/vapmirror/internal/preflight/published"
	"github.com/vapmirror/vapmirror/internal/report"
)

// Lookup is one lookup that applies to an object.
type Lookup struct {
	Rule   string `json:"rule"`
	Policy string `json:"policy"`
	// Mirror and List are empty if the binding chooses an Allowlist or a Denylist by labels.
	Mirror string            `json:"mirror,omitempty"`
	List   v1alpha1.ListKind `json:"list,omitempty"`
	Match  v1alpha1.Match    `json:"match"`
	// Shards is set only for a lookup that an earlier release rendered for a packed list.
	Shards int `json:"shards,omitempty"`
	// Problem says why the keys or the list can't be shown.
	Problem string `json:"problem,omitempty"`
	Keys    []Key  `json:"keys"`
}

// lookupFindings gathers a request's findings about one lookup policy and one list.
type lookupFindings struct {
	rendered   *lookup.Policy
	place      published.Place
	keys       []string
	lookedUp   map[string]bool
	unreadable bool
	refusals   map[string]report.Finding
	waivers    map[string]*report.Waiver
	// failed says that the policy refused without naming a key, as it does for a missing list.
	failed bool
}

// lookups sorts a result's findings into its lookups, and returns the rest. It records in r the lists that it can't read.
func (e *Explainer) lookups(ctx context.Context, result report.Result, r *report.Report) ([]Lookup, []report.Finding) {
	all, others := e.gather(result.Findings)
	lookups := []Lookup{}
	for _, a := range all {
		own := Lookup{
			Rule: a.rendered.Definition.Labels[v1alpha1.RuleLabel], Policy: a.rendered.Definition.Name, Match: a.rendered.Match,
			Mirror: a.place.Name, List: a.place.Kind, Shards: a.place.Shape.Shards, Keys: []Key{},
		}
		var list *published.List
		var err error
		if a.place.Name != "" {
			list, err = e.lists.Get(a.place, func() (*published.List, error) { return a.place.Read(ctx, e.evaluator.Cache()) })
		}
		switch {
		case err != nil:
			own.Problem = "the list can't be read: " + err.Error()
			r.Record(report.Gap{Grade: report.NotChecked, About: report.AboutState, What: "the list of " + a.place.Name, Reason: err.Error()})
		case a.place.Name == "":
			own.Problem = "the binding names no list, so no entry can be shown"
		case list == nil:
			own.Problem = "the list is not published; see: " + e.commands.Own("status", a.place.Name)
		case a.unreadable:
			own.Problem = "the keys can't be shown: the rule's expression for them failed, or reads a Secret"
		}
		asked := request{lookupFindings: a, result: result, list: list, now: r.Basis.Time, commands: e.commands}
		for _, text := range a.keys {
			key := asked.explain(text)
			e.addHeld(ctx, own, &key)
			own.Keys = append(own.Keys, key)
		}
		lookups = append(lookups, own)
	}
	return lookups, others
}

func (e *Explainer) gather(findings []report.Finding) (all []*lookupFindings, others []report.Finding) {
	others = []report.Finding{}
	for _, finding := range findings {
		name, isKey := explain.ReportedKey(finding)
		rendered, place := e.find(name, finding.Binding)
		if rendered == nil {
			others = append(others, finding)
			continue
		}
		i := slices.IndexFunc(all, func(a *lookupFindings) bool { return a.rendered.Definition == rendered.Definition && a.place == place })
		if i < 0 {
			i = len(all)
			all = append(all, &lookupFindings{rendered: rendered, place: place, lookedUp: map[string]bool{}, refusals: map[string]report.Finding{}, waivers: map[string]*report.Waiver{}})
		}
		a := all[i]
		switch {
		case finding.KeyUse == report.NoKeys:
		case finding.KeyUse == report.KeysUnreadable:
			a.unreadable = true
		case isKey:
			a.addKey(finding.Subject, finding.KeyUse == report.KeyLookedUp)
		case finding.Waiver != nil:
			a.addKey(finding.Subject, true)
			a.waivers[finding.Subject] = finding.Waiver
		case finding.KeyUse == report.KeyRefused:
			a.addRefusal(finding)
		default:
			a.failed, others = true, append(others, finding)
		}
	}
	return all, others
}

func (a *lookupFindings) addKey(key string, lookedUp bool) {
	if _, known := a.lookedUp[key]; !known {
		a.keys = append(a.keys, key)
	}
	a.lookedUp[key] = a.lookedUp[key] || lookedUp
}

// addRefusal keeps a key's first refusal, unless a later one comes from a binding that denies and the first doesn't.
func (a *lookupFindings) addRefusal(finding report.Finding) {
	a.addKey(finding.Subject, true)
	if earlier, found := a.refusals[finding.Subject]; !found || earlier.Severity != report.SeverityDeny && finding.Severity == report.SeverityDeny {
		a.refusals[finding.Subject] = finding
	}
}

// find returns a rendered lookup and the list that one of its bindings names, or nil for any other policy. A policy
// that the server can't configure refuses without naming a binding, and then its first binding is taken.
func (e *Explainer) find(name, binding string) (*lookup.Policy, published.Place) {
	for _, p := range e.evaluator.Policies() {
		if p.Definition.Name == name {
			i := slices.IndexFunc(p.Bindings, func(b *admissionv1.ValidatingAdmissionPolicyBinding) bool { return b.Name == binding })
			place, _ := published.PlaceRead(p.Definition, p.Bindings[max(0, i)])
			return lookup.Read(p.Definition), place
		}
	}
	return nil, published.Place{}
}
