package e2e

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/vapmirror/vapmirror/api/v1alpha1"
	"github.com/vapmirror/vapmirror/internal/input/kinds"
	"github.com/vapmirror/vapmirror/internal/input/workload"
	"github.com/vapmirror/vapmirror/internal/report"
	"github.com/vapmirror/vapmirror/test/harness"
)

// refusedAgain submits every workload and Pod once more, as a dry-run create under a new name and as
// the user who would make it. It returns the top owners of what the server refuses.
func (c cluster) refusedAgain(t *testing.T) []string {
	t.Helper()
	resources := []kinds.Resource{kinds.Pods}
	for _, kind := range workload.Kinds {
		resources = append(resources, kinds.V1(kind.Group, kind.Kind))
	}
	stored := map[string]unstructured.Unstructured{}
	for _, resource := range resources {
		var list unstructured.UnstructuredList
		list.SetGroupVersionKind(resource.GVK())
		require.NoError(t, c.List(t.Context(), &list))
		for _, object := range list.Items {
			if object.GetNamespace() != harness.OperatorNamespace { // No rule judges the timers there.
				stored[object.GetKind()+" "+object.GetNamespace()+"/"+object.GetName()] = object
			}
		}
	}
	var refused []string
	for name, object := range stored {
		again, creator := object.DeepCopy(), client.Client(c)
		again.SetName(object.GetName() + "-again")
		again.SetResourceVersion("")
		if owner := metav1.GetControllerOf(again); owner != nil {
			index := slices.IndexFunc(workload.Kinds, func(k workload.Kind) bool { return k.Kind == owner.Kind })
			creator = c.as(t, workload.Kinds[index].Username())
		}
		if err := creator.Create(t.Context(), again, client.DryRunAll); err != nil {
			require.ErrorContains(t, err, "ValidatingAdmissionPolicy")
			for owner := metav1.GetControllerOf(&object); owner != nil; owner = metav1.GetControllerOf(&object) {
				name = owner.Kind + " " + object.GetNamespace() + "/" + owner.Name
				object = stored[name]
			}
			refused = append(refused, name)
		}
	}
	slices.Sort(refused)
	return slices.Compact(refused)
}

func TestPredictions(t *testing.T) {
	t.Parallel()
	c, inventory := startCluster(t, harness.Options{Controllers: true}), startInventory(t, "general", "gen4", "gen5", "unused")
	inventory.Put("gpu", "lab")
	c.namespace(t, "clean", "shop", "lab", "idle")
	for namespace, classes := range map[string][]string{"clean": {"general", "gen5"}, "shop": {"", "Gen_5", "gen3", "gen4", "gen5", "gpu"}, "lab": {"gpu", "gen4"}} {
		for i, class := range classes {
			require.NoError(t, c.Create(t.Context(), harness.Deployment(namespace, fmt.Sprint("app-", i), class, 1)))
			_, err := c.WaitForPods(t.Context(), namespace, fmt.Sprint("app-", i), 1)
			require.NoError(t, err)
		}
	}
	c.mustKubectl(t, "", "-n", "idle", "create", "cronjob", "yearly", "--image=app:1", "--schedule=0 0 30 2 *")
	c.createMirror(t, "node-classes", inventory.URL, quickInterval, time.Hour)
	c.startController(t)
	c.waitForState(t, "node-classes", v1alpha1.StateConfirmed)
	reader := c.reader(t, "reader", "*")
	predict := func(args ...string) (*report.Report, []string) {
		result, _ := runReport(t, reader, "", append([]string{"scan"}, args...)...)
		refused := slices.Concat(withVerdict(result, report.Reject), withVerdict(&report.Report{Results: result.Anyway}, report.Reject))
		return result, slices.Compact(slices.Sorted(slices.Values(refused)))
	}
	comesTrue := func(t *testing.T, prediction []string) {
		eventually(t, func() error {
			refused := c.refusedAgain(t)
			return unless(slices.Equal(prediction, refused), "predicted %v, and the server refuses %v", prediction, refused)
		})
	}
	before, prediction := predict("-p", nodeClassRule)
	require.Equal(t, []string{"CronJob idle/yearly", "Deployment shop/app-0", "Deployment shop/app-1", "Deployment shop/app-2", "Deployment shop/app-5"}, prediction)
	var impacts []report.Impact
	for _, result := range before.Results {
		impacts = append(impacts, result.Impact)
	}
	require.Equal(t, []report.Impact{"pods", "pods", "pods", "rollout", "rollout"}, impacts)

	t.Run("a finding keeps its identity when Pods are replaced", func(t *testing.T) {
		baseline := writeFile(t, "baseline.json", vapmirror(t, reader, "", "scan", "-p", nodeClassRule, "-o", "json").Stdout)
		c.mustKubectl(t, "", "-n", "shop", "delete", "pods", "--all")
		result, code := runReport(t, reader, "", "scan", "-p", nodeClassRule, "--baseline", baseline)
		require.Zero(t, code)
		require.Empty(t, result.Fixed)
	})

	t.Run("plan", func(t *testing.T) {
		rollOut := func() string {
			planned := vapmirror(t, reader, "", "scan", "-p", nodeClassRule, "--plan")
			require.Zero(t, planned.Code, planned.Stderr)
			c.apply(t, planned.Stdout)
			return planned.Stdout
		}
		require.Contains(t, rollOut(), "#   idle is blocked by:\n#     CronJob yearly: no node class is declared")
		c.waitForRefusal(t, harness.Deployment("clean", "probe", "gen0", 0), "is not in the inventory")
		eventually(t, func() error {
			verdict, said := c.serverVerdict(t, toJSON(t, harness.Deployment("idle", "probe", "", 0)))
			return unless(verdict == report.Warn, "%s", said)
		})
		require.Empty(t, c.refusedAgain(t))

		c.mustKubectl(t, "", "-n", "idle", "patch", "cronjob", "yearly", "-p", `{"spec":{"jobTemplate":{"spec":{"template":{"spec":{"nodeSelector":{"example.com/node-class":"gen5"}}}}}}}`)
		require.NotContains(t, rollOut(), "idle is blocked")
		c.waitForRefusal(t, harness.Deployment("idle", "probe", "", 0), "no node class")
		require.Empty(t, c.refusedAgain(t))
	})

	t.Run("install", func(t *testing.T) {
		_, prediction := predict("-p", nodeClassRule)
		c.installRule(t, nodeClassRule)
		comesTrue(t, prediction)
	})

	t.Run("withdraw", func(t *testing.T) {
		result, prediction := predict("--withdraw", "gen4")
		require.Contains(t, prediction, "Deployment lab/app-1")
		require.Contains(t, result.Usage, report.EntryUse{Mirror: "node-classes", Key: "unused", Listed: true, Users: []report.Object{}})
		inventory.Withdraw("gen4")
		comesTrue(t, prediction)
	})

	t.Run("outage", func(t *testing.T) {
		_, prediction := predict("--assume-outage")
		require.Contains(t, prediction, "Deployment clean/app-1")
		require.NotContains(t, prediction, "Deployment clean/app-0", "keep saves it")
		inventory.SetFault(harness.Unavailable)
		c.editMirror(t, "node-classes", func(m *v1alpha1.InventoryMirror) { m.Spec.MaxStaleness.Duration = 2 * time.Second })
		comesTrue(t, prediction)
	})
}

func TestWarnStageNeverRefuses(t *testing.T) {
	t.Parallel()
	c := startCluster(t, harness.Options{WithoutCRDs: true})
	c.namespace(t, "shop")
	require.NoError(t, c.Create(t.Context(), harness.Deployment("shop", "old", "", 0)))
	require.NoError(t, c.Create(t.Context(), harness.Deployment("shop", "older", "gen0", 0)))
	list := writeFile(t, "list.yaml", `{apiVersion: vapmirror.io/v1alpha1, kind: Allowlist, metadata: {name: node-classes}, spec: {validUntil: "2999-01-01T00:00:00Z"}}`)
	c.apply(t, vapmirror(t, c.Kubeconfig, "", "scan", "-p", nodeClassRule, "-p", list, "--plan").Stdout)
	c.waitForRefusal(t, harness.Deployment("default", "probe", "gen5", 0), "no params found")
	require.NoError(t, c.Create(t.Context(), harness.Deployment("shop", "new", "gen5", 0)))
}

// TestScanThroughTrouble puts a proxy before the server that rate-limits, expires a continue token,
// and deletes an object between two pages.
func TestScanThroughTrouble(t *testing.T) {
	t.Parallel()
	c := startCluster(t, harness.Options{})
	for i := range 1001 {
		require.NoError(t, c.Create(t.Context(), configMap(fmt.Sprintf("c%04d", i), nil)))
	}
	server, err := url.Parse(c.Config.Host)
	require.NoError(t, err)
	proxy := httputil.NewSingleHostReverseProxy(server)
	proxy.Transport, err = rest.TransportFor(c.Config)
	require.NoError(t, err)
	var continued atomic.Int32
	troubled := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		token, marked := strings.CutPrefix(r.URL.Query().Get("continue"), "fresh-")
		if marked {
			r.URL.RawQuery = url.Values{"limit": {"500"}, "continue": {token}}.Encode()
		}
		if token == "" {
			proxy.ServeHTTP(w, r)
			return
		}
		switch continued.Add(1) {
		case 1:
			w.Header().Set("Retry-After", "1")
			w.WriteHeader(http.StatusTooManyRequests)
		case 2:
			_ = c.Delete(r.Context(), configMap("c0001", nil))
			w.Header().Set("Content-Type", "application/json")
			w.WriteHeader(http.StatusGone)
			fmt.Fprintf(w, `{"apiVersion":"v1","kind":"Status","status":"Failure","code":410,"reason":"Expired","metadata":{"continue":"fresh-%s"}}`, token)
		default:
			proxy.ServeHTTP(w, r)
		}
	}))
	defer troubled.Close()

	refuseAll := policy("none", "configmaps", `validations: [{expression: "object.data.absent == ''"}]`)
	result, code := runReport(t, "", refuseAll, "scan", "-p", "-", "-n", "default", "--server", troubled.URL, "--half", "self-contained")
	require.Equal(t, 1, code)
	require.Len(t, result.Results, 1001)
	require.Equal(t, 1001, strings.Count(toJSON(t, result.Results), `{"ConfigMap":1}`))

	c.apply(t, `{apiVersion: apiregistration.k8s.io/v1, kind: APIService, metadata: {name: v1.broken.example.com},
		spec: {group: broken.example.com, version: v1, groupPriorityMinimum: 1, versionPriority: 1, service: {namespace: default, name: absent}}}`)
	eventually(t, func() error {
		result, code = runReport(t, c.Kubeconfig, refuseAll, "scan", "-p", "-", "-n", "default")
		return unless(code == 2, "the broken API is not reported yet")
	})
	require.Equal(t, "broken.example.com/v1", result.Coverage().NotChecked[0].What)
	require.Len(t, result.Results, 1000)
}
