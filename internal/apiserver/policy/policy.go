// Package policy evaluates ValidatingAdmissionPolicies with the API server's own compiler, matcher and
// dispatcher. The server stops at the first denial; here each binding is dispatched by itself, so that
// every failure is seen.
package policy

import (
	"cmp"
	"slices"
	"sync"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apiserver/pkg/admission/plugin/cel"
	"k8s.io/apiserver/pkg/admission/plugin/policy/validating"

	"github.com/vapmirror/vapmirror/internal/report"
	"github.com/vapmirror/vapmirror/internal/rule/expr"
	"github.com/vapmirror/vapmirror/internal/util/memo"
)

// Policy is a policy with its bindings. It is compiled when a request first needs it.
type Policy struct {
	Definition *admissionv1.ValidatingAdmissionPolicy
	Bindings   []*admissionv1.ValidatingAdmissionPolicyBinding
	// Explain, if set, rewrites the findings of each evaluation that fails.
	Explain func(Failure) []report.Finding
	// Merge, if set, rewrites the findings that all the bindings gave for one request.
	Merge func([]report.Finding) []report.Finding
	// Annotate, if set, returns findings that change no verdict. It is called after each evaluation, also one that passed.
	Annotate func(Failure) []report.Finding
	// Trace, if set, may add traces to an evaluation's findings, and tell their errors in other words.
	Trace func(Failure)
	// TracePass, if set, says how an evaluation came to have no finding. Each request then gets a trace of the policy.
	TracePass func(Failure) report.Trace
	// Original, if set, is the policy as its author wrote it, before exemptions were added around its expressions.
	// It tells which fields a validation is about.
	Original *Policy
	// NeedsNamespace makes a request undecided if the state lacks its namespace, where other policies assume one
	// without labels.
	NeedsNamespace bool
	// NeedsLabelsOf, if set, says of which namespaces the labels decide whether the policy applies. A request in one that
	// the state lacks is undecided.
	NeedsLabelsOf func(namespace string) bool
	// JudgesRequester says that the policy is about who writes an object. A stored object doesn't show that, so a scan
	// skips the policy.
	JudgesRequester bool

	compilers    *Compilers
	index        func() bindingIndex
	everyBinding []int
	scope        func() *expr.Scope
	// selectsLabels and selectsNames say that the policy or a binding matches by an object's own labels, or by its name.
	selectsLabels, selectsNames bool
	// withoutActions are copies of the bindings with no validationActions. Given these, the dispatcher returns only
	// what refuses a request whatever the actions are, and leaves the rest to the recorder.
	withoutActions                     []*admissionv1.ValidatingAdmissionPolicyBinding
	validator                          func() validating.Validator
	expressions                        []string
	passes                             func() *passCache
	readsNamespace, readsManagedFields func() bool
	queries                            memo.Map[string, cel.ConditionEvaluator]
	demands                            memo.Map[string, []expr.Demand]
	reads                              memo.Map[readsKey, *expr.ReadSet]
}

type readsKey struct {
	facts  expr.Facts
	source string
}

// New returns a policy. The definition and the bindings must have their defaults.
func New(compilers *Compilers, definition *admissionv1.ValidatingAdmissionPolicy, bindings []*admissionv1.ValidatingAdmissionPolicyBinding) *Policy {
	p := &Policy{
		Definition:  definition,
		Bindings:    bindings,
		compilers:   compilers,
		scope:       sync.OnceValue(func() *expr.Scope { return expr.NewScope(definition.Spec.Variables) }),
		expressions: expressionsOf(&definition.Spec),
		validator:   sync.OnceValue(func() validating.Validator { return compilers.compile(definition) }),
	}
	p.passes = sync.OnceValue(func() *passCache { return newPassCache(definition.Spec.Variables, p.expressions) })
	p.index = sync.OnceValue(func() bindingIndex { return newBindingIndex(bindings) })
	p.selectsLabels, p.selectsNames = selectsObjects(definition.Spec.MatchConstraints), namesObjects(definition.Spec.MatchConstraints)
	for i, binding := range bindings {
		p.selectsLabels = p.selectsLabels || selectsObjects(binding.Spec.MatchResources)
		p.selectsNames = p.selectsNames || namesObjects(binding.Spec.MatchResources)
		p.everyBinding = append(p.everyBinding, i)
		bare := *binding
		bare.Spec.ValidationActions = nil
		p.withoutActions = append(p.withoutActions, &bare)
	}
	p.readsNamespace = sync.OnceValue(func() bool {
		return selectsNamespaces(definition.Spec.MatchConstraints) || p.Reads(expr.Path{cel.NamespaceVarName}) ||
			slices.ContainsFunc(bindings, func(b *admissionv1.ValidatingAdmissionPolicyBinding) bool {
				return selectsNamespaces(b.Spec.MatchResources)
			})
	})
	p.readsManagedFields = sync.OnceValue(func() bool {
		return p.Reads(expr.Path{cel.ObjectVarName, "metadata", "managedFields"}) || p.Reads(expr.Path{cel.OldObjectVarName, "metadata", "managedFields"})
	})
	return p
}

// Compile compiles the policy now, and not when a request first needs it.
func (p *Policy) Compile() {
	p.validator()
	p.passes()
}

// ReadsNamespace reports whether a verdict can depend on more of a namespace than its name.
func (p *Policy) ReadsNamespace() bool { return p.readsNamespace() }

// ReadsManagedFields reports whether a verdict can depend on what the field manager records.
func (p *Policy) ReadsManagedFields() bool { return p.readsManagedFields() }

// Reads reports whether the policy's expressions may read any part of a path.
func (p *Policy) Reads(path expr.Path) bool { return p.scope().Touches(path, p.expressions...) }

func (p *Policy) original() *Policy { return cmp.Or(p.Original, p) }

// readsFor returns the parts of the input that can decide one expression's value, for requests that have those facts.
func (p *Policy) readsFor(facts expr.Facts, source string) *expr.ReadSet {
	p = p.original()
	reads, _ := p.reads.Get(readsKey{facts, source}, func() (*expr.ReadSet, error) { return p.scope().ReadsFor(facts, source), nil })
	return reads
}

// expressionsOf returns all of a policy's expressions but its variables.
func expressionsOf(spec *admissionv1.ValidatingAdmissionPolicySpec) (sources []string) {
	for _, v := range spec.Validations {
		sources = append(sources, v.Expression, v.MessageExpression)
	}
	for _, c := range spec.MatchConditions {
		sources = append(sources, c.Expression)
	}
	for _, a := range spec.AuditAnnotations {
		sources = append(sources, a.ValueExpression)
	}
	return sources
}

const nameLabel = "kubernetes.io/metadata.name"

// selectsNamespaces reports whether a namespace selector looks at any label other than the namespace's name.
func selectsNamespaces(match *admissionv1.MatchResources) bool {
	if match == nil || match.NamespaceSelector == nil {
		return false
	}
	for label := range match.NamespaceSelector.MatchLabels {
		if label != nameLabel {
			return true
		}
	}
	return slices.ContainsFunc(match.NamespaceSelector.MatchExpressions, func(r metav1.LabelSelectorRequirement) bool { return r.Key != nameLabel })
}
