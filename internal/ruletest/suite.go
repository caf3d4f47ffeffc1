// Package ruletest runs a file of cases against rules and policies.
package ruletest

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"slices"

	"github.com/vapmirror/vapmirror/api/v1alpha1"
	"github.com/vapmirror/vapmirror/internal/input/kinds"
	"github.com/vapmirror/vapmirror/internal/input/manifest"
	"github.com/vapmirror/vapmirror/internal/report"
	"github.com/vapmirror/vapmirror/internal/rule"
)

// Suite is a validated file of cases, with the rules, policies and state that it names.
type Suite struct {
	v1alpha1.RuleTest
	document        *manifest.Document
	version         kinds.Minor
	rules           []*rule.Rule
	policies, state []*manifest.Document
}

// Load reads a file of cases. given are all the documents that it was found among.
func Load(document *manifest.Document, given []*manifest.Document, version kinds.Minor) (*Suite, error) {
	s := &Suite{document: document, version: version}
	if err := document.DecodeStrict(v1alpha1.GroupVersion.String(), &s.RuleTest); err != nil {
		return nil, err
	}
	if err := s.validate(); err != nil {
		return nil, err
	}
	documents, err := s.load("spec.policies", s.Spec.Policies)
	if err != nil {
		return nil, err
	}
	around := mirrorsAround(document, documents, given)
	if s.rules, s.policies, err = rule.Extract(slices.Concat(documents, around), version); err != nil {
		return nil, err
	}
	s.policies = slices.DeleteFunc(s.policies, func(d *manifest.Document) bool { return slices.Contains(around, d) })
	if s.state, err = s.load("spec.state", s.Spec.State); err != nil {
		return nil, err
	}
	return s, s.requireInventory()
}

// requireInventory keeps a case from being rejected, and so from passing, only because no list was given.
func (s *Suite) requireInventory() error {
	for _, r := range s.rules {
		for _, l := range r.Lookups {
			lacksIt := func(c v1alpha1.TestCase) bool { return !isGiven(s.inventoryOf(c, l.Mirror)) }
			if i := slices.IndexFunc(s.Spec.Cases, lacksIt); i >= 0 && !s.holdsList(l.Mirror) {
				return s.document.FieldErrorf(fmt.Sprintf("spec.cases[%d]", i), "needs inventory.entries or inventory.state, here or for the whole file, since the rule %s has a lookup in %s", r.Metadata.Name, l.Mirror)
			}
		}
	}
	known := s.mirrors()
	err := s.checkInventories("spec", s.Spec.Inventories, known)
	for i, c := range s.Spec.Cases {
		err = cmp.Or(err, s.checkInventories(fmt.Sprintf("spec.cases[%d]", i), c.Inventories, known))
	}
	return err
}

func (s *Suite) checkInventories(path string, inventories map[string]v1alpha1.TestInventory, known map[string]v1alpha1.InventoryMirrorSpec) error {
	for _, name := range slices.Sorted(maps.Keys(inventories)) {
		if _, found := known[name]; !found {
			return s.document.FieldErrorf(path+".inventories."+name, "is no mirror that the policies read")
		}
		if !slices.Contains(states, inventories[name].State) {
			return s.document.FieldErrorf(path+".inventories."+name+".state", stateFault)
		}
	}
	return nil
}

const stateFault = "must be Confirmed, Stale, Narrowed, Expired or Missing"

func (s *Suite) load(field string, paths []string) ([]*manifest.Document, error) {
	var documents []*manifest.Document
	for i, path := range paths {
		if !filepath.IsAbs(path) {
			path = filepath.Dir(s.document.File) + string(filepath.Separator) + path
		}
		found, err := (&manifest.Loader{}).LoadValid(path)
		if err != nil {
			return nil, s.document.FieldErrorf(fmt.Sprintf("%s[%d]", field, i), "%w", err)
		}
		documents = append(documents, found...)
	}
	return documents, nil
}

func (s *Suite) validate() error {
	var faults []error
	require := func(holds bool, path, message string) {
		if !holds {
			faults = append(faults, s.document.FieldErrorf(path, "%s", message))
		}
	}
	require(len(s.Spec.Policies) > 0, "spec.policies", "must name the rule or the policies under test")
	require(len(s.Spec.Cases) > 0, "spec.cases", "must hold a case")
	require(slices.Contains(states, s.Spec.Inventory.State), "spec.inventory.state", stateFault)
	for i, c := range s.Spec.Cases {
		path := fmt.Sprintf("spec.cases[%d]", i)
		require(c.Name != "", path+".name", "is needed")
		require(slices.Contains(states, c.Inventory.State), path+".inventory.state", stateFault)
		require(slices.Contains([]report.Verdict{report.Admit, report.Warn, report.Reject}, report.Verdict(c.Expect.Verdict)), path+".expect.verdict", "must be admit, warn or reject")
		require(c.User != "" || len(c.Groups) == 0, path+".groups", "needs a user")
		checkOperation(c, path, require)
		object := manifest.FromJSON("", c.Object.Raw)
		require(object.Err == nil, path+".object", "must be an object with apiVersion and kind")
		if c.OldObject != nil {
			old := manifest.FromJSON("", c.OldObject.Raw)
			require(old.Kind == object.Kind && old.Name == object.Name && old.Namespace == object.Namespace, path+".oldObject", "must have the object's kind, namespace and name")
		}
	}
	return errors.Join(faults...)
}
