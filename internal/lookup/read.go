package lookup

import (
	"crypto/sha256"
	"encoding/hex"
	"slices"
	"strings"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/vapmirror/vapmirror/api/v1alpha1"
	"github.com/vapmirror/vapmirror/internal/rule/expr"
)

// format changes whenever this package could no longer read what it rendered before, such as by a variable's new name.
const format = "1"

// annotate writes on a policy what Read and other commands need to know of it.
func (s Spec) annotate(policy *metav1.ObjectMeta) {
	// A rule's own annotations are copied to its policies, and must not speak for them.
	set := func(name, value string) {
		delete(policy.Annotations, name)
		if value != "" {
			metav1.SetMetaDataAnnotation(policy, name, value)
		}
	}
	var causes, creators []string
	for _, cause := range s.Causes() {
		causes = append(causes, string(cause))
	}
	for _, operator := range s.Exempt {
		creators = append(creators, operator.Kind+"."+operator.Group+"="+operator.User)
	}
	match, folds := string(s.Match), ""
	switch s.Match {
	case v1alpha1.MatchExact:
		match = ""
	case v1alpha1.MatchImage:
		folds = "true"
	default:
	}
	set(v1alpha1.FormatAnnotation, format)
	set(v1alpha1.CausesAnnotation, strings.Join(causes, " "))
	set(v1alpha1.ExemptAnnotation, strings.Join(s.ExemptUsers, "\n"))
	set(v1alpha1.ExemptionDigestAnnotation, digest(s.Exemption))
	set(v1alpha1.CreatorsAnnotation, strings.Join(creators, "\n"))
	set(v1alpha1.MatchAnnotation, match)
	set(v1alpha1.FoldsAnnotation, folds)
	s.Waivers.Annotate(policy)
}

// Is reports whether a policy was rendered as a lookup, by any release.
func Is(policy *admissionv1.ValidatingAdmissionPolicy) bool {
	return policy.Labels[v1alpha1.HalfLabel] == string(v1alpha1.HalfLookup) && policy.Spec.ParamKind != nil
}

// MatchOf returns how a rendered lookup matches its keys.
func MatchOf(policy *admissionv1.ValidatingAdmissionPolicy) v1alpha1.Match {
	return v1alpha1.Match(policy.Annotations[v1alpha1.MatchAnnotation]).OrDefault()
}

// Policy is a rendered lookup, read back.
type Policy struct {
	Definition *admissionv1.ValidatingAdmissionPolicy
	Match      v1alpha1.Match
	// Causes has one for each validation.
	Causes []Cause
}

// Read returns nil unless the policy is a lookup that this release understands. One of a later format, or to which
// somebody has added a validation, can still be judged as any policy can.
func Read(policy *admissionv1.ValidatingAdmissionPolicy) *Policy {
	if !Is(policy) {
		return nil
	}
	p := &Policy{Definition: policy, Match: MatchOf(policy)}
	switch policy.Annotations[v1alpha1.FormatAnnotation] {
	case format:
		for name := range strings.FieldsSeq(policy.Annotations[v1alpha1.CausesAnnotation]) {
			p.Causes = append(p.Causes, Cause(name))
		}
	case "":
		// Stored baselines hold each key that such a policy refused, so its findings must name their keys too.
		p.Causes = slices.DeleteFunc(slices.Clone(causes), func(c Cause) bool { return !p.defines(c.variable()) })
	}
	isUnknown := func(c Cause) bool { return !slices.Contains(causes, c) || !p.defines(c.variable()) }
	if len(p.Causes) != len(policy.Spec.Validations) || slices.ContainsFunc(p.Causes, isUnknown) || !p.defines(checkedVariable) {
		return nil
	}
	return p
}

func (p *Policy) defines(variable string) bool {
	return slices.ContainsFunc(p.Definition.Spec.Variables, func(v admissionv1.Variable) bool { return v.Name == variable })
}

// Cause returns the cause that a validation stands for. It returns "" if either the policy or the index is nil.
func (p *Policy) Cause(validation *int) Cause {
	if p == nil || validation == nil || *validation < 0 || *validation >= len(p.Causes) {
		return ""
	}
	return p.Causes[*validation]
}

// Exemption is the match condition by which a lookup skips some requests.
type Exemption struct {
	Index int
	// Users are those whom such requests come from. There are none if the lookup has no such condition.
	Users []string
}

// Exemption returns false if the policy has such a condition and doesn't say whom it names: it was edited, or has no format.
func (p *Policy) Exemption() (Exemption, bool) {
	conditions, annotations := p.Definition.Spec.MatchConditions, p.Definition.Annotations
	i := slices.IndexFunc(conditions, func(c admissionv1.MatchCondition) bool { return c.Name == ExemptionCondition })
	if i < 0 {
		return Exemption{}, true
	}
	if annotations[v1alpha1.ExemptionDigestAnnotation] != digest(conditions[i].Expression) {
		return Exemption{}, false
	}
	return Exemption{Index: i, Users: strings.Split(annotations[v1alpha1.ExemptAnnotation], "\n")}, true
}

func digest(source string) string {
	if source == "" {
		return ""
	}
	sum := sha256.Sum256([]byte(source))
	return hex.EncodeToString(sum[:8])
}

// HoldsForPods reports whether the keys, and their approval, mean the same for a Pod as for its workload. They don't if
// they read the workload's own name or labels, or its requester, none of which a Pod inherits.
func (p *Policy) HoldsForPods() (keys, approval bool) {
	// Without these variables, what is left of the scope is what the rule's author wrote.
	scope := expr.NewScope(slices.DeleteFunc(slices.Clone(p.Definition.Spec.Variables), func(v admissionv1.Variable) bool {
		return v.Name == "podSpec" || v.Name == "podMetadata" || strings.HasPrefix(v.Name, "_")
	}))
	isInherited := func(source string) bool {
		reads := scope.Reads(source)
		ofObject := expr.Outside(reads.PathsOf("object"), expr.Path{"metadata", "namespace"})
		return !slices.ContainsFunc(ofObject, expr.Path{"metadata"}.Overlaps) &&
			!slices.ContainsFunc([]expr.Path{{"authorizer"}, {"request", "userInfo"}, {"request", "name"}}, reads.Touches)
	}
	return isInherited(AllKeys), isInherited("variables." + Unapproved.variable())
}
