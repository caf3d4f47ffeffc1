package listcheck

import (
	"context"
	"fmt"

	corev1 "k8s.io/api/core/v1"

	"github.com/vapmirror/vapmirror/internal/apiserver/policy"
	"github.com/vapmirror/vapmirror/internal/input/kinds"
	"github.com/vapmirror/vapmirror/internal/list/packed"
)

// packedPolicy checks a lookup of an earlier release, which has a binding for each shard.
func (s *shardCheck) packedPolicy(ctx context.Context, p *policy.Policy, shape packed.Shape) {
	if like, unbound := unboundShards(shape, p.Bindings); like != nil {
		s.faulty = append(s.faulty, policyGap(p.Definition.Name,
			fmt.Sprintf("the shards %v have no binding like %s, so nothing judges their keys; render the rule again", unbound, like.Name)))
	}
	for _, bound := range p.Bindings {
		ref := bound.Spec.ParamRef
		if ref == nil || ref.Name == "" || ref.Namespace == "" {
			s.faulty = append(s.faulty, policyGap(bound.Name, "its paramRef must give a shard's name and namespace, or that shard's keys aren't looked up"))
			continue
		}
		object, err := s.cache.Get(ctx, kinds.ConfigMaps, ref.Namespace, ref.Name)
		if shard, found := object.(*corev1.ConfigMap); found {
			s.verify([]*corev1.ConfigMap{shard}, packed.Verify)
		} else if err == nil { // Otherwise each request that needs the shard ends as undecided.
			s.addMissing("ConfigMap "+ref.Namespace+"/"+ref.Name, "the shard is missing", p, bound)
		}
	}
}

// unboundShards looks for requests that some shards judge and others don't. Bindings may differ in what they match, as
// while a rule is rolled out, so for each binding every shard needs one that matches the same. It returns the first
// binding for which that fails, and the shards that are missing.
func unboundShards(shape packed.Shape, bindings []*binding) (like *binding, missing []int) {
	type shardFor struct {
		requests string
		index    int
	}
	bound := map[shardFor]bool{}
	for _, b := range bindings {
		if shard, isShard := packed.RefOfBinding(b); isShard && shard.Shape == shape {
			bound[shardFor{b.Spec.MatchResources.String(), shard.Index}] = true
		}
	}
	for _, b := range bindings {
		requests := b.Spec.MatchResources.String()
		for index := range shape.Shards {
			if !bound[shardFor{requests, index}] {
				missing = append(missing, index)
			}
		}
		if len(missing) > 0 {
			return b, missing
		}
	}
	return nil, nil
}
