package faults

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/vapmirror/vapmirror/test/harness"
)

const (
	keptKey = "general"
	// retiredKey is in every listing, but never as available.
	retiredKey = "retired"
	// forgedKey is in no listing, and in the list only when the test has edited it.
	forgedKey = "forged"

	pageSize                 = 4
	minChanging, maxChanging = 2, 7
	withdrawnRemembered      = 6
)

// lastingKeys are enough to lie in most of a list's shards.
var lastingKeys = []string{"lasting-a", "lasting-b", "lasting-c", "lasting-d", "lasting-e", "lasting-f"}

// inventory is a paged service whose keys come and go, and which knows when it last listed each.
type inventory struct {
	mu     sync.Mutex
	random *rand.Rand
	serial int
	// denies says that the listed keys are refused, and domains that they are wildcards.
	denies, domains bool
	// marker changes only between rounds. It is on the first page, where a shifting list can't hide it.
	marker              string
	markedAt            time.Time
	changing, withdrawn []string
	// ballast is how many large entries the first page has.
	ballast int
	listed  map[string]time.Time
	// stored has the keys that are in the cluster now, if that is where the inventory is kept.
	stored map[string]bool
	// answered is when a page was last sent whole.
	answered time.Time
	outages  []*outage
	// copies holds the latest pages that were sent whole, by offset, for the cache to serve.
	copies map[int][]pageCopy
}

func newInventory(random *rand.Rand, denies, domains bool) *inventory {
	i := &inventory{
		random: random, denies: denies, domains: domains, markedAt: time.Now(),
		listed: map[string]time.Time{}, stored: map[string]bool{}, copies: map[int][]pageCopy{},
	}
	i.marker = i.newKey()
	i.withdrawn = []string{i.newKey()}
	for range pageSize {
		i.changing = append(i.changing, i.newKey())
	}
	return i
}

// newKey never repeats itself, so that a later listing can't excuse a late admission.
func (i *inventory) newKey() string {
	i.serial++
	return fmt.Sprintf("class-%d", i.serial)
}

// entry returns what the inventory lists for a key.
func (i *inventory) entry(key string) string {
	if i.domains {
		return "*." + key + ".example"
	}
	return key
}

// value returns what a workload asks for to use a key.
func (i *inventory) value(key string) string { return strings.Replace(i.entry(key), "*", "www", 1) }

// deniedSince returns when a key came into a Denylist, which for a lasting key is the zero time. Any key but those and the
// marker can be missing from a listing that shifts between its pages.
func (i *inventory) deniedSince(key string) (since time.Time, isDenied bool) {
	i.mu.Lock()
	defer i.mu.Unlock()
	if key == i.marker {
		return i.markedAt, true
	}
	return time.Time{}, slices.Contains(lastingKeys, key)
}

// change adds a key, withdraws one, or does both and so leaves the total alone.
func (i *inventory) change() {
	i.mu.Lock()
	defer i.mu.Unlock()
	choice := i.random.IntN(3)
	if choice != 0 && len(i.changing) > minChanging {
		index := i.random.IntN(len(i.changing))
		i.withdrawn = append(i.withdrawn, i.changing[index])
		i.withdrawn = i.withdrawn[max(0, len(i.withdrawn)-withdrawnRemembered):]
		i.changing = slices.Delete(i.changing, index, index+1)
	}
	if choice != 1 && len(i.changing) < maxChanging {
		i.changing = slices.Insert(i.changing, i.random.IntN(len(i.changing)+1), i.newKey())
	}
}

func (i *inventory) setBallast(count int) {
	i.mu.Lock()
	defer i.mu.Unlock()
	i.ballast = count
}

func (i *inventory) replaceMarker() (before, after string) {
	i.mu.Lock()
	defer i.mu.Unlock()
	before, i.marker, i.markedAt = i.marker, i.newKey(), time.Now()
	return before, i.marker
}

// pick returns one of a class of keys.
func (i *inventory) pick(c class, random *rand.Rand) string {
	i.mu.Lock()
	defer i.mu.Unlock()
	keys := map[class][]string{
		lasting: lastingKeys, marked: {i.marker}, current: i.changing, withdrawn: i.withdrawn, kept: {keptKey},
		neverListed: {retiredKey, forgedKey, fmt.Sprint("unknown-", random.IntN(100))},
	}[c]
	return keys[random.IntN(len(keys))]
}

// lastListed returns the zero time for a key that no whole page has shown as available.
func (i *inventory) lastListed(key string) time.Time {
	i.mu.Lock()
	defer i.mu.Unlock()
	if i.stored[key] {
		return time.Now()
	}
	return i.listed[i.entry(key)]
}

func (i *inventory) lastAnswered() time.Time {
	i.mu.Lock()
	defer i.mu.Unlock()
	return i.answered
}

type page struct {
	Count   int              `json:"count"`
	Next    *string          `json:"next"`
	Results []harness.Record `json:"results"`
	offset  int
}

func (p page) encode() []byte {
	body, _ := json.Marshal(p) // Strings and numbers always marshal.
	return body
}

func (i *inventory) page(offset int) page {
	i.mu.Lock()
	defer i.mu.Unlock()
	keys := slices.Concat([]string{keptKey, i.marker, retiredKey}, i.changing)
	offset = min(offset, len(keys))
	end := min(offset+pageSize, len(keys))
	extra := slices.Clone(lastingKeys)
	for number := range i.ballast {
		extra = append(extra, fmt.Sprint("ballast-", number))
	}
	p := page{Count: len(keys) + len(extra), Results: []harness.Record{}, offset: offset}
	if offset > 0 {
		extra = nil
	}
	for _, key := range slices.Concat(keys[offset:end], extra) {
		record := harness.Record{Name: i.entry(key), Status: "available", Teams: []string{"*"}}
		if key == retiredKey || key == keptKey && i.denies {
			record.Status = "retired"
		}
		p.Results = append(p.Results, record)
	}
	if end < len(keys) {
		p.Next = new(fmt.Sprintf("?offset=%d", end))
	}
	return p
}

// finish sends the end of a page. Only that counts as listing its keys: a page cut short lists nothing.
func (i *inventory) finish(w http.ResponseWriter, p page, rest []byte) {
	i.mu.Lock()
	for _, record := range p.Results {
		if record.Status == "available" {
			i.listed[record.Name] = time.Now()
		}
	}
	i.keepCopy(p)
	i.answered = time.Now()
	i.mu.Unlock()
	_, _ = w.Write(rest) // The client may have gone.
}

func (i *inventory) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if r.Header.Get("Authorization") != "Bearer "+harness.InventoryToken {
		http.Error(w, "who are you?", http.StatusUnauthorized)
		return
	}
	w.Header().Set("Content-Type", "application/json")
	offset, _ := strconv.Atoi(r.URL.Query().Get("offset"))
	if o := i.nextOutage(func(o *outage) bool { return offset > 0 || !o.sparesFirstPage() }); o != nil {
		i.misbehave(w, r, o.fault, offset)
		return
	}
	p := i.page(offset)
	i.finish(w, p, p.encode())
}
