package preflight

import (
	"context"
	"fmt"
	"slices"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"

	"github.com/vapmirror/vapmirror/api/v1alpha1"
	"github.com/vapmirror/vapmirror/internal/apiserver/cache"
	"github.com/vapmirror/vapmirror/internal/input/kinds"
	"github.com/vapmirror/vapmirror/internal/list/packed"
	"github.com/vapmirror/vapmirror/internal/list/pattern"
	"github.com/vapmirror/vapmirror/internal/report"
	"github.com/vapmirror/vapmirror/internal/rule"
	"github.com/vapmirror/vapmirror/internal/rule/lint"
)

// This file finds the lists that policies read, and makes sure that no verdict rests on one that isn't whole.

// PlaceRead returns the place of the list that a policy reads under a binding, if the binding names one.
func PlaceRead(d *admissionv1.ValidatingAdmissionPolicy, bound *admissionv1.ValidatingAdmissionPolicyBinding) (Place, bool) {
	shape, readsList := lint.ShapeRead(d)
	name := lint.MirrorOf(d, bound)
	if !readsList || name == "" {
		return Place{}, false
	}
	return PlaceOf(name, shape, bound.Spec.ParamRef.Namespace), true
}

// notePlaces remembers the lists that the bindings in force name, and the shards among the candidates.
func (b *builder) notePlaces(candidates []cache.Object) {
	note := func(place Place) {
		if !slices.Contains(b.places, place) {
			b.places = append(b.places, place)
		}
	}
	for _, p := range b.inForce {
		for _, bound := range p.Bindings {
			if place, reads := PlaceRead(p.Definition, bound); reads {
				note(place)
			}
		}
	}
	for _, configMap := range cache.As[*corev1.ConfigMap](candidates) {
		if shard, isShard := packed.ParseName(configMap.Name); isShard {
			note(PlaceOf(shard.Mirror, shard.Shape, configMap.Namespace))
		}
	}
}

// inEarlierShapes returns a list that was just fetched as it lies in its mirror's other places, which the controller keeps
// current while a binding names one. A rule that hasn't moved yet would otherwise be judged against the state's old entries.
func (e *Evaluator) inEarlierShapes(ctx context.Context, list List) (all []cache.Object, err error) {
	for _, place := range e.places {
		if place == list.Place || place.Name != list.Name || place.Kind != list.Kind || !place.isPublished(ctx, e.Cache()) {
			continue
		}
		earlier := List{Place: place, Spec: new(*list.Spec)}
		if place.IsPlain() {
			pattern.Index(place.Kind, earlier.Spec)
		}
		objects, err := earlier.Stored()
		if err != nil {
			return nil, fmt.Errorf("a binding still names an earlier shape: %w", err)
		}
		all = append(all, objects...)
	}
	return all, nil
}

// requireLists refuses to judge a lookup against a list that merely wasn't given. Where the state is
// complete and the lookup runs in the cluster, a missing list is the server's own refusal.
func (b *builder) requireLists(ctx context.Context) error {
	for _, r := range b.Rules {
		for _, l := range r.Lookups {
			if l.Enforce == v1alpha1.EnforceCluster && b.Cache().Complete() || l.Enforce == v1alpha1.EnforcePipeline && !b.Rendering.Pipeline {
				continue
			}
			if err := b.requireList(ctx, l); err != nil {
				return err
			}
		}
	}
	return nil
}

func (b *builder) requireList(ctx context.Context, l rule.Lookup) error {
	wanted := PlaceOf(l.Mirror, l.Shape(), b.Rendering.OperatorNamespace)
	found, missing, err := wanted.read(ctx, b.Cache())
	if len(missing) == 0 || err != nil {
		return err
	}
	others := slices.Clone(b.places)
	for _, kind := range listKinds {
		others = append(others, PlaceOf(l.Mirror, packed.Shape{Kind: kind}, ""))
	}
	for _, other := range others {
		switch {
		case len(found) > 0 || other.Name != l.Mirror || other.Shape == wanted.Shape || !other.isPublished(ctx, b.Cache()):
			continue
		case other.Kind != wanted.Kind:
			b.noticef("%s has list %s, and the inventory %s has list %s, so every request is refused", l, l.List, l.Mirror, other.Kind)
		default:
			b.noticef("%s reads %s, and the inventory %s has %s, so every request is refused", l, wanted.Shape, l.Mirror, other.Shape)
		}
		return nil
	}
	what := string(l.List)
	if !wanted.IsPlain() {
		what = "shard " + wanted.Namespace + "/" + missing[0]
	}
	return fmt.Errorf("the rule %s needs the inventory %s: ask it with --mirror, give its %s in -p or --state, or use --half self-contained", l.Rule().Metadata.Name, l.Mirror, what)
}

// recordShards records the shards that can't judge their keys. No other shard judges those, so the server may well
// admit them without a word.
func (b *builder) recordShards(ctx context.Context) {
	for _, p := range b.inForce {
		if _, isPacked := packed.ShapeOfPolicy(p.Definition); !isPacked || p.Definition.Spec.ParamKind == nil {
			continue
		}
		if like, missing := lint.UnboundShards(p.Definition, p.Bindings); like != nil {
			b.gaps = append(b.gaps, report.Gap{
				Grade: report.NotChecked, About: report.AboutPolicy, What: p.Definition.Name,
				Reason: fmt.Sprintf("the shards %v have no binding like %s, so nothing judges their keys; apply all that vapmirror render writes", missing, like.Name),
			})
		}
		for _, bound := range p.Bindings {
			if ref := bound.Spec.ParamRef; ref != nil && ref.Name != "" && ref.Namespace != "" {
				b.recordShard(ctx, ref, ptr.Deref(p.Definition.Spec.FailurePolicy, admissionv1.Fail))
			} else {
				b.gaps = append(b.gaps, report.Gap{
					Grade: report.NotChecked, About: report.AboutPolicy, What: bound.Name,
					Reason: "its paramRef must give a shard's name and namespace, or that shard's keys aren't looked up",
				})
			}
		}
	}
}

func (b *builder) recordShard(ctx context.Context, ref *admissionv1.ParamRef, onFailure admissionv1.FailurePolicyType) {
	gap := report.Gap{Grade: report.NotChecked, About: report.AboutState, Stage: report.StagePolicy, What: "ConfigMap " + ref.Namespace + "/" + ref.Name}
	object, err := b.Cache().Get(ctx, kinds.ConfigMaps, ref.Namespace, ref.Name)
	switch shard, found := object.(*corev1.ConfigMap); {
	case err != nil: // Each request that needs the shard ends as undecided.
		return
	case found:
		if _, err = b.verified.Get(shard, func() (struct{}, error) { return struct{}{}, packed.Verify(shard) }); err == nil {
			return
		}
		gap.Reason = "its keys can't be looked up: " + err.Error()
	case !b.RequireLists:
		return
	case ptr.Deref(ref.ParameterNotFoundAction, admissionv1.AllowAction) == admissionv1.DenyAction && onFailure == admissionv1.Fail:
		gap.Grade, gap.Reason = report.LeftOut, "the shard is missing, so its binding refuses every request and its keys weren't looked up"
	default:
		gap.Reason = "the shard is missing, so its keys weren't looked up"
	}
	b.gaps = append(b.gaps, gap)
}
