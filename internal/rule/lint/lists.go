package lint

import (
	"fmt"
	"slices"
	"strings"

	"github.com/google/cel-go/common/ast"
	"github.com/google/cel-go/common/operators"
	admissionv1 "k8s.io/api/admissionregistration/v1"

	"github.com/vapmirror/vapmirror/api/v1alpha1"
	"github.com/vapmirror/vapmirror/internal/list/packed"
	"github.com/vapmirror/vapmirror/internal/list/param"
	"github.com/vapmirror/vapmirror/internal/lookup"
	"github.com/vapmirror/vapmirror/internal/rule/expr"
)

// List is what is known of a mirror or of the list that it publishes.
type List struct {
	Kind  v1alpha1.ListKind
	Match v1alpha1.Match
	// NoDigests says that the entries are known, and that none of them is a digest.
	NoDigests bool
	// Deletes says that a freeze removes the list.
	Deletes bool
}

// TakesList returns the kind of list that is a policy's param.
func TakesList(p *admissionv1.ValidatingAdmissionPolicy) (v1alpha1.ListKind, bool) {
	if p.Spec.ParamKind == nil || p.Spec.ParamKind.APIVersion != v1alpha1.GroupVersion.String() {
		return "", false
	}
	kind := v1alpha1.ListKind(p.Spec.ParamKind.Kind)
	return kind, kind == v1alpha1.KindAllowlist || kind == v1alpha1.KindDenylist
}

// KindRead returns the kind of list that a policy reads, whether as its param or through a head and shards.
func KindRead(p *admissionv1.ValidatingAdmissionPolicy) (v1alpha1.ListKind, bool) {
	if kind, takesList := TakesList(p); takesList {
		return kind, true
	}
	if kind, readsShards := lookup.KindOf(p); readsShards {
		return kind, true
	}
	return "", false
}

// MirrorOf returns the name of the mirror that a binding of that policy names, or "" if it names none.
func MirrorOf(p *admissionv1.ValidatingAdmissionPolicy, b *admissionv1.ValidatingAdmissionPolicyBinding) string {
	if _, takesList := TakesList(p); takesList && b.Spec.ParamRef != nil {
		return b.Spec.ParamRef.Name
	}
	if !TakesConfigMap(p) {
		return ""
	}
	if shard, isPackedShard := packed.RefOfBinding(b); isPackedShard {
		return shard.Mirror
	}
	mirror, _, _ := param.SelectedBy(b)
	return mirror
}

// Disagreement says how a policy that is bound to a mirror's list differs from that mirror, or returns "".
func Disagreement(p *admissionv1.ValidatingAdmissionPolicy, list List) string {
	switch kind, readsList := KindRead(p); {
	case !readsList:
		return ""
	case kind != list.Kind.OrDefault():
		return fmt.Sprintf("the policy has list %s, and the mirror has list %s", kind, list.Kind.OrDefault())
	case lookup.Is(p) && lookup.MatchOf(p) != list.Match.OrDefault():
		return fmt.Sprintf("the rule has match %s, and the mirror has match %s", lookup.MatchOf(p), list.Match.OrDefault())
	default:
		return ""
	}
}

func (l *linter) checkLists(policies []*policy) {
	kind, _ := KindRead(l.policy)
	deniesImages := kind == v1alpha1.KindDenylist && lookup.MatchOf(l.policy) == v1alpha1.MatchImage
	for _, b := range l.bindings {
		if b.Spec.ParamRef == nil || l.repeatsPartner(b) {
			continue
		}
		path := "spec.paramRef.name"
		if b.Spec.ParamRef.Selector != nil {
			path = "spec.paramRef.selector"
		}
		list, known := l.Lists[MirrorOf(l.policy, b)]
		if why := Disagreement(l.policy, list); known && why != "" {
			l.report(ListMismatch, b, path, why+", so every key is refused", "give the lookup the list and match of its mirror")
		}
		if deniesImages && !list.NoDigests && !slices.ContainsFunc(policies, l.requiresDigests) {
			l.report(TagDodgesDigest, b, path,
				"a denied digest can still be pulled through a tag, since admission doesn't know what a tag points at",
				"require digests under selfContained: variables.images.all(image, image.contains('@'))")
		}
	}
}

// requiresDigests reports whether a policy is the self-contained half of this rule, and has a check that fails for
// an image unless it has an @. One that also lets a tag pass, with ||, doesn't count.
func (l *linter) requiresDigests(p *policy) bool {
	if p.Labels[v1alpha1.RuleLabel] != l.policy.Labels[v1alpha1.RuleLabel] || p.Labels[v1alpha1.HalfLabel] != string(v1alpha1.HalfSelfContained) {
		return false
	}
	found := false
	for _, validation := range p.Spec.Validations {
		if tree, err := expr.Parse(validation.Expression); err == nil {
			expr.Walk(tree.Root(), func(node ast.Expr, _ []string) bool {
				call := node.AsCall()
				found = found || call.FunctionName() == "all" && expr.Loop(call) > 0 && requiresAtSign(call.Args()[len(call.Args())-1])
				return true
			})
		}
	}
	return found
}

func requiresAtSign(node ast.Expr) bool {
	switch call := node.AsCall(); call.FunctionName() {
	case operators.LogicalAnd:
		return slices.ContainsFunc(call.Args(), requiresAtSign)
	case "contains", "matches":
		if last := len(call.Args()) - 1; last >= 0 && call.Args()[last].Kind() == ast.LiteralKind {
			text, _ := call.Args()[last].AsLiteral().Value().(string)
			return strings.Contains(text, "@")
		}
	}
	return false
}
