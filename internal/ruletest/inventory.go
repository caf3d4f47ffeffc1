package ruletest

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/vapmirror/vapmirror/api/v1alpha1"
	"github.com/vapmirror/vapmirror/internal/input/kinds"
	"github.com/vapmirror/vapmirror/internal/input/manifest"
	"github.com/vapmirror/vapmirror/internal/list"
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
	for name, spec := range s.mirrors() {
		inventory := s.inventoryOf(c, name)
		if inventory.State == stateMissing || !isGiven(inventory) {
			continue
		}
		list, err := publish(spec, inventory, now)
		if err != nil {
			return nil, s.document.Errorf("spec", "the inventory %s, in the case %q: %w", name, c.Name, err)
		}
		lists = append(lists, published.List{Place: published.PlainPlace(name, spec.List), Spec: list})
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

// mirrors returns the kind and the match of each list that the rules and policies read. A mirror has one of each, so a
// lookup that disagrees with a later one refuses every key.
func (s *Suite) mirrors() map[string]v1alpha1.InventoryMirrorSpec {
	specOf := func(p *admissionv1.ValidatingAdmissionPolicy) v1alpha1.InventoryMirrorSpec {
		kind, _ := lint.KindRead(p)
		return v1alpha1.InventoryMirrorSpec{List: kind.OrDefault(), Match: lookup.MatchOf(p)}
	}
	byName, unbound := map[string]*admissionv1.ValidatingAdmissionPolicy{}, &admissionv1.ValidatingAdmissionPolicy{}
	for _, document := range s.policies {
		p := &admissionv1.ValidatingAdmissionPolicy{}
		if document.Kind == kinds.Policies.Kind && document.Decode(p) == nil {
			byName[p.Name] = p
			if _, readsList := lint.KindRead(p); readsList {
				unbound = p
			}
		}
	}
	mirrors := map[string]v1alpha1.InventoryMirrorSpec{}
	for _, document := range s.policies {
		var binding admissionv1.ValidatingAdmissionPolicyBinding
		if document.Kind != kinds.Bindings.Kind || document.Decode(&binding) != nil || binding.Spec.ParamRef == nil {
			continue
		}
		p := cmp.Or(byName[binding.Spec.PolicyName], &admissionv1.ValidatingAdmissionPolicy{})
		if name := cmp.Or(lint.MirrorOf(p, &binding), binding.Spec.ParamRef.Name); name != "" {
			mirrors[name] = specOf(p)
		}
	}
	for _, r := range s.rules {
		for _, l := range r.Lookups {
			mirrors[l.Mirror] = v1alpha1.InventoryMirrorSpec{List: l.List, Match: l.Match}
		}
	}
	if len(mirrors) == 0 {
		mirrors["inventory"] = specOf(unbound) // For a policy that comes with no binding.
	}
	return mirrors
}

// holdsList reports whether the files of the policies or of the state have a mirror's list, in any form.
func (s *Suite) holdsList(mirror string) bool {
	return slices.ContainsFunc(slices.Concat(s.policies, s.state), func(document *manifest.Document) bool {
		var object metav1.PartialObjectMetadata
		if document.Decode(&object) != nil {
			return false
		}
		place, isList := published.PlaceOf(&object)
		return isList && place.Name == mirror
	})
}
