package workload

import "github.com/vapmirror/vapmirror/api/v1alpha1"

// Rollout is Argo's replacement for a Deployment. With spec.workloadRef it has no template of its own.
var Rollout = v1alpha1.WorkloadKind{Group: "argoproj.io", Kind: "Rollout", Resource: "rollouts", Template: "spec.template"}

var deploymentConfig = v1alpha1.WorkloadKind{Group: "apps.openshift.io", Kind: "DeploymentConfig", Resource: "deploymentconfigs", Template: "spec.template"}

// WellKnown are the custom kinds with a Pod template that are recognised even if no rule names them.
var WellKnown = []v1alpha1.WorkloadKind{Rollout, deploymentConfig}

// RolloutHashLabel tells apart the Pods of a Rollout's revisions.
const RolloutHashLabel = "rollouts-pod-template-hash"

var wellKnown = []Kind{customKind(Rollout).creating("ReplicaSet"), customKind(deploymentConfig).creating("ReplicationController")}

func customKind(kind v1alpha1.WorkloadKind) Kind {
	return Kind{Group: kind.Group, Kind: kind.Kind, Plural: kind.Resource, Template: kind.Template, Custom: true}
}

func (k Kind) creating(kind string) Kind {
	k.Creates = kind
	return k
}
