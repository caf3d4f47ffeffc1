package lint

import (
	"fmt"

	admissionv1 "k8s.io/api/admissionregistration/v1"

	"github.com/vapmirror/vapmirror/internal/list/packed"
)

func isPacked(p *policy) bool {
	_, is := packed.ShapeOfPolicy(p)
	return is
}

// MirrorOf returns the name of the mirror that a binding of that policy names, or "" if it names none.
func MirrorOf(p *admissionv1.ValidatingAdmissionPolicy, b *admissionv1.ValidatingAdmissionPolicyBinding) string {
	if shard, isShard := packed.RefOfBinding(b); isShard && TakesConfigMap(p) {
		return shard.Mirror
	}
	if _, takesList := TakesList(p); takesList && b.Spec.ParamRef != nil {
		return b.Spec.ParamRef.Name
	}
	return ""
}

// checkShards finds a shard that no binding names. Only a key's own shard judges it, so its keys are all admitted.
func (l *linter) checkShards() {
	if like, missing := UnboundShards(l.policy, l.bindings); like != nil {
		shape, _ := packed.ShapeOfPolicy(l.policy)
		l.report(ShardUnbound, like, "spec.paramRef.name",
			fmt.Sprintf("of %d shards, %v have no binding that matches the same requests, so all their keys are admitted", shape.Shards, missing),
			"apply all that vapmirror render writes, and edit a rule's bindings together")
	}
}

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
