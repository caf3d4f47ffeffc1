// Package rule turns a SplitRule into policies and bindings. It also sorts any policy's validations into two halves: the
// self-contained ones, and those that need a list.
package rule

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/vapmirror/vapmirror/api/v1alpha1"
	"github.com/vapmirror/vapmirror/internal/input/kinds"
	"github.com/vapmirror/vapmirror/internal/input/manifest"
	"github.com/vapmirror/vapmirror/internal/rule/expr"
)

// Kind is the kind of a rule's file.
const Kind = "SplitRule"

// Rule is a SplitRule that has its defaults and has been validated.
type Rule struct {
	v1alpha1.SplitRule
	Document *manifest.Document
	// Lookups are those of spec.lookups, or the one of spec.lookup, which has no name.
	Lookups []Lookup
}

// Is reports whether a document is meant as a rule.
func Is(document *manifest.Document) bool {
	return document.Kind == Kind && document.GroupVersionKind().Group == v1alpha1.GroupVersion.Group
}

// Parse reads a rule whose expressions must compile on a Kubernetes version. Its error names each
// fault with its file, line and column.
func Parse(document *manifest.Document, version kinds.Minor) (*Rule, error) {
	return parse(document, version, nil)
}

func parse(document *manifest.Document, version kinds.Minor, beside mirrors) (*Rule, error) {
	r := &Rule{Document: document}
	if err := document.DecodeStrict(v1alpha1.GroupVersion.String(), &r.SplitRule); err != nil {
		return nil, err
	}
	if err := beside.fillIn(&r.SplitRule); err != nil {
		return nil, err
	}
	c := &checker{Rule: r, templates: map[string]string{}}
	c.checkActions()
	c.checkMatch()
	c.checkNamespaces()
	c.checkConditionNames()
	c.checkImageAnnotations()
	c.checkLookups(version)
	c.checkNames()
	if len(c.faults) == 0 {
		c.checkExpressions(version)
		c.nameLaterVersion(version)
	}
	if err := errors.Join(c.faults...); err != nil {
		return nil, err
	}
	return r, nil
}

// checker fills in a rule's defaults and gathers its faults.
type checker struct {
	*Rule
	faults []error
	// templates holds the path of the Pod template of each custom kind that was named so far.
	templates map[string]string
}

func (c *checker) require(holds bool, path, format string, args ...any) {
	if !holds {
		c.faults = append(c.faults, c.Document.FieldErrorf(path, format, args...))
	}
}

func (c *checker) requireValid(problems []string, path string) {
	c.require(len(problems) == 0, path, "%s", strings.Join(problems, "; "))
}

func (c *checker) checkMatch() {
	spec := &c.Spec
	c.requireValid(validation.IsDNS1123Label(c.Metadata.Name), "metadata.name")
	c.require(len(spec.SelfContained) > 0 || spec.Lookup != nil || len(spec.Lookups) > 0, "spec", "needs selfContained, a lookup or both")
	c.require(spec.Match.Workloads != (len(spec.Match.ResourceRules) > 0), "spec.match", "needs either workloads: true or resourceRules")
	c.require(spec.Match.Workloads || len(spec.Match.WorkloadKinds) == 0, "spec.match.workloadKinds", "needs workloads: true")
	for i := range spec.Match.WorkloadKinds {
		c.checkWorkloadKind(&spec.Match.WorkloadKinds[i], fmt.Sprintf("spec.match.workloadKinds[%d]", i))
	}
	for i := range spec.Match.ResourceRules {
		rule, path := &spec.Match.ResourceRules[i], fmt.Sprintf("spec.match.resourceRules[%d]", i)
		c.require(len(rule.APIGroups) > 0 && len(rule.APIVersions) > 0 && len(rule.Resources) > 0, path, "needs apiGroups, apiVersions and resources")
		c.checkOperations(rule, path)
	}
}

// checkNames requires the rule's checks and lookups to have distinct names, since a waiver refers to one by its name.
func (c *checker) checkNames() {
	taken := map[string]bool{}
	for _, l := range c.Lookups {
		taken[l.Name], taken[l.PolicyName()] = true, true
	}
	for i, check := range c.Spec.SelfContained {
		if check.Name != "" {
			path := fmt.Sprintf("spec.selfContained[%d].name", i)
			c.requireValid(validation.IsDNS1123Label(check.Name), path)
			c.require(!taken[check.Name], path, "is also the name of another check or lookup")
			taken[check.Name] = true
		}
	}
}

// checkWorkloadKind checks a custom kind, and under match.workloads gives its template the default path.
func (c *checker) checkWorkloadKind(kind *v1alpha1.WorkloadKind, path string) {
	c.require(!kinds.IsBuiltinGroup(kind.Group), path+".group", "must be the group of the operator's own kind")
	c.requireValid(validation.IsDNS1123Subdomain(kind.Group), path+".group")
	c.requireValid(validation.IsDNS1123Label(kind.Resource), path+".resource")
	c.require(expr.IsName(kind.Kind), path+".kind", "must be the kind that the operator creates from")
	if !c.Spec.Match.Workloads {
		return
	}
	name := kind.Resource + "." + kind.Group
	kind.Template = cmp.Or(kind.Template, c.templates[name], "spec.template")
	isPath := !slices.ContainsFunc(strings.Split(kind.Template, "."), func(field string) bool { return !expr.IsName(field) })
	c.require(isPath, path+".template", "must be a path of fields, such as spec.template")
	earlier := cmp.Or(c.templates[name], kind.Template)
	c.require(earlier == kind.Template, path+".template", "differs from %s, which this rule gives the same kind; a second template needs a second rule", earlier)
	c.templates[name] = earlier
}
