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

// Changes returns what the controller would publish in place of the lists, which it modifies. The gap is
// set if the mirrors, which say what each does in an outage, couldn't be read.
func (w WhatIf) Changes(ctx context.Context, c *cache.Cache, lists []published.List) (changes cache.Changes, gaps []report.Gap, err error) {
	changes.Time = w.At
	for _, key := range w.Withdraw {
		found := false
		for _, list := range lists {
			found = withdraw(list, key) || found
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
		if m.Spec.Packed != nil && m.Spec.ConfigMap != nil && !slices.ContainsFunc(lists, func(list published.List) bool { return list.Name == m.Name }) {
			gaps = append(gaps, report.Gap{
				Grade: report.NotChecked, About: report.AboutState, What: "InventoryMirror " + m.Name,
				Reason: "no binding names its shards, so its ConfigMap was left as it is; give the mirror with --mirror",
			})
		}
	}
	for _, list := range lists {
		var spec v1alpha1.InventoryMirrorSpec
		if i := slices.IndexFunc(mirrors, func(m *v1alpha1.InventoryMirror) bool { return m.Name == list.Name }); i >= 0 {
			spec = mirrors[i].Spec
		}
		if err := w.apply(ctx, c, &changes, list, &spec); err != nil {
			return changes, nil, err
		}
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
	pattern.Index(list.Kind, spec)
	return found
}

func (w WhatIf) apply(ctx context.Context, c *cache.Cache, changes *cache.Changes, list published.List, spec *v1alpha1.InventoryMirrorSpec) error {
	if w.Outage {
		list.Spec = mirror.Narrow(list.Kind, list.Spec)
		list.Spec.ValidUntil = metav1.NewTime(c.Time.Truncate(time.Second))
	}
	// A lease that an override holds up says nothing of the inventory, and ends with the override.
	// A snapshot's leases have been moved on by its age.
	age := c.Time.Sub(cmp.Or(c.TakenAt, c.Time))
	overridden := spec.Override != nil && !list.Spec.ValidUntil.After(spec.Override.Until.Add(age))
	renewed := !w.At.IsZero() && !w.Outage && !overridden && list.Spec.ValidUntil.After(c.Time)
	if renewed {
		list.Spec.ValidUntil = metav1.NewTime(w.At.Add(time.Hour))
	}
	target := spec.ConfigMap
	if w.Outage && spec.OnUnconfirmed.Action == v1alpha1.ActionDelete {
		changes.Remove = append(changes.Remove, list.References()...)
		if target != nil {
			changes.Remove = append(changes.Remove, cache.Reference{Resource: kinds.ConfigMaps, Namespace: target.Namespace, Name: target.Name})
		}
		return nil
	}
	if target != nil {
		content := mirror.ConfigMapContent(list.Name, target, w.withoutEnded(list.Spec))
		changes.Add = append(changes.Add, &corev1.ConfigMap{
			TypeMeta:   metav1.TypeMeta{APIVersion: "v1", Kind: kinds.ConfigMaps.Kind},
			ObjectMeta: metav1.ObjectMeta{Namespace: target.Namespace, Name: target.Name, Labels: list.Labels, Annotations: content.Annotations},
			Data:       content.Data,
		})
	}
	edited, err := list.Stored()
	if err != nil {
		return err
	}
	// Each shard has a lease of its own, which only an outage or a renewal changes.
	for _, shard := range cache.As[*corev1.ConfigMap](edited) {
		if stored, _ := c.Get(ctx, kinds.ConfigMaps, shard.Namespace, shard.Name); stored != nil && !w.Outage && !renewed { // The list was read from it.
			shard.Annotations = stored.GetAnnotations()
		}
	}
	changes.Add = append(changes.Add, edited...)
	return nil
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
