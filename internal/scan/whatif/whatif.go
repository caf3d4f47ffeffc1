// Package whatif works out how the published lists would change if an inventory withdrew a key or went down.
package whatif

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/vapmirror/vapmirror/api/v1alpha1"
	"github.com/vapmirror/vapmirror/internal/apiserver/cache"
	"github.com/vapmirror/vapmirror/internal/input/kinds"
	"github.com/vapmirror/vapmirror/internal/list"
	"github.com/vapmirror/vapmirror/internal/list/pattern"
	"github.com/vapmirror/vapmirror/internal/operator/mirror"
	"github.com/vapmirror/vapmirror/internal/preflight/published"
	"github.com/vapmirror/vapmirror/internal/report"
)

// WhatIf is a change of the inventories to assume.
type WhatIf struct {
	// Withdraw are entries to take out of every list, or keys to take out of the entries that cover them.
	Withdraw []string
	// Outage ends every lease, with what each mirror does then.
	Outage bool
	// At is the time to judge at. Until then each mirror whose lease runs now is taken to go on confirming its list.
	At time.Time
}

// IsSet reports whether anything is to be assumed.
func (w WhatIf) IsSet() bool { return w.ChangesLists() || !w.At.IsZero() }

// ChangesLists reports whether more than the passing of time is to be assumed.
func (w WhatIf) ChangesLists() bool { return w.Outage || len(w.Withdraw) > 0 }

func (w WhatIf) String() string {
	var parts []string
	if len(w.Withdraw) > 0 {
		parts = append(parts, "the withdrawal of "+strings.Join(w.Withdraw, ", "))
	}
	if w.Outage {
		parts = append(parts, "an outage of every inventory, past maxStaleness")
	}
	if !w.At.IsZero() {
		parts = append(parts, "that it is "+w.At.Format(time.RFC3339))
	}
	return strings.Join(parts, " and ")
}

// Changes returns what the controller would publish in place of the lists, which it modifies. The gaps are for the lists
// that can't be changed, and for the mirrors, which say what each does in an outage, if they can't be read.
func (w WhatIf) Changes(ctx context.Context, c *cache.Cache, lists []published.List) (changes cache.Changes, gaps []report.Gap, err error) {
	changes.Time = w.At
	edited := map[published.Place]bool{}
	for _, key := range w.Withdraw {
		found := false
		for _, list := range lists {
			if withdraw(list, key) {
				found, edited[list.Place] = true, true
			}
		}
		if !found {
			return changes, nil, fmt.Errorf("no list holds the key %q, so it can't be withdrawn", key)
		}
	}
	mirrors, err := listAs[v1alpha1.InventoryMirror](ctx, c, kinds.Mirrors)
	if err != nil {
		gaps = append(gaps, report.Gap{
			Grade: report.LeftOut, About: report.AboutState, What: kinds.Mirrors.String(),
			Reason: "each was taken to narrow and to write no ConfigMap, since they couldn't be read: " + err.Error(),
		})
	}
	for _, m := range mirrors {
		target := m.Spec.ConfigMap
		if target == nil || slices.ContainsFunc(lists, func(list published.List) bool { return list.Name == m.Name }) {
			continue
		}
		if stored, _ := c.Get(ctx, kinds.ConfigMaps, target.Namespace, target.Name); stored != nil { // No policy sees one that can't be read.
			gaps = append(gaps, report.Gap{
				Grade: report.NotChecked, About: report.AboutState, What: "InventoryMirror " + m.Name,
				Reason: "its list wasn't read, so its ConfigMap was left as it is; give the mirror with --mirror",
			})
		}
	}
	for _, list := range lists {
		var spec v1alpha1.InventoryMirrorSpec
		if i := slices.IndexFunc(mirrors, func(m *v1alpha1.InventoryMirror) bool { return m.Name == list.Name }); i >= 0 {
			spec = mirrors[i].Spec
		}
		leaseMoved := w.moveLease(c, &list, &spec)
		own, unplaced, err := w.publish(c, list, &spec, leaseMoved || edited[list.Place])
		if err != nil {
			return changes, nil, err
		}
		changes.Include(own)
		gaps = append(gaps, unplaced...)
	}
	return changes, gaps, nil
}

// withdraw removes an entry. A key that only a wider entry of an Allowlist covers is withheld, so that the
// entry's other users aren't counted with its own.
func withdraw(list published.List, key string) (found bool) {
	spec := list.Spec
	entry, err := pattern.Normalize(spec.Match, key)
	if err != nil {
		return false
	}
	_, found = spec.Entries[entry]
	if found {
		delete(spec.Entries, entry)
		if list.Kind == v1alpha1.KindAllowlist && spec.Match.OrDefault() == v1alpha1.MatchExact {
			delete(spec.Keep, entry)
		}
	} else if _, covered := pattern.Deciding(spec.Match, spec.Entries, pattern.Example(spec.Match, entry)); covered && list.Kind == v1alpha1.KindAllowlist {
		spec.Entries[entry], found = pattern.Withheld(), true
	}
	return found
}

// moveLease ends a list's lease for an outage, or renews it until At. It reports whether it did either.
func (w WhatIf) moveLease(c *cache.Cache, list *published.List, spec *v1alpha1.InventoryMirrorSpec) bool {
	if w.Outage {
		list.Spec.Narrowed, list.Spec.ValidUntil = true, metav1.NewTime(c.Time.Truncate(time.Second))
		if list.Form == published.Plain { // Shards keep all their entries.
			list.Spec = mirror.Narrow(list.Kind, list.Spec)
		}
		return true
	}
	// A lease that an override holds up says nothing of the inventory, and ends with the override.
	// A snapshot's leases have been moved on by its age.
	age := c.Time.Sub(cmp.Or(c.TakenAt, c.Time))
	overridden := spec.Override != nil && !list.Spec.ValidUntil.After(spec.Override.Until.Add(age))
	if w.At.IsZero() || overridden || list.Spec.Narrowed || !list.Spec.ValidUntil.After(c.Time) {
		return false
	}
	list.Spec.ValidUntil = metav1.NewTime(w.At.Add(time.Hour))
	return true
}

// publish returns the changes to a list's objects and to its mirror's ConfigMap. A list that wasn't edited stays as it is.
func (w WhatIf) publish(c *cache.Cache, list published.List, spec *v1alpha1.InventoryMirrorSpec, edited bool) (changes cache.Changes, gaps []report.Gap, err error) {
	target := spec.ConfigMap
	if w.Outage && spec.OnUnconfirmed.Action == v1alpha1.ActionDelete {
		changes = list.Removal()
		if target != nil {
			changes.Remove = append(changes.Remove, cache.Reference{Resource: kinds.ConfigMaps, Namespace: target.Namespace, Name: target.Name})
		}
		return changes, nil, nil
	}
	if edited {
		changes, gaps, err = list.Into(list.Place, cmp.Or(w.At, c.Time))
	}
	if target != nil {
		changes.Add = append(changes.Add, w.configMapOf(list, target))
	}
	return changes, gaps, err
}

func (w WhatIf) configMapOf(from published.List, target *v1alpha1.ConfigMapTarget) *corev1.ConfigMap {
	spec := from.Spec
	if spec.Narrowed {
		spec = mirror.Narrow(from.Kind, spec)
	}
	content := mirror.ConfigMapContent(from.Name, target, w.withoutEnded(spec))
	return &corev1.ConfigMap{
		TypeMeta:   metav1.TypeMeta{APIVersion: "v1", Kind: kinds.ConfigMaps.Kind},
		ObjectMeta: metav1.ObjectMeta{Namespace: target.Namespace, Name: target.Name, Labels: list.Metadata(from.Name).Labels, Annotations: content.Annotations},
		Data:       content.Data,
	}
}

// withoutEnded removes the entries that will have expired by At. The controller does that to a mirror's ConfigMap,
// since the policies that read it can't see when an entry expires.
func (w WhatIf) withoutEnded(list *list.Spec) *list.Spec {
	lasting := *list
	lasting.Entries = maps.Clone(list.Entries)
	maps.DeleteFunc(lasting.Entries, func(_ string, attributes runtime.RawExtension) bool {
		end, ends := pattern.Expiry(attributes)
		return ends && !w.At.Before(end)
	})
	return &lasting
}

func listAs[T any](ctx context.Context, c *cache.Cache, resource kinds.Resource) ([]*T, error) {
	objects, err := c.List(ctx, resource, "")
	typed := make([]*T, len(objects))
	for i := 0; i < len(objects) && err == nil; i++ {
		typed[i], err = cache.Typed[T](objects[i])
	}
	if err != nil {
		return nil, err
	}
	return typed, nil
}
