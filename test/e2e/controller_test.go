package e2e

import (
	"fmt"
	"net/http"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/vapmirror/vapmirror/api/v1alpha1"
	"github.com/vapmirror/vapmirror/test/harness"
)

const (
	quickInterval = 250 * time.Millisecond
	shortLease    = 8 * time.Second // Long enough that a test on a busy machine sees the state Stale.
)

func condition(m *v1alpha1.InventoryMirror, conditionType string) metav1.Condition {
	if found := meta.FindStatusCondition(m.Status.Conditions, conditionType); found != nil {
		return *found
	}
	return metav1.Condition{}
}

func named[T any, P interface {
	*T
	client.Object
}](name string) P {
	object := P(new(T))
	object.SetName(name)
	return object
}

func waitForPolls(t *testing.T, inventory *harness.Inventory, count int64) {
	t.Helper()
	target := inventory.Polls.Load() + count
	eventually(t, func() error { return unless(inventory.Polls.Load() >= target, "too few polls") })
}

func (c cluster) waitUntilGone(t *testing.T, object client.Object) {
	t.Helper()
	eventually(t, func() error {
		return unless(apierrors.IsNotFound(c.Get(t.Context(), client.ObjectKeyFromObject(object), object)), "%s is still there", object.GetName())
	})
}

func TestController(t *testing.T) {
	t.Parallel()
	c := startCluster(t, harness.Options{})
	controller := c.startController(t)
	var subtests together
	defer subtests.Wait()
	for name, test := range map[string]func(*testing.T, cluster, string, *harness.Inventory){
		"states":           testStates,
		"delete":           testDelete,
		"hung-request":     testHungRequest,
		"hand-edits":       testHandEdits,
		"orphan":           testOrphan,
		"made-again":       testMadeAgain,
		"edit-in-a-freeze": testEditInFreeze,
		"bad-expression":   testBadExpression,
		"missing-secret":   testMissingSecret,
		"bad-answers":      testBadAnswers,
		"quiet":            testQuiet,
		"behind-a-cache":   testBehindACache,
		"date-stands":      testDateStands,
		"marked-stale":     testMarkedStale,
		"draining":         testDrainingDenylist,
		"from-a-backup":    testRestoreInAnyOrder,
	} {
		subtests.run(t, name, func(t *testing.T) {
			test(t, c, name, startInventory(t, "general", "gen5", "gen6"))
			require.NotContains(t, controller.Log(), harness.InventoryToken)
		})
	}
}

func testStates(t *testing.T, c cluster, name string, inventory *harness.Inventory) {
	inventory.Put("gen5", "search")
	c.createMirror(t, name, inventory.URL, quickInterval, shortLease)
	m := c.waitForState(t, name, v1alpha1.StateConfirmed)
	require.EqualValues(t, 3, m.Status.Entries)
	require.Equal(t, shortLease, m.Status.NarrowsAt.Sub(m.Status.LastConfirmedAt.Time))
	require.Equal(t, metav1.ConditionTrue, condition(m, v1alpha1.ConditionReady).Status)
	require.Empty(t, m.Finalizers)
	list := c.waitForEntries(t, name, "gen5", "gen6", "general")
	require.JSONEq(t, `{"teams":["search"]}`, string(list.Spec.Entries["gen5"].Raw))
	require.Equal(t, map[string]bool{"general": true}, list.Spec.Keep)
	require.Empty(t, list.OwnerReferences)
	c.waitForEvent(t, name, "Confirmed", `added: "gen5", "gen6", "general"`)

	inventory.Withdraw("gen5")
	c.waitForEvent(t, name, "Updated", `withdrawn: "gen5"`)

	inventory.SetFault(harness.Unavailable)
	m = c.waitForState(t, name, v1alpha1.StateStale)
	require.Equal(t, "BadStatus", condition(m, v1alpha1.ConditionReady).Reason)
	c.waitForEvent(t, name, "Stale", "503", "narrows at")

	m = c.waitForState(t, name, v1alpha1.StateNarrowed)
	require.Nil(t, m.Status.NarrowsAt)
	require.Equal(t, metav1.ConditionTrue, condition(m, v1alpha1.ConditionNarrowed).Status)
	c.waitForEntries(t, name, "general")
	c.waitForEvent(t, name, "Narrowed", "503", `withdrawn: "gen6"`)

	inventory.SetFault(nil)
	c.waitForEntries(t, name, "gen6", "general")
	c.waitForEvent(t, name, "Confirmed", `added: "gen6"`)
}

func testDelete(t *testing.T, c cluster, name string, inventory *harness.Inventory) {
	c.createMirror(t, name, inventory.URL, quickInterval, shortLease, func(s *v1alpha1.InventoryMirrorSpec) { s.OnUnconfirmed.Action = v1alpha1.ActionDelete })
	require.Empty(t, c.waitForEntries(t, name, "gen5", "gen6", "general").Spec.Keep)
	inventory.SetFault(harness.Unavailable)
	c.waitUntilGone(t, named[v1alpha1.Allowlist](name))
	require.Zero(t, c.waitForState(t, name, v1alpha1.StateNarrowed).Status.Entries)
	inventory.SetFault(nil)
	c.waitForEntries(t, name, "gen5", "gen6", "general")
}

func testHungRequest(t *testing.T, c cluster, name string, inventory *harness.Inventory) {
	c.createMirror(t, name, inventory.URL, quickInterval, shortLease, func(s *v1alpha1.InventoryMirrorSpec) {
		s.Source.Timeout = &metav1.Duration{Duration: 10 * time.Minute}
	})
	c.waitForState(t, name, v1alpha1.StateConfirmed)
	inventory.SetFault(harness.Hang)
	c.waitForEntries(t, name, "general")
}

func testHandEdits(t *testing.T, c cluster, name string, inventory *harness.Inventory) {
	c.createMirror(t, name, inventory.URL, time.Hour, 2*time.Hour) // No poll comes to the rescue.
	c.waitForState(t, name, v1alpha1.StateConfirmed)
	want := c.waitForEntries(t, name, "gen5", "gen6", "general")
	restored := func() error {
		got := c.waitForEntries(t, name, "gen5", "gen6", "general")
		return unless(toJSON(t, got.Spec) == toJSON(t, want.Spec) && got.OwnerReferences == nil && got.Finalizers == nil, "not restored: %+v", got)
	}
	for _, edit := range []string{
		`{"spec":{"entries":{"forged":{}}}}`,
		`{"spec":{"entries":{"gen5":{"teams":["mine"]}}}}`,
		`{"spec":{"keep":{"gen5":true}}}`,
		`{"spec":{"validUntil":"2999-01-01T00:00:00Z"}}`,
		`{"metadata":{"labels":null,"finalizers":["example.com/hold"],"ownerReferences":[{"apiVersion":"v1","kind":"Namespace","name":"x","uid":"1"}]}}`,
	} {
		require.NoError(t, c.Patch(t.Context(), named[v1alpha1.Allowlist](name), client.RawPatch(types.MergePatchType, []byte(edit))))
		eventually(t, restored)
	}
	require.NoError(t, c.Delete(t.Context(), named[v1alpha1.Allowlist](name)))
	eventually(t, restored)
	c.waitForEvent(t, name, "Restored", `withdrawn: "forged"`)
	require.EqualValues(t, 1, inventory.Polls.Load())
}

func testOrphan(t *testing.T, c cluster, name string, inventory *harness.Inventory) {
	c.createMirror(t, name, inventory.URL, quickInterval, shortLease)
	c.waitForState(t, name, v1alpha1.StateConfirmed)
	require.NoError(t, c.Delete(t.Context(), named[v1alpha1.InventoryMirror](name)))
	list := c.waitForEntries(t, name, "general")
	require.False(t, time.Now().Before(list.Spec.ValidUntil.Time), "narrowed before the lease ended")
	c.waitForEvent(t, name, "Orphaned", `withdrawn: "gen5", "gen6"`)
	c.waitUntilNothingIsLeft(t, name) // No binding names the list.
}

func testMadeAgain(t *testing.T, c cluster, name string, inventory *harness.Inventory) {
	c.createMirror(t, name, inventory.URL, quickInterval, time.Hour)
	c.waitForState(t, name, v1alpha1.StateConfirmed)
	inventory.SetFault(harness.Unavailable)

	require.NoError(t, c.Delete(t.Context(), named[v1alpha1.InventoryMirror](name)))
	c.createMirror(t, name, inventory.URL, quickInterval, time.Hour)
	require.EqualValues(t, 3, c.waitForState(t, name, v1alpha1.StateStale).Status.Entries, "the same source carries on")

	require.NoError(t, c.Delete(t.Context(), named[v1alpha1.InventoryMirror](name)))
	c.createMirror(t, name, inventory.URL+"/another", quickInterval, time.Hour)
	c.waitForEntries(t, name)
}

func testEditInFreeze(t *testing.T, c cluster, name string, inventory *harness.Inventory) {
	c.createMirror(t, name, inventory.URL, quickInterval, shortLease)
	c.waitForState(t, name, v1alpha1.StateConfirmed)
	inventory.SetFault(harness.Unavailable)
	before := c.waitForEntries(t, name, "general")
	c.editMirror(t, name, func(m *v1alpha1.InventoryMirror) {
		m.Spec.MaxStaleness.Duration, m.Spec.OnUnconfirmed.Keep = time.Hour, []string{"general", "gen5"}
	})
	c.waitForState(t, name, v1alpha1.StateNarrowed)
	require.Equal(t, before.Spec, c.waitForEntries(t, name, "general").Spec)
}

func testBadExpression(t *testing.T, c cluster, name string, inventory *harness.Inventory) {
	c.createMirror(t, name, inventory.URL, quickInterval, shortLease)
	c.waitForState(t, name, v1alpha1.StateConfirmed)
	c.editMirror(t, name, func(m *v1alpha1.InventoryMirror) { m.Spec.Select.Where = "item.status ==" })
	m := c.waitForState(t, name, v1alpha1.StateStale)
	require.Contains(t, condition(m, v1alpha1.ConditionStalled).Message, "spec.select.where: does not compile")
	polls := inventory.Polls.Load()
	c.waitForEntries(t, name, "general")
	require.Equal(t, polls, inventory.Polls.Load())

	t.Log("an expression on which CEL's compiler panics is only an invalid spec")
	c.editMirror(t, name, func(m *v1alpha1.InventoryMirror) { m.Spec.Select.Where = "size({dyn(b'a'): 1}) > 0" })
	c.waitForCondition(t, name, v1alpha1.ConditionStalled, metav1.ConditionTrue, "spec.select.where: a map's key can't be bytes")

	c.editMirror(t, name, func(m *v1alpha1.InventoryMirror) { m.Spec.Select.Where = "true" })
	require.Empty(t, condition(c.waitForState(t, name, v1alpha1.StateConfirmed), v1alpha1.ConditionStalled))
}

func testMissingSecret(t *testing.T, c cluster, name string, inventory *harness.Inventory) {
	secret := harness.TokenSecret()
	secret.Name, secret.Namespace = name, metav1.NamespaceDefault
	require.NoError(t, c.Create(t.Context(), secret.DeepCopy()))
	c.createMirror(t, name, inventory.URL, time.Hour, 2*time.Hour, func(s *v1alpha1.InventoryMirrorSpec) { s.Source.Auth.SecretRef.Name = name })
	ready := condition(c.waitForState(t, name, v1alpha1.StateNarrowed), v1alpha1.ConditionReady)
	require.Equal(t, "SecretUnavailable", ready.Reason)
	require.Contains(t, ready.Message, "spec.source.auth.secretRef: there is no Secret")
	require.Contains(t, c.mustKubectl(t, "", "get", "allowlist", name, "-o", "jsonpath={.spec}"), `"entries":{},"keep":{}`)

	secret.Namespace = harness.OperatorNamespace
	require.NoError(t, c.Create(t.Context(), secret))
	c.waitForState(t, name, v1alpha1.StateConfirmed)
	require.NoError(t, c.Delete(t.Context(), &corev1.Secret{ObjectMeta: secret.ObjectMeta}))
	c.waitForState(t, name, v1alpha1.StateStale)
}

func testBadAnswers(t *testing.T, c cluster, name string, inventory *harness.Inventory) {
	c.createMirror(t, name, inventory.URL, quickInterval, time.Hour, func(s *v1alpha1.InventoryMirrorSpec) {
		s.Source.Timeout = &metav1.Duration{Duration: 2 * time.Second}
	})
	says := func(body string) http.Handler {
		return http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, body) })
	}
	for _, bad := range []struct {
		reason string
		fault  http.Handler
	}{
		{"Timeout", harness.Hang},
		{"Malformed", says("<!DOCTYPE html><title>Sign in</title>")},
		{"Malformed", says(`{"count":3,"next":null,"results":[{"name":"gen5",`)},
		{"TooFewEntries", says(`{"count":0,"next":null,"results":[]}`)},
		{"Incomplete", says(`{"count":3,"next":null,"results":[{"name":"gen5","status":"available","teams":[]}]}`)},
		{"SelectionFailed", says(`{"count":1,"next":null,"results":[{"status":"available","teams":[]}]}`)},
	} {
		inventory.SetFault(nil)
		c.waitForState(t, name, v1alpha1.StateConfirmed)
		inventory.SetFault(bad.fault)
		eventually(t, func() error {
			m := c.waitForState(t, name, v1alpha1.StateStale)
			require.EqualValues(t, 3, m.Status.Entries)
			return unless(condition(m, v1alpha1.ConditionReady).Reason == bad.reason, "want %s, got %+v", bad.reason, m.Status)
		})
	}
}

func testQuiet(t *testing.T, c cluster, name string, inventory *harness.Inventory) {
	c.createMirror(t, name, inventory.URL, 100*time.Millisecond, time.Hour)
	versions := func(state v1alpha1.MirrorState) string {
		return c.waitForState(t, name, state).ResourceVersion + " " + c.waitForEntries(t, name, "gen5", "gen6", "general").ResourceVersion
	}
	before := versions(v1alpha1.StateConfirmed)
	waitForPolls(t, inventory, 20)
	require.Equal(t, before, versions(v1alpha1.StateConfirmed))

	inventory.SetFault(harness.Unavailable)
	failing := versions(v1alpha1.StateStale)
	require.NotEqual(t, strings.Fields(before)[1], strings.Fields(failing)[1], "the first failure extends the lease")
	waitForPolls(t, inventory, 12)
	require.Equal(t, failing, versions(v1alpha1.StateStale))
}

func TestRestartAndPausedLeader(t *testing.T) {
	t.Parallel()
	c, inventory := startCluster(t, harness.Options{}), startInventory(t, "general", "gen5", "gen6")
	c.createMirror(t, "classes", inventory.URL, quickInterval, time.Hour)
	first := c.startController(t)
	c.waitForState(t, "classes", v1alpha1.StateConfirmed)

	require.NoError(t, first.Signal(syscall.SIGSTOP))
	inventory.Withdraw("gen5")
	second := c.startController(t)
	c.waitForEntries(t, "classes", "gen6", "general")
	inventory.SetFault(harness.Unavailable)
	c.waitForState(t, "classes", v1alpha1.StateStale)
	second.Kill()
	want := c.waitForEntries(t, "classes", "gen6", "general")

	// The first still remembers a confirmed poll with gen5, and its polls now fail.
	require.NoError(t, first.Signal(syscall.SIGCONT))
	waitForPolls(t, inventory, 9)
	require.Equal(t, want.ResourceVersion, c.waitForEntries(t, "classes", "gen6", "general").ResourceVersion)

	first.Kill()
	require.NoError(t, c.Delete(t.Context(), want))
	c.startController(t)
	require.Equal(t, want.Spec, c.waitForEntries(t, "classes", "gen6", "general").Spec, "a restart publishes the checkpoint")
}
