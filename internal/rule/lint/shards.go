package lint

import (
	admissionv1 "k8s.io/api/admissionregistration/v1"

	"github.com/vapmirror/vapmirror/internal/list/packed"
)

// UnboundShards looks for requests that some of a packed policy's shards judge and others don't. Bindings may differ in
// what they match, as while a rule is rolled out, so for each binding every shard needs one that matches the same. It
// returns the first binding for which that fails, and the shards that are missing.
func UnboundShards(p *admissionv1.ValidatingAdmissionPolicy, bindings []*admissionv1.ValidatingAdmissionPolicyBinding) (like *admissionv1.ValidatingAdmissionPolicyBinding, missing []int) {
	shape, isPacked := packed.ShapeOfPolicy(p)
	if !isPacked {
		return nil, nil
	}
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
