package faults

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/vapmirror/vapmirror/api/v1alpha1"
	"github.com/vapmirror/vapmirror/test/harness"
)

// tenant is one inventory with its own mirror, rule and namespace, which all have the tenant's name.
type tenant struct {
	name      string
	cluster   *harness.Cluster
	inventory *inventory
	stats     *stats

	kind         v1alpha1.ListKind
	maxStaleness time.Duration

	excuses
	// frozenSince is when the probes began to meet a freeze that no fault explains. Only they use it.
	frozenSince time.Time
}

// The numbers of the tenants that differ from an Allowlist of exact keys with a short lease.
const (
	denylistTenant = iota
	domainTenant
	longTenant
	longDenylistTenant
	// calmTenant has a lease that no fault outlasts, so only the deletion of what it has stored may freeze it.
	calmTenant = tenants - 2
	// watchedTenant's inventory is in the cluster. It is the last, and all before it have a URL.
	watchedTenant = tenants - 1
)

// longTenants have lists that grow to several shards.
var longTenants = []int{longTenant, longDenylistTenant, calmTenant}

func startTenant(t *testing.T, cluster *harness.Cluster, number int, stats *stats) *tenant {
	n := &tenant{
		name: fmt.Sprintf("tenant-%d", number), cluster: cluster, stats: stats, maxStaleness: maxStaleness,
		inventory: newInventory(rand.New(rand.NewPCG(*seed, uint64(1+number))), number == denylistTenant || number == longDenylistTenant, number == domainTenant),
	}
	if number == calmTenant {
		n.maxStaleness = time.Hour
	}
	server := httptest.NewServer(n.inventory)
	t.Cleanup(func() { closeServer(server) })
	m, err := harness.SampleMirror(server.URL, interval, n.maxStaleness)
	require.NoError(t, err)
	m.Spec.Source.Timeout = &metav1.Duration{Duration: maxStaleness / 2} // The default, but for the calm tenant.
	m.Name, m.Spec.OnUnconfirmed.Keep = n.name, []string{n.inventory.entry(keptKey)}
	if n.inventory.denies {
		// The whole list can turn over during one outage, and nobody is there to approve that.
		m.Spec.List, m.Spec.Guards.MaxShrinkPercent = v1alpha1.KindDenylist, new(int32(100))
	} else if n.inventory.domains {
		m.Spec.Match = v1alpha1.MatchDomain
	}
	if slices.Contains(longTenants, number) {
		m.Spec.Select.Attributes, m.Spec.Interval.Duration = ballastedAttributes, 2*interval
	}
	if number == watchedTenant {
		n.readFromCluster(&m.Spec)
	}
	n.kind = m.Spec.List.OrDefault()
	require.NoError(t, cluster.Create(t.Context(), m))
	require.NoError(t, cluster.CreateNamespace(t.Context(), n.name))
	require.NoError(t, cluster.Create(t.Context(), harness.Deployment(n.name, storedName, "stored", 0)))
	n.installRule(t, &m.Spec)
	return n
}

// closeServer doesn't wait for requests that hang.
func closeServer(server *httptest.Server) {
	_ = server.Listener.Close()
	server.CloseClientConnections()
	server.Close()
}

// installRule installs a lookup of the node class under the tenant's name, and binds it to the tenant's namespace.
func (n *tenant) installRule(t *testing.T, spec *v1alpha1.InventoryMirrorSpec) {
	rule, err := harness.Sample("node-class/rule.yaml")
	require.NoError(t, err)
	rule = strings.NewReplacer("name: node-class\n", "name: "+n.name+"\n", "mirror: node-classes", "mirror: "+n.name).Replace(rule)
	if n.inventory.denies || n.inventory.domains {
		rule = fmt.Sprintf(`
apiVersion: vapmirror.io/v1alpha1
kind: SplitRule
metadata: {name: %[1]s}
spec:
  match: {workloads: true}
  lookups:
  - name: class
    keys: "[variables.podSpec.nodeSelector['%[2]s']]"
    mirror: %[1]s
    list: %[3]s
    match: %[4]s
`, n.name, harness.NodeClassLabel, spec.List.OrDefault(), spec.Match.OrDefault())
	}
	path := filepath.Join(t.TempDir(), "rule.yaml")
	require.NoError(t, os.WriteFile(path, []byte(rule), 0o600))
	require.NoError(t, n.cluster.InstallRule(t.Context(), "--half", "lookup", "--namespaces", n.name, path))
}

func (n *tenant) deleteCheckpoints(ctx context.Context, f fault) error {
	return repeat(ctx, f, func(int) error {
		return n.cluster.Delete(ctx, &v1alpha1.InventoryCheckpoint{ObjectMeta: metav1.ObjectMeta{Name: n.name}})
	})
}

// repeat strikes again and again for as long as a fault lasts. It meets whatever state the round's other
// faults have brought about, so some strikes fall in a freeze.
func repeat(ctx context.Context, f fault, strike func(turn int) error) error {
	for turn, end := 0, time.Now().Add(f.duration); ; turn++ {
		// This waits while the target is still missing, or the API server is down.
		if err := harness.Eventually(ctx, func() error { return strike(turn) }); err != nil {
			return err
		}
		if !sleep(ctx, strikePause) || time.Now().After(end) {
			return nil
		}
	}
}

// follows returns nil once the mirror is Confirmed, admission has caught up with a new marker, and the list is in order.
func (n *tenant) follows(ctx context.Context, withdrawnKey, addedKey string) error {
	lacked, listed := []string{withdrawnKey, forgedKey}, []string{addedKey}
	good, bad := listed, lacked
	if n.inventory.denies {
		good, bad = lacked, listed
	}
	for want, keys := range map[outcome][]string{admitted: good, refused: bad} {
		for _, key := range keys {
			err := n.create(ctx, harness.Deployment(n.name, "probe", n.inventory.value(key), 1))
			if outcomeOf(err) != want {
				return errors.Join(fmt.Errorf("%s is not %s", key, want), err)
			}
		}
	}
	var m v1alpha1.InventoryMirror
	if err := n.cluster.Get(ctx, client.ObjectKey{Name: n.name}, &m); err != nil {
		return err
	}
	if m.Status.State != v1alpha1.StateConfirmed {
		return fmt.Errorf("it is not Confirmed: %+v", m.Status)
	}
	return n.isInOrder(ctx)
}

// awaitRecovery changes each inventory once more, and waits for every tenant to follow. From then on nothing is excused.
func awaitRecovery(ctx context.Context, all []*tenant) error {
	var checks []func() error
	for _, n := range all {
		before, after := n.inventory.replaceMarker()
		checks = append(checks, func() error { return n.follows(ctx, before, after) })
	}
	for number, check := range checks {
		if err := harness.Eventually(ctx, check); err != nil {
			return fmt.Errorf("%s: %w", all[number].name, err)
		}
	}
	for _, n := range all {
		n.close()
	}
	return nil
}
