package rule

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/vapmirror/vapmirror/api/v1alpha1"
	"github.com/vapmirror/vapmirror/internal/input/kinds"
	"github.com/vapmirror/vapmirror/internal/input/manifest"
)

// Lookup is one lookup of a rule, with its defaults.
type Lookup struct {
	v1alpha1.NamedLookup
	rule *Rule
	// path and keysPath are where the lookup and its keys stand in the rule's file.
	path, keysPath string
}

// Rule returns the rule that the lookup is part of.
func (l Lookup) Rule() *Rule { return l.rule }

// String names the lookup in a message.
func (l Lookup) String() string {
	if l.Name == "" {
		return "the lookup of " + l.rule.Metadata.Name
	}
	return "the lookup " + l.Name + " of " + l.rule.Metadata.Name
}

// firstWithCIDR is the first Kubernetes version that accepts the cidr function in a new policy.
const firstWithCIDR kinds.Minor = 31

// OldestVersion returns the oldest Kubernetes version that has the CEL functions which we render the documents' lookups
// with. Only match CIDR needs a later version than the oldest that we support.
func OldestVersion(documents []*manifest.Document) kinds.Minor {
	beside := mirrorsIn(documents)
	for _, document := range documents {
		var r v1alpha1.SplitRule
		if !Is(document) || document.Decode(&r) != nil || beside.fillIn(&r) != nil { // Parse says what is wrong with it.
			continue
		}
		isCIDR := func(l v1alpha1.NamedLookup) bool { return l.Match == v1alpha1.MatchCIDR }
		if r.Spec.Lookup != nil && r.Spec.Lookup.Match == v1alpha1.MatchCIDR || slices.ContainsFunc(r.Spec.Lookups, isCIDR) {
			return max(firstWithCIDR, kinds.Oldest)
		}
	}
	return kinds.Oldest
}

func (c *checker) checkLookups(version kinds.Minor) {
	spec := &c.Spec
	c.require(spec.Lookup == nil || len(spec.Lookups) == 0, "spec.lookups", "can't go with spec.lookup, which is the short form of one lookup")
	if spec.Lookup != nil {
		c.Lookups = append(c.Lookups, Lookup{v1alpha1.NamedLookup{Keys: spec.Keys, RuleLookup: *spec.Lookup}, c.Rule, "spec.lookup", "spec.keys"})
	}
	for i, named := range spec.Lookups {
		path := fmt.Sprintf("spec.lookups[%d]", i)
		l := Lookup{named, c.Rule, path, path + ".keys"}
		if l.Keys == "" && spec.Keys != "" {
			l.Keys, l.keysPath = spec.Keys, "spec.keys"
		}
		c.requireValid(validation.IsDNS1123Label(l.Name), path+".name")
		// Otherwise the policy a-lookup-lookup, say, could be that of the rule a or of the rule a-lookup.
		c.require(!strings.Contains("-"+l.Name+"-", "-lookup-") && !strings.HasSuffix("-"+l.Name, "-self-contained"), path+".name",
			"can't have the word lookup or end in self-contained, since its policy could then replace another rule's")
		c.require(!slices.ContainsFunc(c.Lookups, func(earlier Lookup) bool { return earlier.Name == l.Name }), path+".name", "is that of an earlier lookup")
		c.Lookups = append(c.Lookups, l)
	}
	for i := range c.Lookups {
		c.checkLookup(&c.Lookups[i], version)
	}
}

var matchKinds = []v1alpha1.Match{v1alpha1.MatchExact, v1alpha1.MatchPrefix, v1alpha1.MatchImage, v1alpha1.MatchDomain, v1alpha1.MatchCIDR}

func (c *checker) checkLookup(l *Lookup, version kinds.Minor) {
	l.Enforce, l.When = cmp.Or(l.Enforce, v1alpha1.EnforceCluster), cmp.Or(l.When, v1alpha1.WhenRollout)
	l.List, l.Match = l.List.OrDefault(), l.Match.OrDefault()
	c.require(l.Keys != "", l.keysPath, "is needed for a lookup")
	c.requireValid(validation.IsDNS1123Subdomain(l.Mirror), l.path+".mirror")
	c.require(l.List == v1alpha1.KindAllowlist || l.denies(), l.path+".list", "must be Allowlist or Denylist")
	c.require(slices.Contains(matchKinds, l.Match), l.path+".match", "must be Exact, Prefix, Image, Domain or CIDR")
	c.require(l.Match != v1alpha1.MatchCIDR || version >= firstWithCIDR, l.path+".match", "CIDR needs the function cidr, which came in Kubernetes %s", firstWithCIDR)
	c.checkOnMissing(l)
	c.require(l.Enforce == v1alpha1.EnforceCluster || l.Enforce == v1alpha1.EnforcePipeline, l.path+".enforce", "must be Cluster or Pipeline")
	c.require(slices.Contains([]v1alpha1.When{v1alpha1.WhenRollout, v1alpha1.WhenNewKeys, v1alpha1.WhenAlways}, l.When), l.path+".when", "must be Rollout, NewKeys or Always")
	c.require(len(l.Exempt) == 0 || l.When != v1alpha1.WhenAlways, l.path+".exempt", "can't go with when: Always, which exempts nobody")

	for i := range l.Exempt {
		operator, path := &l.Exempt[i], fmt.Sprintf("%s.exempt[%d]", l.path, i)
		c.require(operator.User != "" && !strings.ContainsAny(operator.User, "\r\n"), path+".user", "must be a username")
		kind := kindOf(*operator)
		c.checkWorkloadKind(&kind, path)
		operator.Template = kind.Template
		c.require(c.covers(kind.Group, kind.Resource), path, "match.resourceRules must cover creates and updates of %s.%s, or nothing would check what this operator creates", kind.Resource, kind.Group)
	}
}

func (c *checker) checkOnMissing(l *Lookup) {
	allows, path := l.OnMissing == v1alpha1.OnMissingAllow, l.path+".onMissing"
	c.require(allows || l.OnMissing == "" || l.OnMissing == v1alpha1.OnMissingDeny, path, "must be Deny or Allow")
	if l.denies() {
		c.require(l.OnMissing != v1alpha1.OnMissingDeny, path, "can't be Deny for a Denylist, or every key would be refused")
		c.require(allows || l.Expression == "", l.path+".expression",
			"can't go with a Denylist, which refuses whatever an entry covers; choose the entries with the mirror's select.where, or add onMissing: Allow to let an entry approve its keys")
		return
	}
	c.require(!allows || l.Expression != "", path, "Allow needs an expression, or every key would pass; to refuse the listed keys, use list: Denylist")
	// An Allowlist finds only the entries that cover a whole key, and a key that it finds none for would be free.
	c.require(!allows || l.Match == v1alpha1.MatchExact, path,
		"Allow with match %s needs list: Denylist, here and on the mirror; otherwise a wildcard, a block or a digest would get round an entry", l.Match)
}

func (l Lookup) denies() bool { return l.List == v1alpha1.KindDenylist }

func kindOf(operator v1alpha1.ExemptOperator) v1alpha1.WorkloadKind {
	return v1alpha1.WorkloadKind{Group: operator.Group, Kind: operator.Kind, Resource: operator.Resource, Template: operator.Template}
}
