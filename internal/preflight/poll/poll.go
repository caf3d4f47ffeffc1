// Package poll asks a mirror's inventory once, and returns the list that the controller would publish for that answer.
package poll

import (
	"context"
	"fmt"
	"time"

	"github.com/vapmirror/vapmirror/api/v1alpha1"
	"github.com/vapmirror/vapmirror/internal/apiserver/cache"
	"github.com/vapmirror/vapmirror/internal/inventory"
	"github.com/vapmirror/vapmirror/internal/inventory/auth"
	"github.com/vapmirror/vapmirror/internal/list"
	"github.com/vapmirror/vapmirror/internal/operator/mirror"
)

// URL polls a mirror whose source has a URL.
func URL(ctx context.Context, m *v1alpha1.InventoryMirror, secrets auth.Secrets) (*list.Spec, error) {
	return poll(ctx, m, secrets, nil, time.Now())
}

// Cluster polls a mirror whose source is inside the cluster, by reading its objects from a cache. The list's lease
// counts from confirmedAt.
func Cluster(ctx context.Context, m *v1alpha1.InventoryMirror, c *cache.Cache, confirmedAt time.Time) (*list.Spec, error) {
	return poll(ctx, m, nil, cachedObjects{c, &m.Spec}, confirmedAt)
}

// Unconfirmed returns the list of a mirror whose inventory hasn't answered yet. It refuses every key.
func Unconfirmed(m *v1alpha1.InventoryMirror, now time.Time) *list.Spec {
	return mirror.Decide(mirror.Input{Spec: &m.Spec, Now: now}).List
}

func poll(ctx context.Context, m *v1alpha1.InventoryMirror, secrets auth.Secrets, objects inventory.Objects, start time.Time) (_ *list.Spec, err error) {
	defer func() {
		if err != nil {
			err = fmt.Errorf("the inventory of %s is not confirmed: %w", m.Name, err)
		}
	}()
	reader, err := inventory.NewReader(&m.Spec, secrets)
	if err != nil {
		return nil, err
	}
	defer reader.Close()
	reader.UseObjects(objects)
	answer, err := reader.Read(ctx)
	if err != nil {
		return nil, err
	}
	if err := mirror.CheckConfigMap(m.Spec.ConfigMap, answer.Entries); err != nil {
		return nil, err
	}
	first := mirror.Poll{Start: start, Age: answer.Age, Source: inventory.Fingerprint(&m.Spec), Entries: answer.Entries}
	return mirror.FirstDecision(&m.Spec, first).List, nil
}
