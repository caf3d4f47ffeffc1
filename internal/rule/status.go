package rule

import (
	"slices"
	"strings"

	admissionv1 "k8s.io/api/admissionregistration/v1"

	"github.com/vapmirror/vapmirror/internal/input/kinds"
	"github.com/vapmirror/vapmirror/internal/rule/expr"
)

// The subresources status, finalize and approval are each meant to change one part of an object. For a built-in kind, the API
// server lets them change its labels and annotations too, so a rule that reads those must judge such requests.

var annotations = expr.Path{"metadata", "annotations"}

var writableMetadata = []expr.Path{annotations, {"metadata", "finalizers"}, {"metadata", "labels"}, {"metadata", "ownerReferences"}}

// metadataRead returns the overlap of the given fields with writableMetadata, the metadata that a status update can
// change.
func metadataRead(fields []expr.Path) (read []expr.Path) {
	for _, field := range fields {
		for _, part := range writableMetadata {
			if field.HasPrefix(part...) {
				read = append(read, field)
			} else if part.HasPrefix(field...) {
				read = append(read, part)
			}
		}
	}
	return expr.Outermost(read)
}

// statusChanges returns the condition that a status update changes metadata which the expressions read.
func (r *Rule) statusChanges(reads *expr.ReadSet) string {
	ofPod, ofOthers := metadataRead(fieldsRead(reads, nil)), metadataRead(fieldsRead(reads, expr.Path{"spec", "template"}))
	if slices.EqualFunc(ofPod, ofOthers, slices.Equal) {
		return anyDiffers(ofPod)
	}
	return "(" + isPod + " ? " + anyDiffers(ofPod) + " :\n  " + anyDiffers(ofOthers) + ")"
}

// statusChangesByRequester is like statusChanges, with one allowance. If the expressions read the annotations as a whole,
// a change of annotations by an agent (see isAgent in updates.cel) doesn't count. Otherwise a network plugin couldn't
// record a Pod's address. A lookup's keys need no such allowance, since the old keys can be compared with the new.
func (r *Rule) statusChangesByRequester(reads *expr.ReadSet) string {
	fields := metadataRead(fieldsRead(reads, nil))
	if !slices.ContainsFunc(fields, func(field expr.Path) bool { return slices.Equal(field, annotations) }) {
		return r.statusChanges(reads)
	}
	return "(" + r.statusChanges(reads) + ") &&\n  (" + anyOf("!"+celFiles.Fill("isAgent", nil), anyDiffers(expr.Outside(fields, annotations))) + ")"
}

// statusRules returns resource rules for the subresources through which a request can change metadata that the expressions
// read. Most rules read no such metadata and get none, which matters because kubelets write a great many statuses.
func (r *Rule) statusRules(reads *expr.ReadSet) (rules []admissionv1.NamedRuleWithOperations) {
	if len(metadataRead(fieldsRead(reads, nil))) == 0 {
		return nil
	}
	onlyPods := len(metadataRead(fieldsRead(reads, expr.Path{"spec", "template"}))) == 0
	for _, rule := range r.resourceRules() {
		builtIn := slices.ContainsFunc(rule.APIGroups, func(group string) bool { return group == "*" || kinds.IsBuiltinGroup(group) })
		status := rule.DeepCopy()
		status.Operations, status.Resources = []admissionv1.OperationType{admissionv1.Update}, nil
		for _, resource := range rule.Resources {
			if !strings.Contains(resource, "/") && (!onlyPods || resource == "pods") {
				status.Resources = append(status.Resources, statusesOf(resource)...)
			}
		}
		// A subresource that the author's own resourceRules name is already judged like any other request.
		status.Resources = slices.DeleteFunc(status.Resources, func(name string) bool { return r.matchesSubresource(rule.APIGroups, name) })
		if builtIn && len(status.Resources) > 0 && slices.Contains(rule.Operations, admissionv1.Update) {
			rules = append(rules, *status)
		}
	}
	return rules
}

func statusesOf(resource string) []string {
	switch resource {
	case "*":
		return []string{"*/status", "namespaces/finalize", "certificatesigningrequests/approval"}
	case "namespaces":
		return []string{"namespaces/status", "namespaces/finalize"}
	case "certificatesigningrequests":
		return []string{resource + "/status", resource + "/approval"}
	default:
		return []string{resource + "/status"}
	}
}

// matchesSubresource reports whether one of the author's resourceRules matches updates of a subresource, such as
// pods/status, in all the given groups. It may do so by name or by a wildcard.
func (r *Rule) matchesSubresource(groups []string, name string) bool {
	resource, subresource, _ := strings.Cut(name, "/")
	spellings := []string{name, resource + "/*", "*/" + subresource, "*/*"}
	return slices.ContainsFunc(r.Spec.Match.ResourceRules, func(rule admissionv1.NamedRuleWithOperations) bool {
		hasGroups := slices.Contains(rule.APIGroups, "*") || !slices.ContainsFunc(groups, func(group string) bool { return !slices.Contains(rule.APIGroups, group) })
		return hasGroups && slices.Contains(rule.Operations, admissionv1.Update) &&
			slices.ContainsFunc(spellings, func(spelling string) bool { return slices.Contains(rule.Resources, spelling) })
	})
}

// isUnnamedStatus returns the condition that a request is for a status, and that the author's own rules don't match it.
func (r *Rule) isUnnamedStatus() string {
	var named []string
	for _, rule := range r.Spec.Match.ResourceRules {
		subresources := slices.DeleteFunc(slices.Clone(rule.Resources), func(name string) bool { return !strings.Contains(name, "/") })
		if len(subresources) > 0 && slices.Contains(rule.Operations, admissionv1.Update) {
			named = append(named, celFiles.Fill("isNamedSubresource", admissionv1.Rule{APIGroups: rule.APIGroups, Resources: subresources}))
		}
	}
	isStatus := celFiles.Fill("isStatus", nil)
	if len(named) == 0 {
		return isStatus
	}
	return isStatus + " && !(" + anyOf(named...) + ")"
}

// judgeStatuses extends a self-contained policy to the status updates that change metadata which one of its checks reads.
func (r *Rule) judgeStatuses(spec *admissionv1.ValidatingAdmissionPolicySpec, checks []string) {
	reads := r.reads(r.Spec.Keys, checks...)
	rules := r.statusRules(reads)
	if len(rules) == 0 {
		return
	}
	spec.MatchConstraints.ResourceRules = append(spec.MatchConstraints.ResourceRules, rules...)
	spec.MatchConditions = append(spec.MatchConditions, admissionv1.MatchCondition{
		Name: "not-only-a-status", Expression: "!(" + r.isUnnamedStatus() + ") || (\n" + r.statusChangesByRequester(reads) + ")",
	})
}
