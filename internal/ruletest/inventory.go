package ruletest

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	admissionv1 "k8s.io/api/admissionregistration/v1"

	"github.com/vapmirror/vapmirror/api/v1alpha1"
	"github.com/vapmirror/vapmirror/internal/input/kinds"
	"github.com/vapmirror/vapmirror/internal/list"
	"github.com/vapmirror/vapmirror/internal/list/packed"
	"github.com/vapmirror/vapmirror/internal/list/pattern"
	"github.com/vapmirror/vapmirror/internal/lookup"
	"github.com/vapmirror/vapmirror/internal/operator/mirror"
	"github.com/vapmirror/vapmirror/internal/preflight/published"
	"github.com/vapmirror/vapmirror/internal/rule/lint"
)

const (
	stateExpired = "Expired"
	stateMissing = "Missing"
	testLease    = 10 * time.Minute
)

var states = []string{"", string(v1alpha1.StateConfirmed), string(v1alpha1.StateStale), string(v1alpha1.StateNarrowed), stateExpired, stateMissing}

// inventoryOf returns one mirror's inventory in a case. Each field is taken from the most specific place that sets it:
// a case before the file, and the mirror's own name before the default.
func (s *Suite) inventoryOf(c v1alpha1.TestCase, name string) (merged v1alpha1.TestInventory) {
	for _, layer := range []v1alpha1.TestInventory{s.Spec.Inventory, s.Spec.Inventories[name], c.Inventory, c.Inventories[name]} {
		merged.State = cmp.Or(layer.State, merged.State)
		if layer.Entries != nil {
			merged.Entries = layer.Entries
		}
		if layer.Keep != nil {
			merged.Keep = layer.Keep
		}
	}
	return merged
}

func isGiven(inventory v1alpha1.TestInventory) bool {
	return inventory.Entries != nil || inventory.State != ""
}

// lists returns what the controller would have published for a case, under each name that a binding asks for.
func (s *Suite) lists(c v1alpha1.TestCase, now time.Time) (lists []published.List, err error) {
	for name, read := range s.mirrors() {
		inventory := s.inventoryOf(c, name)
		if inventory.State == stateMissing || !isGiven(inventory) {
			continue
		}
		list, err := publish(read.spec, inventory, now)
		if err != nil {
			return nil, s.document.Errorf("spec", "the inventory %s, in the case %q: %w", name, c.Name, err)
		}
		for _, place := range read.places {
			lists = append(lists, published.List{Place: place, Spec: list})
		}
	}
	return lists, nil
}

func publish(spec v1alpha1.InventoryMirrorSpec, inventory v1alpha1.TestInventory, now time.Time) (*list.Spec, error) {
	entries := v1alpha1.Entries{}
	for key, attributes := range inventory.Entries {
		if attributes.Raw == nil { // A key with nothing after its colon.
			attributes.Raw = []byte("{}")
		}
		normal, err := pattern.Parse(spec.Match, key)
		if _, repeated := entries[normal]; repeated {
			err = fmt.Errorf("two entries both mean %q", normal)
		}
		if err != nil {
			return nil, err
		}
		entries[normal] = attributes
	}
	for _, key := range inventory.Keep {
		if _, err := pattern.Normalize(spec.Match, key); err != nil {
			return nil, err
		}
	}
	spec.MaxStaleness.Duration, spec.OnUnconfirmed.Keep = testLease, inventory.Keep
	confirmedAt, narrowed := now.Add(-testLease/2), inventory.State == string(v1alpha1.StateNarrowed)
	if narrowed || inventory.State == stateExpired {
		confirmedAt = now.Add(-2 * testLease)
	}
	list := mirror.FirstDecision(&spec, mirror.Poll{Start: confirmedAt, Entries: pattern.FoldEntries(spec.Match, entries)}).List
	if narrowed {
		list = mirror.Narrow(spec.List, list)
	}
	return list, nil
}

// mirrorRead is the kind and the match of a list, and the places in which the rules and policies look for it.
type mirrorRead struct {
	spec   v1alpha1.InventoryMirrorSpec
	places []published.Place
}

// mirrors returns the lists that the rules and policies read.
func (s *Suite) mirrors() map[string]mirrorRead {
	mirrors := map[string]mirrorRead{}
	add := func(place published.Place, match v1alpha1.Match) {
		// A mirror has one kind of list, so a lookup of the other kind finds none.
		others := slices.DeleteFunc(mirrors[place.Name].places, func(p published.Place) bool { return p == place || p.Kind != place.Kind })
		mirrors[place.Name] = mirrorRead{v1alpha1.InventoryMirrorSpec{List: place.Kind, Match: match}, append(others, place)}
	}
	plain := func(name string, p *admissionv1.ValidatingAdmissionPolicy) published.Place {
		kind, _ := lint.TakesList(p)
		return published.PlaceOf(name, packed.ShapeOf(kind, nil), "")
	}
	byName, unbound := map[string]*admissionv1.ValidatingAdmissionPolicy{}, &admissionv1.ValidatingAdmissionPolicy{}
	for _, document := range s.policies {
		p := &admissionv1.ValidatingAdmissionPolicy{}
		if document.Kind == kinds.Policies.Kind && document.Decode(p) == nil {
			if _, readsList := lint.ShapeRead(p); readsList {
				byName[p.Name], unbound = p, p
			}
		}
	}
	for _, document := range s.policies {
		var binding admissionv1.ValidatingAdmissionPolicyBinding
		if document.Kind == kinds.Bindings.Kind && document.Decode(&binding) == nil && binding.Spec.ParamRef != nil && binding.Spec.ParamRef.Name != "" {
			p := cmp.Or(byName[binding.Spec.PolicyName], &admissionv1.ValidatingAdmissionPolicy{})
			place, reads := published.PlaceRead(p, &binding)
			if !reads {
				place = plain(binding.Spec.ParamRef.Name, p)
			}
			add(place, lookup.MatchOf(p))
		}
	}
	for _, r := range s.rules {
		for _, l := range r.Lookups {
			add(published.PlaceOf(l.Mirror, l.Shape(), ""), l.Match)
		}
	}
	if len(mirrors) == 0 {
		add(plain("inventory", unbound), lookup.MatchOf(unbound)) // For a policy that comes with no binding.
	}
	return mirrors
}
