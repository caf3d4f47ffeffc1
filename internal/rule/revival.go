package rule

import (
	"slices"

	"github.com/vapmirror/vapmirror/internal/input/workload"
	"github.com/vapmirror/vapmirror/internal/rule/expr"
)

// A Deployment keeps each earlier template in an empty ReplicaSet. To scale one up, a revival, starts Pods that no
// request for a Deployment has shown to the lookup. A Deployment that is paused and has no ReplicaSet of its present
// template makes its controller do that too.

// readsTemplate reports whether the lookup's answer for a built-in workload can depend on its Pod template.
func (l Lookup) readsTemplate() bool {
	template := expr.Path{"spec", "template"}
	return slices.ContainsFunc(fieldsRead(l.reads(l.Keys, l.Expression), template), template.Overlaps)
}

// judgesRevivals reports whether a revived ReplicaSet would start Pods that the lookup skips.
func (l Lookup) judgesRevivals() bool { return l.exempts(workload.ReplicaSet) && l.readsTemplate() }

// judgesRevivalsByController is false if the keys of a ReplicaSet needn't be those of its Deployment. Every rollback would then fail.
func (l Lookup) judgesRevivalsByController() bool {
	return l.judgesRevivals() && l.exempts(workload.Deployment) && l.sameForReplicaSet(l.Keys)
}

// sameForReplicaSet reports whether an expression gives for the controller's ReplicaSet what it gave for the requester's Deployment.
func (l Lookup) sameForReplicaSet(source string) bool {
	reads := l.reads(source)
	inherited := []expr.Path{{"spec", "template"}, {"spec", "jobTemplate"}, {"spec", "containers"}, {"metadata", "namespace"}}
	fields := expr.Outside(reads.PathsOf("object"), inherited...)
	ofRequest := expr.Outside(reads.PathsOf("request"), expr.Path{"namespace"})
	return len(fields)+len(ofRequest) == 0 && reads.Field("oldObject") == nil && reads.Field("authorizer") == nil
}
