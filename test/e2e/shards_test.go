package e2e

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/vapmirror/vapmirror/internal/util/slice"
	"github.com/vapmirror/vapmirror/test/harness"
)

// gate stands before the API server, notes each request, and can turn lists of Deployments away.
type gate struct {
	*httptest.Server
	mu             sync.Mutex
	requests       []string
	open, mostOpen int
	// refusals counts down. early counts the requests that came back before they were told to.
	refusals, early int
	notBefore       map[string]time.Time
}

func (c cluster) startGate(t *testing.T, refusals int) *gate {
	target, err := url.Parse(c.Config.Host)
	require.NoError(t, err)
	proxy := httputil.NewSingleHostReverseProxy(target)
	proxy.Transport, err = rest.TransportFor(c.Config)
	require.NoError(t, err)
	g := &gate{refusals: refusals, notBefore: map[string]time.Time{}}
	g.Server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if g.turnsAway(r) {
			w.Header().Set("Retry-After", "1")
			http.Error(w, "Too many requests, please try again later.", http.StatusTooManyRequests)
			return
		}
		time.Sleep(20 * time.Millisecond) // So that requests overlap if they may.
		g.mu.Lock()
		g.open--
		g.mu.Unlock()
		proxy.ServeHTTP(w, r)
	}))
	t.Cleanup(g.Close)
	return g
}

func (g *gate) turnsAway(r *http.Request) bool {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.requests = append(g.requests, r.URL.String())
	if time.Now().Before(g.notBefore[r.URL.String()]) {
		g.early++
	}
	if g.refusals > 0 && strings.HasSuffix(r.URL.Path, "/deployments") {
		g.refusals, g.notBefore[r.URL.String()] = g.refusals-1, time.Now().Add(time.Second)
		return true
	}
	g.open++
	g.mostOpen = max(g.mostOpen, g.open)
	return false
}

func TestShardsAndLimits(t *testing.T) {
	t.Parallel()
	ctx, c := t.Context(), startCluster(t, harness.Options{Controllers: true})
	var owner rbacv1.ClusterRole // It stands for any cluster-wide owner.
	require.NoError(t, c.Get(ctx, client.ObjectKey{Name: "view"}, &owner))
	for n := range 10 {
		namespace := fmt.Sprint("team-", n)
		c.namespace(t, namespace)
		require.NoError(t, c.Create(ctx, harness.Deployment(namespace, "idle", "", 0)))
		require.NoError(t, c.Create(ctx, harness.Deployment(namespace, "web", "", 2)))
		c.apply(t, `{apiVersion: v1, kind: Pod, spec: {containers: [{name: a, image: a}]}, metadata: {name: agent, namespace: `+namespace+`,
  ownerReferences: [{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, name: view, uid: `+string(owner.UID)+`, controller: true}]}}`)
		_, err := c.WaitForPods(ctx, namespace, "web", 2)
		require.NoError(t, err)
	}
	policies := writeFile(t, "policy.yaml", policy("class", "pods, deployments, namespaces", `validations: [{expression: "has(object.spec.nodeSelector)"}]`))
	whole, _ := runReport(t, c.Kubeconfig, "", "scan", "-p", policies)
	require.Greater(t, len(whole.Results), 30)
	through := func(g *gate, args ...string) []string {
		return append([]string{"scan", "-p", policies, "--server", g.URL}, args...)
	}

	t.Run("each shard lists only its own namespaces, and they merge into the whole", func(t *testing.T) {
		merge := []string{"merge"}
		for index := range 3 {
			own, g, file := slice.Slice{Index: index, Count: 3}, c.startGate(t, 0), filepath.Join(t.TempDir(), "shard.json")
			outcome := vapmirror(t, "", "", through(g, "--cluster-name", whole.Basis.Cluster, "--shard", own.String(), "-o", "json="+file)...)
			require.Equal(t, 1, outcome.Code, outcome.Stderr)
			for _, request := range g.requests {
				require.NotRegexp(t, `/v1/(pods|deployments|replicasets)\?`, request)
				if match := regexp.MustCompile(`/namespaces/([^/]+)/`).FindStringSubmatch(request); match != nil {
					require.True(t, own.Has(match[1]), request)
				}
			}
			merge = append(merge, file)
		}
		merged, code := runReport(t, "", "", merge...)
		require.Equal(t, 1, code)
		merged.Basis.Time = whole.Basis.Time
		require.Equal(t, whole, merged)
	})

	t.Run("a shard that may not list namespaces checks nothing", func(t *testing.T) {
		result, code := runReport(t, c.reader(t, "workloads", "pods", "deployments"), "", "scan", "-p", policies, "--shard", "1/2")
		require.Equal(t, 2, code)
		require.Contains(t, result.Coverage().NotChecked[0].Reason, "finding the shard's namespaces")
	})

	t.Run("requests are bounded in number and size", func(t *testing.T) {
		for _, most := range []int{1, 3} {
			g := c.startGate(t, 0)
			runReport(t, "", "", through(g, "--shard", "0/2", "--max-requests", fmt.Sprint(most))...)
			require.Equal(t, most, g.mostOpen)
		}
		g := c.startGate(t, 0)
		paged, _ := runReport(t, "", "", through(g, "--chunk-size", "7")...)
		require.Equal(t, whole.Results, paged.Results)
		require.Regexp(t, `/pods\?continue=\S+&limit=7`, strings.Join(g.requests, " "))
	})

	t.Run("a 429 is waited out, and never passes for an empty list", func(t *testing.T) {
		g := c.startGate(t, 2)
		result, _ := runReport(t, "", "", through(g)...)
		require.Equal(t, whole.Results, result.Results)
		require.Equal(t, []int{0, 0}, []int{g.refusals, g.early})

		result, code := runReport(t, "", "", through(c.startGate(t, 2), "--retries", "1")...)
		require.Equal(t, 2, code)
		require.Equal(t, "deployments.apps", result.Coverage().NotChecked[0].What)
	})
}
