package e2e

import (
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"

	"github.com/vapmirror/vapmirror/api/v1alpha1"
	"github.com/vapmirror/vapmirror/test/harness"
)

func freeAddress(t testing.TB) string {
	t.Helper()
	listener, err := (&net.ListenConfig{}).Listen(t.Context(), "tcp", "127.0.0.1:0")
	require.NoError(t, err)
	defer listener.Close()
	return listener.Addr().String()
}

func scrape(t testing.TB, address string) string {
	t.Helper()
	request, err := http.NewRequestWithContext(t.Context(), http.MethodGet, "http://"+address+"/metrics", nil)
	require.NoError(t, err)
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return err.Error()
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	require.NoError(t, err)
	return string(body)
}

func waitForMetric(t testing.TB, address, line string) {
	t.Helper()
	eventually(t, func() error { return unless(strings.Contains(scrape(t, address), line+"\n"), "no metric %s", line) })
}

func (c cluster) waitForCondition(t testing.TB, name, conditionType string, status metav1.ConditionStatus, message string) {
	t.Helper()
	eventually(t, func() error {
		m := named[v1alpha1.InventoryMirror](name)
		require.NoError(t, c.Get(t.Context(), objectKey(name), m))
		got := condition(m, conditionType)
		return unless(got.Status == status && strings.Contains(got.Message, message), "%s is %+v", conditionType, got)
	})
}

func (c cluster) annotate(t testing.TB, name, annotation, value string) {
	t.Helper()
	c.editMirror(t, name, func(m *v1alpha1.InventoryMirror) { metav1.SetMetaDataAnnotation(&m.ObjectMeta, annotation, value) })
}

func in(duration time.Duration) metav1.Time { return metav1.NewTime(time.Now().Add(duration)) }

func TestGuards(t *testing.T) {
	t.Parallel()
	c, metrics := startCluster(t, harness.Options{Controllers: true}), freeAddress(t)
	c.namespace(t, "shop")
	c.startController(t, "--metrics-bind-address", metrics)
	var subtests together
	defer subtests.Wait()
	parallel := func(name string, test func(*testing.T, string, *harness.Inventory)) {
		subtests.run(t, name, func(t *testing.T) {
			test(t, name, startInventory(t, "general", "gen5", "gen6"))
		})
	}

	parallel("growth", func(t *testing.T, name string, inventory *harness.Inventory) {
		c.createMirror(t, name, inventory.URL, time.Hour, 2*time.Hour, func(s *v1alpha1.InventoryMirrorSpec) { s.Guards.MaxGrowthPercent = new(int32(50)) })
		poll := func(request string, state v1alpha1.MirrorState) (m *v1alpha1.InventoryMirror) {
			c.annotate(t, name, v1alpha1.PollAnnotation, request)
			eventually(t, func() error {
				m = c.waitForState(t, name, state)
				return unless(m.Status.LastPollRequest == request, "not polled yet")
			})
			return m
		}
		c.waitForState(t, name, v1alpha1.StateConfirmed)
		inventory.Put("gen7", "*")
		lease := poll("a third more", v1alpha1.StateConfirmed).Status.NarrowsAt

		inventory.Withdraw("gen5")
		for _, key := range []string{"x", "y", "z"} {
			inventory.Put(key, "*")
		}
		first := poll("too many", v1alpha1.StateStale).Status
		require.Equal(t, []string{"x", "y", "z"}, first.Held.Sample)
		require.Equal(t, lease, first.NarrowsAt)
		c.waitForEntries(t, name, "gen6", "gen7", "general")
		c.waitForEvent(t, name, "Stale", "maxGrowthPercent", `withdrawn: "gen5"`)
		waitForMetric(t, metrics, `vapmirror_mirror_held_additions{mirror="growth"} 3`)

		inventory.Put("w", "*")
		second := poll("one more", v1alpha1.StateStale).Status
		c.annotate(t, name, v1alpha1.ApproveAnnotation, first.Held.Revision)
		require.Equal(t, second.Held, poll("after a stale approval", v1alpha1.StateStale).Status.Held)
		c.annotate(t, name, v1alpha1.ApproveAnnotation, second.Held.Revision)
		c.waitForEntries(t, name, "gen6", "gen7", "general", "w", "x", "y", "z")
		require.Nil(t, c.waitForState(t, name, v1alpha1.StateConfirmed).Status.Held)
	})

	parallel("suspend-and-override", func(t *testing.T, name string, inventory *harness.Inventory) {
		c.createMirror(t, name, inventory.URL, quickInterval, shortLease)
		c.waitForState(t, name, v1alpha1.StateConfirmed)
		c.editMirror(t, name, func(m *v1alpha1.InventoryMirror) { m.Spec.Suspend = true })
		c.waitForCondition(t, name, v1alpha1.ConditionReady, metav1.ConditionFalse, "suspended")
		c.waitForEntries(t, name, "general")
		polls, until := inventory.Polls.Load(), in(15*time.Second)

		c.editMirror(t, name, func(m *v1alpha1.InventoryMirror) {
			m.Spec.Override = &v1alpha1.Override{Until: until, Reason: "incident 42"}
		})
		require.Equal(t, until.Unix(), c.waitForEntries(t, name, "gen5", "gen6", "general").Spec.ValidUntil.Unix())
		c.waitForState(t, name, v1alpha1.StateOverridden)
		waitForMetric(t, metrics, `vapmirror_mirror_override_active{mirror="suspend-and-override"} 1`)
		c.waitForEvent(t, name, "OverrideBegan", "incident 42")
		c.waitForEntries(t, name, "general")
		c.waitForEvent(t, name, "OverrideEnded")
		require.Equal(t, polls, inventory.Polls.Load())

		c.editMirror(t, name, func(m *v1alpha1.InventoryMirror) { m.Spec.Override.Until, m.Spec.Select.Where = in(time.Hour), "true" })
		c.waitForCondition(t, name, v1alpha1.ConditionOverridden, metav1.ConditionFalse, "another source")
		c.waitForEntries(t, name, "general")
	})

	parallel("node-classes", func(t *testing.T, name string, inventory *harness.Inventory) {
		c.createMirror(t, name, inventory.URL, quickInterval, shortLease)
		c.waitForCondition(t, name, v1alpha1.ConditionFailClosed, metav1.ConditionFalse, "no binding")
		c.installRule(t, nodeClassRule, "--action", "Warn")
		c.waitForCondition(t, name, v1alpha1.ConditionFailClosed, metav1.ConditionFalse, "binding node-class-lookup, spec.validationActions")
		c.installRule(t, nodeClassRule)
		c.waitForCondition(t, name, v1alpha1.ConditionFailClosed, metav1.ConditionTrue, "node-class-lookup")

		inventory.SetFault(harness.Unavailable)
		c.waitForRefusal(t, harness.Deployment("shop", "web", "gen5", 1), leaseEnded)
		c.editMirror(t, name, func(m *v1alpha1.InventoryMirror) {
			m.Spec.Exceptions = []v1alpha1.Exception{{Key: "gen5", Kind: "Deployment", Namespace: "shop", Name: "web", Override: v1alpha1.Override{Until: in(15 * time.Second), Reason: "rollback"}}}
		})
		c.waitForAdmission(t, harness.Deployment("shop", "web", "gen5", 1))
		for _, other := range [][3]string{{"shop", "web", "gen6"}, {"shop", "api", "gen5"}, {"default", "web", "gen5"}} {
			require.ErrorContains(t, c.Create(t.Context(), harness.Deployment(other[0], other[1], other[2], 1)), leaseEnded)
		}
		c.waitForEvent(t, name, "ExceptionBegan", `"gen5" for Deployment shop/web`, "rollback")
		c.waitForRefusal(t, harness.Deployment("shop", "web", "gen5", 1), leaseEnded)
		c.waitForEvent(t, name, "ExceptionEnded")
	})

	parallel("neighbour", func(t *testing.T, name string, inventory *harness.Inventory) {
		hung := startInventory(t)
		hung.SetFault(harness.Hang)
		for i := range 40 { // More than the controller has workers.
			c.createMirror(t, fmt.Sprint("hung-", i), hung.URL, time.Minute, time.Hour, func(s *v1alpha1.InventoryMirrorSpec) { s.Source.Timeout = &metav1.Duration{Duration: 10 * time.Minute} })
		}
		eventually(t, func() error { return unless(hung.Polls.Load() == 40, "not all are hanging") })
		c.createMirror(t, name, inventory.URL, quickInterval, shortLease)
		c.waitForState(t, name, v1alpha1.StateConfirmed)
		inventory.SetFault(harness.Unavailable)
		c.waitForEntries(t, name, "general")
	})
}

// TestClockAhead shows the controller an API server whose clock is an hour behind its own.
func TestClockAhead(t *testing.T) {
	t.Parallel()
	c, inventory := startCluster(t, harness.Options{}), startInventory(t, "general")
	server, err := url.Parse(c.Config.Host)
	require.NoError(t, err)
	proxy := httputil.NewSingleHostReverseProxy(server)
	proxy.Transport, err = rest.TransportFor(c.Config)
	require.NoError(t, err)
	proxy.ModifyResponse = func(response *http.Response) error {
		response.Header.Set("Date", time.Now().Add(-time.Hour).UTC().Format(http.TimeFormat))
		return nil
	}
	behind := httptest.NewServer(proxy)
	t.Cleanup(behind.Close)

	c.createMirror(t, "classes", inventory.URL, time.Minute, 10*time.Minute)
	c.startController(t, "--kubeconfig", writeFile(t, "kubeconfig",
		"current-context: a\ncontexts: [{name: a, context: {cluster: a}}]\nclusters: [{name: a, cluster: {server: '"+behind.URL+"'}}]"))
	c.waitForState(t, "classes", v1alpha1.StateConfirmed)
	c.waitForCondition(t, "classes", v1alpha1.ConditionClockSkewed, metav1.ConditionTrue, "ahead")
	limit := time.Now().Add(-time.Hour + 10*time.Minute)
	require.WithinRange(t, c.waitForEntries(t, "classes", "general").Spec.ValidUntil.Time, limit.Add(-time.Minute), limit)
}
