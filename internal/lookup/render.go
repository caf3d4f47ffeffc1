package lookup

import (
	"cmp"
	"slices"
	"strconv"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/vapmirror/vapmirror/api/v1alpha1"
	"github.com/vapmirror/vapmirror/internal/celfile"
	"github.com/vapmirror/vapmirror/internal/excuse"
	"github.com/vapmirror/vapmirror/internal/list/packed"
	"github.com/vapmirror/vapmirror/internal/rule/expr"
)

// Spec is all that a lookup's policy is made from. Its fields and methods fill the slots of the files in cel.
type Spec struct {
	// RuleLookup is what the author wrote, with its defaults. Its Message is one line.
	v1alpha1.RuleLookup
	Rule string
	// OperatorNamespace holds the shards of a packed list.
	OperatorNamespace string

	// KeyVariables define keys and oldKeys, the keys of the object and of the old object, and the variables that those
	// read.
	KeyVariables []admissionv1.Variable
	// DefinesNow says that the author has a variable named now, which takes the place of ours.
	DefinesNow bool
	// MessageReadsEntry says that MessageExpression needs the key's entry.
	MessageReadsEntry bool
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
}

// The names of a lookup's match conditions.
const (
	ExemptionCondition = "not-a-controller"
	ChangedCondition   = "changes-what-is-checked"
)

// The variables that a lookup's readers and probes need by name.
const (
	confirmedAtVariable = "_confirmedAt"
	checkedVariable     = "checked"
)

// Render completes a policy that so far has its name and the requests that it matches. It returns the policy's bindings,
// one for a plain list or one for each shard, which it makes from the given binding.
func (s Spec) Render(policy *admissionv1.ValidatingAdmissionPolicy, binding *admissionv1.ValidatingAdmissionPolicyBinding) []*admissionv1.ValidatingAdmissionPolicyBinding {
	spec := &policy.Spec
	if s.Exemption != "" {
		spec.MatchConditions = append(spec.MatchConditions, admissionv1.MatchCondition{Name: ExemptionCondition, Expression: s.Exemption})
	}
	spec.MatchConditions = append(spec.MatchConditions, admissionv1.MatchCondition{Name: ChangedCondition, Expression: s.Applies})
	cel := s.files()
	for _, cause := range s.Causes() {
		spec.Validations = append(spec.Validations, s.refusal(cause).validation(cel))
	}
	spec.Variables = expr.Used(s.variables(cel), spec.Validations...)
	s.annotate(&policy.ObjectMeta, spec.Validations)

	spec.ParamKind = &admissionv1.ParamKind{APIVersion: v1alpha1.GroupVersion.String(), Kind: string(s.List)}
	binding.Spec.ParamRef = &admissionv1.ParamRef{Name: s.Mirror, ParameterNotFoundAction: new(admissionv1.DenyAction)}
	if !slices.Contains(binding.Spec.ValidationActions, admissionv1.Deny) {
		// Otherwise a missing param or CRD would refuse, whatever the binding's action.
		spec.FailurePolicy = new(admissionv1.Ignore)
		binding.Spec.ParamRef.ParameterNotFoundAction = new(admissionv1.AllowAction)
	}
	if s.Packed != nil {
		return s.bindShards(policy, binding)
	}
	return []*admissionv1.ValidatingAdmissionPolicyBinding{binding}
}

// variables returns every variable that the policy might need, each after those that it reads. Render drops the unused
// ones.
func (s Spec) variables(cel *celfile.Set) []admissionv1.Variable {
	time := slices.Clone(celfile.Stamps)
	if !s.DefinesNow {
		time = append(time, "now", "oldNow")
	}
	list := []string{"list"}
	if s.Packed != nil {
		list = []string{"_shard", "list", "_keep", "_lengths"}
	}
	search := []string{"frozen", "_agrees", "_mismatched", "_times", "excepted", "_keys", "wanted", "_unreadable", "_found"}
	causes := []string{"unconfirmed", "_answered", "missing", "_listed", "unproven", "unapproved"}
	if s.Denies() {
		causes = []string{"_denied", "unconfirmed", "unproven"}
	}
	return slices.Concat(
		cel.Variables(s, confirmedAtVariable),
		s.Waivers.LookupVariables("variables."+confirmedAtVariable),
		cel.Variables(s, time...),
		s.KeyVariables,
		cel.Variables(s, slices.Concat([]string{"newKeys", checkedVariable}, list, search, causes)...),
	)
}

// bindShards gives each shard a binding that names it. Under a label selector, a missing shard would admit its keys.
func (s Spec) bindShards(policy *admissionv1.ValidatingAdmissionPolicy, plain *admissionv1.ValidatingAdmissionPolicyBinding) (bindings []*admissionv1.ValidatingAdmissionPolicyBinding) {
	shape := s.shape()
	policy.Name += shape.PolicySuffix()
	policy.Spec.ParamKind = &admissionv1.ParamKind{APIVersion: "v1", Kind: "ConfigMap"}
	metav1.SetMetaDataAnnotation(&policy.ObjectMeta, v1alpha1.PackedAnnotation, shape.Annotation())
	for i := range shape.Shards {
		binding := plain.DeepCopy()
		binding.Name = policy.Name + "." + strconv.Itoa(i)
		binding.Spec.PolicyName = policy.Name
		binding.Spec.ParamRef.Namespace = cmp.Or(s.OperatorNamespace, v1alpha1.DefaultNamespace)
		binding.Spec.ParamRef.Name = shape.Name(s.Mirror, i)
		bindings = append(bindings, binding)
	}
	return bindings
}

func (s Spec) shape() packed.Shape { return packed.ShapeOf(s.List, s.Packed) }

// Denies reports whether the list is a Denylist.
func (s Spec) Denies() bool { return s.List == v1alpha1.KindDenylist }

// ShardName returns what stands before and after the number in the name of a shard.
func (s Spec) ShardName() [2]string {
	before, after := s.shape().NameAround(s.Mirror)
	return [2]string{before, after}
}

// Unwaived returns the CEL of the keys that are refused for a cause, less those for which just that cause is waived.
func (s Spec) Unwaived(cause Cause, keys string) string {
	return s.Waivers.WithoutKeysFor(slices.Index(s.Causes(), cause), keys)
}

// Depth returns how many of a key's parts choose its shard, or 0 for all.
func (s Spec) Depth() int { return int(s.Packed.Depth) }
