package lookup

import (
	"slices"
	"strconv"

	admissionv1 "k8s.io/api/admissionregistration/v1"

	"github.com/vapmirror/vapmirror/api/v1alpha1"
	"github.com/vapmirror/vapmirror/internal/celfile"
	"github.com/vapmirror/vapmirror/internal/excuse"
	"github.com/vapmirror/vapmirror/internal/list/pattern"
	"github.com/vapmirror/vapmirror/internal/lookup/attributes"
	"github.com/vapmirror/vapmirror/internal/rule/expr"
)

// Spec is all that a lookup's policy is made from. Its fields and methods fill the slots of the files in cel.
type Spec struct {
	// RuleLookup is what the author wrote, with its defaults. Its Message is one line.
	v1alpha1.RuleLookup
	Rule string
	// OperatorNamespace holds the list's head and shards.
	OperatorNamespace string

	// KeyVariables define keys and oldKeys, the keys of the object and of the old object, and the variables that those
	// read.
	KeyVariables []admissionv1.Variable
	// DefinesNow says that the author has a variable named now, which takes the place of ours.
	DefinesNow bool
	// ReadsNow says that the keys or the Expression read our variable now.
	ReadsNow bool
	// ReadsEntry says that Expression needs the key's entry, and MessageReadsEntry that MessageExpression does.
	ReadsEntry, MessageReadsEntry bool
	// HasUnknownImages says that a key may be the placeholder for an injected image which can't be worked out. The policy
	// must then refuse that key itself, since no entry of the Denylist would.
	HasUnknownImages bool

	// Exemption, if set, is the CEL that is false for the requests that the lookup skips. They come from ExemptUsers.
	Exemption   string
	ExemptUsers []string
	// Applies is the CEL that is false for an update which doesn't concern the lookup.
	Applies string
	// ChecksEveryKey is the CEL that says whether a request looks up every key, and not only those that it brings in.
	ChecksEveryKey string
	// SkipsApprovalOfRevivals says that the author's Expression isn't evaluated when the Deployment controller scales up
	// an earlier ReplicaSet. The keys are still looked up.
	SkipsApprovalOfRevivals bool

	Exceptions excuse.Exceptions
	Waivers    excuse.Table

	// covers is the CEL that says whether the entry `p` covers the key `k`.
	covers string
}

// The names of a lookup's match conditions.
const (
	ExemptionCondition = "not-a-controller"
	ChangedCondition   = "changes-what-is-checked"
	paramCondition     = "is-a-shard-or-may-be-frozen"
)

// The variables that a lookup's readers and probes need by name.
const (
	isHeadVariable      = "_isHead"
	annotationsVariable = "_annotations"
	timerVariable       = "_timerHasFired"
	checkedVariable     = "checked"
)

// Render completes a policy that so far has its name and the requests that it matches. It returns the policy's bindings,
// for the shards and for the head, which it makes from the given binding.
func (s Spec) Render(policy *admissionv1.ValidatingAdmissionPolicy, binding *admissionv1.ValidatingAdmissionPolicyBinding) []*admissionv1.ValidatingAdmissionPolicyBinding {
	spec := &policy.Spec
	s.Exemption = expr.Wrap(s.Exemption) // Its digest must be that of what is installed.
	if s.Exemption != "" {
		spec.MatchConditions = append(spec.MatchConditions, admissionv1.MatchCondition{Name: ExemptionCondition, Expression: s.Exemption})
	}
	spec.MatchConditions = append(spec.MatchConditions, admissionv1.MatchCondition{Name: ChangedCondition, Expression: s.Applies})
	cel := s.files()
	spec.MatchConditions = append(spec.MatchConditions, admissionv1.MatchCondition{Name: paramCondition, Expression: cel.Fill(paramCondition, s)})
	s.covers = cel.Fill("isCovered", s)
	for _, cause := range s.Causes() {
		spec.Validations = append(spec.Validations, s.refusal(cause).validation(cel))
	}
	spec.Variables = expr.Used(s.variables(cel), spec.Validations...)
	expr.WrapVariables(spec)
	s.annotate(&policy.ObjectMeta, spec.Validations)

	spec.ParamKind = &admissionv1.ParamKind{APIVersion: "v1", Kind: "ConfigMap"}
	return Bind(binding, s.Mirror, s.OperatorNamespace)
}

// variables returns every variable that the policy might need, each after those that it reads. Render drops the unused
// ones.
func (s Spec) variables(cel *celfile.Set) []admissionv1.Variable {
	time := append(slices.Clone(celfile.Stamps), "_showsTime", "_isBackdated")
	if !s.DefinesNow {
		time = append(time, "now", "oldNow")
	}
	lease := []string{"frozen", "_exceptions", "excepted", "_leaseMayRefuse"}
	keys := []string{"_isExpectedList", "_mismatched", "_keys", "_count", "_index", "_depth", "_ownKeys", "wanted", "_unreadable", "_kept", "_doubted", "_frozenOut"}
	if s.Match == v1alpha1.MatchImage {
		keys = slices.Insert(keys, 0, "_forms")
	}
	causes := []string{"_decided", "_denied", "unconfirmed", "unproven"}
	if s.Expression != "" {
		causes = slices.Insert(causes, 2, "_failsOwnExpression", "unapproved")
	}
	if !s.Denies() {
		keys, causes = append(keys, "unconfirmed"), []string{"_decided", "missing", "_listed", "unproven", "_entries", "_failsOwnExpression", "unapproved"}
	}
	return slices.Concat(
		cel.Variables(s, isHeadVariable, annotationsVariable, timerVariable),
		cel.Variables(s, time...),
		s.Waivers.LookupVariables(cel.Fill("honoursWaiver", s)),
		s.KeyVariables,
		cel.Variables(s, slices.Concat([]string{"newKeys", checkedVariable}, lease, keys)...),
		s.searchVariables(cel),
		cel.Variables(s, causes...),
	)
}

// lane fills the slots of one of the variables that search a shard.
type lane struct {
	Spec
	Index int
}

func (s Spec) searchVariables(cel *celfile.Set) []admissionv1.Variable {
	const found = "_found"
	variables := cel.Variables(s, "_lengths", "_insideLengths", "_buckets", "_asked", "_searches")
	if s.Lanes() == 1 {
		return append(variables, admissionv1.Variable{Name: found, Expression: cel.Fill("lane", lane{s, 0})})
	}
	for i := range s.Lanes() {
		variables = append(variables, admissionv1.Variable{Name: found + strconv.Itoa(i), Expression: cel.Fill("lane", lane{s, i})})
	}
	return append(variables, cel.Variables(s, found)...)
}

// Lanes returns how many variables share the search. A key under Prefix or CIDR takes one search for each length in the list.
func (s Spec) Lanes() int {
	if s.Match == v1alpha1.MatchPrefix || s.Match == v1alpha1.MatchCIDR {
		return 4
	}
	return 1
}

// Denies reports whether the list is read as a Denylist: an entry can only refuse, and a key that has none passes.
func (s Spec) Denies() bool {
	return s.List == v1alpha1.KindDenylist || s.OnMissing == v1alpha1.OnMissingAllow
}

// DeniesOutright reports whether an entry can refuse a key without the author's Expression being asked.
func (s Spec) DeniesOutright() bool { return s.Denies() && (s.Expression == "" || s.HasWideKeys()) }

// HasWideKeys reports whether a key is also refused for an entry that lies inside it.
func (s Spec) HasWideKeys() bool { return pattern.HasWideKeys(s.List, s.Match) }

// MayEscape reports whether an entry may have a character that a shard writes in another way.
func (s Spec) MayEscape() bool {
	return s.Match == v1alpha1.MatchExact || s.Match == v1alpha1.MatchPrefix
}

// decoding fills the slots of the CEL that gives one of the author's expressions its entry. Each has its own, so that an
// attribute which only the message reads can't fail a verdict.
type decoding struct {
	Decoder string
	// ReadsEnd says that the expression may read when the entry ends.
	ReadsEnd bool
}

// Decoding returns how to decode an entry for an expression.
func (s Spec) Decoding(source string) decoding { //nolint:revive // Only the templates call it.
	// Without these two, a path below them is known for what it is, whatever the kind.
	scope := expr.NewScope(slices.DeleteFunc(slices.Clone(s.KeyVariables), func(v admissionv1.Variable) bool { return v.Name == "podSpec" || v.Name == "podMetadata" }))
	return decoding{attributes.Decoder(scope, source), scope.Touches(expr.Path{"entry", v1alpha1.ExpiresAttribute}, source)}
}

// Unwaived returns the CEL of the keys that are refused for a cause, less those for which just that cause is waived.
func (s Spec) Unwaived(cause Cause, keys string) string {
	return s.Waivers.WithoutKeysFor(slices.Index(s.Causes(), cause), keys, s.covers)
}
