package faults

import (
	"context"
	"math/rand/v2"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/vapmirror/vapmirror/api/v1alpha1"
	"github.com/vapmirror/vapmirror/internal/list"
	"github.com/vapmirror/vapmirror/internal/list/packed"
	"github.com/vapmirror/vapmirror/test/harness"
)

// class is what a key is to its inventory when a probe picks it.
type class string

const (
	steady      class = "steady"
	current     class = "current"
	withdrawn   class = "withdrawn"
	neverListed class = "never-listed"
	kept        class = "kept"
)

var classes = []class{steady, current, withdrawn, neverListed, kept}

type outcome string

const (
	admitted outcome = "admitted"
	refused  outcome = "refused"
	// unavailable is any failure but the rule's own verdict, as when the server is down or starting.
	unavailable outcome = "unavailable"
)

func outcomeOf(err error) outcome {
	switch {
	case err == nil:
		return admitted
	case strings.Contains(err.Error(), "denied request") && !strings.Contains(err.Error(), "failed to configure"):
		return refused
	default:
		return unavailable
	}
}

func (n *tenant) create(ctx context.Context, workload client.Object) error {
	ctx, cancel := context.WithTimeout(ctx, 5*time.Second)
	defer cancel()
	return n.cluster.Create(ctx, workload, client.DryRunAll)
}

// probe asks for one workload after another until ctx ends.
func (n *tenant) probe(ctx context.Context, random *rand.Rand) {
	var open string // The marker, while it is being admitted.
	for turn := 0; sleep(ctx, probePause); turn++ {
		c := classes[turn%len(classes)]
		key := n.inventory.pick(c, random)
		var workload client.Object = harness.Deployment(n.name, "probe", n.inventory.value(key), 1)
		if random.IntN(2) == 0 {
			workload = &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: n.name, Name: "probe"}, Spec: harness.PodSpec(n.inventory.value(key))}
		}
		sent := time.Now()
		err := n.create(ctx, workload)
		result := outcomeOf(err)
		if n.edited.excuses(n.shardOf(key), sent) || c == kept && result == refused && n.bothCopiesStruck.Load() {
			n.stats.excusedOne()
			continue
		}
		n.stats.probed(n, c, result, err)
		switch {
		case c == kept:
			if result == refused {
				n.stats.violated("%s: the kept key was refused: %v", n.name, err)
			}
		case n.inventory.denies:
			if result == admitted {
				n.judgeUnderDenylist(key, sent)
			}
		case result == admitted:
			n.judge(key, sent, workload.GetCreationTimestamp().Time)
			if c == steady {
				open = key
			}
		case result == refused && key == open && key == n.inventory.pick(steady, random):
			open = ""
			n.stats.froze(n.stillPublished(ctx, key))
		}
	}
}

// judge holds an admission against the bound.
func (n *tenant) judge(key string, sent, stamp time.Time) {
	listed := n.inventory.lastListed(key)
	switch {
	case stamp.IsZero():
		n.stats.violated("%s: the server didn't stamp the workload for %s", n.name, key)
	case listed.IsZero():
		n.stats.violated("%s: %s was admitted, but never listed", n.name, key)
	default:
		// The stamp is rounded down to a second, which would hide up to a second of lateness. The
		// server shares this clock, and can't have admitted a request before it was sent.
		age := max(stamp.Sub(listed), sent.Sub(listed))
		n.stats.admittedAt(age)
		if age > bound {
			n.stats.violated("%s: %s was admitted %s after it was last listed", n.name, key, age)
		}
	}
}

// judgeUnderDenylist holds an admission against the bound, which counts from when the key was denied
// or, for any key, from the inventory's last answer.
func (n *tenant) judgeUnderDenylist(key string, sent time.Time) {
	if age := sent.Sub(n.inventory.lastAnswered()); age > bound {
		n.stats.violated("%s: %s was admitted %s after the inventory last answered", n.name, key, age)
	}
	if denied := n.inventory.deniedSince(key); !denied.IsZero() && sent.Sub(denied) > bound {
		n.stats.violated("%s: %s was admitted %s after it was denied", n.name, key, sent.Sub(denied))
	}
}

// stillPublished tells a freeze by the lease alone from one by narrowing.
func (n *tenant) stillPublished(ctx context.Context, key string) bool {
	list, err := n.listOf(ctx, key)
	if err != nil {
		return false
	}
	_, found := list.Entries[n.inventory.entry(key)]
	return found && time.Now().After(list.ValidUntil.Time)
}

// listOf returns the Allowlist, or the shard, that judges a key.
func (n *tenant) listOf(ctx context.Context, key string) (*list.Spec, error) {
	if n.shape.IsPlain() {
		var plain v1alpha1.Allowlist
		if err := n.cluster.Get(ctx, client.ObjectKey{Name: n.name}, &plain); err != nil {
			return nil, err
		}
		return list.Decode(&plain)
	}
	var shard corev1.ConfigMap
	if err := n.cluster.Get(ctx, n.shardKey(n.shardOf(key)), &shard); err != nil {
		return nil, err
	}
	return packed.Decode(&shard)
}
