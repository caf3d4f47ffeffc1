package rule

import (
	"cmp"
	"slices"

	admissionv1 "k8s.io/api/admissionregistration/v1"

	"github.com/vapmirror/vapmirror/api/v1alpha1"
	"github.com/vapmirror/vapmirror/internal/lookup"
	"github.com/vapmirror/vapmirror/internal/rule/expr"
)

func (l Lookup) render(options Options) Bound {
	r := l.rule
	spec := l.Spec()
	spec.OperatorNamespace = cmp.Or(options.OperatorNamespace, v1alpha1.DefaultNamespace)
	spec.KeyVariables = withOldVariables(slices.Concat(r.templateVariables(), r.ownVariables(l.Keys)))
	spec.DefinesNow = r.defines(nowName)
	spec.ReadsNow = !spec.DefinesNow && l.reads(l.Keys, l.Expression).Touches(expr.Path{"variables", nowName})
	spec.ReadsEntry = l.reads(l.Expression).Field("entry") != nil
	spec.MessageReadsEntry = l.reads(l.MessageExpression).Field("entry") != nil
	// An injected image that can't be worked out becomes a placeholder key, which must be refused. Match Image refuses it
	// as unreadable and an Allowlist as missing, so only a Denylist with another match needs a check for it.
	spec.HasUnknownImages = spec.Denies() && l.Match != v1alpha1.MatchImage && l.reads(l.Keys).Touches(expr.Path{"variables", injectedName})
	spec.Exemption, spec.ExemptUsers = l.exemption()
	spec.Applies = createdOr(l.changed())
	spec.ChecksEveryKey = l.checksEveryKey()
	// When the controller scales up an earlier ReplicaSet, the request shows neither the Deployment nor the user who
	// changed it, so an expression that reads either can't be evaluated for it.
	spec.SkipsApprovalOfRevivals = l.judgesRevivalsByController() && !l.sameForReplicaSet(l.Expression)
	spec.Exceptions = l.exceptions()
	spec.Waivers = options.Waivers[l.PolicyName()]

	bound := r.skeleton(v1alpha1.HalfLookup, l.Name, options)
	bound.Bindings = spec.Render(bound.Policy, bound.Bindings[0])
	return bound
}

// Spec returns what the author wrote of the lookup. Rendering adds what follows from the rest of the rule.
func (l Lookup) Spec() lookup.Spec {
	spec := lookup.Spec{RuleLookup: l.RuleLookup, Rule: l.rule.Metadata.Name}
	spec.Message = oneLine(spec.Message)
	return spec
}

// PolicyName returns the name of the lookup's policy.
func (l Lookup) PolicyName() string { return l.rule.PolicyName(v1alpha1.HalfLookup, l.Name) }

func (l Lookup) reads(sources ...string) *expr.ReadSet { return l.rule.reads(l.Keys, sources...) }

// changed returns the CEL that says whether the lookup applies to an update.
func (l Lookup) changed() string {
	reads := l.reads(l.rule.withConditions(l.Keys, l.Expression)...)
	if l.When == v1alpha1.WhenNewKeys {
		return anyOf(l.rule.changed(reads, false), l.edited(), l.revived())
	}
	return anyOf(l.rule.changedOrRolledOut(reads), l.edited(), l.revived())
}

func (l Lookup) revived() string {
	if l.judgesRevivals() {
		return celFiles.Fill("revivesReplicaSet", nil)
	}
	return never
}

// edited returns the CEL that is true of an edit (see Rule.edited), if the lookup must judge every edit. Otherwise it
// returns "false". The keys are also considered on their own: keys that depend only on the namespace must be looked up on
// every edit, even if the lookup's expression reads the object.
func (l Lookup) edited() string {
	reads := l.reads(l.Keys, l.Expression)
	// A workload's keys are looked up at each rollout anyway. Looking them up on other edits too would let a key that has
	// left the list block scaling or a restart.
	if l.rule.Spec.Match.Workloads && l.When != v1alpha1.WhenNewKeys && !readsRequest(reads) {
		return never
	}
	if l.rule.judgesEveryEdit(l.reads(l.Keys)) || l.rule.judgesEveryEdit(reads) {
		return l.rule.edited()
	}
	return never
}

// checksEveryKey returns the CEL that says whether a request looks up every key. An update does if it is a rollout, if it
// changes what the lookup's expression or the rule's conditions read, or if the lookup judges every edit. Any other looks up only the keys that it brings in.
func (l Lookup) checksEveryKey() string {
	conditions := []string{"oldObject == null"}
	if l.When == v1alpha1.WhenNewKeys {
		conditions = append(conditions, l.revived())
	} else {
		conditions = append(conditions, "request.resource.resource != 'pods'")
	}
	if changed := anyOf(l.rule.changed(l.reads(l.rule.withConditions(l.Expression)...), false), l.edited()); changed != never {
		conditions = append(conditions, "(\n"+changed+")")
	}
	return anyOf(conditions...)
}

// withOldVariables adds, for each variable, one that says the same of the old object.
func withOldVariables(variables []admissionv1.Variable) []admissionv1.Variable {
	for _, v := range variables {
		// Neither of the next two steps can fail, since a rule for which they would is refused when it is read.
		tree, _ := expr.Parse(v.Expression)
		old, _ := tree.ForOldObject()
		variables = append(variables, admissionv1.Variable{Name: expr.OldName(v.Name), Expression: old})
	}
	return variables
}
