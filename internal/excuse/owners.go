package excuse

import (
	"regexp"
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apiserver/pkg/authentication/user"

	"github.com/vapmirror/vapmirror/internal/input/kinds"
	"github.com/vapmirror/vapmirror/internal/input/workload"
)

// A waiver for a workload also covers the objects that are created from it, such as a Deployment's ReplicaSets and Pods.

// lineage tells how to infer the owner of a Pod's owner, such as the Deployment above a ReplicaSet. A policy can't read
// other objects, so it goes by the name: a Child is named after its Parent, with a dash and a suffix.
type lineage struct {
	Child, Parent schema.GroupKind
	// Label is the Pod's label that holds the suffix. Without one, the suffix is a scheduledSuffix.
	Label string
}

var lineages = []lineage{
	{workload.ReplicaSet.GroupKind(), workload.Deployment.GroupKind(), appsv1.DefaultDeploymentUniqueLabelKey},
	{workload.ReplicaSet.GroupKind(), schema.GroupKind{Group: workload.Rollout.Group, Kind: workload.Rollout.Kind}, workload.RolloutHashLabel},
	{workload.Job.GroupKind(), workload.CronJob.GroupKind(), ""},
}

// A CronJob names a Job by its time, in minutes since 1970.
var scheduledSuffix = regexp.MustCompile(`-[0-9]{8,}$`)

// Topmost returns the object that a new waiver should name. That is the object's controller, if a policy can infer the
// controller from the object's name (see lineage), and otherwise the object itself.
func Topmost(object, controller kinds.Identity) kinds.Identity {
	suffix, isNamedAfter := strings.CutPrefix(object.Name, controller.Name+"-")
	if !isNamedAfter || strings.Contains(suffix, "-") {
		return object
	}
	for _, l := range lineages {
		if l.Child == object.Kind && l.Parent == controller.Kind && (l.Label != "" || scheduledSuffix.MatchString(object.Name)) {
			return controller
		}
	}
	return object
}

func garbageCollector() string { return workload.ControllerUsername("generic-garbage-collector") }

// controllers returns the users as which Kubernetes' own controllers update workloads.
func controllers() []string {
	users := []string{user.KubeControllerManager, garbageCollector()}
	for _, kind := range workload.Kinds {
		users = append(users, kind.Username())
	}
	return users
}

// withBuiltinCreators adds the users that act for each built-in workload, as Kind.group=USER.
func withBuiltinCreators(creators []string) []string {
	creators = slices.Clone(creators)
	for _, kind := range workload.Kinds {
		for _, username := range []string{kind.Username(), user.KubeControllerManager} {
			creators = append(creators, kind.Kind+"."+kind.Group+"="+username)
		}
	}
	return creators
}
