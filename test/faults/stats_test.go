package faults

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
)

const violationsShown = 20

// stats are what a run saw.
type stats struct {
	mu     sync.Mutex
	faults map[kind]int
	probes map[class]map[outcome]int
	// unlisted counts the probes of keys that the Denylist never listed. Only a freeze refuses those.
	unlisted map[outcome]int
	// backdated counts the backdated updates that were judged, and excused the probes that weren't.
	backdated                             map[outcome]int
	total, excused, freezes, replacements int
	// shards counts how often a list had each number of shards after a round.
	shards map[int]int
	// latest is the greatest age of an admitted key, by whether the request was backdated.
	latest map[bool]time.Duration
	// recoveries are kept apart by whether the API server restarted, which has a delay of its own.
	recoveries  map[bool][]time.Duration
	lastFailure error
	violations  []string
}

func newStats() *stats {
	f := &stats{
		faults: map[kind]int{}, unlisted: map[outcome]int{}, backdated: map[outcome]int{}, probes: map[class]map[outcome]int{},
		shards: map[int]int{}, latest: map[bool]time.Duration{}, recoveries: map[bool][]time.Duration{},
	}
	for _, c := range classes {
		f.probes[c] = map[outcome]int{}
	}
	return f
}

func (f *stats) locked(do func()) {
	f.mu.Lock()
	defer f.mu.Unlock()
	do()
}

func (f *stats) injected(k kind) { f.locked(func() { f.faults[k]++ }) }

func (f *stats) excusedOne() { f.locked(func() { f.excused++ }) }

func (f *stats) froze() { f.locked(func() { f.freezes++ }) }

func (f *stats) healed() { f.locked(func() { f.replacements++ }) }

func (f *stats) sawShards(count int) { f.locked(func() { f.shards[count]++ }) }

func (f *stats) admittedAt(age time.Duration, isBackdated bool) {
	f.locked(func() { f.latest[isBackdated] = max(f.latest[isBackdated], age.Round(time.Millisecond)) })
}

func (f *stats) recovered(afterRestart bool, took time.Duration) {
	f.locked(func() { f.recoveries[afterRestart] = append(f.recoveries[afterRestart], took.Round(time.Millisecond)) })
}

func (f *stats) probed(n *tenant, a answer) {
	f.locked(func() {
		if a.isBackdated {
			f.backdated[a.outcome]++
		}
		f.total++
		if !n.inventory.denies {
			f.probes[a.class][a.outcome]++
		} else if a.class == neverListed {
			f.unlisted[a.outcome]++
		}
		if a.outcome == unavailable && !errors.Is(a.err, context.Canceled) {
			f.lastFailure = a.err
		}
	})
}

func (f *stats) violated(format string, args ...any) {
	f.locked(func() {
		f.violations = append(f.violations, time.Now().Format(time.TimeOnly+".000 ")+fmt.Sprintf(format, args...))
	})
}

// report must wait for the probes to end.
func (f *stats) report(t *testing.T) {
	t.Logf("faults: %v", f.faults)
	for _, c := range classes {
		t.Logf("probes for %s keys: %v", c, f.probes[c])
	}
	t.Logf("probes for keys that a Denylist never listed: %v", f.unlisted)
	t.Logf("probes: %d, of which backdated: %v; the last that got no verdict: %v", f.total, f.backdated, f.lastFailure)
	t.Logf("not judged, as the list was edited or the update was backdated while no timer could end: %d", f.excused)
	t.Logf("replacement Pods: %d; freezes: %d; lists by their number of shards: %v", f.replacements, f.freezes, f.shards)
	t.Logf("latest admission, under a lease of %s: a create %s after an answer last allowed its key, a backdated update %s",
		maxStaleness, f.latest[false], f.latest[true])
	for afterRestart, times := range f.recoveries {
		slices.Sort(times)
		t.Logf("recovery (API server restarted: %t): median %s, longest %s, of %d", afterRestart, times[len(times)/2], times[len(times)-1], len(times))
	}
	assert.Empty(t, f.violations[:min(len(f.violations), violationsShown)], "%d violations with -seed %d", len(f.violations), *seed)
}

// checkCoverage fails a run that kept the promise only because nothing tried it.
func (f *stats) checkCoverage(t *testing.T) {
	for _, k := range slices.Concat(inventoryKinds, listKinds, watchKinds, managerKinds, clusterKinds) {
		assert.Positive(t, f.faults[k], "faults of the kind %s", k)
	}
	assert.Positive(t, f.freezes, "freezes")
	assert.Positive(t, f.unlisted[admitted], "admissions under the Denylist")
	assert.Positive(t, f.unlisted[frozen], "refusals by the frozen Denylist")
	assert.Positive(t, f.backdated[admitted], "admissions of backdated updates")
	assert.Positive(t, f.backdated[frozen], "backdated updates that a freeze refused")
	assert.Positive(t, f.replacements, "replacement Pods")
	assert.Greater(t, len(f.shards), 1, "numbers of shards")
	assert.Positive(t, f.probes[current][admitted], "admissions of current keys")
	assert.Positive(t, f.probes[kept][admitted], "admissions of the kept key")
	assert.Positive(t, f.probes[withdrawn][refused], "refusals of withdrawn keys")
	assert.Positive(t, f.probes[neverListed][refused], "refusals of never-listed keys")
}
