package apiserver

import (
	"slices"
	"strings"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/utils/ptr"

	"github.com/vapmirror/vapmirror/internal/input/cluster"
	"github.com/vapmirror/vapmirror/internal/input/kinds"
	"github.com/vapmirror/vapmirror/internal/input/manifest"
	"github.com/vapmirror/vapmirror/internal/input/workload"
	"github.com/vapmirror/vapmirror/internal/report"
)

// Undiscovered returns a gap for each API group that a policy names and whose kinds the server couldn't list.
func (e *Evaluator) Undiscovered() (gaps []report.Gap) {
	for groupVersion, err := range e.cache.Unavailable {
		if slices.ContainsFunc(e.rules(), func(rule admissionv1.Rule) bool { return namesGroup(rule, groupVersion.Group) }) {
			gaps = append(gaps, report.Gap{Grade: report.NotChecked, About: report.AboutKind, What: groupVersion.String(), Reason: "its kinds can't be discovered: " + err.Error()})
		}
	}
	return gaps
}

// MayJudge reports whether a policy could match a document, or its Pods, if its kind were served.
func (e *Evaluator) MayJudge(document *manifest.Document) bool {
	guess := cluster.Guess(document)
	return len(e.workloads.Find(guess.GroupKind())) > 0 || slices.ContainsFunc(e.rules(), func(rule admissionv1.Rule) bool {
		named := slices.ContainsFunc(rule.Resources, func(plural string) bool { return plural == guess.Plural || strings.HasPrefix(plural, "*") })
		return namesGroup(rule, guess.Group) && (named || !kinds.HasRegularPlurals(guess.Group))
	})
}

// Guess returns the resource that a document of an unknown kind is taken to be. Policies name a kind by its plural and
// scope, which only its CRD gives. So if a policy's rule has a plural that fits the kind's name, that rule's plural and
// scope are used.
func (e *Evaluator) Guess(document *manifest.Document) kinds.Resource {
	guess, singular := cluster.Guess(document), strings.ToLower(document.Kind)
	if known := e.workloads.Find(guess.GroupKind()); len(known) > 0 {
		guess.Plural, guess.Namespaced = known[0].Plural, true
		return guess
	}
	plurals := []string{guess.Plural, singular + "s", singular + "es", singular}
	for _, rule := range e.rules() {
		if !namesGroup(rule, guess.Group) {
			continue
		}
		if i := slices.IndexFunc(plurals, func(plural string) bool { return slices.Contains(rule.Resources, plural) }); i >= 0 {
			guess.Plural = plurals[i]
			// Kustomize gives a namespace to every kind that it doesn't know, so the rule's scope is better evidence
			// than the object's namespace.
			guess.Namespaced = guess.Namespaced && ptr.Deref(rule.Scope, admissionv1.AllScopes) != admissionv1.ClusterScope
		} else if !slices.Contains(rule.Resources, "*") {
			continue
		}
		if ptr.Deref(rule.Scope, admissionv1.AllScopes) == admissionv1.NamespacedScope {
			guess.Namespaced = true
		}
	}
	return guess
}

// UnknownPlurals returns a gap for each kind whose plural is a guess that may be wrong: a policy names a plural in the
// kind's group that no known kind has, and may mean this one.
func (e *Evaluator) UnknownPlurals() (gaps []report.Gap) {
	for _, resource := range e.cache.Catalog.All() {
		unserved := func(plural string) bool {
			return !strings.ContainsAny(plural, "*/") && len(e.cache.Catalog.Versions(schema.GroupResource{Group: resource.Group, Resource: plural})) == 0
		}
		mayMeanIt := func(rule admissionv1.Rule) bool {
			return slices.Contains(rule.APIGroups, resource.Group) && slices.ContainsFunc(rule.Resources, unserved)
		}
		// A policy that names the guessed plural shows the guess to be right.
		confirmed := func(rule admissionv1.Rule) bool {
			return namesGroup(rule, resource.Group) && slices.Contains(rule.Resources, resource.Plural)
		}
		named := slices.ContainsFunc(e.workloads.Find(resource.GroupKind()), func(kind workload.Kind) bool { return kind.Plural == resource.Plural })
		if resource.Guessed && !named && !kinds.HasRegularPlurals(resource.Group) && slices.ContainsFunc(e.rules(), mayMeanIt) && !slices.ContainsFunc(e.rules(), confirmed) {
			gaps = append(gaps, report.Gap{
				Grade: report.NotChecked, About: report.AboutKind, What: resource.GroupKind().String(), Kind: resource.Kind,
				Reason: "a policy may match it, but its plural is unknown; add its CRD to the state",
			})
		}
	}
	return gaps
}

func (e *Evaluator) rules() (rules []admissionv1.Rule) {
	for _, p := range e.policies {
		for _, rule := range ptr.Deref(p.Definition.Spec.MatchConstraints, admissionv1.MatchResources{}).ResourceRules {
			rules = append(rules, rule.Rule)
		}
	}
	return rules
}

func namesGroup(rule admissionv1.Rule, group string) bool {
	return slices.Contains(rule.APIGroups, group) || slices.Contains(rule.APIGroups, "*")
}
