package compare

import (
	"path"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/vapmirror/vapmirror/api/v1alpha1"
	"github.com/vapmirror/vapmirror/internal/input/kinds"
	"github.com/vapmirror/vapmirror/internal/preflight"
	"github.com/vapmirror/vapmirror/internal/report"
)

// source is another engine's policy.
type source struct {
	kind schema.GroupKind
	// name is NAME or NAMESPACE/NAME.
	name string
}

func (s source) String() string { return path.Join(s.kind.String(), s.name) }

// rule is one rule of a source, or the whole source if its dialect has no rules.
type rule struct {
	source source
	name   string
	// policies names those that were imported from it, and kinds are those that they judge.
	policies []string
	kinds    map[schema.GroupKind]bool

	// records holds what the engine says of the objects that the scan hasn't met yet.
	records map[kinds.Identity]record
	// unusable, if set, says why nothing can be compared.
	unusable string
	// audited is when Gatekeeper's last audit began, and truncated says that it listed only some violations.
	audited   time.Time
	truncated bool

	missed map[cause]*missed
}

func (c *Comparer) findRules(evaluator *preflight.Evaluator) {
	byPolicy := map[string]*rule{}
	for _, p := range evaluator.Policies() {
		from, name := p.Definition.Annotations[v1alpha1.ImportedFromAnnotation], p.Definition.Annotations[v1alpha1.ImportedRuleAnnotation]
		if from == "" {
			continue
		}
		kind, sourceName, _ := strings.Cut(from, "/")
		r := c.ruleFor(source{schema.ParseGroupKind(kind), sourceName}, name)
		r.policies, byPolicy[p.Definition.Name] = append(r.policies, p.Definition.Name), r
	}
	for _, target := range evaluator.Targets() {
		for _, p := range target.Policies() {
			if r := byPolicy[p.Definition.Name]; r != nil {
				r.kinds[target.Resource.GroupKind()] = true
			}
		}
	}
	if len(c.rules) == 0 {
		c.gaps = append(c.gaps, report.Gap{
			Grade: report.NotChecked, About: report.AboutStep, What: "the comparison with the engine",
			Reason: "no policy in force has the annotation " + v1alpha1.ImportedFromAnnotation + ", which import writes",
		})
	}
}

// ruleFor finds or adds a rule. A new one is unusable until its engine's records are read.
func (c *Comparer) ruleFor(from source, name string) *rule {
	if i := slices.IndexFunc(c.rules, func(r *rule) bool { return r.source == from && r.name == name }); i >= 0 {
		return c.rules[i]
	}
	r := &rule{
		source: from, name: name, kinds: map[schema.GroupKind]bool{}, records: map[kinds.Identity]record{}, missed: map[cause]*missed{},
		unusable: "that is no policy of Kyverno or Gatekeeper",
	}
	c.rules = append(c.rules, r)
	return r
}

// failure returns the first finding by which an object fails the rule. One that a waiver excuses doesn't count, just
// as the engine skips what has an exception.
func (r *rule) failure(findings []report.Finding) (report.Finding, bool) {
	for _, finding := range findings {
		if finding.Severity != report.SeverityInfo && slices.Contains(r.policies, finding.Policy) {
			return finding, true
		}
	}
	return report.Finding{}, false
}
