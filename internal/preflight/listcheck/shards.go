// Package listcheck finds the lists on which no verdict should rest unremarked: those that are missing or damaged,
// that no binding covers in full, or whose entries aren't in the form that their lookup expects.
package listcheck

import (
	"context"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"

	"github.com/vapmirror/vapmirror/internal/apiserver/cache"
	"github.com/vapmirror/vapmirror/internal/apiserver/policy"
	"github.com/vapmirror/vapmirror/internal/input/cluster"
	"github.com/vapmirror/vapmirror/internal/list/packed"
	"github.com/vapmirror/vapmirror/internal/list/param"
	"github.com/vapmirror/vapmirror/internal/lookup"
	"github.com/vapmirror/vapmirror/internal/report"
)

// Shards returns the gaps of the heads and shards that can't do their part. Nothing else judges a shard's keys or ends
// the lease, so the server may well admit without a word. The gaps of what doesn't exist are in missing, and the rest in faulty.
func Shards(ctx context.Context, c *cache.Cache, policies []*policy.Policy) (faulty, missing []report.Gap) {
	check := &shardCheck{cache: c, verified: map[*corev1.ConfigMap]bool{}}
	for _, p := range policies {
		if _, readsShards := lookup.KindOf(p.Definition); readsShards {
			for _, bound := range p.Bindings {
				check.binding(ctx, p, bound)
			}
		} else if shape, isPacked := packed.ShapeOfPolicy(p.Definition); isPacked && p.Definition.Spec.ParamKind != nil {
			check.packedPolicy(ctx, p, shape)
		}
	}
	return check.faulty, check.missing
}

type binding = admissionv1.ValidatingAdmissionPolicyBinding

type shardCheck struct {
	cache *cache.Cache
	// verified keeps a shard that many bindings name from being decoded for each.
	verified        map[*corev1.ConfigMap]bool
	faulty, missing []report.Gap
}

func policyGap(what, reason string) report.Gap {
	return report.Gap{Grade: report.NotChecked, About: report.AboutPolicy, What: what, Reason: reason}
}

func stateGap(what, reason string) report.Gap {
	return report.Gap{Grade: report.NotChecked, About: report.AboutState, Stage: report.StagePolicy, What: what, Reason: reason}
}

func (s *shardCheck) binding(ctx context.Context, p *policy.Policy, bound *binding) {
	const advice = "; apply all that vapmirror render writes"
	mirror, role, selects := param.SelectedBy(bound)
	if !selects || role == param.RoleTimer || bound.Spec.ParamRef.Namespace == "" {
		s.faulty = append(s.faulty, policyGap(bound.Name, "its paramRef must give a namespace, and select a list's head or shards by their label alone"+advice))
		return
	}
	switch {
	case lookup.Partner(bound, p.Bindings) != nil:
	case role == param.RoleHead:
		s.faulty = append(s.faulty, policyGap(p.Definition.Name, "the shards have no binding like "+bound.Name+", so nothing judges the keys"+advice))
	default:
		s.faulty = append(s.faulty, policyGap(p.Definition.Name, "the head has no binding like "+bound.Name+", so nothing ends the lease"+advice))
	}
	params, err := s.cache.ListLabelled(ctx, cluster.ParamsOf(mirror, role, bound.Spec.ParamRef.Namespace))
	what := "the list of " + mirror
	switch {
	case err != nil: // Each request that needs the list ends as undecided.
	case len(params) == 0:
		s.addMissing(what, "its head or its shards are missing", p, bound)
	case role == param.RoleHead:
		s.verify(params, func(head *corev1.ConfigMap) error {
			_, err := param.ReadHead(head)
			return err
		})
	default:
		s.verify(params, param.Verify)
		if _, err := param.WholeSet(params); err != nil {
			s.faulty = append(s.faulty, stateGap(what, "a shard is missing, so the API server admits its keys without looking them up"))
		}
	}
}

// addMissing records a param that doesn't exist. That fails the run unless the server refuses for it.
func (s *shardCheck) addMissing(what, cause string, p *policy.Policy, bound *binding) {
	gap := stateGap(what, cause+", so its keys weren't looked up")
	if ptr.Deref(bound.Spec.ParamRef.ParameterNotFoundAction, admissionv1.AllowAction) == admissionv1.DenyAction &&
		ptr.Deref(p.Definition.Spec.FailurePolicy, admissionv1.Fail) == admissionv1.Fail {
		gap.Grade, gap.Reason = report.LeftOut, cause+", so its binding refuses every request and its keys weren't looked up"
	}
	s.missing = append(s.missing, gap)
}

func (s *shardCheck) verify(params []*corev1.ConfigMap, verify func(*corev1.ConfigMap) error) {
	for _, configMap := range params {
		if s.verified[configMap] {
			continue
		}
		s.verified[configMap] = true
		if err := verify(configMap); err != nil {
			s.faulty = append(s.faulty, stateGap("ConfigMap "+configMap.Namespace+"/"+configMap.Name, "its keys can't be looked up: "+err.Error()))
		}
	}
}
