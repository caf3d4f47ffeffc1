package faults

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/vapmirror/vapmirror/api/v1alpha1"
	"github.com/vapmirror/vapmirror/internal/list"
	"github.com/vapmirror/vapmirror/internal/list/packed"
	"github.com/vapmirror/vapmirror/test/harness"
)

// byHand marks the test's own writes, so that the tripwire can tell them from a controller's.
const byHand = "by-hand"

const forgedAttributes = `{"teams":["*"]}`

// editedShard is a shard that the test has edited. Such a shard says whatever its editor likes, so the verdicts on its
// keys are not judged until a controller has rewritten it. Those of the other shards are.
type editedShard struct {
	// turn lets only one fault at a time edit a tenant's shards, so that any other write is a controller's.
	turn sync.Mutex

	mu sync.Mutex
	// excusedUntil has a moment for each shard's index.
	excusedUntil map[int]time.Time
}

func (e *editedShard) excuse(index int, until time.Time) {
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.excusedUntil == nil {
		e.excusedUntil = map[int]time.Time{}
	}
	e.excusedUntil[index] = until
}

func (e *editedShard) excuses(index int, sent time.Time) bool {
	e.mu.Lock()
	defer e.mu.Unlock()
	return sent.Before(e.excusedUntil[index])
}

// shardOf returns the index of the shard that judges a key, and 0 for a plain list.
func (n *tenant) shardOf(key string) int {
	if n.shape.IsPlain() {
		return 0
	}
	for index, part := range n.shape.Split(&list.Spec{Entries: v1alpha1.Entries{key: {}}}) {
		if len(part.Entries) > 0 {
			return index
		}
	}
	return 0
}

func (n *tenant) shardKey(index int) client.ObjectKey {
	return client.ObjectKey{Namespace: harness.OperatorNamespace, Name: n.shape.Name(n.name, index)}
}

// deleteShards deletes one shard after another for as long as the fault lasts.
func (n *tenant) deleteShards(ctx context.Context, f fault) error {
	return repeat(ctx, f, func(turn int) error {
		key := n.shardKey((f.variant + turn) % n.shape.Shards)
		return n.cluster.Delete(ctx, &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: key.Namespace, Name: key.Name}})
	})
}

// editShard edits one shard, and waits for a controller to rewrite it with no trace of the edit.
func (n *tenant) editShard(ctx context.Context, f fault) error {
	n.edited.turn.Lock()
	defer n.edited.turn.Unlock()
	index, shard := n.shardOf(unknownKey), &corev1.ConfigMap{}
	n.edited.excuse(index, time.Now().Add(time.Hour))
	if err := harness.Eventually(ctx, func() error {
		shard = &corev1.ConfigMap{}
		if err := n.cluster.Get(ctx, n.shardKey(index), shard); err != nil {
			return err
		}
		if err := n.spoil(shard, f.variant); err != nil {
			return err
		}
		return n.cluster.Update(ctx, shard, client.FieldOwner(byHand))
	}); err != nil {
		return err
	}

	var rewritten *corev1.ConfigMap
	if err := harness.Eventually(ctx, func() error {
		rewritten = &corev1.ConfigMap{}
		err := n.cluster.Get(ctx, n.shardKey(index), rewritten)
		if err == nil && rewritten.ResourceVersion == shard.ResourceVersion {
			return errors.New("no controller has rewritten the shard")
		}
		return err
	}); err != nil {
		return err
	}
	n.edited.excuse(index, time.Now().Add(maxStaleness)) // Admission reads the shard from a cache.

	list, err := packed.Decode(rewritten)
	if err != nil {
		return fmt.Errorf("the edit has survived: %w", err)
	}
	// A Denylist whose checkpoint is lost too is frozen with every entry that can be found, which only refuses more.
	salvaged := n.inventory.denies && list.Narrowed && n.bothCopiesStruck.Load()
	if _, forged := list.Entries[unknownKey]; forged && !salvaged || time.Until(list.ValidUntil.Time) > bound {
		return fmt.Errorf("the edit has survived: %v %q", rewritten.Annotations, rewritten.Data)
	}
	return nil
}

func (n *tenant) spoil(shard *corev1.ConfigMap, variant int) error {
	list, err := packed.Decode(shard)
	if err != nil {
		return err
	}
	// Every variant forges a key, so that no edit leaves the shard as it was.
	list.Entries[unknownKey] = runtime.RawExtension{Raw: []byte(forgedAttributes)}
	switch variant {
	case 1:
		list.Entries = v1alpha1.Entries{unknownKey: list.Entries[unknownKey]}
	case 2:
		list.ValidUntil, list.Narrowed = metav1.NewTime(time.Now().Add(time.Hour)), false
		packed.SetLease(&shard.ObjectMeta, list)
	case 3:
		shard.Labels, shard.Annotations = nil, nil
	case 4:
		shard.Immutable = new(true)
	}
	if shard.Data, err = n.shape.Encode(list); err == nil && variant == 5 {
		shard.Data[packed.EntriesKey] = "many"
	}
	return err
}
