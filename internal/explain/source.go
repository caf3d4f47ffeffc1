package explain

import (
	"fmt"
	"slices"

	"github.com/vapmirror/vapmirror/api/v1alpha1"
	"github.com/vapmirror/vapmirror/internal/apiserver/trace"
	"github.com/vapmirror/vapmirror/internal/input/kinds"
	"github.com/vapmirror/vapmirror/internal/input/manifest"
	"github.com/vapmirror/vapmirror/internal/lookup"
	"github.com/vapmirror/vapmirror/internal/rule"
)

// Sources are the files that policies may have come from.
type Sources struct {
	Rules     []*rule.Rule
	Documents []*manifest.Document
}

// authored is what a policy's author wrote: all of a plain policy, and of a rendered one only the rule's expressions.
type authored struct {
	isRendered bool
	// checks has the validations, by their index. A lookup has none, but keys and maybe an approval.
	checks         []trace.Expression
	keys, approval trace.Expression
	variables      map[string]trace.Expression
	// conditions has the match conditions by name, without those that rendering adds.
	conditions map[string]trace.Expression
}

// file is a rule's or a policy's document, with the paths of its expressions. document is nil for an installed policy.
type file struct {
	document                           *manifest.Document
	checks, conditions, keys, approval string
	// variableNames and conditionNames are in the file's order.
	variableNames, conditionNames []string
}

func (f file) at(path string) string {
	if f.document == nil {
		return ""
	}
	if line := f.document.Locate(path).Line; line > 0 {
		return fmt.Sprintf("%s:%d", f.document.File, line)
	}
	return f.document.File
}

// item returns the place of the expression of a list's item, or "" if the index is negative.
func (f file) item(list string, index int) string {
	if index < 0 {
		return ""
	}
	return f.at(fmt.Sprintf("%s[%d].expression", list, index))
}

// builtIn are the variables that rendering gives a rule's expressions.
var builtIn = []string{"podSpec", "podMetadata", "images", "now"}

func (s Sources) authored(d *definition) authored {
	a := authored{isRendered: d.Labels[v1alpha1.RuleLabel] != "", variables: map[string]trace.Expression{}, conditions: map[string]trace.Expression{}}
	f := s.fileOf(d, a.isRendered)
	for _, v := range d.Spec.Variables {
		i := slices.Index(f.variableNames, v.Name)
		if !a.isRendered || i >= 0 || !slices.Contains(builtIn, v.Name) {
			a.variables[v.Name] = trace.Expression{Text: v.Expression, Source: f.item("spec.variables", i)}
		}
	}
	if keys, has := a.variables["keys"]; has && a.isRendered {
		keys.Source = f.at(f.keys)
		a.keys, a.variables["keys"] = keys, keys
	}
	for _, c := range d.Spec.MatchConditions {
		i := slices.Index(f.conditionNames, c.Name)
		if a.isRendered {
			i = slices.IndexFunc(f.conditionNames, func(name string) bool { return lookup.OwnConditionPrefix+name == c.Name })
		}
		if _, isOurs := renderedConditions[c.Name]; !a.isRendered || i >= 0 || !isOurs && f.document == nil {
			a.conditions[c.Name] = trace.Expression{Text: c.Expression, Source: f.item(f.conditions, i)}
		}
	}
	if rendered := lookup.Read(d); rendered != nil {
		a.approval = trace.Expression{Text: rendered.Approval(), Source: f.at(f.approval)}
	} else if !lookup.Is(d) {
		for i, text := range rule.Checks(d) {
			a.checks = append(a.checks, trace.Expression{Text: text, Source: f.item(f.checks, i)})
		}
	}
	return a
}

func (s Sources) fileOf(d *definition, isRendered bool) file {
	for _, r := range s.Rules {
		f := file{document: r.Document, checks: "spec.selfContained", conditions: "spec.match.conditions", keys: "spec.keys"}
		if d.Name == r.PolicyName(v1alpha1.HalfSelfContained, "") {
			return f.withNames()
		}
		for _, l := range r.Lookups {
			if d.Name == l.PolicyName() {
				path, keys := l.Paths()
				f.approval, f.keys = path+".expression", keys
				return f.withNames()
			}
		}
	}
	for _, document := range s.Documents {
		if !isRendered && document.Name == d.Name && document.GroupVersionKind().GroupKind() == kinds.Policies.GroupKind() {
			return file{document: document, checks: "spec.validations", conditions: "spec.matchConditions"}.withNames()
		}
	}
	return file{}
}

func (f file) withNames() file {
	type named []struct {
		Name string `json:"name"`
	}
	var either struct {
		Spec struct {
			Variables       named `json:"variables"`
			MatchConditions named `json:"matchConditions"`
			Match           struct {
				Conditions named `json:"conditions"`
			} `json:"match"`
		} `json:"spec"`
	}
	_ = f.document.Decode(&either) // It was decoded in full before its policy was put in force.
	for _, v := range either.Spec.Variables {
		f.variableNames = append(f.variableNames, v.Name)
	}
	for _, c := range slices.Concat(either.Spec.MatchConditions, either.Spec.Match.Conditions) {
		f.conditionNames = append(f.conditionNames, c.Name)
	}
	return f
}
