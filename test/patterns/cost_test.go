package patterns

import (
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
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/vapmirror/vapmirror/api/v1alpha1"
	vaplist "github.com/vapmirror/vapmirror/internal/list"
	"github.com/vapmirror/vapmirror/internal/list/param"
	"github.com/vapmirror/vapmirror/internal/list/pattern"
)

var limits = flag.Bool("limits", false, "log how many keys fit the server's budget, to within 15% and up to 7 times the promised number")

// realKeys is how many keys like those of real lists the manual says will always fit.
const realKeys = 100

// contrivedKeys is how many of the costliest keys fit.
func (l lookup) contrivedKeys() int {
	return map[v1alpha1.Match]int{v1alpha1.MatchExact: 100, v1alpha1.MatchDomain: 40, v1alpha1.MatchImage: 30, v1alpha1.MatchCIDR: 10, v1alpha1.MatchPrefix: 5}[l.match]
}

// realEntry returns the i-th entry of a long list with as many lengths as a real one may have, and a key that only it covers.
func realEntry(match v1alpha1.Match, i int) (entry, key string) {
	sum := sha256.Sum256(fmt.Append(nil, i))
	switch match {
	case v1alpha1.MatchPrefix:
		stem := fmt.Sprintf("arn:aws:iam::%012d:role/%.*s-", i, 1+i%40, strings.Repeat("payments", 5))
		return stem + "*", stem + "reader-" + strings.Repeat("x", 40-i%40)
	case v1alpha1.MatchDomain:
		parent := fmt.Sprintf("team-%d.%sshop.example", i, strings.Repeat("internal.", i%6))
		return "*." + parent, "checkout-canary.eu-west-1." + parent
	case v1alpha1.MatchImage:
		path := fmt.Sprintf("docker.io/team-%d/%s", i, strings.Repeat("platform/", i%4))
		forms := []string{path + "*", path + "web", fmt.Sprintf("%sweb@sha256:%x", path, sum), fmt.Sprintf("sha256:%x", sum), path + "web"}
		if i%25 == 24 {
			return path + "web:1.2.3", path + "web:1.2.3"
		}
		return forms[i%5], fmt.Sprintf("%sweb:1.2.3@sha256:%x", path, sum)
	case v1alpha1.MatchCIDR:
		address, bits := netip.AddrFrom4([4]byte{byte(1 + i>>10), byte(i >> 2), byte(i << 6), sum[0]}), 18+i/2%15
		if i%2 == 1 {
			address, bits = netip.AddrFrom16([16]byte(append([]byte{0x2a, byte(i >> 16), byte(i >> 8), byte(i)}, sum[:12]...))), 32+i/2%33
		}
		// The key is a block too, which a Denylist must also look inside.
		return netip.PrefixFrom(address, bits).Masked().String(), netip.PrefixFrom(address, max(bits, address.BitLen()/2+8)).Masked().String()
	default:
		entry = fmt.Sprintf("projects/%x/service-accounts/%d", sum[:16], i)
		return entry, entry
	}
}

// realistic returns a list that all but fills one shard, and an object whose keys it admits. All of them lie in that shard,
// which is the worst case at any length. The list is frozen, keeps the keys among many others, and has every exception that
// it can have, all for other keys.
func realistic(t *testing.T, l lookup) *list {
	const first = 256 // The entries before this one decide the keys, or are kept.
	spec := &vaplist.Spec{Entries: v1alpha1.Entries{}, Keep: map[string]bool{}, Match: l.match, ValidUntil: metav1.NewTime(past()), Narrowed: true}
	o, end := &object{name: "real", team: "red"}, future().Format(time.RFC3339)
	add := func(i int) {
		entry, _ := realEntry(l.match, i)
		spec.Entries[entry] = runtime.RawExtension{Raw: fmt.Appendf(nil, `{"record":"%d","team":"red",%q:%q}`, i%50, v1alpha1.ExpiresAttribute, end)}
	}
	for i := range first {
		entry, key := realEntry(l.match, i)
		spec.Keep[entry] = true
		if i < realKeys {
			o.keys = append(o.keys, key)
		} else if len(spec.Exceptions) < 32 {
			spec.Exceptions = append(spec.Exceptions, exceptionFor(entry, o.name, future()))
		}
		if l.kind == v1alpha1.KindAllowlist {
			add(i)
		}
	}
	for count, batch := first, 2000; ; {
		for ; count < batch; count++ {
			add(count)
		}
		shards, err := param.Content{Kind: l.kind, Match: l.match, Entries: spec.Entries}.DivideAs(param.Layout{Count: 1})
		require.NoError(t, err)
		size := (&corev1.ConfigMap{Data: shards[0].Data}).Size()
		if size > corev1.MaxSecretSize*9/10 {
			return &list{lookup: l, name: l.String() + "-real", published: spec, objects: []*object{o}}
		}
		batch += min(count, count*(corev1.MaxSecretSize-size)/size/2)
	}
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
	return &list{lookup: l, name: l.String() + "-costly", published: spec, objects: []*object{o}}
}

// TestCost runs on other versions through KUBEBUILDER_ASSETS.
func TestCost(t *testing.T) {
	cluster := startCluster(t)
	eachLookup(t, func(t *testing.T, l lookup) {
		s, usual, costly := newServer(t, cluster, l), realistic(t, l), costliest(t, l)
		s.install(t, []*list{usual, costly})
		s.testCost(t, usual, realKeys, usual.objects[0].keys...)
		for _, key := range costly.objects[0].keys {
			if !testing.Short() {
				s.testCost(t, costly, l.contrivedKeys(), key)
			}
		}
	})
}

// testCost takes the keys in turn, until there are as many as promised.
func (s server) testCost(t *testing.T, l *list, promised int, keys ...string) {
	refusal := func(n int) string { return s.refusal(t, l, l.objects[0], slices.Repeat(keys, n/len(keys)+1)[:n]...) }
	if *limits {
		size := func(step int) int { return int(float64(promised) * math.Pow(1.15, float64(step-5))) }
		step := sort.Search(20, func(step int) bool {
			message := refusal(size(step))
			require.Regexp(t, "^$|cost (limit|budget)", message, "only the budget may end the search")
			return message != ""
		})
		t.Logf("%s: %d keys like %.20q fit", l.name, size(step-1), keys[0])
	}
	require.Empty(t, refusal(promised))
}
