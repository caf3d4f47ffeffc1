package rule

import (
	"slices"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	"k8s.io/apiserver/pkg/authentication/user"

	"github.com/vapmirror/vapmirror/internal/rule/expr"
)

// This file writes the CEL conditions that decide which updates a rule checks. docs/rules/when.md describes them.

// reads returns what some of the rule's expressions read, where keys is the expression of variables.keys. What they read
// of the Pod template is listed under variables.podSpec and variables.podMetadata, since the template's place in the
// object depends on the kind.
func (r *Rule) reads(keys string, sources ...string) *expr.ReadSet {
	return expr.NewScope(withoutInjected(r.ownVariables(keys))).Reads(sources...)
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
	fields := slices.Concat(reads.PathsOf("object"), reads.PathsOf("oldObject"))
	for _, path := range reads.Field("variables").PathsOf("podSpec") {
		fields = append(fields, slices.Concat(template, expr.Path{"spec"}, path))
	}
	for _, path := range reads.Field("variables").PathsOf("podMetadata") {
		fields = append(fields, slices.Concat(template, expr.Path{"metadata"}, path))
	}
	return expr.Outermost(expr.Outside(fields, fixedInObject...))
}

// judgesEveryEdit reports whether an expression must run even on an update that changes none of the fields that it reads.
// It must if it reads who is asking, or how, since an earlier request's pass says nothing about this one. It also must if
// it reads the namespace or the time and no field of the object that can change, since no update would ever run it
// otherwise. A rule for workloads needn't do so for the time, because it runs at each rollout.
func (r *Rule) judgesEveryEdit(reads *expr.ReadSet) bool {
	readsTime := !r.Spec.Match.Workloads && reads.Touches(expr.Path{"variables", nowName})
	return readsRequest(reads) || (readsNamespace(reads) || readsTime) && len(fieldsRead(reads, nil)) == 0
}

func readsNamespace(reads *expr.ReadSet) bool {
	return len(expr.Outside(reads.PathsOf("namespaceObject"), fixedInNamespace...)) > 0
}

func readsRequest(reads *expr.ReadSet) bool {
	old := reads.Field("oldObject")
	asksIfUpdate := old != nil && old.Tested
	return asksIfUpdate || reads.Field("authorizer") != nil || len(expr.Outside(reads.PathsOf("request"), fixedInRequest...)) > 0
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

// changedOrRolledOut returns the condition that an update changes a field that is read, or starts or resumes a rollout.
func (r *Rule) changedOrRolledOut(reads *expr.ReadSet) string {
	conditions := []string{r.changed(reads, true)}
	rules, fields := r.resourceRules(), fieldsRead(reads, nil)
	resumes := func(group, resource string, template expr.Path, definition string) {
		// A rule with resourceRules is concerned with a rollout only if it reads what is rolled out.
		if matches(rules, group, resource, admissionv1.Update) && (r.Spec.Match.Workloads || slices.ContainsFunc(fields, template.Overlaps)) {
			conditions = append(conditions, isResource(group, resource)+" &&\n    "+celFiles.Fill(definition, nil))
		}
	}
	template := expr.Path{"spec", "template"}
	resumes("apps", "deployments", template, "unpauses")
	resumes("apps", "daemonsets", template, "leavesOnDelete")
	resumes("apps", "statefulsets", template, "resumesStatefulSet")
	for _, kind := range r.CustomKinds() {
		resumes(kind.Group, kind.Resource, expr.Path{"spec"}, "unpauses")
	}
	return anyOf(conditions...)
}

// edited returns the condition that an update doesn't come from a controller, and does more than remove finalizers.
func (r *Rule) edited() string {
	users := []string{user.APIServerUser, user.KubeControllerManager, user.KubeScheduler}
	for _, operator := range r.operators() {
		users = append(users, operator.User)
	}
	return celFiles.Fill("isEdit", users)
}
