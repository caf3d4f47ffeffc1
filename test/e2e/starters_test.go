package e2e

import (
	"encoding/json"
	"encoding/pem"
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"path"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/vapmirror/vapmirror/api/v1alpha1"
	"github.com/vapmirror/vapmirror/internal/input/manifest"
	"github.com/vapmirror/vapmirror/test/harness"
)

// starterMirrors gives, for each rule of init, its mirrors and the field that holds a record's key in each.
var starterMirrors = map[string]map[string]string{
	"addresses":          {"service-addresses": "prefix", "peer-networks": "prefix"},
	"cloud-roles":        {"cloud-roles": "role"},
	"cost-centres":       {"cost-centres": "code"},
	"denied-digests":     {"denied-digests": "digest"},
	"hosts":              {"hosts": "host"},
	"image-repositories": {"image-repositories": "repository"},
	"node-classes":       {"node-classes": "name"},
}

// starters is a cluster that enforces the rules of init, each in namespaces of its own.
type starters struct {
	cluster
	url, folder string
	// records holds each mirror's records under its name. The inventory of a mirror that has none is down.
	records *sync.Map
}

// TestStarters installs what init writes with only the URL changed, and sends each rule's own cases to the server.
func TestStarters(t *testing.T) {
	t.Parallel()
	s := startStarters(t)
	require.Len(t, starterMirrors, strings.Count(vapmirror(t, "", "", "init").Stdout, "\n"), "a rule of init has no test")
	suites := map[string]v1alpha1.RuleTest{}
	for name := range starterMirrors {
		suites[name] = s.install(t, name)
	}
	for name, suite := range suites {
		t.Run(name, func(t *testing.T) { s.sendCases(t, name, suite) })
	}
	t.Run("a hundred hosts", s.testManyHosts)
	t.Run("an ephemeral container", s.testEphemeralContainer)
	t.Run("an injected image", s.testInjectedImage)
	t.Run("custom workload kinds", s.testCustomKinds)
	t.Run("an exception admits only its image", s.testException)
	t.Run("an outage doesn't accuse an innocent image", s.testDenylistOutage)
	t.Run("an outage freezes only what needs that inventory", s.testOneOutage)
	t.Run("an ended cost centre wedges nothing", s.testEndedCostCentre)
	t.Run("a change freeze", s.testChangeFreeze)
	t.Run("no type-check warning", func(t *testing.T) {
		require.NotEmpty(t, s.requireNoTypeWarning(t))
	})
}

func startStarters(t *testing.T) starters {
	s := starters{cluster: startCluster(t, harness.Options{TypeChecks: true}), folder: t.TempDir(), records: &sync.Map{}}
	// The mirrors send a token, which needs https.
	server := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		records, up := s.records.Load(path.Base(r.URL.Path))
		if !up || r.Header.Get("Authorization") != "Bearer "+harness.InventoryToken {
			harness.Unavailable(w, r)
			return
		}
		_ = json.NewEncoder(w).Encode(map[string]any{"results": records, "count": len(records.([]map[string]any)), "next": nil}) // The client may have gone.
	}))
	t.Cleanup(server.Close)
	s.url = server.URL
	ca := writeFile(t, "ca.pem", string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})))
	require.NoError(t, s.Create(t.Context(), harness.TokenSecret()))
	_, err := s.Run("env", "SSL_CERT_FILE="+ca, harness.Program("vapmirror-controller"))
	require.NoError(t, err)

	const gateways = "gateway.networking.k8s.io/v1"
	for kind, apiVersion := range map[string]string{
		"Gateway": gateways, "HTTPRoute": gateways, "TCPRoute": gateways, "ListenerSet": gateways, "XListenerSet": "gateway.networking.x-k8s.io/v1alpha1",
		"DNSEndpoint": "externaldns.k8s.io/v1alpha1", "Rollout": "argoproj.io/v1", "Runner": "example.com/v1",
	} {
		group, version, _ := strings.Cut(apiVersion, "/")
		s.apply(t, fmt.Sprintf(`
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: %[2]ss.%[3]s, annotations: {api-approved.kubernetes.io: unapproved}}
spec:
  group: %[3]s
  scope: Namespaced
  names: {kind: %[1]s, plural: %[2]ss}
  versions:
  - name: %[4]s
    served: true
    storage: true
    schema: {openAPIV3Schema: {type: object, properties: {spec: {type: object, x-kubernetes-preserve-unknown-fields: true}}}}`, kind, strings.ToLower(kind), group, version))
	}
	return s
}

// install runs init, serves the entries of the rule's test file, and installs the mirrors and the rule. It returns the
// test file, in which the namespace "storefront" has become the rule's name, and "unlabelled" has that name in front.
func (s starters) install(t *testing.T, name string) (suite v1alpha1.RuleTest) {
	folder := filepath.Join(s.folder, name)
	outcome := vapmirror(t, "", "", "init", name, folder)
	require.Zero(t, outcome.Code, outcome.Stderr)
	cases := strings.NewReplacer("storefront", name, "unlabelled", name+"-unlabelled").Replace(readFile(t, filepath.Join(folder, "test.yaml")))
	require.NoError(t, manifest.Parse("test.yaml", []byte(cases))[0].Decode(&suite))

	for mirror, keyField := range starterMirrors[name] {
		entries := v1alpha1.Entries{}
		maps.Copy(entries, suite.Spec.Inventory.Entries)
		maps.Copy(entries, suite.Spec.Inventories[mirror].Entries)
		var records []map[string]any
		for key, attributes := range entries {
			record := map[string]any{keyField: key, "status": "available", "ends": nil}
			require.NoError(t, json.Unmarshal(attributes.Raw, &record))
			records = append(records, record)
		}
		s.records.Store(mirror, records)
	}
	s.namespace(t, name, name+"-unlabelled")
	s.apply(t, fmt.Sprintf("{apiVersion: v1, kind: Namespace, metadata: {name: %s, labels: {example.com/team: shop, example.com/cost-centre: cc-100}}}", name))
	s.apply(t, strings.ReplaceAll(readFile(t, filepath.Join(folder, "mirror.yaml")), "https://inventory.example.com", s.url))
	namespaces := name + "," + name + "-unlabelled"
	if name == "cost-centres" {
		namespaces += ",checkout" // Its cases create this one.
	}
	s.installRule(t, filepath.Join(folder, "rule.yaml"), "--namespaces", namespaces)
	return suite
}

// sendCases sends as a create each case that needs no other inventory, time or user. The refusals go first, since
// they show that the policies are in force.
func (s starters) sendCases(t *testing.T, name string, suite v1alpha1.RuleTest) {
	for mirror := range starterMirrors[name] {
		s.waitForState(t, mirror, v1alpha1.StateConfirmed)
	}
	refused, admitted := 0, []client.Object{}
	for _, c := range suite.Spec.Cases {
		if c.Inventory.State != "" || c.Inventory.Entries != nil || c.Inventories != nil || c.User != "" || c.Time != nil && c.Expect.Verdict != "admit" {
			continue
		}
		if object := objectOf(t, "%s", c.Object.Raw); c.Expect.Verdict == "admit" {
			admitted = append(admitted, object)
		} else {
			s.waitForRefusal(t, object, c.Expect.Message)
			refused++
		}
	}
	require.NotZero(t, refused)
	require.NotEmpty(t, admitted)
	for _, object := range admitted {
		require.NoError(t, s.dryRun(t, object))
	}
}

func objectOf(t *testing.T, format string, args ...any) *unstructured.Unstructured {
	t.Helper()
	objects, err := harness.Objects(fmt.Sprintf(format, args...))
	require.NoError(t, err)
	return objects[0]
}

func (s starters) dryRun(t *testing.T, object client.Object) error {
	return s.Create(t.Context(), object.DeepCopyObject().(client.Object), client.DryRunAll)
}

func podOfImage(t *testing.T, namespace, name, image string) client.Object {
	return objectOf(t, "{apiVersion: v1, kind: Pod, metadata: {name: %s, namespace: %s}, spec: {containers: [{name: app, image: %q}]}}", name, namespace, image)
}

// outage takes a mirror's inventory down, and shortens its lease so that the test needn't wait for hours.
func (s starters) outage(t *testing.T, mirror string) {
	s.records.Delete(mirror)
	s.editMirror(t, mirror, func(m *v1alpha1.InventoryMirror) { m.Spec.MaxStaleness.Duration = 2 * time.Second })
	s.waitForState(t, mirror, v1alpha1.StateNarrowed)
}

func (s starters) testManyHosts(t *testing.T) {
	var hosts, rules []string
	for i := range 100 {
		hosts = append(hosts, fmt.Sprintf("web-%d.eu.shop.example.com", i))
		rules = append(rules, "{host: "+hosts[i]+"}")
	}
	require.NoError(t, s.dryRun(t, objectOf(t, "{apiVersion: networking.k8s.io/v1, kind: Ingress, metadata: {name: web, namespace: hosts}, spec: {rules: [%s], tls: [{hosts: [%s]}]}}",
		strings.Join(rules, ", "), strings.Join(hosts, ", "))))
}

func (s starters) testEphemeralContainer(t *testing.T) {
	require.NoError(t, s.Create(t.Context(), podOfImage(t, "image-repositories", "debugged", "nginx")))
	require.Contains(t, s.kubectl(t, "", "debug", "-n", "image-repositories", "debugged", "--image", "busybox").Stderr, `"busybox" is not in the inventory`)
	s.mustKubectl(t, "", "debug", "-n", "image-repositories", "debugged", "--image", "registry.example.com/tools/debug:1")
}

func (s starters) testInjectedImage(t *testing.T) {
	const name = "image-repositories"
	web := harness.Deployment(name, "meshed", "", 0)
	web.Spec.Template.Spec.Containers[0].Image = "nginx"
	require.NoError(t, s.Create(t.Context(), web))
	annotate := func(annotation, value string) []string {
		return []string{"patch", "-n", name, "deployment/meshed", "-p", fmt.Sprintf(`{"spec": {"template": {"metadata": {"annotations": {%q: %q}}}}}`, annotation, value)}
	}
	for annotation, values := range map[string][2]string{
		"sidecar.istio.io/proxyImage":                       {"other.example/proxy:1", `"other.example/proxy:1" is not in the inventory`},
		"config.linkerd.io/proxy-version":                   {"old", `"cr.l5d.io/linkerd/proxy:old" is not in the inventory`},
		"admission.datadoghq.com/app.java-lib.custom-image": {"busybox", `"busybox" is not in the inventory`},
		"proxy.istio.io/overrides":                          {`{"containers": [{"Image": "busybox"}]}`, `"busybox" is not in the inventory`},
		"vault.hashicorp.com/agent-json-patch":              {`[{"op": "replace", "path": "/image", "value": "busybox"}]`, "can't be read as an image"},
	} {
		require.Contains(t, s.kubectl(t, "", annotate(annotation, values[0])...).Stderr, values[1])
	}
	s.mustKubectl(t, "", annotate("sidecar.istio.io/proxyImage", "registry.example.com/shop/proxy:1")...)
}

func (s starters) testCustomKinds(t *testing.T) {
	const rollout = "{apiVersion: argoproj.io/v1, kind: Rollout, metadata: {name: web, namespace: image-repositories}, spec: {template: {spec: {containers: [{image: %s}]}}}}"
	const runner = "{apiVersion: example.com/v1, kind: Runner, metadata: {name: web, namespace: image-repositories}, spec: {worker: {pod: {spec: {containers: [{image: %s}]}}}}}"
	s.waitForRefusal(t, objectOf(t, rollout, "busybox"), `"busybox" is not in the inventory`)
	require.NoError(t, s.dryRun(t, objectOf(t, rollout, "nginx")))

	rule := filepath.Join(s.folder, "image-repositories", "rule.yaml")
	named := "workloads: true\n    workloadKinds: [{group: example.com, kind: Runner, resource: runners, template: spec.worker.pod}]"
	require.NoError(t, os.WriteFile(rule, []byte(strings.Replace(readFile(t, rule), "workloads: true", named, 1)), 0o600))
	s.installRule(t, rule, "--namespaces", "image-repositories")
	s.waitForRefusal(t, objectOf(t, runner, "busybox"), `"busybox" is not in the inventory`)
	require.NoError(t, s.dryRun(t, objectOf(t, runner, "nginx")))
}

func (s starters) except(t *testing.T, mirror string, exception v1alpha1.Exception) {
	exception.Override = v1alpha1.Override{Until: metav1.NewTime(time.Now().Add(time.Hour)), Reason: "A rollback"}
	s.editMirror(t, mirror, func(m *v1alpha1.InventoryMirror) { m.Spec.Exceptions = []v1alpha1.Exception{exception} })
}

func (s starters) testException(t *testing.T) {
	const name = "image-repositories"
	s.except(t, name, v1alpha1.Exception{Key: "busybox:1.37", Kind: "Pod", Namespace: name, Name: "urgent"})
	s.waitForAdmission(t, podOfImage(t, name, "urgent", "busybox:1.37"))
	for _, pod := range []client.Object{podOfImage(t, name, "urgent", "busybox:1.36"), podOfImage(t, name, "urgent", "alpine:1.37"), podOfImage(t, name, "other", "busybox:1.37")} {
		require.ErrorContains(t, s.dryRun(t, pod), "is not in the inventory")
	}
}

func (s starters) testDenylistOutage(t *testing.T) {
	const name, authorsMessage = "denied-digests", "the security team says"
	innocent := podOfImage(t, name, "web", "web@sha256:"+strings.Repeat("600d", 16))
	require.NoError(t, s.dryRun(t, innocent))
	s.outage(t, name)
	s.waitForRefusal(t, innocent, "is unconfirmed")
	require.NotContains(t, s.dryRun(t, innocent).Error(), authorsMessage)
	// A shard refuses a denied image for its entry, and the head for the freeze. The server names either.
	require.NoError(t, wantRefusal(s.dryRun(t, podOfImage(t, name, "web", "web@sha256:"+strings.Repeat("bad0", 16))), authorsMessage, "is unconfirmed"))
}

func (s starters) testOneOutage(t *testing.T) {
	const policy = "{apiVersion: networking.k8s.io/v1, kind: NetworkPolicy, metadata: {name: web, namespace: addresses}, spec: {egress: [{to: [%s]}]}}"
	s.outage(t, "peer-networks")
	s.waitForRefusal(t, objectOf(t, policy, "{ipBlock: {cidr: 10.20.1.0/24}}"), "peer-networks is unconfirmed")
	require.NoError(t, s.dryRun(t, objectOf(t, policy, "{podSelector: {}}")))
	require.NoError(t, s.dryRun(t, objectOf(t, "{apiVersion: v1, kind: Service, metadata: {name: web, namespace: addresses}, spec: {ports: [{port: 80}], externalIPs: [192.0.2.2]}}")))
}

func (s starters) testEndedCostCentre(t *testing.T) {
	const name, ended = "cost-centres", `"cc-100" is not in the inventory`
	const removeFinalizers = `[{"op": "remove", "path": "/metadata/finalizers"}]`
	web := harness.Deployment(name, "web", "", 1)
	web.Finalizers = []string{"example.com/cleanup"}
	require.NoError(t, s.Create(t.Context(), web))
	s.mustKubectl(t, "", "patch", "namespace", name, "-p", `{"metadata": {"finalizers": ["example.com/cleanup"]}}`)

	// The entry is published before its end, so that the policy's own comparison ends it.
	s.records.Store(name, []map[string]any{
		{"code": "cc-100", "teams": []string{"shop"}, "ends": time.Now().Add(3 * time.Second).Format(time.RFC3339)},
		{"code": "cc-101", "teams": []string{"shop"}, "ends": nil},
	})
	s.mustKubectl(t, "", "annotate", "inventorymirror", name, v1alpha1.PollAnnotation+"=1")
	s.waitForRefusal(t, harness.Deployment(name, "new", "", 1), ended)
	require.Contains(t, s.kubectl(t, "", "set", "image", "-n", name, "deployment/web", "app=web:2").Stderr, ended)

	checkout := objectOf(t, "{apiVersion: v1, kind: Namespace, metadata: {name: checkout, labels: {example.com/team: shop, example.com/cost-centre: cc-100}}}")
	require.ErrorContains(t, s.dryRun(t, checkout), ended)
	s.except(t, name, v1alpha1.Exception{Key: "cc-100", Kind: "Namespace", Name: "checkout"})
	s.waitForAdmission(t, checkout)

	waitForPods := func(count int) {
		_, err := s.WaitForPods(t.Context(), name, "web", count)
		require.NoError(t, err)
	}
	s.mustKubectl(t, "", "scale", "-n", name, "deployment/web", "--replicas=2")
	s.mustKubectl(t, "", "patch", "-n", name, "deployment/web", "-p", `{"spec": {"replicas": 3}}`)
	waitForPods(3)
	s.mustKubectl(t, "", "rollout", "restart", "-n", name, "deployment/web")
	waitForPods(4) // With no kubelet the old Pods stay, beside the restart's first.

	s.mustKubectl(t, "", "delete", "namespace", name, "--wait=false")
	s.mustKubectl(t, "", "patch", "-n", name, "deployment/web", "--type=json", "-p", removeFinalizers)
	s.mustKubectl(t, "", "patch", "namespace", name, "--type=json", "-p", removeFinalizers)
	s.mustKubectl(t, "", "wait", "--for=delete", "namespace/"+name, "--timeout="+harness.Patience.String())
}

func (s starters) testChangeFreeze(t *testing.T) {
	const frozen = "changes are frozen"
	s.namespace(t, "freeze")
	freezeUntil := func(until time.Time) {
		s.mustKubectl(t, "", "annotate", "--overwrite", "namespace", "freeze", "example.com/frozen-until="+until.Format(time.RFC3339))
	}
	web := harness.Deployment("freeze", "web", "", 0)
	web.Finalizers, web.Labels = []string{"example.com/cleanup"}, map[string]string{"old": "label"}
	require.NoError(t, s.Create(t.Context(), web))
	freezeUntil(time.Now().Add(time.Hour))
	s.installRule(t, "--namespaces", "freeze", writeFile(t, "rule.yaml", `
apiVersion: vapmirror.io/v1alpha1
kind: SplitRule
metadata: {name: change-freeze}
spec:
  match: {resourceRules: [{apiGroups: [apps], apiVersions: [v1], resources: [deployments]}]}
  selfContained:
  - expression: variables.now >= timestamp(namespaceObject.metadata.annotations['example.com/frozen-until'])
    message: `+frozen))
	s.waitForRefusal(t, harness.Deployment("freeze", "new", "", 0), frozen)
	setImage := []string{"set", "image", "-n", "freeze", "deployment/web", "app=web:2"}
	require.Contains(t, s.kubectl(t, "", setImage...).Stderr, frozen)
	s.mustKubectl(t, "", "scale", "-n", "freeze", "deployment/web", "--replicas=1")
	s.mustKubectl(t, "", "patch", "-n", "freeze", "deployment/web", "--type=json", "-p", `[{"op": "remove", "path": "/metadata/finalizers"}]`)

	freezeUntil(time.Now().Add(-time.Minute))
	s.waitForAdmission(t, harness.Deployment("freeze", "new", "", 0))
	s.mustKubectl(t, "", setImage...)
	// An update that only removes a field gets no time stamp, so nothing shows that the freeze is over.
	require.Contains(t, s.kubectl(t, "", "label", "-n", "freeze", "deployment/web", "old-").Stderr, "the rule needs the time")
}
