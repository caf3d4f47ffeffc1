package e2e

import (
	"encoding/json"
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/vapmirror/vapmirror/api/v1alpha1"
	"github.com/vapmirror/vapmirror/internal/list/param"
	"github.com/vapmirror/vapmirror/test/harness"
)

const (
	leaseEnded   = "lease ended"
	needsTheTime = "doesn't show that it came before then"
)

// TestLease pins how the API server stamps requests, and how soon Kubernetes acts on a timer. Run it on each supported version.
func TestLease(t *testing.T) {
	t.Parallel()
	const interval = time.Second
	ctx, c, inventory := t.Context(), startCluster(t, harness.Options{Controllers: true}), startInventory(t, "general", "gen4", "gen5", "gen6")
	c.namespace(t, "shop")
	c.createMirror(t, "node-classes", inventory.URL, interval, 8*time.Second)
	controller := c.startController(t)
	c.installRule(t, nodeClassRule, "--half", "lookup")
	c.waitForAdmission(t, harness.Deployment("shop", "probe", "gen4", 0))
	c.waitForRefusal(t, harness.Deployment("shop", "probe", "gen0", 0), "in the inventory")

	patch := func(name string, patchType types.PatchType, body string) error {
		return c.Patch(ctx, harness.Deployment("shop", name, "", 0), client.RawPatch(patchType, []byte(body)))
	}
	const newImage = `{"spec":{"template":{"spec":{"containers":[{"name":"app","image":"registry.example.com/app:2.0"}]}}}}`
	for _, name := range []string{"web", "undo", "unstamped", "narrowed"} {
		require.NoError(t, c.Create(ctx, harness.Deployment("shop", name, "gen5", 1)))
		_, err := c.WaitForPods(ctx, "shop", name, 1)
		require.NoError(t, err)
	}
	require.NoError(t, patch("undo", types.StrategicMergePatchType, newImage))
	_, err := c.WaitForPods(ctx, "shop", "undo", 2)
	require.NoError(t, err)

	c.createPaused(t, harness.Deployment("shop", "paused", "gen5", 1))

	t.Run("a withdrawal is enforced within the interval and a second", func(t *testing.T) {
		polls := inventory.Polls.Load()
		eventually(t, func() error { return unless(inventory.Polls.Load() > polls, "no poll yet") })
		withdrawn := time.Now() // Just after a poll is the worst moment.
		inventory.Withdraw("gen4")
		c.waitForRefusal(t, harness.Deployment("shop", "probe", "gen4", 0), "in the inventory")
		t.Logf("refused %s after the withdrawal, at an interval of %s", time.Since(withdrawn), interval)
		require.Less(t, time.Since(withdrawn), interval+time.Second)
	})

	// A kill in the middle of a renewal leaves the timer at the end of the lease before, so renewals stop first.
	inventory.SetFault(harness.Unavailable)
	c.waitForState(t, "node-classes", v1alpha1.StateStale)
	head := c.waitForTimer(t, "node-classes")
	controller.Kill()
	validUntil, err := time.Parse(time.RFC3339, head.Annotations[v1alpha1.ValidUntilAnnotation])
	require.NoError(t, err)
	t.Run("after kill -9 the server refuses from the lease's end on, whatever the stamps", func(t *testing.T) {
		var requests together
		defer requests.Wait()
		requests.run(t, "a create", func(t *testing.T) {
			watchLeaseEnd(t, validUntil, 0, func() error { return c.Create(ctx, harness.Deployment("shop", "probe", "gen5", 0), client.DryRunAll) })
		})
		for name, update := range c.unstamped(t, "shop", "paused") {
			requests.run(t, name, func(t *testing.T) { watchLeaseEnd(t, validUntil, timerDelay, update) })
		}
	})
	require.True(t, isDeleted(c.params(t, "node-classes", param.RoleHead)[0]), "the head")

	t.Run("refused", func(t *testing.T) {
		require.ErrorContains(t, c.Create(ctx, harness.Deployment("shop", "new", "gen5", 1)), leaseEnded, "a create")

		backdated := harness.Deployment("shop", "new", "gen5", 1)
		backdated.CreationTimestamp = metav1.NewTime(validUntil.Add(-time.Hour))
		require.ErrorContains(t, c.Create(ctx, backdated), leaseEnded, "a backdated create")

		pod := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: "shop", Name: "bare"}, Spec: harness.PodSpec("gen5")}
		require.ErrorContains(t, c.Create(ctx, pod), leaseEnded, "a bare Pod")
		require.ErrorContains(t, patch("web", types.StrategicMergePatchType, newImage), leaseEnded, "a new image by patch")

		applied := harness.Deployment("shop", "web", "gen5", 1)
		applied.Spec.Template.Spec.Containers[0].Image = "registry.example.com/app:3.0"
		require.ErrorContains(t, c.ApplyManifests(ctx, toJSON(t, applied)), leaseEnded, "a new image by server-side apply")
		require.Contains(t, c.kubectl(t, "", "-n", "shop", "rollout", "undo", "deployment/undo").Stderr, leaseEnded, "rollout undo")
		require.Contains(t, c.kubectl(t, "", "-n", "shop", "rollout", "resume", "deployment/paused").Stderr, leaseEnded, "rollout resume")
		require.Contains(t, c.kubectl(t, "", "-n", "shop", "set", "env", "deployment/paused", "A-").Stderr, leaseEnded, "set env")
	})

	t.Run("an update with no new stamp can't change the key", func(t *testing.T) {
		const newClass = `"spec":{"template":{"spec":{"nodeSelector":{"example.com/node-class":"gen6"}}}}`
		for name, managedFields := range map[string]string{
			"wiped":         `[{}]`,
			"unconvertible": `[{"manager":"old","operation":"Update","apiVersion":"nonsense/v9","fieldsType":"FieldsV1","fieldsV1":{"f:spec":{}},"time":"2020-01-01T00:00:00Z"}]`,
		} {
			require.ErrorContains(t, patch("unstamped", types.MergePatchType, `{"metadata":{"managedFields":`+managedFields+`},`+newClass+`}`), leaseEnded, name)
		}
		require.NoError(t, patch("unstamped", types.MergePatchType, `{"metadata":{"managedFields":[{}]}}`))
		require.ErrorContains(t, patch("unstamped", types.MergePatchType, "{"+newClass+"}"), leaseEnded, "an object with no managedFields")
	})

	t.Run("admitted", func(t *testing.T) {
		require.NoError(t, c.Create(ctx, harness.Deployment("shop", "kept", "general", 1)), "a create with a keep key")
		c.mustKubectl(t, "", "-n", "shop", "scale", "deployment/narrowed", "--replicas=2")
		require.NoError(t, patch("narrowed", types.MergePatchType, `{"spec":{"replicas":3}}`), "scaling by patch")
		pods, err := c.WaitForPods(ctx, "shop", "narrowed", 3)
		require.NoError(t, err)

		require.NoError(t, c.Delete(ctx, &pods[0], client.GracePeriodSeconds(0)))
		_, err = c.WaitForPods(ctx, "shop", "narrowed", 3)
		require.NoError(t, err, "a ReplicaSet replacing its Pods")

		c.mustKubectl(t, "", "-n", "shop", "rollout", "restart", "deployment/narrowed")
		eventually(t, func() error {
			var sets appsv1.ReplicaSetList
			require.NoError(t, c.List(ctx, &sets, client.MatchingLabels{"app": "narrowed"}))
			return unless(len(sets.Items) == 2, "rollout restart has made no ReplicaSet")
		})
	})

	t.Run("narrowing refuses without the timer", func(t *testing.T) {
		c.startController(t)
		c.waitForState(t, "node-classes", v1alpha1.StateNarrowed)
		require.Contains(t, c.waitForHead(t, "node-classes").Annotations, v1alpha1.NarrowedAnnotation)
		for name, update := range c.unstamped(t, "shop", "paused") {
			require.ErrorContains(t, update(), leaseEnded, name)
		}
		inventory.SetFault(nil)
		for _, update := range c.unstamped(t, "shop", "paused") {
			eventually(t, update)
		}
	})
}

// timerDelay is generous, for a busy machine. Kubernetes usually takes some tens of milliseconds.
const timerDelay = 3 * time.Second

// watchLeaseEnd repeats a request that is admitted until the lease ends. It must be refused if it is sent more than the
// delay after that, and go on being refused.
func watchLeaseEnd(t *testing.T, end time.Time, delay time.Duration, request func() error) {
	require.NoError(t, request(), "before the lease's end")
	time.Sleep(time.Until(end) - 500*time.Millisecond)
	for sent := time.Now(); request() == nil; sent = time.Now() {
		require.Less(t, sent.Sub(end), delay, "it is still admitted")
		time.Sleep(10 * time.Millisecond)
	}
	t.Logf("first refusal %s after the lease's end", time.Since(end).Round(time.Millisecond))
	require.False(t, time.Now().Before(end), "it was refused early")
	for range 3 {
		require.ErrorContains(t, request(), leaseEnded)
	}
}

func unless(holds bool, format string, args ...any) error {
	if holds {
		return nil
	}
	return fmt.Errorf(format, args...)
}

func toJSON(t testing.TB, value any) string {
	t.Helper()
	text, err := json.Marshal(value)
	require.NoError(t, err)
	return string(text)
}
