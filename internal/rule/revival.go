package rule

import (
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	"k8s.io/apiserver/pkg/authentication/user"

	"github.com/vapmirror/vapmirror/internal/input/workload"
	"github.com/vapmirror/vapmirror/internal/rule/expr"
)

// A Deployment keeps each earlier template in an empty ReplicaSet. To scale one up, a revival, starts Pods that no
// request for a Deployment has shown to the lookup. A Deployment that is paused and has no ReplicaSet of its present
// template makes its controller do that too.

// hashLabels are in the selector of a ReplicaSet that holds one revision of another workload. A selector can't be changed.
var hashLabels = expr.Inline([]string{appsv1.DefaultDeploymentUniqueLabelKey, workload.RolloutHashLabel})

var isRevision = isResource("apps", "replicasets") + " && oldObject != null &&\n    " +
	hashLabels + ".exists(label, label in dyn(oldObject).?spec.?selector.?matchLabels.orValue({}))"

var revivesReplicaSet = isRevision + " &&\n    dyn(oldObject).spec.?replicas.orValue(0) == 0 && dyn(object).spec.?replicas.orValue(0) > 0"

// desiredReplicas is where the Deployment controller notes, whenever it scales a ReplicaSet, the size of the whole Deployment.
const desiredReplicas = ".metadata.?annotations[?'deployment.kubernetes.io/desired-replicas']"

// revivesRetiredReplicaSet leaves out the two cases in which the controller scales up the present template from zero:
// the whole Deployment was scaled to zero, or the ReplicaSet was created empty and hasn't been scaled yet.
var revivesRetiredReplicaSet = revivesReplicaSet + " &&\n    " + byDeploymentController +
	" &&\n    dyn(oldObject)" + desiredReplicas + ".orValue('') != '0' && dyn(oldObject).metadata.generation > 1"

var byDeploymentController = "request.userInfo.username in " + expr.Inline([]string{workload.Deployment.Username(), user.KubeControllerManager})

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
	fields := without(pathsRead(reads, "object"), []expr.Path{{"spec", "template"}, {"spec", "jobTemplate"}, {"spec", "containers"}, {"metadata", "namespace"}})
	ofRequest := without(pathsRead(reads, "request"), []expr.Path{{"namespace"}})
	return len(fields)+len(ofRequest) == 0 && reads.Field("oldObject") == nil && reads.Field("authorizer") == nil
}
