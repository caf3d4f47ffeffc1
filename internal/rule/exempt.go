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

// This file decides whose requests a lookup skips. What a controller creates only repeats what the lookup has checked
// in another kind, as a ReplicaSet repeats its Deployment. Anything else that it writes is looked up, since a requester can
// steer it: an annotation makes the Deployment controller put an earlier template back.

// exempts reports whether the lookup skips what the controller of a built-in kind creates.
func (l Lookup) exempts(kind workload.Kind) bool {
	return l.When != v1alpha1.WhenAlways && l.rule.covers(kind.Group, kind.Plural)
}

// createdFrom returns the resources that a kind's controller creates, and in which it repeats what the lookup has checked.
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

// exemptControllers returns, by their users, the resources that the built-in controllers are exempt for.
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

// exemption returns the match condition that is false for the requests that the lookup skips, or "" if it skips none.
func (l Lookup) exemption() string {
	tests := map[string]string{}
	for name, resources := range l.exemptControllers() {
		tests[name] = "request.resource.resource in " + expr.Inline(resources)
	}
	for _, operator := range l.Exempt {
		tests[operator.User] = l.operatorRepeats(operator.User)
	}
	if len(tests) == 0 {
		return ""
	}
	users := slices.Sorted(maps.Keys(tests))
	var byUser []string
	for _, name := range users {
		byUser = append(byUser, "request.userInfo.username == "+expr.Quote(name)+" && ("+tests[name]+")")
	}
	// Lint reads the users from the list at the start, which also settles most requests at once.
	condition := "request.userInfo.username in " + expr.List(users) + " && (\n  " + anyOf(byUser...) + ")"
	if l.judgesRevivalsByController() {
		condition += " &&\n  !(" + revivesRetiredReplicaSet + ")"
	}
	return "!(" + condition + ")"
}

// operatorRepeats returns the condition that an operator's request repeats what was checked. We don't know which kinds it creates, so
// the owner decides: the object belongs to a kind that the rule checks, or is new and has no owner. An update of its own kind never repeats anything.
func (l Lookup) operatorRepeats(username string) string {
	var own, checked []string
	for _, operator := range l.Exempt {
		if operator.User == username {
			own = append(own, operator.Resource+"."+operator.Group)
		}
	}
	for _, kind := range l.rule.CustomKinds() {
		checked = append(checked, kind.Kind+"."+kind.Group)
	}
	for _, kind := range workload.Kinds {
		if l.exempts(kind) {
			checked = append(checked, kind.Kind+"."+kind.Group)
		}
	}
	return `[dyn(object).metadata.?ownerReferences.orValue([]).filter(o, o.?controller.orValue(false) == true)].all(owners,
    owners.all(o, o.kind + '.' + (o.apiVersion.contains('/') ? o.apiVersion.split('/')[0] : '') in ` + expr.Inline(checked) + `) &&
    (oldObject == null || size(owners) > 0 && !(request.resource.resource + '.' + request.resource.group in ` + expr.Inline(own) + `)))`
}
