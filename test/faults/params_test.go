package faults

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/vapmirror/vapmirror/api/v1alpha1"
	"github.com/vapmirror/vapmirror/internal/list"
	"github.com/vapmirror/vapmirror/internal/list/param"
	"github.com/vapmirror/vapmirror/test/harness"
)

// This file has the faults of a list's heads, shards and timers.

const forgedAttributes = `{"teams":["*"]}`

// ballastedAttributes give each entry of the ballast 64 KiB of its own, so that 16 fill a shard and the pages stay small.
var ballastedAttributes = v1alpha1.Expression(fmt.Sprintf(
	"{'teams': item.teams, 'padding': item.name.contains('ballast') ? item.name + '%[1]s'.replace('x', '%[1]s') : ''}", strings.Repeat("x", 256)))

// ballasts are too much for an Allowlist, and take two shards and more.
var ballasts = []int{22, 34}

// resize gives the list one length for as long as the fault lasts, and then another. The next round takes the ballast away.
func (n *tenant) resize(ctx context.Context, f fault) error {
	n.inventory.setBallast(ballasts[f.variant%len(ballasts)])
	sleep(ctx, f.duration)
	n.inventory.setBallast(ballasts[(f.variant+1)%len(ballasts)])
	return nil
}

// deleteParams deletes the head, or one shard after another, again and again.
func (n *tenant) deleteParams(ctx context.Context, f fault) error {
	role := param.RoleShard
	if f.kind == deleteHead {
		role = param.RoleHead
	}
	return repeat(ctx, f, func(turn int) error {
		objects, err := n.metadata(ctx, role)
		if err != nil {
			return err
		}
		return n.cluster.Delete(ctx, &objects[(f.variant+turn)%len(objects)])
	})
}

// orphans reports whether a deleted timer leaves its head behind, with nothing to end it.
func (f fault) orphans() bool { return f.variant%3 == 0 }

func (n *tenant) deleteTimers(ctx context.Context, f fault) error {
	policy := metav1.DeletePropagationBackground
	if f.orphans() {
		policy = metav1.DeletePropagationOrphan
	}
	return repeat(ctx, f, func(turn int) error {
		timers, err := n.metadata(ctx, param.RoleTimer)
		if err != nil {
			return err
		}
		return n.cluster.Delete(ctx, &timers[turn%len(timers)], client.PropagationPolicy(policy))
	})
}

// metadata returns the tenant's objects of a role, or an error if it has none.
func (n *tenant) metadata(ctx context.Context, role param.Role) ([]metav1.PartialObjectMetadata, error) {
	var found metav1.PartialObjectMetadataList
	found.SetGroupVersionKind(corev1.SchemeGroupVersion.WithKind("ConfigMapList"))
	if role == param.RoleTimer {
		found.SetGroupVersionKind(batchv1.SchemeGroupVersion.WithKind("JobList"))
	}
	err := n.cluster.List(ctx, &found, client.InNamespace(harness.OperatorNamespace), client.MatchingLabels(role.Labels(n.name)))
	if err == nil && len(found.Items) == 0 {
		return nil, fmt.Errorf("%s has no %s", n.name, role)
	}
	return found.Items, err
}

// editList lengthens the lease in the head, or puts another head and shard in place of all that the list has. Those have a
// long lease, no timer, and a key that was never listed. The edit must be gone when the round has been recovered from.
func (n *tenant) editList(ctx context.Context, f fault) error {
	later := metav1.NewTime(time.Now().Add(time.Hour))
	return harness.Eventually(ctx, func() error {
		if f.variant%2 == 0 {
			forged := &list.Spec{Entries: v1alpha1.Entries{forgedKey: {Raw: []byte(forgedAttributes)}}, ValidUntil: later}
			return n.cluster.Publish(ctx, param.Publication{Mirror: n.name, Kind: n.kind, Spec: forged})
		}
		heads, err := n.metadata(ctx, param.RoleHead)
		if err != nil {
			return err
		}
		patch := fmt.Appendf(nil, `{"metadata":{"annotations":{%q:%q,%q:null}}}`,
			v1alpha1.ValidUntilAnnotation, later.UTC().Format(time.RFC3339), v1alpha1.NarrowedAnnotation)
		return n.cluster.Patch(ctx, &heads[0], client.RawPatch(types.MergePatchType, patch))
	})
}

// isInOrder returns nil if the list has one head with a timer, one shard of each index, and no trace of an edit.
func (n *tenant) isInOrder(ctx context.Context) error {
	heads, headsErr := n.cluster.Params(ctx, n.name, param.RoleHead)
	shards, shardsErr := n.metadata(ctx, param.RoleShard) // Their data would cost the server more than all the probes.
	if err := errors.Join(headsErr, shardsErr); err != nil {
		return err
	}
	indexes := sets.New[string]()
	for _, shard := range shards {
		if shard.DeletionTimestamp == nil {
			indexes.Insert(shard.GenerateName)
		}
	}
	if len(heads) != 1 || len(indexes) != len(shards) {
		return fmt.Errorf("it has %d heads, and %d shards where %d are to stay", len(heads), len(shards), len(indexes))
	}
	lease, err := param.ReadHead(heads[0])
	if err != nil {
		return err
	}
	if lease.Narrowed || time.Until(lease.ValidUntil.Time) > n.maxStaleness {
		return fmt.Errorf("its head is frozen, or has kept an edit: %v", heads[0].ObjectMeta)
	}
	if err := n.cluster.CheckTimer(ctx, heads[0]); err != nil {
		return err
	}
	n.stats.sawShards(len(shards))
	return nil
}
