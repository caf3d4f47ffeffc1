package rule

import (
	"maps"
	"slices"
	"strings"

	"k8s.io/apiserver/pkg/authentication/user"

	"github.com/vapmirror/vapmirror/api/v1alpha1"
	"github.com/vapmirror/vapmirror/internal/input/workload"
	"github.com/vapmirror/vapmirror/internal/rule/expr"
)

// This file decides whose requests a lookup skips. What a controller creates only repeats what the lookup has already
// checked in another kind, as a ReplicaSet repeats its Deployment's template. The controller's other writes are still
// looked up, because a user can cause them: for example, an annotation makes the Deployment controller restore an earlier
// template.

// exempts reports whether the lookup skips what the controller of a built-in kind creates.
func (l Lookup) exempts(kind workload.Kind) bool {
	return l.When != v1alpha1.WhenAlways && l.rule.covers(kind.Group, kind.Plural)
}

// createdFrom returns the resources that a kind's controller creates from it. Their keys were already checked in that
// kind.
func (l Lookup) createdFrom(kind workload.Kind) []string {
	resources := []string{strings.ToLower(kind.Creates) + "s"}
	if kind == workload.StatefulSet || kind == workload.DaemonSet {
		resources = append(resources, "controllerrevisions")
	}
	if kind == workload.StatefulSet && slices.ContainsFunc(fieldsRead(l.reads(l.Keys), nil), expr.Path{"spec", "volumeClaimTemplates"}.Overlaps) {
		resources = append(resources, "persistentvolumeclaims")
	}
	return resources
}

// exemptControllers maps the username of each exempt built-in controller to the resources that it may write without a
// lookup.
func (l Lookup) exemptControllers() map[string][]string {
	resources := map[string][]string{}
	for _, kind := range workload.Kinds {
		if l.exempts(kind) {
			resources[kind.Username()] = l.createdFrom(kind)
		}
	}
	if len(resources) == len(workload.Kinds) { // Without service accounts of their own, all controllers act as one user.
		all := slices.Concat(slices.Collect(maps.Values(resources))...)
		resources[user.KubeControllerManager] = slices.Compact(slices.Sorted(slices.Values(all)))
	}
	return resources
}

// exemption fills the slots of the match condition that skips exempt requests.
type exemption struct {
	Users []string
	// Repeats holds, by user, the CEL that says whether a request only repeats what was checked.
	Repeats        map[string]string
	JudgesRevivals bool
}

// exemption returns the match condition that is false for the requests that the lookup skips, and the users who make those
// requests. Both are empty if it skips none.
func (l Lookup) exemption() (condition string, users []string) {
	repeats := map[string]string{}
	for name, resources := range l.exemptControllers() {
		repeats[name] = celFiles.Fill("controllerRepeats", resources)
	}
	for _, operator := range l.Exempt {
		repeats[operator.User] = celFiles.Fill("operatorRepeats", l.kindsOfOperator(operator.User))
	}
	if len(repeats) == 0 {
		return "", nil
	}
	users = slices.Sorted(maps.Keys(repeats))
	return celFiles.Fill("exemption", exemption{users, repeats, l.judgesRevivalsByController()}), users
}

// operatorKinds fills the slots of operatorRepeats. Own holds the operator's own custom resources, as RESOURCE.GROUP.
// Checked holds the kinds of owner that the lookup checks, as KIND.GROUP.
type operatorKinds struct{ Own, Checked []string }

func (l Lookup) kindsOfOperator(username string) (found operatorKinds) {
	for _, operator := range l.Exempt {
		if operator.User == username {
			found.Own = append(found.Own, operator.Resource+"."+operator.Group)
		}
	}
	for _, kind := range l.rule.CustomKinds() {
		found.Checked = append(found.Checked, kind.Kind+"."+kind.Group)
	}
	for _, kind := range workload.Kinds {
		if l.exempts(kind) {
			found.Checked = append(found.Checked, kind.Kind+"."+kind.Group)
		}
	}
	return found
}
