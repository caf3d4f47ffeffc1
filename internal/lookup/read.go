package lookup

import (
	"crypto/sha256"
	"encoding/hex"
	"slices"
	"strings"
	"sync"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/vapmirror/vapmirror/api/v1alpha1"
	"github.com/vapmirror/vapmirror/internal/rule/expr"
)

// Format is the version of a rendered policy's layout. Change it whenever Read could not understand the policies of the
// previous format, such as after a variable is renamed.
const Format = "2"

// namespaceAnnotation names the only namespace whose heads and shards a lookup accepts.
const namespaceAnnotation = "vapmirror.io/list-namespace"

// onMissingAnnotation is there if the lookup has onMissing: Allow.
const onMissingAnnotation = "vapmirror.io/on-missing"

// AllowsMissing reports whether a lookup was rendered with onMissing: Allow.
func AllowsMissing(policy *admissionv1.ValidatingAdmissionPolicy) bool {
	return Is(policy) && policy.Annotations[onMissingAnnotation] == string(v1alpha1.OnMissingAllow)
}

// annotate writes on a policy what Read and other commands need to know of it.
func (s Spec) annotate(policy *metav1.ObjectMeta, validations []admissionv1.Validation) {
	// A rule's annotations are copied to its policies, so set also removes any value that the author gave to one of ours.
	set := func(name, value string) {
		delete(policy.Annotations, name)
		if value != "" {
			metav1.SetMetaDataAnnotation(policy, name, value)
		}
	}
	var causes, creators []string
	for i, cause := range s.Causes() {
		causes = append(causes, cause.label(validations[i].Expression))
	}
	for _, operator := range s.Exempt {
		creators = append(creators, operator.Kind+"."+operator.Group+"="+operator.User)
	}
	match := string(s.Match)
	if s.Match == v1alpha1.MatchExact {
		match = ""
	}
	set(v1alpha1.FormatAnnotation, Format)
	set(v1alpha1.CausesAnnotation, strings.Join(causes, "\n"))
	exempt := strings.Join(s.ExemptUsers, "\n")
	set(v1alpha1.ExemptAnnotation, exempt)
	set(v1alpha1.ExemptionDigestAnnotation, digest(exempt+s.Exemption))
	set(v1alpha1.CreatorsAnnotation, strings.Join(creators, "\n"))
	set(v1alpha1.ListKindAnnotation, string(s.List))
	set(onMissingAnnotation, "")
	if s.OnMissing == v1alpha1.OnMissingAllow {
		set(onMissingAnnotation, string(s.OnMissing))
	}
	set(namespaceAnnotation, s.OperatorNamespace)
	set(v1alpha1.PackedAnnotation, "")
	set(v1alpha1.MatchAnnotation, match)
	set(v1alpha1.UniqueAnnotation, "")
	if s.Unique {
		set(v1alpha1.UniqueAnnotation, "true")
	}
	s.Waivers.Annotate(policy)
}

// Is reports whether a policy was rendered as a lookup, by any release.
func Is(policy *admissionv1.ValidatingAdmissionPolicy) bool {
	return policy.Labels[v1alpha1.HalfLabel] == string(v1alpha1.HalfLookup) && policy.Spec.ParamKind != nil
}

// HasUniqueKeys reports whether a policy is a lookup whose keys may each be used by only one object.
func HasUniqueKeys(policy *admissionv1.ValidatingAdmissionPolicy) bool {
	return Is(policy) && policy.Annotations[v1alpha1.UniqueAnnotation] == "true"
}

// KindOf returns the kind of list that a lookup reads through its head and shards. It returns false for any other policy,
// such as a lookup of an earlier release.
func KindOf(policy *admissionv1.ValidatingAdmissionPolicy) (kind v1alpha1.ListKind, readsShards bool) {
	kind = v1alpha1.ListKind(policy.Annotations[v1alpha1.ListKindAnnotation])
	return kind, kind != "" && Is(policy) && *policy.Spec.ParamKind == admissionv1.ParamKind{APIVersion: "v1", Kind: "ConfigMap"}
}

// NamespaceOf returns the namespace in which a lookup expects its list's head and shards.
func NamespaceOf(policy *admissionv1.ValidatingAdmissionPolicy) string {
	return policy.Annotations[namespaceAnnotation]
}

// MatchOf returns how a rendered lookup matches its keys.
func MatchOf(policy *admissionv1.ValidatingAdmissionPolicy) v1alpha1.Match {
	return v1alpha1.Match(policy.Annotations[v1alpha1.MatchAnnotation]).OrDefault()
}

// Policy is a rendered lookup, read back.
type Policy struct {
	Definition *admissionv1.ValidatingAdmissionPolicy
	Match      v1alpha1.Match
	// Causes holds the cause of each validation, by its index. It is "" for a validation that somebody added after
	// rendering.
	Causes []Cause
}

// Read returns nil unless the policy is a lookup that this release understands. One of a later format, or in which
// somebody has changed or removed a validation, can still be judged as any policy can.
func Read(policy *admissionv1.ValidatingAdmissionPolicy) *Policy {
	if !Is(policy) {
		return nil
	}
	var labels []string
	switch policy.Annotations[v1alpha1.FormatAnnotation] {
	case Format:
		labels = strings.Fields(policy.Annotations[v1alpha1.CausesAnnotation])
	case "":
		labels = releasedLabels()
	}
	p := &Policy{Definition: policy, Match: MatchOf(policy), Causes: make([]Cause, len(policy.Spec.Validations))}
	for _, cause := range causes {
		for i, validation := range policy.Spec.Validations {
			if slices.Contains(labels, cause.label(validation.Expression)) {
				p.Causes[i] = cause
			}
		}
		if slices.Contains(p.Causes, cause) != p.defines(cause.variable()) {
			return nil
		}
	}
	if !p.defines(checkedVariable) || !p.defines(Unconfirmed.variable()) {
		return nil
	}
	return p
}

// label ties a cause to its validation by a digest, so that no edit of the policy can make one pass for another.
func (c Cause) label(expression string) string { return string(c) + ":" + digest(string(c)+expression) }

// releasedLabels returns the labels of the validations that earlier releases rendered, whose policies have no annotation
// of causes. Stored baselines identify those policies' findings by key, so Read must still understand them.
var releasedLabels = sync.OnceValue(func() (labels []string) {
	for _, cause := range causes {
		plain := "size(variables." + cause.variable() + ") == 0"
		labels = append(labels, cause.label(plain), cause.label("size(variables._keys) == 0 || "+plain))
	}
	return labels
})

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
	// Users are the users whose requests it skips. It is empty if the lookup has no such condition.
	Users []string
}

// Exemption returns the policy's exemption. It returns false if the policy has one but its users can't be known, because
// the condition was edited or an earlier release rendered it.
func (p *Policy) Exemption() (Exemption, bool) {
	conditions, annotations := p.Definition.Spec.MatchConditions, p.Definition.Annotations
	i := slices.IndexFunc(conditions, func(c admissionv1.MatchCondition) bool { return c.Name == ExemptionCondition })
	if i < 0 {
		return Exemption{}, true
	}
	if annotations[v1alpha1.ExemptionDigestAnnotation] != digest(annotations[v1alpha1.ExemptAnnotation]+conditions[i].Expression) {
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
	isInherited := func(sources ...string) bool {
		reads := scope.Reads(sources...)
		ofObject := expr.Outside(reads.PathsOf("object"), expr.Path{"metadata", "namespace"})
		return !slices.ContainsFunc(ofObject, expr.Path{"metadata"}.Overlaps) &&
			!slices.ContainsFunc([]expr.Path{{"authorizer"}, {"request", "userInfo"}, {"request", "name"}}, reads.Touches)
	}
	approvals := []string{"variables." + Unapproved.variable()}
	if i := slices.IndexFunc(p.Definition.Spec.Variables, func(v admissionv1.Variable) bool { return v.Name == "_failsOwnExpression" }); i >= 0 {
		approvals = append(approvals, p.Definition.Spec.Variables[i].Expression)
	}
	return isInherited(AllKeys), isInherited(approvals...)
}
