package e2e

import (
	"fmt"
	"maps"
	"net/http"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/vapmirror/vapmirror/api/v1alpha1"
	"github.com/vapmirror/vapmirror/test/harness"
)

// installHostRule looks up data.host of the ConfigMaps in the namespace that has the mirror's name.
func (c cluster) installHostRule(t *testing.T, name string, kind v1alpha1.ListKind) {
	t.Helper()
	c.namespace(t, name)
	c.installRule(t, writeFile(t, "rule.yaml", fmt.Sprintf(`
apiVersion: vapmirror.io/v1alpha1
kind: SplitRule
metadata: {name: %[1]s}
spec:
  match: {resourceRules: [{apiGroups: [""], apiVersions: [v1], resources: [configmaps]}]}
  lookups:
  - {name: host, keys: "request.namespace == '%[1]s' ? [object.data.host] : []", mirror: %[1]s, list: %[2]s, match: Domain}
`, name, kind)))
}

func hostUser(namespace, host string) client.Object {
	return &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: "site"}, Data: map[string]string{"host": host}}
}

func (c cluster) waitForDenylist(t *testing.T, name string, frozen bool, keys ...string) {
	t.Helper()
	eventually(t, func() error {
		var list v1alpha1.Denylist
		if err := c.Get(t.Context(), client.ObjectKey{Name: name}, &list); err != nil {
			return err
		}
		return unless(list.Spec.Narrowed == frozen && slices.Equal(slices.Sorted(maps.Keys(list.Spec.Entries)), keys), "the Denylist is %+v", list.Spec)
	})
}

func (c cluster) waitForReason(t *testing.T, name, conditionType, reason string) *v1alpha1.InventoryMirror {
	t.Helper()
	var m *v1alpha1.InventoryMirror
	eventually(t, func() error {
		m = &v1alpha1.InventoryMirror{}
		if err := c.Get(t.Context(), client.ObjectKey{Name: name}, m); err != nil {
			return err
		}
		condition := meta.FindStatusCondition(m.Status.Conditions, conditionType)
		return unless(condition != nil && condition.Reason == reason, "%s is %+v", conditionType, condition)
	})
	return m
}

func TestDenylist(t *testing.T) {
	t.Parallel()
	const name = "denied"
	c := startCluster(t, harness.Options{Controllers: true})
	c.startController(t)
	inventory := startInventory(t, "*.Evil.example", "bad.shop.example", "old.example")
	domains := func(s *v1alpha1.InventoryMirrorSpec) {
		s.Match, s.OnUnconfirmed.Keep = v1alpha1.MatchDomain, []string{"*.shop.example"}
	}
	c.createMirror(t, name, inventory.URL, 200*time.Millisecond, 4*time.Second, domains, func(s *v1alpha1.InventoryMirrorSpec) { s.List = v1alpha1.KindDenylist })
	c.installHostRule(t, name, v1alpha1.KindDenylist)
	c.waitForDenylist(t, name, false, "*.evil.example", "bad.shop.example", "old.example")
	c.waitForRefusal(t, hostUser(name, "www.evil.example"), "*.evil.example")
	c.waitForAdmission(t, hostUser(name, "good.example"))
	c.waitForReason(t, name, v1alpha1.ConditionFailClosed, "BindingsRefuse")
	for _, edit := range []string{"null", `"Allowlist"`} {
		require.Contains(t, c.kubectl(t, "", "patch", "mirror", name, "--type=merge", "-p", `{"spec":{"list":`+edit+`}}`).Stderr, "list can't be changed")
	}

	t.Log("a deleted list and its checkpoint come back")
	c.mustKubectl(t, "", "delete", "--wait=false", "denylist/"+name, "inventorycheckpoint/"+name)
	c.waitForEvent(t, name, "CheckpointRebuilt")
	c.waitForDenylist(t, name, false, "*.evil.example", "bad.shop.example", "old.example")

	t.Log("an answer that drops most entries only adds, and leads to a freeze")
	inventory.SetFault(answering(`{"name": "new.example", "status": "available", "teams": []}`))
	held := c.waitForReason(t, name, v1alpha1.ConditionReady, "ShrinkHeld").Status.Held
	require.Equal(t, []string{"*.evil.example", "bad.shop.example", "old.example"}, held.Sample)
	c.waitForDenylist(t, name, true, "*.evil.example", "bad.shop.example", "new.example", "old.example")
	c.waitForRefusal(t, hostUser(name, "good.example"), "good.example")
	c.waitForRefusal(t, hostUser(name, "bad.shop.example"), "bad.shop.example")
	c.waitForAdmission(t, hostUser(name, "eu.shop.example"))

	t.Log("approval")
	c.mustKubectl(t, "", "annotate", "mirror", name, v1alpha1.ApproveAnnotation+"="+held.Revision)
	c.waitForDenylist(t, name, false, "new.example")
	c.waitForEvent(t, name, "Confirmed", `withdrawn: "*.evil.example"`)
	c.waitForAdmission(t, hostUser(name, "old.example"))

	t.Log("an answer with too few entries only adds")
	c.editMirror(t, name, func(m *v1alpha1.InventoryMirror) { m.Spec.Guards.MinEntries = new(int32(2)) })
	c.waitForReason(t, name, v1alpha1.ConditionReady, "TooFewEntries")
	inventory.SetFault(answering(`{"name": "newer.example", "status": "available", "teams": []}`))
	c.waitForDenylist(t, name, true, "new.example", "newer.example")
	inventory.SetFault(nil)
	c.editMirror(t, name, func(m *v1alpha1.InventoryMirror) { m.Spec.Guards.MaxShrinkPercent = new(int32(100)) })
	c.waitForDenylist(t, name, false, "*.evil.example", "bad.shop.example", "old.example")

	t.Log("a mirror of the other kind takes the name, and the Denylist freezes as an orphan")
	inventory.SetFault(harness.Unavailable)
	c.mustKubectl(t, "", "delete", "mirror", name)
	c.createMirror(t, name, inventory.URL, 200*time.Millisecond, time.Minute, domains)
	c.waitForState(t, name, v1alpha1.StateNarrowed)
	c.waitForEntries(t, name)
	c.waitForReason(t, name, v1alpha1.ConditionFailClosed, "LookupDisagrees")
	c.waitForDenylist(t, name, true, "*.evil.example", "bad.shop.example", "old.example")
}

func answering(record string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprintf(w, `{"count": 1, "next": null, "results": [%s]}`, record)
	}
}

func TestAnEntryEndsWithTheControllerDead(t *testing.T) {
	t.Parallel()
	const name = "hosts"
	c := startCluster(t, harness.Options{})
	controller := c.startController(t)
	inventory := startInventory(t, "lasting.example", "*.ending.example")
	c.createMirror(t, name, inventory.URL, 200*time.Millisecond, time.Hour, func(s *v1alpha1.InventoryMirrorSpec) {
		s.Match, s.Select.Expires, s.OnUnconfirmed.Keep = v1alpha1.MatchDomain, "item.teams[0] == '*' ? '' : item.teams[0]", nil
	})
	c.installHostRule(t, name, v1alpha1.KindAllowlist)
	c.waitForRefusal(t, hostUser(name, "other.example"), "other.example")
	c.waitForAdmission(t, hostUser(name, "www.ending.example"))

	end := time.Now().Add(10 * time.Second).Truncate(time.Second).UTC()
	inventory.Put("*.ending.example", end.Format(time.RFC3339))
	c.waitForEvent(t, name, "Updated", `changed: "*.ending.example"`)
	controller.Kill()
	c.waitForRefusal(t, hostUser(name, "www.ending.example"), "www.ending.example")
	require.False(t, time.Now().Before(end), "refused before its end")
	c.waitForEntries(t, name, "*.ending.example", "lasting.example")
	c.waitForAdmission(t, hostUser(name, "lasting.example"))

	inventory.SetFault(harness.Unavailable)
	c.startController(t)
	c.waitForEntries(t, name, "lasting.example")
}
