package faults

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"time"
)

type kind string

const (
	hang       kind = "hang"
	drip       kind = "drip"
	reset      kind = "reset"
	truncate   kind = "truncate"
	rateLimit  kind = "rate-limit"
	loginPage  kind = "login-page"
	pageLoop   kind = "page-loop"
	midListing kind = "mid-listing"
	// cached is a cache that answers for a dead inventory, with copies of mixed ages.
	cached kind = "cached"

	breakWatch   kind = "break-watch"
	silenceWatch kind = "silence-watch"
	// silenceSource silences the lists too.
	silenceSource kind = "silence-source"

	deleteCheckpoint kind = "delete-checkpoint"

	// resize makes a list grow and shrink across numbers of shards.
	resize      kind = "resize"
	deleteShard kind = "delete-shard"
	deleteHead  kind = "delete-head"
	deleteTimer kind = "delete-timer"
	editList    kind = "edit-list"

	stopManager  kind = "stop-manager"
	pauseManager kind = "pause-manager"

	killLeader    kind = "kill-leader"
	killBoth      kind = "kill-both"
	pauseLeader   kind = "pause-leader"
	pauseBoth     kind = "pause-both"
	handOver      kind = "hand-over"
	restartServer kind = "restart-server"
	killMidWrite  kind = "kill-mid-write"
)

var (
	inventoryKinds = []kind{hang, drip, reset, truncate, rateLimit, loginPage, pageLoop, midListing, cached}
	watchKinds     = []kind{breakWatch, silenceWatch, silenceSource}
	listKinds      = []kind{deleteCheckpoint, resize, deleteShard, deleteHead, deleteTimer, editList}
	// managerKinds strike kube-controller-manager, and clusterKinds stop all mirrors for a while.
	managerKinds = []kind{stopManager, pauseManager}
	clusterKinds = []kind{killLeader, killBoth, pauseLeader, pauseBoth, handOver, restartServer, killMidWrite}
)

const (
	deckSize  = 60
	roundSize = 20
	// A restart takes as long as several rounds, so a long run has one in every few decks.
	decksPerRestart = 3
)

// fault is one planned fault. Its delay counts from the start of its round.
type fault struct {
	kind            kind
	tenant          int
	delay, duration time.Duration
	// variant picks among the forms of one kind.
	variant int
}

func (f fault) String() string {
	return fmt.Sprintf("%s/%d(tenant %d, at %s for %s)", f.kind, f.variant, f.tenant, f.delay, f.duration)
}

// plan deals from shuffled decks rather than drawing freely, so that the first deck holds every kind.
func plan(seed uint64, count int) []fault {
	random := rand.New(rand.NewPCG(seed, 0))
	between := func(low, high time.Duration) time.Duration {
		return (low + time.Duration(random.Int64N(int64(high-low)))).Round(time.Millisecond)
	}
	var faults []fault
	for number := 0; len(faults) < count; number++ {
		deck := slices.Concat(slices.Repeat(slices.Concat(inventoryKinds, listKinds), 3), []kind{deleteHead, deleteShard, deleteTimer}, watchKinds, managerKinds, clusterKinds)
		if number%decksPerRestart != 0 {
			deck[slices.Index(deck, restartServer)] = pauseLeader
		}
		// The first round spares the cluster, so that some freezes are a running controller's doing.
		for _, part := range [][]kind{deck[:len(deck)-len(clusterKinds)], deck[roundSize:]} {
			random.Shuffle(len(part), func(i, j int) { part[i], part[j] = part[j], part[i] })
		}
		for _, k := range deck {
			f := fault{kind: k, tenant: random.IntN(tenants), delay: between(0, time.Second), variant: random.IntN(6)}
			switch {
			case k == resize, k == deleteShard, k == killMidWrite:
				f.tenant = longTenants[random.IntN(len(longTenants))]
			case k == editList: // The calm tenant's answers are always judged.
				f.tenant = random.IntN(calmTenant)
			case slices.Contains(watchKinds, k):
				f.tenant = watchedTenant
			case slices.Contains(inventoryKinds, k):
				f.tenant = random.IntN(watchedTenant)
			}
			// With both controllers out only the lease holds the bound, so those faults always outlast it.
			// A cache, a spoilt watch or a stopped controller manager that ends sooner would prove nothing either.
			if slices.Contains(slices.Concat([]kind{killBoth, pauseBoth, cached}, watchKinds, managerKinds), k) || random.IntN(3) == 0 {
				f.duration = between(maxStaleness+grace+300*time.Millisecond, maxStaleness+grace+1500*time.Millisecond)
			} else {
				f.duration = between(interval, maxStaleness)
			}
			faults = append(faults, f)
		}
	}
	return faults[:count]
}
