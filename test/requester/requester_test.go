package requester

import (
	"errors"
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/vapmirror/vapmirror/test/harness"
)

var (
	steps   = flag.Int("steps", 600, "how many moves the requesters make together, in each half of the test")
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
	newTenants := func(t *testing.T, prefix string, stream int) (tenants []*tenant) {
		for i, role := range roles {
			tenants = append(tenants, newTenant(t, cluster, fmt.Sprint(prefix, i), role, rand.New(rand.NewPCG(*seed, uint64(stream+i)))))
		}
		return tenants
	}
	t.Run("while lists change", func(t *testing.T) {
		tenants := newTenants(t, "tenant-", 0)
		defer report(t, tenants)
		together(t, tenants, func(each *tenant) error { return each.play(t.Context(), *steps/len(tenants)) })
	})
	t.Run("with the controller dead", func(t *testing.T) {
		tenants := newTenants(t, "mirrored-", len(roles))
		defer report(t, tenants, forgedPastLease)
		playPastTheLease(t, cluster, tenants, *steps/len(tenants))
	})
	require.Empty(t, strings.Join(refusedControllers(t, cluster), "\n"), "a controller couldn't create a Pod")
}

// together has all tenants act at once, and ends the test if one of them can't go on.
func together(t *testing.T, tenants []*tenant, act func(*tenant) error) {
	var running sync.WaitGroup
	errs := make([]error, len(tenants))
	for i, tenant := range tenants {
		running.Go(func() {
			if err := act(tenant); err != nil {
				errs[i] = fmt.Errorf("%w%s", err, tenant.story())
			}
		})
	}
	running.Wait()
	require.NoError(t, errors.Join(errs...))
}

// report also fails a run in which something that it needs never happened.
func report(t *testing.T, tenants []*tenant, alsoNeeded ...string) {
	counts, broken := map[string]int{}, map[string][]string{}
	for _, tenant := range tenants {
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
	for _, name := range append(alsoNeeded, admitted, refused, podsStarted, podsReplaced, keysGone) {
		assert.Positive(t, counts[name], "the run proves nothing without any of: %s", name)
	}
}
