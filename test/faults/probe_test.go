package faults

import (
	"context"
	"fmt"
	"math/rand/v2"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/vapmirror/vapmirror/test/harness"
)

// class is what a key is to its inventory when a probe picks it.
type class string

const (
	// lasting keys are in every answer, and marked is the one that changes between rounds.
	lasting     class = "lasting"
	marked      class = "marked"
	current     class = "current"
	withdrawn   class = "withdrawn"
	neverListed class = "never-listed"
	kept        class = "kept"
)

var classes = []class{lasting, marked, current, withdrawn, neverListed, kept}

type outcome string

const (
	admitted outcome = "admitted"
	// refused is the answer of the list's entries, and frozen that of its lease.
	refused outcome = "refused"
	frozen  outcome = "frozen"
	// unbound is the answer of a binding that finds no head, or no shard.
	unbound outcome = "no params"
	// unavailable is any failure but the rule's own verdict, as when the server is down or starting.
	unavailable outcome = "unavailable"
)

func outcomeOf(err error) outcome {
	switch {
	case err == nil:
		return admitted
	case strings.Contains(err.Error(), "no params found"):
		return unbound
	case strings.Contains(err.Error(), "is unconfirmed"):
		return frozen
	case strings.Contains(err.Error(), "denied request") && !strings.Contains(err.Error(), "failed to configure"):
		return refused
	default:
		return unavailable
	}
}

// answer is one probe and what came of it.
type answer struct {
	class       class
	key         string
	isBackdated bool
	// stamp is the server's, if it admitted a create. It is rounded down to a second, so sent may be the later of the two.
	sent, stamp time.Time
	outcome     outcome
	err         error
}

const probeTimeout = 5 * time.Second

func (n *tenant) create(ctx context.Context, workload client.Object) error {
	ctx, cancel := context.WithTimeout(ctx, probeTimeout)
	defer cancel()
	return n.cluster.Create(ctx, workload, client.DryRunAll)
}

// storedName is the Deployment that the backdated probes patch.
const storedName = "stored"

func (n *tenant) backdate(ctx context.Context, value string) error {
	ctx, cancel := context.WithTimeout(ctx, probeTimeout)
	defer cancel()
	operation := fmt.Sprintf(`{"op":"add","path":"/spec/template/spec/nodeSelector","value":{%q:%q}}`, harness.NodeClassLabel, value)
	return harness.Backdate(ctx, n.cluster, harness.Deployment(n.name, storedName, "", 0), time.Now().Add(-time.Hour), operation, client.DryRunAll)
}

// probe makes one request after another until ctx ends: creates of Deployments and Pods, and backdated updates.
func (n *tenant) probe(ctx context.Context, random *rand.Rand) {
	for turn := 0; sleep(ctx, probePause); turn++ {
		a := answer{class: classes[turn%len(classes)]}
		a.key = n.inventory.pick(a.class, random)
		value := n.inventory.value(a.key)
		a.sent = time.Now()
		var workload client.Object = harness.Deployment(n.name, "probe", value, 1)
		if random.IntN(2) == 0 {
			workload = &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: n.name, Name: "probe"}, Spec: harness.PodSpec(value)}
		}
		if random.IntN(3) == 0 {
			a.isBackdated, a.err = true, n.backdate(ctx, value)
		} else {
			a.err = n.create(ctx, workload)
			a.stamp = workload.GetCreationTimestamp().Time
		}
		a.outcome = outcomeOf(a.err)
		n.judge(a)
		yield(ctx, a.sent)
	}
}

// heal asks for replacement Pods with keys that the lists refuse, until ctx ends. No fault excuses a refusal.
func heal(ctx context.Context, healer *harness.Healer, all []*tenant, seen *stats) {
	for turn := 0; sleep(ctx, probePause); turn++ {
		n, key := all[turn%len(all)], retiredKey
		if n.inventory.denies {
			key = lastingKeys[0]
		}
		sent := time.Now()
		answered, refusal := healer.Replace(ctx, n.name, n.inventory.value(key))
		if refusal != nil {
			seen.violated("%s: a replacement Pod was refused: %v", n.name, refusal)
		} else if answered {
			seen.healed()
		}
		yield(ctx, sent)
	}
}

// yield pauses for longer the slower the last answer was, so that on a busy machine the probes don't crowd out the controllers.
func yield(ctx context.Context, sent time.Time) { sleep(ctx, min(8*time.Since(sent), 2*time.Second)) }
