package waiver

import (
	"cmp"
	"errors"
	"slices"
	"strconv"
	"strings"

	admissionv1 "k8s.io/api/admissionregistration/v1"

	"github.com/vapmirror/vapmirror/api/v1alpha1"
	"github.com/vapmirror/vapmirror/internal/input/kinds"
	"github.com/vapmirror/vapmirror/internal/list/packed"
	"github.com/vapmirror/vapmirror/internal/lookup"
	"github.com/vapmirror/vapmirror/internal/report"
	"github.com/vapmirror/vapmirror/internal/rule"
)

type policy = admissionv1.ValidatingAdmissionPolicy

// Set holds the waivers of the rules and policies of one run.
type Set struct {
	files   []*File
	targets map[targetName]*target
}

type targetName struct {
	rule, policy string
}

// target is a rule or a plain policy, with its waivers.
type target struct {
	targetName
	checks   []check
	creators map[string]string
	files    []*File
	// workloads and matches are its custom workload kinds and its resource rules. groupsOf infers a waiver's group from
	// them.
	workloads []v1alpha1.WorkloadKind
	matches   []admissionv1.NamedRuleWithOperations
}

// check is what a waiver can be limited to: one validation, or a whole lookup.
type check struct {
	// policy is the name of the check's policy, without the suffix that a packed list adds.
	policy     string
	validation int
	// name is the author's, if there is one.
	name string
	// causes is the number of a lookup's validations.
	causes int
}

// wholeLookup is the value of check.validation for a lookup, which counts as one check. A lookup has one validation for
// each cause of refusal, and a waiver may still name a single one, as POLICY/INDEX.
const wholeLookup = -1

// String returns what a new waiver writes in its check field: the author's name for the check, if there is one.
func (c check) String() string {
	if c.validation == wholeLookup {
		return cmp.Or(c.name, c.policy)
	}
	return cmp.Or(c.name, c.policy+"/"+strconv.Itoa(c.validation))
}

func (c check) isWaivedBy(w v1alpha1.Waiver) bool {
	policyName, index, _ := strings.Cut(w.Check, "/")
	if c.validation == wholeLookup {
		cause, err := strconv.Atoi(index)
		isCause := err == nil && index == strconv.Itoa(cause) && cause >= 0 && cause < c.causes
		return w.Check == "" || w.Check == c.name || w.Check == c.policy || policyName == c.policy && isCause
	}
	return w.Key == "" && (w.Check == "" || w.Check == c.name || policyName == c.policy && index == strconv.Itoa(c.validation))
}

// NewSet pairs files with the rules and the plain policies that they name. It is an error if one names none of them.
func NewSet(files []*File, rules []*rule.Rule, plain []*policy) (*Set, error) {
	s := &Set{files: files, targets: map[targetName]*target{}}
	for _, r := range rules {
		s.targets[targetName{rule: r.Metadata.Name}] = ruleTarget(r)
	}
	for _, p := range plain {
		s.targets[targetName{policy: p.Name}] = &target{targetName: targetName{policy: p.Name}, checks: checksOf(p), creators: map[string]string{}, matches: resourceRulesOf(p)}
	}
	var errs []error
	for _, f := range files {
		t := s.targets[targetName{f.Spec.Rule, f.Spec.Policy}]
		switch {
		case t != nil:
			errs = append(errs, t.add(f))
		case f.Spec.Rule != "":
			errs = append(errs, f.Document.FieldErrorf("spec.rule", "there is no SplitRule %q among the files that were given", f.Spec.Rule))
		default:
			errs = append(errs, f.Document.FieldErrorf("spec.policy", "there is no plain policy %q among the files and bundles that were given", f.Spec.Policy))
		}
	}
	return s, errors.Join(errs...)
}

func ruleTarget(r *rule.Rule) *target {
	t := &target{targetName: targetName{rule: r.Metadata.Name}, creators: map[string]string{}, workloads: r.CustomKinds(), matches: r.Spec.Match.ResourceRules}
	for i, own := range r.Spec.SelfContained {
		t.checks = append(t.checks, check{policy: r.PolicyName(v1alpha1.HalfSelfContained, ""), validation: i, name: own.Name})
	}
	for _, l := range r.Lookups {
		t.checks = append(t.checks, check{policy: l.PolicyName(), validation: wholeLookup, name: l.Name, causes: len(l.Spec().Causes())})
		for _, operator := range l.Exempt {
			t.creators[operator.Kind+"."+operator.Group] = operator.User
		}
	}
	return t
}

func checksOf(p *policy) (checks []check) {
	if lookup.Is(p) {
		return []check{{policy: packed.PlainPolicyName(p.Name), validation: wholeLookup, causes: len(p.Spec.Validations)}}
	}
	for i := range p.Spec.Validations {
		checks = append(checks, check{policy: packed.PlainPolicyName(p.Name), validation: i})
	}
	return checks
}

func (t *target) add(f *File) error {
	type scope struct {
		kinds.Identity
		check, key string
	}
	seen, faults := map[scope]bool{}, &faults{document: f.Document}
	for kind, user := range f.Spec.Creators {
		faults.require(cmp.Or(t.creators[kind], user) == user, "spec.creators", "%s is created by %s elsewhere", kind, t.creators[kind])
		t.creators[kind] = user
	}
	t.fillInGroups(f, faults)
	for _, w := range t.entries() {
		seen[scope{IdentityOf(w), w.Check, w.Key}] = true
	}
	for i, w := range f.Spec.Entries {
		own := scope{IdentityOf(w), w.Check, w.Key}
		faults.require(!seen[own], EntryPath(i), "repeats an earlier waiver, and the later end would win unnoticed")
		seen[own] = true
		keyless := w
		keyless.Key = ""
		if !t.waivesAnyCheck(keyless) {
			faults.require(false, EntryPath(i)+".check", "there is no check %q; there are %s", w.Check, t.checkNames())
		} else {
			faults.require(t.waivesAnyCheck(w), EntryPath(i)+".key", "only a lookup has keys")
		}
	}
	t.files = append(t.files, f)
	faults.require(len(seen) <= MaxEntries, "spec.entries", tooMany, len(seen), MaxEntries)
	return errors.Join(faults.found...)
}

func (t *target) waivesAnyCheck(w v1alpha1.Waiver) bool {
	return slices.ContainsFunc(t.checks, func(c check) bool { return c.isWaivedBy(w) })
}

func (t *target) checkNames() string {
	var names []string
	for _, c := range t.checks {
		names = append(names, c.String())
	}
	return report.Some(names, 10)
}

func (t *target) entries() (entries []v1alpha1.Waiver) {
	for _, f := range t.files {
		entries = append(entries, f.Spec.Entries...)
	}
	return entries
}

// Files returns the files of the set.
func (s *Set) Files() []*File { return s.files }

// targetOf returns the target whose waivers apply to a policy: the policy itself if a Waivers file names it, or else the
// rule that it was rendered from, or else the policy with no waivers. It is nil if the set has neither.
func (s *Set) targetOf(p *policy) *target {
	own := s.targets[targetName{policy: p.Name}]
	if own != nil && len(own.files) > 0 {
		return own
	}
	return cmp.Or(s.targets[targetName{rule: p.Labels[v1alpha1.RuleLabel]}], own)
}

// checksIn returns the checks that one of the target's policies has.
func (t *target) checksIn(policyName string) []check {
	return slices.DeleteFunc(slices.Clone(t.checks), func(c check) bool { return c.policy != packed.PlainPolicyName(policyName) })
}
