package rule

import (
	"slices"

	"github.com/vapmirror/vapmirror/internal/input/workload"
	"github.com/vapmirror/vapmirror/internal/rule/expr"
)

// A Deployment keeps each earlier template in a ReplicaSet with no replicas. We call it a revival when such a ReplicaSet
// is scaled up. That starts Pods from an old template, without the lookup seeing the template in a request for the
// Deployment. The Deployment controller itself does this for a paused Deployment that has no ReplicaSet for its current
// template.

// readsTemplate reports whether the lookup's answer for a built-in workload can depend on its Pod template.
func (l Lookup) readsTemplate() bool {
	template := expr.Path{"spec", "template"}
	return slices.ContainsFunc(fieldsRead(l.reads(l.Keys, l.Expression), template), template.Overlaps)
}

// judgesRevivals reports whether the lookup must judge a revival. It must if it reads the template and skips the Pods that
// the ReplicaSet controller creates, since nothing else would check those Pods.
func (l Lookup) judgesRevivals() bool { return l.exempts(workload.ReplicaSet) && l.readsTemplate() }

// judgesRevivalsByController reports whether the lookup also judges the revivals that the Deployment controller makes, as
// in a rollback. It doesn't if a ReplicaSet's keys may differ from its Deployment's, since every rollback would then fail.
func (l Lookup) judgesRevivalsByController() bool {
	return l.judgesRevivals() && l.exempts(workload.Deployment) && l.sameForReplicaSet(l.Keys)
}

// sameForReplicaSet reports whether an expression gives the same result for a user's request for a Deployment as for the
// controller's request for its ReplicaSet. It does if it reads only what the two share: the template and the namespace.
func (l Lookup) sameForReplicaSet(source string) bool {
	reads := l.reads(source)
	inherited := []expr.Path{{"spec", "template"}, {"spec", "jobTemplate"}, {"spec", "containers"}, {"metadata", "namespace"}}
	fields := expr.Outside(reads.PathsOf("object"), inherited...)
	ofRequest := expr.Outside(reads.PathsOf("request"), expr.Path{"namespace"})
	return len(fields)+len(ofRequest) == 0 && reads.Field("oldObject") == nil && reads.Field("authorizer") == nil
}
