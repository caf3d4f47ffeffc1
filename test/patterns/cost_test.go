package patterns

import (
	"cmp"
	"crypto/sha256"
	"flag"
	"fmt"
	"math"
	"net/netip"
	"slices"
	"sort"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/vapmirror/vapmirror/api/v1alpha1"
	vaplist "github.com/vapmirror/vapmirror/internal/list"
	"github.com/vapmirror/vapmirror/internal/list/packed"
	"github.com/vapmirror/vapmirror/internal/list/pattern"
)

var limits = flag.Bool("limits", false, "log how many keys fit the server's budget, to within a tenth and up to 17 times the promised number")

// promisedKeys is the number of keys that the manual says will always fit.
func (l lookup) promisedKeys() int {
	if l.packed == nil || l.match == v1alpha1.MatchExact {
		return 100
	}
	return map[v1alpha1.Match]int{v1alpha1.MatchDomain: 6, v1alpha1.MatchImage: 7, v1alpha1.MatchCIDR: 3, v1alpha1.MatchPrefix: 2}[l.match]
}

// costliest returns the list, and the object with one key, that cost the most to admit. The key is as long as can be,
// and every pattern that could cover it is an entry that has ended, so that each is found and has its time read. An
// Allowlist has one live entry, the widest. A Denylist also has a full bucket of ended entries inside the key. The
// list is frozen, only the widest pattern is kept, and there are as many exceptions as can be, all for other keys.
func costliest(t *testing.T, l lookup) *list {
	var keys, inside []string
	other := func(i int) string { return fmt.Sprint(strings.Repeat("b", 200), i) }
	switch l.match {
	case v1alpha1.MatchExact:
		keys = []string{strings.Repeat("a", pattern.MaxKeyBytes)}
	case v1alpha1.MatchPrefix:
		stem := strings.Repeat("a", pattern.MaxPrefixLength)
		keys = []string{strings.Repeat("a", pattern.MaxKeyBytes), stem + "*"}
		for i := range 200 {
			inside = append(inside, fmt.Sprint(stem, strings.Repeat("b", 380), i))
		}
	case v1alpha1.MatchDomain:
		parent := strings.Repeat(".abcdefghijklm", pattern.MaxDepth)
		keys = []string{strings.Repeat("a.", 143) + "aa" + parent, "*" + parent}
		for i := range 200 {
			inside = append(inside, fmt.Sprint("host-", i, parent))
		}
	case v1alpha1.MatchImage:
		keys = []string{strings.Repeat("r", 100) + ".io/" + strings.Repeat("abcdefghijklmn/", 16) + "abcdefghijklmno:" + strings.Repeat("t", 80) + "@sha256:" + hex64}
	case v1alpha1.MatchCIDR:
		const stem = "ffff:ffff:ffff:ffff:ffff:ffff:ffff:"
		keys = []string{stem + "ffff", stem + "ffc0/122"}
		for i := range 26 {
			inside = append(inside, fmt.Sprintf("%s%x/128", stem, 0xffc0+i))
		}
		other = func(i int) string { return netip.PrefixFrom(netip.AddrFrom4([4]byte{10, 0, 0, byte(i)}), 32).String() }
	}
	o := &object{name: "costly", team: "red", keys: keys}
	spec := &vaplist.Spec{Entries: v1alpha1.Entries{}, Keep: map[string]bool{}, Match: l.match, ValidUntil: metav1.NewTime(past())}
	ending := func(end time.Time) runtime.RawExtension {
		return runtime.RawExtension{Raw: []byte(toJSON(t, map[string]string{"team": o.team, v1alpha1.ExpiresAttribute: end.Format(time.RFC3339)}))}
	}
	ended := past()
	for _, key := range keys {
		covering := pattern.Covering(l.match, key)
		require.NotEmpty(t, covering, key)
		for _, entry := range slices.Concat(covering, inside) {
			if _, err := pattern.Normalize(l.match, entry); err == nil {
				ended = ended.Add(-time.Second) // Entries that end together would share a record, and take less room.
				spec.Entries[entry] = ending(ended)
			}
		}
		widest := covering[len(covering)-1]
		if spec.Keep[widest] = true; l.kind == v1alpha1.KindAllowlist {
			spec.Entries[widest] = ending(future())
		}
	}
	for i := range 32 {
		spec.Exceptions = append(spec.Exceptions, exceptionFor(other(i), o.name, future()))
	}
	if l.packed != nil {
		fillShard(t, l, spec, pattern.Covering(l.match, keys[0])[0])
	}
	pattern.Index(l.kind, spec)
	return &list{lookup: l, name: l.String() + "-costly", published: spec, objects: []*object{o}}
}

// fillShard adds unrelated entries to the shard that holds an entry until it is all but full, since a search costs as
// much as its bucket is long.
func fillShard(t *testing.T, l lookup, spec *vaplist.Spec, holder string) {
	shape := packed.ShapeOf(l.kind, l.packed)
	for count, batch := 0, 1000; ; {
		for ; count < batch; count++ {
			sum := sha256.Sum256(fmt.Append(nil, count))
			entry := map[v1alpha1.Match]string{v1alpha1.MatchImage: "r.io/%[1]x@sha256:%[1]x", v1alpha1.MatchDomain: "%.30[1]x.%.30[1]x.example"}[l.match]
			entry = fmt.Sprintf(cmp.Or(entry, "%[1]x%[1]x%[1]x"), sum)
			if l.match == v1alpha1.MatchCIDR {
				entry = netip.PrefixFrom(netip.AddrFrom16([16]byte(sum[:16])), 128).String()
			}
			spec.Entries[entry] = runtime.RawExtension{Raw: fmt.Appendf(nil, `{"record": "%x"}`, sum)}
		}
		for _, part := range shape.Split(spec) {
			if _, holds := part.Entries[holder]; holds {
				spec.Entries = part.Entries
				break
			}
		}
		fit, err := shape.Check(l.match, spec.Entries)
		if require.NoError(t, err); fit.Fullest > packed.MaxBytes*95/100 {
			return
		}
		batch += min(count, count*(packed.MaxBytes-fit.Fullest)/fit.Fullest*2/3)
	}
}

// TestCost runs on other versions through KUBEBUILDER_ASSETS.
func TestCost(t *testing.T) {
	cluster := startCluster(t)
	// From 16 shards on, a shard has the fewest buckets, and so the longest.
	shapes := func(match v1alpha1.Match) []*v1alpha1.Packed {
		return []*v1alpha1.Packed{nil, {Shards: 16, Depth: depths[match]}}
	}
	eachLookup(t, shapes, 1, func(t *testing.T, l lookup) {
		s, costly := newServer(t, cluster, l), costliest(t, l)
		s.install(t, []*list{costly})
		s.testCost(t, costly)
	})
}

func (s server) testCost(t *testing.T, l *list) {
	o := l.objects[0]
	for _, key := range o.keys {
		refusal := func(n int) string { return s.refusal(t, l, o, slices.Repeat([]string{key}, n)...) }
		if *limits {
			size := func(step int) int { return int(float64(l.promisedKeys()) * math.Pow(1.1, float64(step))) }
			step := sort.Search(30, func(step int) bool {
				message := refusal(size(step))
				require.Regexp(t, "^$|cost (limit|budget)", message, "only the budget may end the search")
				return message != ""
			})
			t.Logf("%s: %d keys like %.20q fit", l.name, size(step-1), key)
		}
		require.Empty(t, refusal(l.promisedKeys()))
	}
}
