// Package listcheck finds the lists on which no verdict should rest unremarked: those that are missing or damaged,
// that no binding covers in full, or whose entries aren't in the form that their lookup expects.
package listcheck

import (
	"context"
	"fmt"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"

	"github.com/vapmirror/vapmirror/internal/apiserver/cache"
	"github.com/vapmirror/vapmirror/internal/apiserver/policy"
	"github.com/vapmirror/vapmirror/internal/input/kinds"
	"github.com/vapmirror/vapmirror/internal/list/packed"
	"github.com/vapmirror/vapmirror/internal/report"
	"github.com/vapmirror/vapmirror/internal/rule/lint"
)

// Shards returns the gaps of the shards that can't judge their keys. No other shard judges those keys, so the server
// may well admit them without a word. The gaps of shards that don't exist are in missing, and the rest in faulty.
func Shards(ctx context.Context, c *cache.Cache, policies []*policy.Policy) (faulty, missing []report.Gap) {
	check := &shardCheck{cache: c, verified: map[*corev1.ConfigMap]bool{}}
	for _, p := range policies {
		if _, isPacked := packed.ShapeOfPolicy(p.Definition); isPacked && p.Definition.Spec.ParamKind != nil {
			check.policy(ctx, p)
		}
	}
	return check.faulty, check.missing
}

type shardCheck struct {
	cache *cache.Cache
	// verified keeps a shard that many bindings name from being decoded for each.
	verified        map[*corev1.ConfigMap]bool
	faulty, missing []report.Gap
}

func (s *shardCheck) policy(ctx context.Context, p *policy.Policy) {
	if like, unbound := lint.UnboundShards(p.Definition, p.Bindings); like != nil {
		s.faulty = append(s.faulty, report.Gap{
			Grade: report.NotChecked, About: report.AboutPolicy, What: p.Definition.Name,
			Reason: fmt.Sprintf("the shards %v have no binding like %s, so nothing judges their keys; apply all that vapmirror render writes", unbound, like.Name),
		})
	}
	for _, bound := range p.Bindings {
		if ref := bound.Spec.ParamRef; ref != nil && ref.Name != "" && ref.Namespace != "" {
			s.shard(ctx, ref, ptr.Deref(p.Definition.Spec.FailurePolicy, admissionv1.Fail))
		} else {
			s.faulty = append(s.faulty, report.Gap{
				Grade: report.NotChecked, About: report.AboutPolicy, What: bound.Name,
				Reason: "its paramRef must give a shard's name and namespace, or that shard's keys aren't looked up",
			})
		}
	}
}

func (s *shardCheck) shard(ctx context.Context, ref *admissionv1.ParamRef, onFailure admissionv1.FailurePolicyType) {
	object, err := s.cache.Get(ctx, kinds.ConfigMaps, ref.Namespace, ref.Name)
	if err != nil { // Each request that needs the shard ends as undecided.
		return
	}
	gap := report.Gap{Grade: report.NotChecked, About: report.AboutState, Stage: report.StagePolicy, What: "ConfigMap " + ref.Namespace + "/" + ref.Name}
	shard, found := object.(*corev1.ConfigMap)
	switch {
	case !found:
		gap.Reason = "the shard is missing, so its keys weren't looked up"
		if ptr.Deref(ref.ParameterNotFoundAction, admissionv1.AllowAction) == admissionv1.DenyAction && onFailure == admissionv1.Fail {
			gap.Grade, gap.Reason = report.LeftOut, "the shard is missing, so its binding refuses every request and its keys weren't looked up"
		}
		s.missing = append(s.missing, gap)
	case !s.verified[shard]:
		s.verified[shard] = true
		if err := packed.Verify(shard); err != nil {
			gap.Reason = "its keys can't be looked up: " + err.Error()
			s.faulty = append(s.faulty, gap)
		}
	}
}
