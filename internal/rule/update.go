package rule

import (
	"slices"
	"strings"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	"k8s.io/apiserver/pkg/authentication/user"

	"github.com/vapmirror/vapmirror/internal/input/workload"
	"github.com/vapmirror/vapmirror/internal/rule/expr"
)

// This file writes the CEL conditions that decide which updates a rule checks. docs/rules/when.md describes them.

// never is the condition that no update meets.
const never = "false"

// anyOf joins conditions with ||. Each must bind at least as tightly as that.
func anyOf(conditions ...string) string {
	if conditions = slices.DeleteFunc(conditions, func(c string) bool { return c == never }); len(conditions) == 0 {
		return never
	}
	return strings.Join(conditions, " ||\n  ")
}

func createdOr(updated string) string { return "oldObject == null || (\n" + updated + ")" }

// reads returns what some of the rule's expressions read, with that definition of variables.keys.
// What they read of the Pod template is under
// variables.podSpec and variables.podMetadata, since its place in the object depends on the kind.
func (r *Rule) reads(keys string, sources ...string) *expr.ReadSet {
	return expr.NewScope(withoutInjected(r.ownVariables(keys))).Reads(sources...)
}

// pathsRead returns the paths that are read of one global or variable.
func pathsRead(reads *expr.ReadSet, name string) []expr.Path {
	if reads == nil || reads.Field(name) == nil {
		return nil
	}
	return reads.Field(name).Paths()
}

// without drops the paths that lie within a fixed one.
func without(paths, fixed []expr.Path) []expr.Path {
	return slices.DeleteFunc(paths, func(path expr.Path) bool {
		return slices.ContainsFunc(fixed, func(f expr.Path) bool { return path.HasPrefix(f...) })
	})
}

// These fields are the same in every request for one object.
var (
	fixedInObject    = []expr.Path{{"apiVersion"}, {"kind"}, {"metadata", "name"}, {"metadata", "namespace"}, {"metadata", "uid"}}
	fixedInNamespace = []expr.Path{{"metadata", "name"}}
	fixedInRequest   = []expr.Path{
		{"name"}, {"namespace"}, {"kind", "group"}, {"kind", "kind"}, {"resource", "group"}, {"resource", "resource"},
		{"requestKind", "group"}, {"requestKind", "kind"}, {"requestResource", "group"}, {"requestResource", "resource"},
	}
)

// fieldsRead returns the fields of the object that are read and can change, for a kind whose Pod template is at that path.
func fieldsRead(reads *expr.ReadSet, template expr.Path) []expr.Path {
	fields := slices.Concat(pathsRead(reads, "object"), pathsRead(reads, "oldObject"))
	for _, path := range pathsRead(reads.Field("variables"), "podSpec") {
		fields = append(fields, slices.Concat(template, expr.Path{"spec"}, path))
	}
	for _, path := range pathsRead(reads.Field("variables"), "podMetadata") {
		fields = append(fields, slices.Concat(template, expr.Path{"metadata"}, path))
	}
	return expr.Outermost(without(fields, fixedInObject))
}

// judgesEveryEdit reports whether an expression must run on updates that change nothing that it reads of the object.
// One that reads who is asking, or how, must: an earlier request's pass says nothing about this one. So must one that
// reads the namespace and nothing of the object, since otherwise no update would ever run it. The same
// goes for the time, except that a workload has its rollouts.
func (r *Rule) judgesEveryEdit(reads *expr.ReadSet) bool {
	readsNamespace := len(without(pathsRead(reads, "namespaceObject"), fixedInNamespace)) > 0
	readsTime := !r.Spec.Match.Workloads && reads.Touches(expr.Path{"variables", now.Name})
	return readsRequest(reads) || (readsNamespace || readsTime) && len(fieldsRead(reads, nil)) == 0
}

func readsRequest(reads *expr.ReadSet) bool {
	old := reads.Field("oldObject")
	asksIfUpdate := old != nil && old.Tested
	return asksIfUpdate || reads.Field("authorizer") != nil || len(without(pathsRead(reads, "request"), fixedInRequest)) > 0
}

// changed returns the condition that an update changes a field that is read or, with anyPodSpec, any field of a Pod template's spec.
// An annotation that chooses an image counts as a field of the spec.
func (r *Rule) changed(reads *expr.ReadSet, anyPodSpec bool) string {
	if !r.Spec.Match.Workloads || !anyPodSpec && reads.Field("variables") == nil {
		return anyDiffers(fieldsRead(reads, nil))
	}
	differs := "(" + r.byKind(func(location templateLocation) string {
		fields := fieldsRead(reads, location.template)
		if anyPodSpec && location.template != nil {
			fields = expr.Outermost(append(fields, slices.Concat(location.template, expr.Path{"spec"})))
		}
		return anyDiffers(fields)
	}) + ")"
	if anyPodSpec || reads.Touches(expr.Path{"variables", injectedName}) {
		return anyOf(differs, r.imageAnnotationChanged())
	}
	return differs
}

func anyDiffers(fields []expr.Path) string {
	var tests []string
	for _, field := range fields {
		tests = append(tests, expr.Optional("dyn(object)", field)+" != "+expr.Optional("dyn(oldObject)", field))
	}
	return anyOf(tests...)
}

// The ways in which an update starts a rollout that was held back, and leaves the template as it is.
const (
	unpaused        = "dyn(oldObject).?spec.?paused.orValue(false) == true && dyn(object).?spec.?paused.orValue(false) != true"
	leftOnDelete    = "dyn(oldObject).?spec.?updateStrategy.?type.orValue('') == 'OnDelete' && dyn(object).?spec.?updateStrategy.?type.orValue('') != 'OnDelete'"
	partitionShrank = "dyn(object)" + partition + " < dyn(oldObject)" + partition
)

const partition = ".?spec.?updateStrategy.?rollingUpdate.?partition.orValue(0)"

// changedOrRolledOut returns the condition that an update changes a field that is read, or starts or resumes a rollout.
func (r *Rule) changedOrRolledOut(reads *expr.ReadSet) string {
	conditions, rules, fields := []string{r.changed(reads, true)}, r.resourceRules(), fieldsRead(reads, nil)
	resumes := func(group, resource string, template expr.Path, condition string) {
		// A rule with resourceRules is concerned with a rollout only if it reads what is rolled out.
		if matches(rules, group, resource, admissionv1.Update) && (r.Spec.Match.Workloads || slices.ContainsFunc(fields, template.Overlaps)) {
			conditions = append(conditions, isResource(group, resource)+" &&\n    "+condition)
		}
	}
	template := expr.Path{"spec", "template"}
	resumes("apps", "deployments", template, unpaused)
	resumes("apps", "daemonsets", template, leftOnDelete)
	resumes("apps", "statefulsets", template, "("+leftOnDelete+" ||\n    "+partitionShrank+")")
	for _, kind := range r.CustomKinds() {
		resumes(kind.Group, kind.Resource, expr.Path{"spec"}, unpaused)
	}
	return anyOf(conditions...)
}

// ChangesMoreThanRemovingFinalizers compares every field but those that the API server itself changes on a write.
const ChangesMoreThanRemovingFinalizers = `[dyn(object), dyn(oldObject)].exists(o,
    o.exists(f, !(f in ['apiVersion', 'kind', 'metadata']) && dyn(object)[?f] != dyn(oldObject)[?f]) ||
    o.metadata.exists(f, !(f in ['finalizers', 'managedFields', 'resourceVersion']) && dyn(object).metadata[?f] != dyn(oldObject).metadata[?f])) ||
  dyn(object).metadata.?finalizers.orValue([]).exists(f, !(f in dyn(oldObject).metadata.?finalizers.orValue([])))`

// edited returns the condition that an update is an edit: it doesn't come from a controller, and does more than remove finalizers.
// All of kube-system's service accounts count as controllers, since whoever can run a Pod there can act as any of them.
func (r *Rule) edited() string {
	users := []string{user.APIServerUser, user.KubeControllerManager, user.KubeScheduler}
	for _, operator := range r.operators() {
		users = append(users, operator.User)
	}
	return "!request.userInfo.username.startsWith(" + expr.Quote(workload.ControllerUsername("")) + ") && !(request.userInfo.username in " + expr.List(users) + ") && (\n  " +
		ChangesMoreThanRemovingFinalizers + ")"
}
