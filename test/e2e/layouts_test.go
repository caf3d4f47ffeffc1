package e2e

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/vapmirror/vapmirror/api/v1alpha1"
	"github.com/vapmirror/vapmirror/internal/list/param"
	"github.com/vapmirror/vapmirror/test/harness"
)

const steadyHosts = 16

// hosts answers with the entries that the probes rely on, and with that many of a form. Some 250 of the latter fill a shard.
func hosts(form string, count int) http.Handler {
	var records []harness.Record
	for i := range steadyHosts {
		for _, steady := range []string{"host-%d.test", "*.zone-%d.test"} {
			records = append(records, harness.Record{Name: fmt.Sprintf(steady, i), Status: "available", Teams: []string{}})
		}
	}
	for i := range count {
		records = append(records, harness.Record{Name: fmt.Sprintf(form, i), Status: "available", Teams: []string{fmt.Sprint(i, strings.Repeat("x", 4<<10))}})
	}
	return harness.OnePage(records)
}

func TestAListGrowsAndShrinks(t *testing.T) {
	t.Parallel()
	c, inventory := startShop(t, harness.Options{}, hosts("", 0))
	controller := c.startController(t)
	lists := map[string]v1alpha1.ListKind{"allowed": v1alpha1.KindAllowlist, "denied": v1alpha1.KindDenylist}
	// Each of these returns nil if the key is treated as one that the list has, or as one that it lacks.
	has := func(name, host string) error {
		err := c.Create(t.Context(), hostUser(name, host), client.DryRunAll)
		if name == "denied" {
			return wantRefusal(err, "is denied by")
		}
		return err
	}
	lacks := func(name, host string) error {
		err := c.Create(t.Context(), hostUser(name, host), client.DryRunAll)
		if name == "allowed" {
			return wantRefusal(err, "is not in the inventory")
		}
		return err
	}
	for name, kind := range lists {
		c.createMirror(t, name, inventory.URL, time.Hour, 2*time.Hour, func(s *v1alpha1.InventoryMirrorSpec) {
			s.List, s.Match, s.OnUnconfirmed.Keep = kind, v1alpha1.MatchDomain, nil
			if kind == v1alpha1.KindDenylist {
				s.Guards.MaxShrinkPercent = new(int32(100))
			}
		})
		c.installHostRule(t, name, kind)
	}
	for name := range lists {
		steady := func(_ *testing.T, turn int) error {
			i := turn % steadyHosts
			return errors.Join(has(name, fmt.Sprintf("host-%d.test", i)), has(name, fmt.Sprintf("a.b.zone-%d.test", i)), lacks(name, fmt.Sprintf("a.other-%d.test", turn)))
		}
		eventually(t, func() error { return steady(t, 0) })
		defer c.probe(t, steady)()
	}

	counts, depths, earlier := map[int]bool{}, map[int]bool{}, ""
	for step, content := range []struct {
		form  string
		count int
	}{{"a-%d.example", 400}, {"*.b-%d.example", 700}, {"*.c-%d.eu.shop.example", 1100}, {"*.d-%d.eu.shop.example", 300}, {"e-%d.example", 1}} {
		if step == 3 { // A new process must take over the shards that it finds.
			controller.Kill()
			controller = c.startController(t)
		}
		inventory.SetFault(hosts(content.form, content.count))
		host := strings.Replace(fmt.Sprintf(content.form, 0), "*", "www", 1)
		for name := range lists {
			c.annotate(t, name, v1alpha1.PollAnnotation, host)
		}
		for name := range lists {
			eventually(t, func() error { return errors.Join(has(name, host), lacks(name, cmp.Or(earlier, "none.example"))) })
			layout, _, _ := param.PlaceOf(c.waitForOneSet(t, name)[0])
			t.Logf("%d of %s in the list %s: %+v", content.count, content.form, name, layout)
			counts[layout.Count], depths[layout.Depth] = true, true
		}
		earlier = host
	}
	require.GreaterOrEqual(t, len(counts), 4, "numbers of shards")
	require.GreaterOrEqual(t, len(depths), 3, "depths")
	for name := range lists {
		require.Len(t, c.waitForOneSet(t, name), 1)
	}
	c.mustKubectl(t, "", "get", "allowlist/allowed", "denylist/denied") // They fit again.
}
