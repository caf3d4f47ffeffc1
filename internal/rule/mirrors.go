package rule

import (
	"cmp"
	"errors"
	"slices"

	"github.com/vapmirror/vapmirror/api/v1alpha1"
	"github.com/vapmirror/vapmirror/internal/input/kinds"
	"github.com/vapmirror/vapmirror/internal/input/manifest"
)

// mirror is what a lookup must have in common with the InventoryMirror that it reads.
type mirror struct {
	list     v1alpha1.ListKind
	match    v1alpha1.Match
	document *manifest.Document
	// err is set if the mirror's list and match can't be told. That matters only to a rule that reads the mirror.
	err error
}

// mirrors are the InventoryMirrors that were given beside the rules, by name.
type mirrors map[string]mirror

// IsMirror reports whether a document is an InventoryMirror.
func IsMirror(document *manifest.Document) bool {
	return document.GroupVersionKind().GroupKind() == kinds.Mirrors.GroupKind()
}

func mirrorsIn(documents []*manifest.Document) mirrors {
	found := mirrors{}
	for _, document := range documents {
		if !IsMirror(document) {
			continue
		}
		m := readMirror(document)
		earlier, isRepeat := found[document.Name]
		switch {
		case earlier.err != nil:
			continue
		case isRepeat && m.err == nil && (earlier.list != m.list || earlier.match != m.match):
			m.err = document.Errorf("", "the mirror %s has another list or match at %s, so a lookup can't agree with both", document.Name, earlier.document.Place())
		}
		found[document.Name] = m
	}
	return found
}

// readMirror reads only the two fields, since a deployer may yet fill in the others.
func readMirror(document *manifest.Document) mirror {
	var written struct {
		Spec struct {
			List  v1alpha1.ListKind `json:"list"`
			Match v1alpha1.Match    `json:"match"`
		} `json:"spec"`
	}
	err := document.Decode(&written)
	m := mirror{list: written.Spec.List.OrDefault(), match: written.Spec.Match.OrDefault(), document: document}
	switch {
	case err != nil:
		m.err = document.Errorf("", "%w", err)
	case m.list != v1alpha1.KindAllowlist && m.list != v1alpha1.KindDenylist:
		m.err = document.FieldErrorf("spec.list", "must be Allowlist or Denylist")
	case !slices.Contains(matchKinds, m.match):
		m.err = document.FieldErrorf("spec.match", "must be Exact, Prefix, Image, Domain or CIDR")
	}
	return m
}

// fillIn gives each lookup the list and the match of its mirror, where the rule is silent.
func (all mirrors) fillIn(r *v1alpha1.SplitRule) error {
	var lookups []*v1alpha1.RuleLookup
	if r.Spec.Lookup != nil {
		lookups = append(lookups, r.Spec.Lookup)
	}
	for i := range r.Spec.Lookups {
		lookups = append(lookups, &r.Spec.Lookups[i].RuleLookup)
	}
	for _, l := range lookups {
		m := all[l.Mirror]
		if m.err != nil {
			return m.err
		}
		l.List, l.Match = cmp.Or(l.List, m.list), cmp.Or(l.Match, m.match)
	}
	return nil
}

// requireAgreement refuses each lookup whose list or match isn't its mirror's.
func (all mirrors) requireAgreement(r *Rule) error {
	const differs = "is %s, but the mirror %s at %s has %s, so every key would be refused; leave it out to take the mirror's"
	var faults []error
	for _, l := range r.Lookups {
		m, isGiven := all[l.Mirror]
		if isGiven && l.List != m.list {
			faults = append(faults, r.Document.FieldErrorf(l.path+".list", differs, l.List, l.Mirror, m.document.Place(), m.list))
		}
		if isGiven && l.Match != m.match {
			faults = append(faults, r.Document.FieldErrorf(l.path+".match", differs, l.Match, l.Mirror, m.document.Place(), m.match))
		}
	}
	return errors.Join(faults...)
}
