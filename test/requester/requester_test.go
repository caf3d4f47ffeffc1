package requester

import (
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/vapmirror/vapmirror/test/harness"
)

var (
	steps   = flag.Int("steps", 600, "how many moves the requesters make together")
	seed    = flag.Uint64("seed", 1, "the seed of the moves")
	program = flag.String("render-with", harness.Program("vapmirror"), "the vapmirror that renders the policies, such as an earlier release")
)

// roles has one entry for each requester. Each works in a namespace of its own, under a rule and a list of its own.
var roles = []string{"edit", "edit", "edit", "all-of-apps", "all-of-apps", "all-of-apps"}

// episodeLength is how many moves are made with one workload before the namespace is cleared.
const episodeLength = 50

func TestNoPodBreaksThePromise(t *testing.T) {
	if testing.Short() {
		*steps = min(*steps, len(roles)*episodeLength)
	}
	cluster := startCluster(t)
	var tenants []*tenant
	for i, role := range roles {
		tenants = append(tenants, newTenant(t, cluster, fmt.Sprint("tenant-", i), role, rand.New(rand.NewPCG(*seed, uint64(i)))))
	}
	var running sync.WaitGroup
	errs := make([]error, len(tenants))
	for i, tenant := range tenants {
		running.Go(func() { errs[i] = tenant.play(t.Context(), *steps/len(tenants)) })
	}
	running.Wait()

	counts, broken := map[string]int{}, map[string][]string{}
	for i, tenant := range tenants {
		if errs[i] != nil {
			t.Error(errs[i], tenant.story())
		}
		for name, count := range tenant.counts {
			counts[name] += count
		}
		for _, v := range tenant.violations {
			broken[v.after] = append(broken[v.after], v.text)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(counts)) {
		t.Logf("%6d %s", counts[name], name)
	}
	for _, move := range slices.Sorted(maps.Keys(broken)) {
		t.Errorf("%d times after the move %q, first: %s", len(broken[move]), move, broken[move][0])
	}
	for _, name := range []string{admitted, refused, podsStarted, podsReplaced, keysGone} {
		require.Positive(t, counts[name], "the run proves nothing without any of: %s", name)
	}
	require.Empty(t, strings.Join(refusedControllers(t, cluster), "\n"), "a controller couldn't create a Pod")
}
