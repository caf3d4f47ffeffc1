package policy

import (
	"cmp"
	"fmt"
	"reflect"
	"slices"
	"strings"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apiserver/pkg/admission/plugin/cel"

	"github.com/vapmirror/vapmirror/internal/report"
	"github.com/vapmirror/vapmirror/internal/rule/expr"
)

// Unknown is a value that the server would see but that can't be known here. The request holds a stand-in, or
// placeholder, for it.
type Unknown struct {
	// Path starts with a global of CEL, such as object. An index is in decimal.
	Path expr.Path
	// Name is what a message calls the value, and Why completes "a policy reads it, and ...".
	Name, Why string
}

// Undecided returns the finding of a policy whose answer may depend on the value.
func (u *Unknown) Undecided(policy string) report.Finding {
	finding := report.Finding{Stage: report.StagePolicy, Severity: report.SeverityError, Message: fmt.Sprintf("a policy reads %s, and %s (policy %s)", u.Name, u.Why, policy)}
	if u.Path[0] == cel.ObjectVarName {
		finding.Field = u.Path[1:].Field()
	}
	return finding
}

func readAmong(unknown []Unknown, reads *expr.ReadSet) []Unknown {
	return slices.DeleteFunc(slices.Clone(unknown), func(u Unknown) bool { return !reads.ReadsValue(u.Path) })
}

func first(unknown []Unknown) *Unknown {
	if len(unknown) == 0 {
		return nil
	}
	return &unknown[0]
}

// progress is how far a request came under one binding.
type progress int

const (
	unmatched progress = iota
	// skipped means that a match condition was false.
	skipped
	validated
)

// settle sorts out one binding's findings for a request that holds stand-ins. It keeps those that would hold whatever
// the real values are. If the real values could change the answer in any other way, it adds a finding that says the
// request is undecided. A value that only decides whether the validations run can't, if they ran and passed.
func (r *recorder) settle(findings []report.Finding) (kept []report.Finding) {
	p, facts := r.policy, r.request.facts()
	inSelector, inCondition := r.selectorReads(), r.conditionsRead(facts)
	var undecided *Unknown
	switch r.progress {
	case unmatched:
		undecided, inCondition = inSelector, nil
	case skipped:
		undecided = inCondition
	case validated:
	}
	reads := make([][]Unknown, len(p.Definition.Spec.Validations))
	for i, validation := range p.original().Definition.Spec.Validations {
		if r.progress == validated {
			reads[i] = readAmong(r.request.Unknown, p.readsFor(facts, validation.Expression))
			undecided = cmp.Or(undecided, first(reads[i]))
		}
	}
	for _, finding := range findings {
		switch {
		case inSelector != nil || inCondition != nil && !r.changesField(finding):
			undecided = cmp.Or(undecided, inSelector, inCondition)
		case finding.Validation == nil || isAboutAnotherKey(finding, reads[*finding.Validation]):
			kept = append(kept, finding)
		}
	}
	if undecided != nil {
		kept = append(kept, undecided.Undecided(p.Definition.Name))
	}
	return kept
}

// conditionsRead returns an unknown value that the policy's match conditions read, or nil.
func (r *recorder) conditionsRead(facts expr.Facts) *Unknown {
	for _, condition := range r.policy.Definition.Spec.MatchConditions {
		if u := first(readAmong(r.request.Unknown, r.policy.readsFor(facts, condition.Expression))); u != nil {
			return u
		}
	}
	return nil
}

// changesField reports whether an update is sure to change the field that a finding refuses, and the match conditions
// would read no unknown value on a create. Such conditions are taken to read unknown values only to ask whether the
// update changes anything. This field shows that it does, so the finding stands.
func (r *recorder) changesField(finding report.Finding) bool {
	facts := r.request.facts()
	if facts.Create || finding.Field == "" {
		return false
	}
	facts.Create = true
	if r.conditionsRead(facts) != nil {
		return false
	}
	return !reflect.DeepEqual(r.request.root().at(finding.Field), rootOf(r.request.Attributes.GetOldObject()).at(finding.Field)) &&
		!slices.ContainsFunc(r.request.Unknown, func(u Unknown) bool {
			return u.Path[0] == cel.ObjectVarName && (u.Path[1:].IsWithin(finding.Field) || expr.IsWithin(finding.Field, u.Path[1:].Field()))
		})
}

// at returns the value of the field at a path below this one, or nil.
func (f field) at(path string) any {
	if f.String() == path {
		return f.value
	}
	for _, child := range f.children() {
		if expr.IsWithin(path, child.String()) {
			if value := child.at(path); value != nil {
				return value
			}
		}
	}
	return nil
}

// isAboutAnotherKey reports whether a finding is independent of the unknown values that its validation reads. It is if
// there are none, or if each is another key than the refused one: one container's image is refused whatever the image
// of the next turns out to be.
func isAboutAnotherKey(finding report.Finding, read []Unknown) bool {
	return !slices.ContainsFunc(read, func(u Unknown) bool {
		isKey := u.Path[0] == cel.ObjectVarName && strings.HasSuffix(finding.Field, expr.Step(u.Path[len(u.Path)-1]))
		return finding.Subject == "" || !isKey || u.Path[1:].IsWithin(finding.Field)
	})
}

// selectorReads returns an unknown value that may decide whether the policy and its binding match the request.
func (r *recorder) selectorReads() *Unknown {
	var paths []expr.Path
	for _, match := range []*admissionv1.MatchResources{r.policy.Definition.Spec.MatchConstraints, r.binding.Spec.MatchResources} {
		if match == nil {
			continue
		}
		for _, label := range labelsOf(match.ObjectSelector) {
			paths = append(paths, expr.Path{cel.ObjectVarName, "metadata", "labels", label})
		}
		for _, label := range labelsOf(match.NamespaceSelector) {
			paths = append(paths, expr.Path{cel.NamespaceVarName, "metadata", "labels", label})
		}
		if slices.ContainsFunc(slices.Concat(match.ResourceRules, match.ExcludeResourceRules), func(rule admissionv1.NamedRuleWithOperations) bool { return len(rule.ResourceNames) > 0 }) {
			paths = append(paths, expr.Path{cel.RequestVarName, "name"})
		}
	}
	return first(slices.DeleteFunc(slices.Clone(r.request.Unknown), func(u Unknown) bool { return !slices.ContainsFunc(paths, u.Path.Overlaps) }))
}

func labelsOf(selector *metav1.LabelSelector) (labels []string) {
	if selector == nil {
		return nil
	}
	for label := range selector.MatchLabels {
		labels = append(labels, label)
	}
	for _, requirement := range selector.MatchExpressions {
		labels = append(labels, requirement.Key)
	}
	return labels
}
