package e2e

import (
	"fmt"
	"net/http"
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

// An administrator's kubeconfig becomes that of a user with no rights but the break-glass group's, or but those of on call.
const (
	asBreakGlass = " --as bea --as-group vapmirror:break-glass"
	asOnCall     = " --as ana"
)

// outage is one mirror, with a rule that looks up the field of a ConfigMap that has the mirror's name.
type outage struct {
	cluster
	admin     person
	name      string
	inventory *harness.Inventory
	// listed is one of the inventory's keys.
	listed string
}

func startOutage(t *testing.T, c cluster, name string, entries, keyBytes int) outage {
	o := outage{cluster: c, admin: person{c.Kubeconfig}, name: name, inventory: startInventory(t)}
	records := make([]harness.Record, entries)
	for i := range records {
		records[i] = harness.Record{Name: fmt.Sprintf("%0*d", keyBytes, i), Status: "available", Teams: []string{"*"}}
	}
	o.listed = records[0].Name
	page := toJSON(t, map[string]any{"count": entries, "next": nil, "results": records})
	o.inventory.SetFault(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, page) }))
	c.createMirror(t, name, o.inventory.URL, 3*time.Second, 12*time.Second, func(spec *v1alpha1.InventoryMirrorSpec) { spec.OnUnconfirmed.Keep = nil })
	c.installRule(t, writeFile(t, "rule.yaml", fmt.Sprintf(`
apiVersion: vapmirror.io/v1alpha1
kind: SplitRule
metadata: {name: %[1]s}
spec:
  match: {resourceRules: [{apiGroups: [""], apiVersions: [v1], resources: [configmaps]}]}
  keys: "has(object.data) && '%[1]s' in object.data ? [object.data.%[1]s] : []"
  lookup: {mirror: %[1]s}`, name)), "-n", "shop")
	return o
}

func (o outage) user(name, key string) client.Object {
	return &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: "shop", Name: name}, Data: map[string]string{o.name: key}}
}

func (o outage) waitForTimer(t *testing.T) {
	t.Helper()
	eventually(t, func() error {
		heads, err := o.Params(t.Context(), o.name, param.RoleHead)
		return unless(err == nil && len(heads) == 1 && heads[0].DeletionTimestamp != nil, "no timer has ended the lease: %v %v", heads, err)
	})
	o.waitForRefusal(t, o.user("site", o.listed), "is unconfirmed")
}

// TestBreakGlass runs under the shipped roles and guard, on a short list and on one that is too long for an Allowlist.
func TestBreakGlass(t *testing.T) {
	t.Parallel()
	c := startCluster(t, harness.Options{Controllers: true})
	c.namespace(t, "shop")
	objects, err := harness.Objects(readFile(t, "../../config/install/vapmirror.yaml"))
	require.NoError(t, err)
	for _, object := range objects {
		if strings.Contains(object.GetKind(), "Role") || strings.Contains(object.GetKind(), "AdmissionPolicy") {
			require.NoError(t, c.Create(t.Context(), object))
		}
	}
	c.mustKubectl(t, "", strings.Fields("create clusterrolebinding on-call --clusterrole vapmirror-on-call --user ana")...)
	kubeconfig, err := c.AddUser("system:serviceaccount:" + harness.OperatorNamespace + ":vapmirror-controller")
	require.NoError(t, err)
	flags := []string{"--kubeconfig", kubeconfig, "--configmap-namespaces=", "--leader-elect", "--leader-elect-lease-duration=6s"}
	controller := c.startController(t, flags...)

	outages := []outage{startOutage(t, c, "short", 3, 4), startOutage(t, c, "long", 4000, 400)}
	each := func(step string, test func(outage, *testing.T)) {
		var group together
		for _, o := range outages {
			group.run(t, step+"/"+o.name, func(t *testing.T) { test(o, t) })
		}
		group.Wait()
		require.False(t, t.Failed())
	}
	each("healthy", func(o outage, t *testing.T) {
		o.waitForRefusal(t, o.user("site", "other"), "is not in the inventory")
		o.admin.soonSays(t, "status "+o.name, "1 healthy")
	})
	shards, err := c.Params(t.Context(), "long", param.RoleShard)
	require.NoError(t, err)
	require.Greater(t, len(shards), 1)

	controller.Kill()
	each("frozen", outage.testFrozen)
	each("taken back", outage.testTakenBack)
	each("ending by themselves", outage.testEnding)

	each("left for a later controller", func(o outage, t *testing.T) {
		o.admin.says(t, 0, "override "+o.name+" --for 1h --reason outage --wait=false"+asBreakGlass, "the override is in force")
	})
	outages[0].inventory.SetFault(harness.Unavailable)
	c.startController(t, flags...)
	c.waitForCondition(t, "short", v1alpha1.ConditionReady, "False", "503")
	c.waitForState(t, "long", v1alpha1.StateConfirmed)
	each("a later controller", func(o outage, t *testing.T) {
		require.NoError(t, o.Create(t.Context(), o.user("site", o.listed), client.DryRunAll))
		printed := o.admin.says(t, 0, "override "+o.name+" --end"+asOnCall, "the override has ended")
		require.NotContains(t, printed, "in a controller's place")
	})
	outages[0].waitForRefusal(t, outages[0].user("site", outages[0].listed), "is unconfirmed")
	outages[1].admin.soonSays(t, "status long", "1 healthy")
}

func (o outage) testFrozen(t *testing.T) {
	// A kill in the middle of a renewal leaves a timer that ends before the lease, for which status has other words.
	checkpoint := named[v1alpha1.InventoryCheckpoint](o.name)
	require.NoError(t, o.Get(t.Context(), client.ObjectKeyFromObject(checkpoint), checkpoint))
	time.Sleep(time.Until(checkpoint.Spec.ValidUntil.Time))
	o.waitForTimer(t)
	o.admin.says(t, 1, "status "+o.name+asOnCall, o.name+": Narrowed", "Kubernetes has deleted the list's head", "vapmirror override "+o.name, "vapmirror-break-glass")
	o.admin.says(t, 1, "explain "+writeFile(t, "site.json", fmt.Sprintf(
		`{"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"namespace": "shop", "name": "site"}, "data": {%q: %q}}`, o.name, o.listed))+asOnCall, "is unconfirmed")

	t.Log("roles keep out whoever is only on call, and the guard an administrator who isn't in the group")
	for _, rest := range []string{"--timeout 1s" + asOnCall, "--wait=false"} {
		printed := o.admin.says(t, 2, "override "+o.name+" --for 1h --reason outage "+rest, "the change is stored, but", "the role vapmirror-break-glass")
		require.NotContains(t, printed, "is in force")
	}
	o.admin.says(t, 2, "override "+o.name+" --for 1h --reason outage --timeout 1s --operator-namespace shop --as-group system:masters"+asBreakGlass, "give --operator-namespace")
	o.waitForTimer(t)
}

func (o outage) testTakenBack(t *testing.T) {
	const stoodIn = "so bea published the list in a controller's place"
	site, other := o.user("site", o.listed), o.user("site", "other")
	o.admin.says(t, 0, "override "+o.name+" --for 1h --reason outage"+asBreakGlass, stoodIn, "the override is in force; the mirror is Overridden")
	o.waitForAdmission(t, site)
	o.waitForRefusal(t, other, "is not in the inventory")
	o.admin.says(t, 1, "status "+o.name+asOnCall, o.name+": Overridden", "ControllerAbsent", "outage (by bea)")
	o.admin.says(t, 2, "override "+o.name+" --end --timeout 1s"+asOnCall, "the role vapmirror-break-glass")
	o.admin.says(t, 1, "status "+o.name+asOnCall, "vapmirror override "+o.name+" --end")
	o.admin.says(t, 0, "override "+o.name+" --end"+asBreakGlass, stoodIn, "the override has ended; the mirror is Narrowed")
	o.waitForRefusal(t, site, "is unconfirmed")

	except := "except cm/site -n shop --mirror " + o.name
	o.admin.says(t, 0, except+" --key other --for 1h --reason rollback"+asBreakGlass, stoodIn, "the exception is published")
	o.waitForAdmission(t, other)
	o.waitForRefusal(t, o.user("blog", "other"), "is unconfirmed")
	o.admin.says(t, 2, except+" --end --timeout 1s"+asOnCall, "the role vapmirror-break-glass")
	o.admin.says(t, 1, "status "+o.name+asOnCall, "still holds an exception")
	o.admin.says(t, 0, except+" --end"+asBreakGlass, stoodIn, "the list is published without it")
	o.waitForRefusal(t, other, "is unconfirmed")
}

func (o outage) testEnding(t *testing.T) {
	site, other := o.user("site", o.listed), o.user("site", "other")
	o.admin.says(t, 0, "except cm/site -n shop --key other --for 12s --reason rollback --mirror "+o.name+asBreakGlass)
	o.waitForAdmission(t, other)
	o.admin.says(t, 0, "override "+o.name+" --for 12s --reason outage"+asBreakGlass)
	o.waitForAdmission(t, site)
	o.waitForTimer(t)
	o.waitForRefusal(t, other, `: "other" `) // Either may answer first: the head, of the freeze, or the shard, of the missing entry.
}
