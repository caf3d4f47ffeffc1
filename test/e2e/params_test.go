package e2e

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/vapmirror/vapmirror/api/v1alpha1"
	"github.com/vapmirror/vapmirror/internal/list/param"
	"github.com/vapmirror/vapmirror/test/harness"
)

// This file has the helpers for tests of heads, shards and timers.

func class(i int) string { return fmt.Sprintf("class-%06d", i) }

// classes answers with general and the numbered classes from first up to, but not including, end.
func classes(first, end int) http.Handler {
	records := []harness.Record{{Name: "general", Status: "available", Teams: []string{"*"}}}
	for i := first; i < end; i++ {
		records = append(records, harness.Record{Name: class(i), Status: "available", Teams: []string{"shop"}})
	}
	return harness.OnePage(records)
}

// padded returns the sample's attributes, and with them side × side bytes that no two entries share.
func padded(side int) v1alpha1.Expression {
	return v1alpha1.Expression(fmt.Sprintf("{'teams': item.teams, 'padding': item.name + '%[1]s'.replace('x', '%[1]s')}", strings.Repeat("x", side)))
}

// startShop starts a cluster with the namespace shop, and an inventory that gives that answer.
func startShop(t *testing.T, options harness.Options, answer http.Handler) (cluster, *harness.Inventory) {
	c, inventory := startCluster(t, options), startInventory(t)
	inventory.SetFault(answer)
	c.namespace(t, "shop")
	return c, inventory
}

func uses(class string) client.Object { return harness.Deployment("shop", "web", class, 1) }

func (c cluster) params(t *testing.T, mirror string, roles ...param.Role) []*corev1.ConfigMap {
	t.Helper()
	objects, err := c.Params(t.Context(), mirror, roles...)
	require.NoError(t, err)
	return objects
}

func isDeleted(object *corev1.ConfigMap) bool { return object.DeletionTimestamp != nil }

// waitForOneSet waits until a list has exactly the shards that it needs, and returns them in order.
func (c cluster) waitForOneSet(t *testing.T, mirror string) (set []*corev1.ConfigMap) {
	t.Helper()
	eventually(t, func() (err error) {
		all := c.params(t, mirror, param.RoleShard)
		set, err = param.WholeSet(all)
		return errors.Join(err, unless(len(set) == len(all) && !slices.ContainsFunc(all, isDeleted), "some of the shards of %s are on their way out", mirror))
	})
	return set
}

// waitForHead waits until a list has one head, which isn't deleted.
func (c cluster) waitForHead(t *testing.T, mirror string) *corev1.ConfigMap {
	t.Helper()
	var heads []*corev1.ConfigMap
	eventually(t, func() error {
		heads = c.params(t, mirror, param.RoleHead)
		return unless(len(heads) == 1 && !isDeleted(heads[0]), "%s has %d heads, or a deleted one", mirror, len(heads))
	})
	return heads[0]
}

// timerOf returns the Job that owns a head, with only its name.
func timerOf(head *corev1.ConfigMap) *batchv1.Job {
	return &batchv1.Job{ObjectMeta: metav1.ObjectMeta{Namespace: head.Namespace, Name: head.OwnerReferences[0].Name}}
}

// waitForTimer waits until a list's head is owned by a timer that runs, and that ends when the head says. It returns the head.
func (c cluster) waitForTimer(t *testing.T, mirror string) *corev1.ConfigMap {
	t.Helper()
	head, err := c.WaitForTimer(t.Context(), mirror)
	require.NoError(t, err)
	return head
}

func versions(objects []*corev1.ConfigMap) (all []string) {
	for _, object := range objects {
		all = append(all, object.Name+" "+object.ResourceVersion)
	}
	return all
}

func digests(shards []*corev1.ConfigMap) (all []string) {
	for _, shard := range shards {
		all = append(all, param.Digest(shard.Data))
	}
	return all
}

// waitUntilNothingIsLeft waits until the controller has removed all that it wrote for the mirrors whose names start so.
func (c cluster) waitUntilNothingIsLeft(t *testing.T, prefix string) {
	t.Helper()
	eventually(t, func() error {
		var left []string
		for _, kind := range []schema.GroupVersionKind{
			corev1.SchemeGroupVersion.WithKind("ConfigMap"), batchv1.SchemeGroupVersion.WithKind("Job"), v1alpha1.GroupVersion.WithKind("Allowlist"),
			v1alpha1.GroupVersion.WithKind("Denylist"), v1alpha1.GroupVersion.WithKind("InventoryCheckpoint"),
		} {
			var all metav1.PartialObjectMetadataList
			all.SetGroupVersionKind(kind)
			require.NoError(t, c.List(t.Context(), &all))
			for _, object := range all.Items {
				if strings.HasPrefix(object.Name, prefix) {
					left = append(left, kind.Kind+" "+object.Name)
				}
			}
		}
		return unless(len(left) == 0, "these are left: %q", left)
	})
}

// wantRefusal returns nil for an error that gives one of the reasons.
func wantRefusal(err error, reasons ...string) error {
	if err == nil {
		return fmt.Errorf("admitted, and should be refused with one of %q", reasons)
	}
	return unless(slices.ContainsFunc(reasons, func(reason string) bool { return strings.Contains(err.Error(), reason) }), "want one of %q, got: %w", reasons, err)
}

// probe makes each check again and again until the returned function is called. A check returns an error for a wrong answer.
func (cluster) probe(t *testing.T, checks ...func(t *testing.T, turn int) error) (stop func()) {
	ctx, cancel := context.WithCancel(t.Context())
	var done sync.WaitGroup
	done.Go(func() {
		turn := 0
		for ; turn < 5 || ctx.Err() == nil; turn++ {
			for _, check := range checks {
				if !assert.NoError(t, check(t, turn), "at %s", time.Now().Format(time.StampMilli)) {
					return
				}
			}
			time.Sleep(10 * time.Millisecond)
		}
		t.Logf("no wrong answer in %d rounds of probes", turn)
	})
	return func() { cancel(); done.Wait() }
}
