package e2e

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/vapmirror/vapmirror/api/v1alpha1"
	"github.com/vapmirror/vapmirror/internal/list/param"
	"github.com/vapmirror/vapmirror/test/harness"
)

// longList follows one list that is too long for an Allowlist, from its first answer to its removal.
type longList struct {
	cluster
	inventory  *harness.Inventory
	controller *harness.Process
}

const longName, longLength = "node-classes", 300

func TestALongList(t *testing.T) {
	t.Parallel()
	c, inventory := startShop(t, harness.Options{Controllers: true}, classes(0, longLength))
	l := &longList{c, inventory, c.startController(t)}
	c.createMirror(t, longName, inventory.URL, time.Hour, 2*time.Hour, func(s *v1alpha1.InventoryMirrorSpec) {
		s.Select.Attributes = padded(80)
	})
	c.installRule(t, nodeClassRule)
	m := c.waitForReason(t, longName, v1alpha1.ConditionFailClosed, "BindingsRefuse")
	require.NotContains(t, condition(m, v1alpha1.ConditionFailClosed).Message, "ignores the lease")
	require.EqualValues(t, longLength+1, c.waitForState(t, longName, v1alpha1.StateConfirmed).Status.Entries)
	c.waitForRefusal(t, uses("other"), `"other" is not in the inventory`)
	c.waitForAdmission(t, uses(class(1)))
	c.waitForRefusal(t, harness.Deployment("default", "web", class(1), 1), "is not approved")
	require.NoError(t, c.Create(t.Context(), harness.Deployment("shop", "running", class(1), 1)))

	for _, step := range []struct {
		name string
		run  func(*testing.T)
	}{
		{"it has no Allowlist, which matters only to a policy that reads one", l.testOutgrown},
		{"a withdrawal writes one shard, and a renewal none", l.testWrites},
		{"deleted shards go on judging, and are replaced", func(step *testing.T) { l.testDeletedShards(step, t) }},
		{"a deleted head or timer is replaced", l.testDeletedLease},
		{"edits are undone", l.testEdits},
		{"a freeze, an exception and an override", l.testFreeze},
		{"a deleted mirror's list stays for as long as it is bound", l.testRemoval},
	} {
		require.True(t, t.Run(step.name, step.run))
	}
}

func (l *longList) testOutgrown(t *testing.T) {
	l.waitUntilGone(t, named[v1alpha1.Allowlist](longName)) // It had an empty one before its first answer.
	require.NotEqual(t, metav1.ConditionTrue, condition(l.waitForState(t, longName, v1alpha1.StateConfirmed), v1alpha1.ConditionOutgrown).Status)

	old := policy("old", "secrets", `paramKind: {apiVersion: vapmirror.io/v1alpha1, kind: Allowlist}
  validations: [{expression: "object.metadata.name in params.spec.entries"}]`) +
		binding("old", "validationActions: [Deny], paramRef: {name: "+longName+", parameterNotFoundAction: Deny}, matchResources: {objectSelector: {matchLabels: {old: a}}}")
	l.apply(t, old)
	l.waitForCondition(t, longName, v1alpha1.ConditionOutgrown, metav1.ConditionTrue, "old")
	l.mustKubectl(t, old, "delete", "-f", "-")
	eventually(t, func() error {
		outgrown := condition(l.waitForState(t, longName, v1alpha1.StateConfirmed), v1alpha1.ConditionOutgrown)
		return unless(outgrown.Status != metav1.ConditionTrue, "still %+v", outgrown)
	})
}

func (l *longList) testWrites(t *testing.T) {
	before := l.waitForOneSet(t, longName)
	require.Greater(t, len(before), 1)
	l.inventory.SetFault(classes(1, longLength))
	l.annotate(t, longName, v1alpha1.PollAnnotation, "withdrawal")
	l.waitForRefusal(t, uses(class(0)), "is not in the inventory")
	l.waitForEvent(t, longName, "Updated", `withdrawn: "class-000000"`)
	after := l.waitForOneSet(t, longName)
	require.Len(t, slices.DeleteFunc(versions(after), func(version string) bool { return slices.Contains(versions(before), version) }), 1)

	lease := l.waitForHead(t, longName).Annotations[v1alpha1.ValidUntilAnnotation]
	l.editMirror(t, longName, func(m *v1alpha1.InventoryMirror) { m.Spec.MaxStaleness.Duration = 5 * time.Hour })
	l.annotate(t, longName, v1alpha1.PollAnnotation, "renewal")
	eventually(t, func() error {
		return unless(l.waitForHead(t, longName).Annotations[v1alpha1.ValidUntilAnnotation] > lease, "the lease wasn't renewed")
	})
	require.Equal(t, versions(after), versions(l.waitForOneSet(t, longName)))
}

// testDeletedShards starts a controller that lives as long as the whole test.
func (l *longList) testDeletedShards(t, whole *testing.T) {
	l.inventory.SetFault(harness.Unavailable)
	l.annotate(t, longName, v1alpha1.PollAnnotation, "outage")
	l.waitForState(t, longName, v1alpha1.StateStale)
	defer l.probe(t, l.listedClass, l.unlistedClass)()

	for _, isDead := range []bool{false, true} {
		before := l.waitForOneSet(t, longName)
		if isDead {
			l.controller.Kill()
		}
		for _, shard := range before {
			require.NoError(t, l.Delete(t.Context(), shard))
		}
		if isDead {
			require.Len(t, l.params(t, longName, param.RoleShard), len(before))
			l.controller = l.startController(whole)
		}
		require.Equal(t, digests(before), digests(l.waitForOneSet(t, longName)))
	}
}

func (l *longList) listedClass(t *testing.T, turn int) error {
	return l.Create(t.Context(), uses(class(1+turn%50)), client.DryRunAll)
}

func (l *longList) unlistedClass(t *testing.T, turn int) error {
	return wantRefusal(l.Create(t.Context(), uses(fmt.Sprint("other-", turn)), client.DryRunAll), "is not in the inventory", leaseEnded)
}

// A deleted head freezes the list until it has a successor, so only a kept key is sure to pass throughout.
func (l *longList) testDeletedLease(t *testing.T) {
	kept := func(t *testing.T, _ int) error { return l.Create(t.Context(), uses("general"), client.DryRunAll) }
	defer l.probe(t, kept, l.unlistedClass)()

	lease := l.waitForHead(t, longName).Annotations[v1alpha1.ValidUntilAnnotation]
	for name, remove := range map[string]func(*corev1.ConfigMap) error{
		"the head": func(head *corev1.ConfigMap) error { return l.Delete(t.Context(), head) },
		"the timer, and the head with it": func(head *corev1.ConfigMap) error {
			return l.Delete(t.Context(), timerOf(head), client.PropagationPolicy(metav1.DeletePropagationBackground))
		},
		"the timer alone": func(head *corev1.ConfigMap) error {
			return l.Delete(t.Context(), timerOf(head), client.PropagationPolicy(metav1.DeletePropagationOrphan))
		},
	} {
		t.Log(name)
		before := l.waitForTimer(t, longName)
		require.NoError(t, remove(before.DeepCopy()))
		eventually(t, func() error {
			after := l.waitForTimer(t, longName)
			require.Equal(t, lease, after.Annotations[v1alpha1.ValidUntilAnnotation])
			return unless(after.UID != before.UID || after.OwnerReferences[0].UID != before.OwnerReferences[0].UID, "nothing was replaced")
		})
		l.waitForAdmission(t, uses(class(1)))
	}
	var pods corev1.PodList
	require.NoError(t, l.List(t.Context(), &pods, client.InNamespace(harness.OperatorNamespace)))
	require.Empty(t, pods.Items, "a timer made a Pod")
}

func (l *longList) testEdits(t *testing.T) {
	state := func() string {
		var all []any
		for _, object := range append(l.waitForOneSet(t, longName), l.waitForTimer(t, longName)) {
			delete(object.Annotations, "vapmirror.io/fence") // It only orders the controller's writes, and changes with each replacement.
			all = append(all, param.Digest(object.Data), object.Labels, object.Annotations, object.Finalizers)
		}
		return toJSON(t, all)
	}
	want := state()
	restored := func() error {
		got := state()
		return unless(got == want, "the list is %s, and was %s", got, want)
	}
	for _, patch := range []string{
		`{"metadata": {"annotations": {"vapmirror.io/valid-until": "2999-01-01T00:00:00Z", "vapmirror.io/keep": "other"}}}`,
		`{"metadata": {"annotations": {"vapmirror.io/exceptions": "other\t\tDeployment\tshop\tweb\t2999-01-01T00:00:00Z\t\t"}}}`,
		`{"metadata": {"finalizers": null}}`,
		`{"metadata": {"labels": {"vapmirror.io/head": null, "vapmirror.io/shard": null}}}`,
	} {
		for _, object := range []client.Object{l.waitForHead(t, longName), l.waitForOneSet(t, longName)[1]} {
			require.NoError(t, l.Patch(t.Context(), object, merge(patch)))
			eventually(t, restored)
		}
	}
	require.NoError(t, l.Patch(t.Context(), timerOf(l.waitForTimer(t, longName)), merge(`{"spec": {"ttlSecondsAfterFinished": 1000000}}`)))
	eventually(t, restored)
	l.waitForRefusal(t, uses("other"), "is not in the inventory")
	l.waitForAdmission(t, uses(class(1)))
}

func (l *longList) testFreeze(t *testing.T) {
	l.editMirror(t, longName, func(m *v1alpha1.InventoryMirror) {
		m.Spec.Interval.Duration, m.Spec.MaxStaleness.Duration = time.Second, 2*time.Second
	})
	l.waitForState(t, longName, v1alpha1.StateNarrowed)
	l.waitForRefusal(t, uses(class(1)), "is unconfirmed since")
	l.waitForAdmission(t, uses("general"))
	l.heals(t, "running")

	until := v1alpha1.Override{Until: in(time.Hour), Reason: "a\ttest"}
	l.editMirror(t, longName, func(m *v1alpha1.InventoryMirror) {
		m.Spec.Exceptions = []v1alpha1.Exception{{Key: "other", Kind: "Deployment", Namespace: "shop", Name: "web", Override: until}}
	})
	l.waitForAdmission(t, uses("other"))
	l.editMirror(t, longName, func(m *v1alpha1.InventoryMirror) { m.Spec.Exceptions, m.Spec.Override = nil, &until })
	l.waitForAdmission(t, uses(class(1)))
	l.waitForRefusal(t, uses(class(0)), "is not in the inventory")
	l.editMirror(t, longName, func(m *v1alpha1.InventoryMirror) { m.Spec.Override = nil })
	l.waitForRefusal(t, uses(class(1)), leaseEnded)
}

func (l *longList) testRemoval(t *testing.T) {
	require.NoError(t, l.Delete(t.Context(), named[v1alpha1.InventoryMirror](longName)))
	for _, name := range []string{"node-class-lookup.lease", "node-class-lookup"} {
		for range 10 {
			require.NoError(t, l.Create(t.Context(), uses("general"), client.DryRunAll))
			require.ErrorContains(t, l.Create(t.Context(), uses(class(1)), client.DryRunAll), leaseEnded)
			time.Sleep(100 * time.Millisecond)
		}
		l.heals(t, "running")
		l.mustKubectl(t, "", "delete", "validatingadmissionpolicybinding", name)
	}
	l.waitUntilNothingIsLeft(t, longName)
}

func TestDeletingAMirrorKeepsAWithdrawalThatWasNotStored(t *testing.T) {
	t.Parallel()
	const name = "node-classes"
	c, inventory := startShop(t, harness.Options{}, classes(0, 20))
	c.startController(t)
	c.createMirror(t, name, inventory.URL, time.Second, 10*time.Minute)
	c.installRule(t, nodeClassRule)
	c.waitForRefusal(t, uses("other"), "is not in the inventory")
	c.waitForAdmission(t, uses(class(0)))
	c.apply(t, `
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata: {name: no-checkpoints}
spec:
  matchConstraints: {resourceRules: [{apiGroups: [vapmirror.io], apiVersions: ["*"], operations: [UPDATE], resources: [inventorycheckpoints]}]}
  validations: [{expression: "false"}]
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata: {name: no-checkpoints}
spec: {policyName: no-checkpoints, validationActions: [Deny]}`)
	eventually(t, func() error {
		outcome := c.kubectl(t, "", "annotate", "inventorycheckpoint", name, "--dry-run=server", "a=b")
		return unless(strings.Contains(outcome.Stderr, "no-checkpoints"), "checkpoints can still be written: %s", outcome.Stderr)
	})
	inventory.SetFault(classes(1, 20))
	c.waitForRefusal(t, uses(class(0)), "is not in the inventory")

	c.mustKubectl(t, "", "delete", "inventorymirror", name)
	for range 20 {
		require.ErrorContains(t, c.Create(t.Context(), uses(class(0)), client.DryRunAll), "is not in the inventory")
		time.Sleep(100 * time.Millisecond)
	}
	c.waitForAdmission(t, uses(class(1)))
}
