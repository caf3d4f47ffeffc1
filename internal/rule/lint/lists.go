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
	"github.com/vapmirror/vapmirror/internal/lookup"
	"github.com/vapmirror/vapmirror/internal/rule/expr"
)

// List is what is known of a mirror or of the list that it publishes.
type List struct {
	Kind  v1alpha1.ListKind
	Match v1alpha1.Match
	// Shapes are those in which the list is published: the mirror's own, and then any earlier ones.
	Shapes []packed.Shape
	// NoDigests says that the entries are known, and that none of them is a digest.
	NoDigests bool
}

// TakesList returns the kind of list that is a policy's param.
func TakesList(p *admissionv1.ValidatingAdmissionPolicy) (v1alpha1.ListKind, bool) {
	if p.Spec.ParamKind == nil || p.Spec.ParamKind.APIVersion != v1alpha1.GroupVersion.String() {
		return "", false
	}
	kind := v1alpha1.ListKind(p.Spec.ParamKind.Kind)
	return kind, kind == v1alpha1.KindAllowlist || kind == v1alpha1.KindDenylist
}

// ShapeRead returns the shape of list that a policy reads, if it reads one.
func ShapeRead(p *admissionv1.ValidatingAdmissionPolicy) (packed.Shape, bool) {
	if kind, takesList := TakesList(p); takesList {
		return packed.Shape{Kind: kind}, true
	}
	return packed.ShapeOfPolicy(p)
}

// Disagreement says how a policy that is bound to a mirror's name differs from that mirror, or returns "".
func Disagreement(p *admissionv1.ValidatingAdmissionPolicy, list List) string {
	shape, readsList := ShapeRead(p)
	switch ownMatch := v1alpha1.Match(p.Annotations[v1alpha1.MatchAnnotation]).OrDefault(); {
	case !readsList:
		return ""
	case shape.Kind != list.Kind.OrDefault():
		return fmt.Sprintf("the policy has list %s, and the mirror has list %s", shape.Kind, list.Kind.OrDefault())
	case lookup.Is(p) && ownMatch != list.Match.OrDefault():
		return fmt.Sprintf("the rule has match %s, and the mirror has match %s", ownMatch, list.Match.OrDefault())
	case len(list.Shapes) > 0 && !slices.Contains(list.Shapes, shape):
		return fmt.Sprintf("the policy reads %s, and the mirror has %s", shape, list.Shapes[0])
	default:
		return ""
	}
}

func (l *linter) checkLists(policies []*policy) {
	for _, b := range l.bindings {
		if b.Spec.ParamRef == nil {
			continue
		}
		list, known := l.Lists[MirrorOf(l.policy, b)]
		if shard, isShard := packed.RefOfBinding(b); isShard && shard.Index > 0 && isPacked(l.policy) {
			continue // All shards would give the same findings, so only the first is checked.
		}
		if why := Disagreement(l.policy, list); known && why != "" {
			l.report(ListMismatch, b, "spec.paramRef.name", why+", so every key is refused", "give the lookup the list, match and packed of its mirror")
		}
		shape, _ := ShapeRead(l.policy)
		deniesImages := shape.Kind == v1alpha1.KindDenylist && l.policy.Annotations[v1alpha1.MatchAnnotation] == string(v1alpha1.MatchImage)
		if deniesImages && !list.NoDigests && !slices.ContainsFunc(policies, l.requiresDigests) {
			l.report(TagDodgesDigest, b, "spec.paramRef.name",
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
