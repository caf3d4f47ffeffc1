package e2e

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/vapmirror/vapmirror/api/v1alpha1"
	"github.com/vapmirror/vapmirror/internal/list/param"
	"github.com/vapmirror/vapmirror/test/harness"
)

// person runs vapmirror with one user's rights.
type person struct {
	kubeconfig string
}

// says runs a command that must end with that code and print each of the parts, and returns all that it printed.
func (p person) says(t *testing.T, code int, command string, parts ...string) string {
	t.Helper()
	outcome := vapmirror(t, p.kubeconfig, "", strings.Fields(command)...)
	printed := outcome.Stdout + outcome.Stderr
	t.Logf("$ vapmirror %s\n%s", command, printed)
	require.Equal(t, code, outcome.Code)
	for _, part := range parts {
		require.Contains(t, printed, part)
	}
	return printed
}

// soonSays waits until a command that only reads prints some text.
func (p person) soonSays(t *testing.T, command, text string) {
	t.Helper()
	eventually(t, func() error {
		outcome := vapmirror(t, p.kubeconfig, "", strings.Fields(command)...)
		return unless(strings.Contains(outcome.Stdout, text), "no %q in %+v", text, outcome)
	})
}

// shift is a cluster with the shipped roles: ana has only the one for whoever is on call, dev works in the namespace shop,
// and vic may only view mirrors.
type shift struct {
	cluster
	ana, dev, vic person
}

func startShift(t *testing.T) shift {
	s := shift{cluster: startCluster(t, harness.Options{Controllers: true})}
	s.namespace(t, "shop")
	s.mustKubectl(t, "", "apply", "-f", "config/configmap-keep-alive.yaml")
	objects, err := harness.Objects(readFile(t, "../../config/install/vapmirror.yaml"))
	require.NoError(t, err)
	for _, object := range objects {
		if slices.Contains([]string{"vapmirror-viewer", "vapmirror-on-call", "vapmirror-explainer"}, object.GetName()) {
			require.NoError(t, s.Create(t.Context(), object))
		}
	}
	for name, p := range map[string]*person{"ana": &s.ana, "dev": &s.dev, "vic": &s.vic} {
		p.kubeconfig, err = s.AddUser(name)
		require.NoError(t, err)
	}
	for _, binding := range []string{
		"clusterrolebinding on-call --clusterrole vapmirror-on-call --user ana",
		"clusterrolebinding viewer --clusterrole vapmirror-viewer --user vic",
		"clusterrolebinding explainer --clusterrole vapmirror-explainer --user dev",
		"rolebinding explainer --role vapmirror-explainer --user dev -n " + harness.OperatorNamespace,
		"rolebinding view --clusterrole view --user dev -n shop",
	} {
		s.mustKubectl(t, "", strings.Fields("create "+binding)...)
	}
	return s
}

func (s shift) mirror(t *testing.T, name string) *v1alpha1.InventoryMirror {
	m := &v1alpha1.InventoryMirror{}
	require.NoError(t, s.Get(t.Context(), objectKey(name), m))
	return m
}

// TestOnCall follows one night. Each step starts from what the one before left.
func TestOnCall(t *testing.T) {
	t.Parallel()
	s := startShift(t)
	controller := s.startController(t, "--leader-elect", "--leader-elect-lease-duration=6s")
	s.ana.says(t, 2, "status", "this cluster has no mirrors")

	// Only a request starts a poll of this mirror, so each one below is the command's doing.
	inventory := startInventory(t, "general", "gen5", "gen6")
	s.createMirror(t, "node-classes", inventory.URL, 20*time.Minute, time.Hour, func(spec *v1alpha1.InventoryMirrorSpec) { spec.Guards.MaxGrowthPercent = new(int32(50)) })
	s.installRule(t, nodeClassRule)
	s.waitForRefusal(t, uses("other"), "is not in the inventory")
	s.waitForCondition(t, "node-classes", v1alpha1.ConditionFailClosed, "True", "node-class-lookup")
	s.waitForAdmission(t, uses("gen5"))
	require.NoError(t, s.Create(t.Context(), uses("gen5")))

	for _, step := range []struct {
		name string
		run  func(*testing.T, *harness.Inventory)
	}{
		{"status", s.testStatus}, {"rights and dry runs", s.testRights}, {"poll", s.testPoll}, {"explain", s.testExplain},
		{"except", s.testExcept}, {"approve", s.testApprove}, {"a freeze", s.testFreeze},
		{"a list that can't be written", s.testUnpublished}, {"completion", s.testCompletion},
	} {
		require.True(t, t.Run(step.name, func(t *testing.T) { step.run(t, inventory) }))
	}

	t.Log("a dead controller leaves Confirmed behind, and nobody believes it")
	s.ana.says(t, 0, "status node-classes")
	controller.Kill()
	s.ana.soonSays(t, "status node-classes", "node-classes: Unknown")
	require.Equal(t, v1alpha1.StateConfirmed, s.mirror(t, "node-classes").Status.State)
	s.ana.says(t, 1, "status node-classes", "ControllerAbsent: no controller has led since", "kubectl get pods -n vapmirror-system")
	s.ana.says(t, 2, "poll node-classes --wait --timeout 1s", "only a controller can act on this", "hasn't acted on it within 1s")
	s.ana.says(t, 2, "override node-classes --for 1h --reason late --timeout 1s", "no controller has acted on it", "vapmirror-break-glass")
	s.ana.says(t, 2, "except deploy/web -n shop --mirror node-classes --key gpu --for 1h --reason late --timeout 1s", "no controller has acted on it", "vapmirror-break-glass")
}

func (s shift) testStatus(t *testing.T, _ *harness.Inventory) {
	s.ana.says(t, 0, "status", "node-classes: Confirmed", "3 entries", "Time left:", "node-class (policy node-class-lookup, Deny)", "Nothing to do.")
	var survey struct{ Mirrors []map[string]any }
	require.NoError(t, json.Unmarshal([]byte(s.ana.says(t, 0, "status node-classes -o json")), &survey))
	require.Subset(t, survey.Mirrors[0], map[string]any{"name": "node-classes", "state": "Confirmed", "healthy": true, "failClosed": true})
	s.ana.says(t, 2, "status node-clases", "did you mean node-classes?")
	s.ana.says(t, 2, "status --operator-namespace elsewhere", "node-classes: Unknown", "ControllerUnseen")
	s.vic.says(t, 2, "status", "node-classes: Unknown", "ControllerUnseen", "Left out: the rules that depend")

	t.Log("to see the leader is not enough, without the head that rendered rules enforce")
	person{s.reader(t, "lee", "inventorymirrors", "leases")}.says(t, 2, "status", "node-classes: Unknown", "ListUnseen", "Left out: the leases that rendered rules enforce")
}

func (s shift) testRights(t *testing.T, _ *harness.Inventory) {
	before := s.mirror(t, "node-classes")
	for _, command := range []string{"poll node-classes --wait", "override node-classes --for 1h --reason why", "except deploy/web -n shop --key gpu --for 1h --reason why"} {
		s.ana.says(t, 0, command+" --dry-run", "ana would have", "(server dry run)")
		s.vic.says(t, 2, command+" --dry-run", "forbidden")
		s.vic.says(t, 0, command+" --dry-run=client", "vic would have")
	}
	s.dev.says(t, 2, "poll node-classes", "forbidden")
	person{s.Kubeconfig}.says(t, 0, "poll node-classes --dry-run --as ana", "ana would have asked for a poll")
	require.Equal(t, before.ResourceVersion, s.mirror(t, "node-classes").ResourceVersion)
}

func (s shift) testPoll(t *testing.T, inventory *harness.Inventory) {
	inventory.SetFault(harness.Unavailable)
	s.ana.says(t, 1, "poll node-classes --wait", "not confirmed: BadStatus", "vapmirror status node-classes")
	s.ana.says(t, 1, "status --context envtest", "node-classes: Stale", "503", "ana: asked for a poll", "vapmirror poll node-classes --wait --context envtest")
	inventory.SetFault(nil)
	inventory.Withdraw("gen5")
	inventory.Put("gpu", "research")
	s.ana.says(t, 0, "poll node-classes --wait", "the poll confirmed the inventory; the mirror is Confirmed, with 3 entries")
	s.waitForEntries(t, "node-classes", "gen6", "general", "gpu")
}

func (s shift) testExplain(t *testing.T, _ *harness.Inventory) {
	s.dev.says(t, 1, "explain deploy/web -n shop", "Deployment shop/web: refused, if it were created now", `"gen5" is not in the inventory node-classes`,
		`Nearest:   "gen6"`, "vapmirror except deployment.apps/web -n shop --mirror node-classes --key gen5")
	file := func(class string) string {
		return writeFile(t, "api.json", toJSON(t, harness.Deployment("shop", "api", class, 1)))
	}
	s.dev.says(t, 0, "explain "+file("gen6"), "shop/api: admitted", `"gen6": allowed`, `"gen6" {"teams":["*"]}`)
	s.dev.says(t, 1, "explain -o json -f "+file("gpu"), `"cause": "unapproved"`, `"entry": "gpu"`)
	s.dev.says(t, 1, "explain "+file(""), "no node class is declared", "The object has no keys for it.")

	s.dev.says(t, 2, "explain deploy/gone -n shop", "doesn't exist")
	s.dev.says(t, 2, "explain deploy/web -n default", "forbidden", "the right to view the object's namespace")
	s.dev.says(t, 2, "explain nokind/web", `serves no kind "nokind"`)
	s.dev.says(t, 2, "explain -", "stdin is empty")
	s.vic.says(t, 2, "explain "+file("gen6"), "vapmirror-explainer")
	s.mustKubectl(t, "", "create", "clusterrolebinding", "eve", "--clusterrole", "vapmirror-explainer", "--user", "eve")
	s.mustKubectl(t, "", "create", "rolebinding", "eve", "--clusterrole", "view", "--user", "eve", "-n", "shop")
	// She may read the Allowlist, but not the head and shards that the rule reads.
	person{s.Kubeconfig}.says(t, 2, "explain --as eve "+file("gen6"), "undecided", "vapmirror-explainer")

	directory := t.TempDir()
	require.NoError(t, os.MkdirAll(filepath.Join(directory, "deploy", "web"), 0o700))
	clash := run(t, s.dev.kubeconfig, "", "sh", "-c", `cd "$1" && exec "$2" explain deploy/web -n shop`, "sh", directory, harness.Program("vapmirror"))
	require.Equal(t, 2, clash.Code)
	require.Contains(t, clash.Stderr, "write ./deploy/web for the path, or Deployment.apps/web for the object")
}

func (s shift) testExcept(t *testing.T, _ *harness.Inventory) {
	api := harness.Deployment("shop", "api", "gen5", 1)
	s.waitForRefusal(t, api, "is not in the inventory")
	s.ana.says(t, 0, "except deploy/api -n shop --key gen5 --for 1h --reason rollback", "doesn't exist, so the exception is for its creation", "the exception is published")
	s.waitForAdmission(t, api)
	s.waitForEvent(t, "node-classes", "ExceptionBegan", "rollback (by ana)")
	require.WithinDuration(t, time.Now().Add(time.Hour), s.mirror(t, "node-classes").Spec.Exceptions[0].Until.Time, time.Minute)
	s.dev.says(t, 0, "explain "+writeFile(t, "api.json", toJSON(t, api)), "an exception allows it", "rollback (by ana)")
	s.dev.says(t, 1, "explain deploy/web -n shop", `"gen5": refused`)

	t.Log("exceptions that are made at once don't replace each other")
	var group sync.WaitGroup
	for i := range 4 {
		group.Go(func() {
			outcome, err := harness.Command(t.Context(), s.ana.kubeconfig, "", harness.Program("vapmirror"),
				strings.Fields(fmt.Sprintf("except deploy/web -n shop --key k%d --for 1h --reason many", i))...)
			assert.NoError(t, err)
			assert.Zero(t, outcome.Code, outcome.Stderr)
		})
	}
	group.Wait()
	require.Len(t, s.waitForState(t, "node-classes", v1alpha1.StateConfirmed).Spec.Exceptions, 5)
	s.ana.says(t, 0, "status", `"gen5" for Deployment shop/api until`, `"k3" for Deployment shop/web`)
	s.ana.says(t, 0, "__complete except deploy/api -n shop --end --key=", "gen5\n:4")

	s.ana.says(t, 0, "except deploy/web -n shop --end", "the list is published without it")
	s.ana.says(t, 2, "except deploy/api --end", "no mirror has an exception for Deployment default/api")
	s.waitForAdmission(t, api)
	s.ana.says(t, 0, "except deploy/api -n shop --end --key gen5")
	s.waitForRefusal(t, api, "is not in the inventory")
	require.Contains(t, s.mirror(t, "node-classes").Annotations[v1alpha1.LastExceptionAnnotation], `ana: ended the exception of "gen5"`)
}

func (s shift) testApprove(t *testing.T, inventory *harness.Inventory) {
	s.ana.says(t, 2, "approve node-classes", "nothing to approve")
	inventory.Put("x", "*")
	inventory.Put("y", "*")
	s.ana.says(t, 1, "poll node-classes --wait", "GrowthHeld")
	revision := s.mirror(t, "node-classes").Status.Held.Revision
	s.ana.says(t, 1, "status", `2 additions: "x", "y"`, "vapmirror approve node-classes --revision "+revision)
	s.ana.says(t, 0, "__complete approve node-classes --revision=", revision)
	s.ana.says(t, 0, "approve node-classes --dry-run", `ana would have approved `+revision+`, with 2 additions: "x", "y"`)

	inventory.Put("z", "*")
	s.ana.says(t, 1, "poll node-classes --wait", "GrowthHeld")
	s.ana.says(t, 2, "approve node-classes --revision "+revision, "3 additions")
	s.ana.says(t, 0, "approve node-classes", "the answer is published; the mirror is Confirmed, with 6 entries")
	require.Contains(t, s.mirror(t, "node-classes").Annotations[v1alpha1.LastApprovalAnnotation], "ana: approved sha256:")
}

func (s shift) testFreeze(t *testing.T, _ *harness.Inventory) {
	inventory := startInventory(t, "*.shop.example", "pay.example")
	s.installRule(t, writeFile(t, "rule.yaml", `
apiVersion: vapmirror.io/v1alpha1
kind: SplitRule
metadata: {name: host}
spec:
  match: {resourceRules: [{apiGroups: [""], apiVersions: [v1], resources: [configmaps]}]}
  keys: "has(object.data) && 'host' in object.data ? [object.data.host] : []"
  lookup: {mirror: hosts, match: Domain}`), "-n", "shop")
	s.ana.says(t, 1, "status", "hosts: Missing", "host (policy host-lookup, Deny)")
	s.createMirror(t, "hosts", inventory.URL, quickInterval, shortLease, func(spec *v1alpha1.InventoryMirrorSpec) {
		spec.Match, spec.OnUnconfirmed.Keep = v1alpha1.MatchDomain, nil
	})
	site, other := hostUser("shop", "www.shop.example"), hostUser("shop", "pay.example")
	s.waitForRefusal(t, hostUser("shop", "else.example"), "is not in the inventory")
	eventually(t, func() error { return s.Create(t.Context(), site.DeepCopyObject().(client.Object)) })
	s.dev.says(t, 0, "explain cm/site -n shop", `Entry:     "*.shop.example"`)

	inventory.SetFault(harness.Unavailable)
	s.waitForState(t, "hosts", v1alpha1.StateNarrowed)
	s.ana.says(t, 1, "status", "hosts: Narrowed", "Freeze:", "vapmirror override hosts --for 2h", "2 mirrors: 1 healthy")
	s.dev.says(t, 1, "explain cm/site -n shop", "is unconfirmed", "vapmirror status hosts")

	t.Log("except finds the mirror that refuses the key")
	s.ana.says(t, 0, "except cm/site -n shop --key WWW.shop.example --for 1h --reason urgent", `hosts: ana allowed "www.shop.example"`)
	s.dev.says(t, 0, "explain cm/site -n shop", "an exception allows it")
	s.waitForEvent(t, "hosts", "ExceptionBegan", "urgent (by ana)")
	params := func() []*corev1.ConfigMap {
		found, err := s.Params(t.Context(), "hosts", param.RoleHead, param.RoleShard)
		require.NoError(t, err)
		return found
	}
	before := params()
	waitForPolls(t, inventory, 3)
	require.Equal(t, before, params(), "an exception that is published is not written again")
	s.ana.says(t, 0, "except cm/site -n shop --end")

	t.Log("an override doesn't wait for an inventory that hangs")
	inventory.SetFault(harness.Hang)
	other.SetName("other")
	s.waitForRefusal(t, other, "is unconfirmed")
	s.ana.says(t, 0, "override hosts --for 2h --reason migration", "the override is in force; the mirror is Overridden, with 2 entries")
	s.waitForAdmission(t, other)
	s.waitForEvent(t, "hosts", "OverrideBegan", "migration (by ana)")
	s.ana.says(t, 1, "status hosts", "hosts: Overridden", "migration (by ana)")
	s.ana.says(t, 0, "override hosts --end", "the override has ended; the mirror is Narrowed")
	s.waitForRefusal(t, other, "is unconfirmed")
	require.Contains(t, s.mirror(t, "hosts").Annotations[v1alpha1.LastOverrideAnnotation], "ana: ended the override")

	s.editMirror(t, "hosts", func(m *v1alpha1.InventoryMirror) { m.Spec.Select.Where = "true" })
	s.ana.says(t, 1, "override hosts --for 2h --reason again", "the override has no effect: the last confirmed list came from another source")
}

func (s shift) testUnpublished(t *testing.T, inventory *harness.Inventory) {
	s.apply(t, `
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata: {name: stop}
spec:
  matchConstraints: {resourceRules: [{apiGroups: [vapmirror.io], apiVersions: ["*"], resources: [allowlists], operations: [UPDATE]}]}
  validations: [{expression: "false", message: lists are locked}]
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata: {name: stop}
spec: {policyName: stop, validationActions: [Deny]}`)
	eventually(t, func() error {
		outcome := s.kubectl(t, "", "label", "allowlist", "node-classes", "a=b", "--dry-run=server")
		return unless(strings.Contains(outcome.Stderr, "lists are locked"), "%+v", outcome)
	})
	inventory.Withdraw("z")
	s.ana.says(t, 1, "poll node-classes --wait", "PublishFailed")
	s.ana.says(t, 1, "status node-classes", "node-classes: Unpublished", "lists are locked", "not fail-closed")
	s.ana.says(t, 1, "except deploy/web -n shop --mirror node-classes --key gen5 --for 1h --reason why", "the list can't be published")
	s.mustKubectl(t, "", "delete", "validatingadmissionpolicybinding", "stop")
	s.ana.soonSays(t, "status node-classes", "1 healthy")
}

func (s shift) testCompletion(t *testing.T, _ *harness.Inventory) {
	for typed, want := range map[string]string{
		"poll no":                           "node-classes\n:4\n",
		"override node-classes h":           ":4\n",
		"status node-classes h":             "hosts\n:4\n",
		"explain deploym":                   "deployments.apps/\n:6\n",
		"explain -n shop deploy/":           "deploy/web\n:4\n",
		"explain -n sh":                     "shop\n:4\n",
		"except deploy/web --mirror h":      "hosts\n:4\n",
		"except deploy/web -n shop --key g": "gen5\n:4\n",
	} {
		require.Equal(t, want, vapmirror(t, s.ana.kubeconfig, "", strings.Fields("__complete "+typed)...).Stdout, typed)
	}
}
