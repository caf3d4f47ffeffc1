package kyverno

import (
	"slices"
	"strings"

	"github.com/vapmirror/vapmirror/internal/importer/kyverno/match"
	"github.com/vapmirror/vapmirror/internal/importer/kyverno/source"
)

const controllersAnnotation = "pod-policies.kyverno.io/autogen-controllers"

// variant is a rule with the kinds that one policy judges.
type variant struct {
	source.Rule
	// path is the place of the rule that the author wrote.
	path string
	// targets are the controllers whose template is judged, and withPods says that Pods are judged beside them.
	targets  []controller
	withPods bool
	// copies are the rules that Kyverno has in its place. An exception names each by itself.
	copies []ruleCopy
}

type ruleCopy struct {
	name string
	// kinds are nil if the copy is the only one.
	kinds []string
}

func hasPod(kinds []string) bool {
	return slices.ContainsFunc(kinds, func(text string) bool {
		kind, _ := match.ParseKind(text)
		return kind.Name == "Pod"
	})
}

func kindsIn(m source.Match) []string {
	var kinds []string
	for _, filter := range m.Filters() {
		kinds = append(kinds, filter.Resources.Kinds...)
	}
	return kinds
}

// ruleControllers returns those for which Kyverno repeats a policy's rules. One rule that goes by names, labels or
// annotations, or that has Pods among other kinds, turns that off for all.
func ruleControllers(policy source.Object[source.Policy]) ([]controller, error) {
	isNeeded := false
	for _, rule := range policy.Spec.Rules {
		for _, m := range []source.Match{rule.Match, rule.Exclude} {
			for _, filter := range slices.Concat([]source.Filter{m.Filter}, m.Any, m.All) {
				kinds := filter.Resources.Kinds
				if filter.Resources.ReadsObject() || len(kinds) > 1 && hasPod(kinds) {
					return nil, nil
				}
				isNeeded = isNeeded || slices.Contains(kinds, "Pod") ||
					slices.ContainsFunc(controllers, func(c controller) bool { return slices.Contains(kinds, c.kind) })
			}
		}
	}
	annotation, isNamed := policy.Metadata.Annotations[controllersAnnotation]
	switch {
	case !isNeeded || annotation == "none" || isNamed && annotation == "":
		return nil, nil
	case !isNamed:
		return controllers, nil
	}
	named := strings.Split(annotation, ",")
	for _, name := range named {
		if name != "Pod" && !slices.ContainsFunc(controllers, func(c controller) bool { return c.kind == name }) {
			return nil, source.Faultf("metadata.annotations["+controllersAnnotation+"]", "%q is not one of Pods' built-in controllers", name)
		}
	}
	return slices.DeleteFunc(slices.Clone(controllers), func(c controller) bool { return !slices.Contains(named, c.kind) }), nil
}

// variantsOf returns a rule and its copies for controllers: as one variant if the rule is only about Pods.
func variantsOf(rule source.Rule, path string, targets []controller) []variant {
	own := variant{Rule: rule, path: path, copies: []ruleCopy{{name: rule.Name}}}
	matched, excluded := kindsIn(rule.Match), kindsIn(rule.Exclude)
	if len(targets) == 0 || !hasPod(matched) || len(excluded) > 0 && !hasPod(excluded) {
		return []variant{own}
	}
	var copies []variant
	for _, forCronJobs := range []bool{false, true} {
		if some := slices.DeleteFunc(slices.Clone(targets), func(c controller) bool { return c.isCronJob() != forCronJobs }); len(some) > 0 {
			copies = append(copies, copyFor(rule, path, some))
		}
	}
	if slices.ContainsFunc(slices.Concat(matched, excluded), func(kind string) bool { return kind != "Pod" && kind != "v1/Pod" }) {
		return append([]variant{own}, copies...)
	}
	own.targets, own.withPods = targets, true
	own.copies[0].kinds = slices.Compact(slices.Sorted(slices.Values(matched)))
	for _, other := range copies {
		own.copies = append(own.copies, ruleCopy{other.Name, selectors(other.targets)})
	}
	widen := func(kinds []string) []string {
		if len(kinds) == 0 {
			return nil
		}
		return slices.Concat(kinds, selectors(targets))
	}
	own.Match, own.Exclude = rule.Match.WithKinds(widen), rule.Exclude.WithKinds(widen)
	return []variant{own}
}

func selectors(targets []controller) []string {
	var kinds []string
	for _, target := range targets {
		kinds = append(kinds, target.selector())
	}
	return kinds
}

// copyFor takes CronJobs alone, or only other controllers.
func copyFor(rule source.Rule, path string, targets []controller) variant {
	prefix := "autogen-"
	if targets[0].isCronJob() {
		prefix = "autogen-cronjob-"
	}
	change := func(kinds []string) []string {
		if hasPod(kinds) || len(kinds) > 0 && targets[0].isCronJob() {
			return selectors(targets)
		}
		// A filter for other kinds stays in the copy, but Kyverno only asks the copy about the controllers.
		kept := slices.DeleteFunc(slices.Clone(targets), func(c controller) bool {
			return !slices.ContainsFunc(kinds, func(text string) bool {
				kind, _ := match.ParseKind(text)
				return kind.Covers(c.group, "v1", c.kind) && kind.Subresource == ""
			})
		})
		if len(kinds) > 0 && len(kept) == 0 {
			return []string{match.NoKind}
		}
		return selectors(kept)
	}
	name := prefix + rule.Name
	rule.Name, rule.Match, rule.Exclude = name[:min(len(name), 63)], rule.Match.WithKinds(change), rule.Exclude.WithKinds(change)
	return variant{Rule: rule, path: path, targets: targets, copies: []ruleCopy{{name: rule.Name}}}
}
