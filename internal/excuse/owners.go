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

// A waiver also covers what its object's controller makes for it.

// lineage leads from a Pod's owner to that owner's owner, which a policy can't read. The parent's controller gives the
// child the parent's name, a dash and a suffix.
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

// Topmost returns the object or, if a policy would apply a waiver of its controller to its Pods, that controller.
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
