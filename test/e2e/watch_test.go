package e2e

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/vapmirror/vapmirror/api/v1alpha1"
	"github.com/vapmirror/vapmirror/test/harness"
)

func customKind(kind, plural string) string {
	return fmt.Sprintf(`
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: %[2]s.example.com}
spec:
  group: example.com
  scope: Cluster
  names: {kind: %[1]s, plural: %[2]s}
  versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}]`, kind, plural)
}

// watching returns a mirror whose interval outlasts the test, so that only its watch can bring a change.
func watching(name, kind, selection string) string {
	return fmt.Sprintf(`
apiVersion: vapmirror.io/v1alpha1
kind: InventoryMirror
metadata: {name: %s}
spec:
  source: {kubernetes: {apiVersion: example.com/v1, kind: %s}}
  select: {%s}
  interval: 1h
  maxStaleness: 2h`, name, kind, selection)
}

func custom(kind, name, spec string) string {
	return fmt.Sprintf("{apiVersion: example.com/v1, kind: %s, metadata: {name: %s}, spec: {%s}}", kind, name, spec)
}

// grant gives the user "controller" the verbs on some resources, in place of an earlier grant of that name.
func (c cluster) grant(t testing.TB, name, groups, resources, verbs string) {
	t.Helper()
	c.apply(t, fmt.Sprintf(`
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: %[1]s}
rules: [{apiGroups: [%[2]s], resources: [%[3]s], verbs: [%[4]s]}]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: %[1]s}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: %[1]s}
subjects: [{kind: User, name: controller}]`, name, groups, resources, verbs))
}

func TestSourcesInsideTheCluster(t *testing.T) {
	t.Parallel()
	c, metrics := startCluster(t, harness.Options{}), freeAddress(t)
	kubeconfig, err := c.AddUser("controller")
	require.NoError(t, err)
	c.grant(t, "own", `"", batch, vapmirror.io, admissionregistration.k8s.io, events.k8s.io`, `"*"`, `"*"`)
	c.grant(t, "sources", "example.com", "teams, sites", "list, watch")
	c.startController(t, "--kubeconfig", kubeconfig, "--metrics-bind-address", metrics)
	var subtests together
	defer subtests.Wait()
	for name, test := range map[string]func(*testing.T, cluster){
		"custom resources": func(t *testing.T, c cluster) { testTeams(t, c, metrics) },
		"missing rights":   func(t *testing.T, c cluster) { testMissingRights(t, c, metrics) },
		"kind not served":  testKindNotServed,
		"namespaces":       testNamespacesAsSource,
		"configmap":        testConfigMapAsSource,
		"two mirrors":      testJoinedMirrors,
		"last object":      testLastObject,
		"no namespace":     testMissingNamespace,
	} {
		subtests.run(t, name, func(t *testing.T) {
			test(t, c)
		})
	}
}

func testTeams(t *testing.T, c cluster, metrics string) {
	mirror := watching("node-classes", "Team", `where: item.spec.active, attributes: "{'teams': ['*']}"`)
	c.apply(t, customKind("Team", "teams")+"\n---\n"+custom("Team", "gen5", "active: true")+"\n---\n"+custom("Team", "gen6", "active: true")+"\n---"+mirror)
	c.namespace(t, "shop")
	c.installRule(t, "--namespaces", "shop", nodeClassRule)
	gen5, gen7 := harness.Deployment("shop", "web", "gen5", 1), harness.Deployment("shop", "web", "gen7", 1)
	c.waitForRefusal(t, gen7, "is not in the inventory")
	c.waitForAdmission(t, gen5)

	// The CLI counts an entry of the same input, and the API server then agrees.
	path, input := writeFile(t, "mirror.yaml", mirror), custom("Team", "gen7", "active: true")
	gen7.APIVersion, gen7.Kind = "apps/v1", "Deployment"
	require.Equal(t, 1, vapmirror(t, c.Kubeconfig, toJSON(t, gen7), "check", "--cluster", "--mirror", path, "-").Code)
	outcome := vapmirror(t, c.Kubeconfig, toJSON(t, gen7)+"\n---\n"+input, "check", "--cluster", "--mirror", path, "-")
	require.Zero(t, outcome.Code, outcome.Stdout+outcome.Stderr)
	c.apply(t, input)
	c.waitForAdmission(t, gen7)
	published := c.waitForEntries(t, "node-classes", "gen5", "gen6", "gen7")
	require.Contains(t, vapmirror(t, c.Kubeconfig, "", "fetch", path).Stdout, published.Spec.Revision)
	denied := vapmirror(t, c.reader(t, "outsider", "namespaces"), "", "fetch", path)
	require.Equal(t, 2, denied.Code)
	require.Empty(t, denied.Stdout)

	c.apply(t, custom("Team", "gen5", "active: true, note: bears on nothing"))
	c.apply(t, custom("Team", "gen5", "active: false"))
	c.waitForRefusal(t, gen5, "is not in the inventory")

	c.apply(t, custom("Team", "odd", "active: 7"))
	c.waitForCondition(t, "node-classes", v1alpha1.ConditionReady, metav1.ConditionFalse, "Team odd: ")
	c.waitForEntries(t, "node-classes", "gen6", "gen7")
	c.mustKubectl(t, "", "delete", "teams", "odd", "gen7")
	c.waitForEntries(t, "node-classes", "gen6")
	c.waitForState(t, "node-classes", v1alpha1.StateConfirmed)
	waitForMetric(t, metrics, `vapmirror_mirror_unwatched{mirror="node-classes"} 0`)
}

func testMissingRights(t *testing.T, c cluster, metrics string) {
	c.apply(t, customKind("Region", "regions")+"\n---\n"+custom("Region", "north", "")+"\n---"+watching("regions", "Region", ""))
	c.waitForCondition(t, "regions", v1alpha1.ConditionReady, metav1.ConditionFalse,
		`may not list regions.example.com at the cluster scope; add {apiGroup: "example.com", resource: regions} to the chart's sourceKinds`)
	c.waitForState(t, "regions", v1alpha1.StateNarrowed)

	c.grant(t, "regions", "example.com", "regions", "list")
	c.waitForEntries(t, "regions", "north")
	c.waitForCondition(t, "regions", v1alpha1.ConditionUnwatched, metav1.ConditionTrue, "may not watch regions.example.com")
	waitForMetric(t, metrics, `vapmirror_mirror_unwatched{mirror="regions"} 1`)

	c.grant(t, "regions", "example.com", "regions", "list, watch")
	c.annotate(t, "regions", v1alpha1.PollAnnotation, "1")
	c.waitForCondition(t, "regions", v1alpha1.ConditionUnwatched, "", "")
}

func testKindNotServed(t *testing.T, c cluster) {
	c.apply(t, watching("sites", "Site", ""))
	c.waitForCondition(t, "sites", v1alpha1.ConditionReady, metav1.ConditionFalse, "serves no Site of example.com/v1")
	c.waitForState(t, "sites", v1alpha1.StateNarrowed)

	c.apply(t, customKind("Site", "sites")+"\n---\n"+custom("Site", "berlin", ""))
	c.waitForEntries(t, "sites", "berlin")
	c.mustKubectl(t, "", "delete", "crd", "sites.example.com")
	c.waitForCondition(t, "sites", v1alpha1.ConditionReady, metav1.ConditionFalse, "serves no Site of example.com/v1")
	c.waitForState(t, "sites", v1alpha1.StateStale)
}

func testNamespacesAsSource(t *testing.T, c cluster) {
	for _, team := range []string{"pay", "search", "maps"} {
		require.NoError(t, c.Create(t.Context(), &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: team + "-prod", Labels: map[string]string{"example.com/team": team}}}))
	}
	c.apply(t, sample(t, "sources/namespaces.yaml"))
	c.waitForEntries(t, "teams", "maps", "pay", "search")
	c.mustKubectl(t, "", "label", "namespace", "pay-prod", "example.com/team-")
	c.waitForEntries(t, "teams", "maps", "search")
	c.mustKubectl(t, "", "delete", "namespace", "maps-prod", "--wait=false")
	c.waitForEntries(t, "teams", "search")
}

func testJoinedMirrors(t *testing.T, c cluster) {
	const name = "all-classes"
	c.namespace(t, "parts")
	part := func(name, rows string) string {
		return fmt.Sprintf(`
{apiVersion: v1, kind: ConfigMap, metadata: {name: %[1]s, namespace: parts}, data: {rows: %[2]q}}
---
apiVersion: vapmirror.io/v1alpha1
kind: InventoryMirror
metadata: {name: %[1]s}
spec:
  source: {kubernetes: {apiVersion: v1, kind: ConfigMap, namespace: parts, name: %[1]s}}
  select: {items: yaml.decode(body.data.rows), key: "item[0]", attributes: "{'teams': [item[1]]}", repeats: Join}
  interval: 1m
  maxStaleness: 30m`, name, rows)
	}
	c.apply(t, sample(t, "sources/joined.yaml")+"\n---"+part("cloud-classes", "[[gen5, shop], [gen6, pay], [gen5, maps]]"))
	c.waitForCondition(t, name, v1alpha1.ConditionReady, metav1.ConditionFalse, "no Allowlist metal-classes matches")

	c.apply(t, part("metal-classes", "[[gen5, pay], [rack, pay]]"))
	joined := c.waitForEntries(t, name, "gen5", "gen6", "rack")
	require.JSONEq(t, `{"teams": ["maps", "pay", "shop"]}`, string(joined.Spec.Entries["gen5"].Raw))
	require.True(t, joined.Spec.ValidUntil.Before(&c.waitForEntries(t, "cloud-classes", "gen5", "gen6").Spec.ValidUntil))

	c.apply(t, part("metal-classes", "[[gen5, pay]]"))
	c.waitForEntries(t, name, "gen5", "gen6")

	c.editMirror(t, "metal-classes", func(m *v1alpha1.InventoryMirror) { m.Spec.MaxStaleness.Duration = 5 * time.Minute })
	c.waitForCondition(t, name, v1alpha1.ConditionReady, metav1.ConditionFalse, "Allowlist metal-classes: spec.source.confirm")
}

func testConfigMapAsSource(t *testing.T, c cluster) {
	const name = "approved-hosts"
	c.namespace(t, "platform")
	hosts := func(namespace, lines string) string {
		return fmt.Sprintf("{apiVersion: v1, kind: ConfigMap, metadata: {name: %s, namespace: %s}, data: {hosts: %q}}", name, namespace, lines)
	}
	c.apply(t, hosts("default", "forged.example")+"\n---\n"+sample(t, "sources/configmap.yaml"))
	c.waitForCondition(t, name, v1alpha1.ConditionReady, metav1.ConditionFalse, "no ConfigMap platform/approved-hosts matches")
	c.apply(t, hosts("platform", "# Ours\r\n*.shop.example\r\n\r\n pay.example"))
	c.waitForEntries(t, name, "*.shop.example", "pay.example")

	// A list that can't be read renews nothing, however healthy the watch is.
	c.editMirror(t, name, func(m *v1alpha1.InventoryMirror) {
		m.Spec.Interval, m.Spec.MaxStaleness = &metav1.Duration{Duration: time.Second}, metav1.Duration{Duration: shortLease}
	})
	c.mustKubectl(t, "", "delete", "configmap", name, "-n", "platform")
	c.waitForState(t, name, v1alpha1.StateNarrowed)
	c.waitForEntries(t, name)
}
