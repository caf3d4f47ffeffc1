package requester

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/vapmirror/vapmirror/internal/input/workload"
	"github.com/vapmirror/vapmirror/test/harness"
)

// tenant is one requester, with the administrator who keeps its list and the judge who watches its Pods.
type tenant struct {
	*cluster
	*rand.Rand
	namespace, role string
	requester       client.Client
	list            *list
	// kind is that of the episode's workload, and seen its objects as they were after the last move.
	kind workload.Kind
	seen objects
	// parked holds the answers of isParked, and deleted the objects that the episode has lost.
	parked  map[string]bool
	deleted []types.UID

	// mutex guards what the watch of Pods shares with the moves.
	mutex      sync.Mutex
	gone       map[string]departure
	moves      []string
	counts     map[string]int
	violations []violation
}

type violation struct {
	after, text string
}

// The names of some counts.
const (
	admitted        = "moves admitted"
	refused         = "moves refused by a policy"
	podsStarted     = "Pods started"
	podsReplaced    = "deleted Pods replaced"
	forgedPastLease = "listed keys refused in spite of forged stamps, with the controller dead"
	keysGone        = "keys that were neither allowed nor held"
)

const binding = `
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: %[2]s, namespace: %[1]s}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: %[2]s}
subjects: [{kind: User, name: %[1]s}]
`

func newTenant(t *testing.T, c *cluster, namespace, role string, random *rand.Rand) *tenant {
	require.NoError(t, c.CreateNamespace(t.Context(), namespace))
	for _, name := range []string{"edit", role} {
		require.NoError(t, c.ApplyManifests(t.Context(), fmt.Sprintf(binding, namespace, name)))
	}
	config := rest.CopyConfig(c.Config)
	config.Impersonate.UserName = namespace
	requester, err := harness.NewClient(config)
	require.NoError(t, err)
	tenant := &tenant{
		cluster: c, Rand: random, namespace: namespace, role: role, requester: requester, list: newList(t, c, namespace),
		parked: map[string]bool{}, gone: map[string]departure{}, counts: map[string]int{},
	}
	require.NoError(t, tenant.watchPods())
	return tenant
}

// Deployments and StatefulSets have the most ways back to an earlier template, so they come up most.
var episodes = append([]workload.Kind{workload.Deployment, workload.StatefulSet, workload.Deployment, workload.StatefulSet, workload.Deployment}, workload.Kinds...)

func (t *tenant) play(ctx context.Context, steps int) error {
	if err := t.list.publish(ctx); err != nil {
		return err
	}
	first := t.IntN(len(episodes))
	for step := 0; step < steps; step += episodeLength {
		if err := t.begin(ctx, episodes[(first+step/episodeLength)%len(episodes)]); err != nil {
			return err
		}
		if err := t.makeMoves(ctx, min(episodeLength, steps-step)); err != nil {
			return err
		}
	}
	return nil
}

func (t *tenant) makeMoves(ctx context.Context, count int) error {
	for range count {
		if err := t.move(ctx); err != nil {
			return err
		}
		if err := t.observe(ctx); err != nil {
			return err
		}
	}
	return nil
}

// begin clears the namespace, and gives the requester new keys.
func (t *tenant) begin(ctx context.Context, kind workload.Kind) error {
	err := harness.Eventually(ctx, func() error {
		left, err := t.read(ctx)
		for _, object := range left {
			err = errors.Join(err, client.IgnoreNotFound(t.Delete(ctx, object, client.PropagationPolicy("Background"))), errors.New("objects are left"))
		}
		return err
	})
	t.mutex.Lock()
	t.kind, t.moves, t.deleted = kind, nil, nil
	t.mutex.Unlock()
	return errors.Join(err, t.list.renew(ctx), t.observe(ctx))
}

func (t *tenant) count(name string) {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	t.counts[name]++
}

func (t *tenant) note(format string, args ...any) {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	t.moves = append(t.moves, fmt.Sprintf(format, args...))
}

// amend adds a detail to the last move.
func (t *tenant) amend(detail string) {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	t.moves[len(t.moves)-1] += " " + detail
}

// violate needs the mutex.
func (t *tenant) violate(format string, args ...any) {
	after := "none"
	if len(t.moves) > 0 {
		after, _, _ = strings.Cut(t.moves[len(t.moves)-1], ":")
	}
	t.violations = append(t.violations, violation{t.kind.Kind + ", " + after, fmt.Sprintf(format, args...) + t.story()})
}

func (t *tenant) story() string {
	return fmt.Sprintf("\n%s in %s at %s, after:\n  %s", t.role, t.namespace, time.Now().Format(time.TimeOnly), strings.Join(t.moves, "\n  "))
}

func pick[T any](random *rand.Rand, choices ...T) T { return choices[random.IntN(len(choices))] }
