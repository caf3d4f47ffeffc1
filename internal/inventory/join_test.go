package inventory

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/vapmirror/vapmirror/api/v1alpha1"
	"github.com/vapmirror/vapmirror/internal/inventory/pollerr"
)

func joining(s *spec) {
	s.Select = v1alpha1.Selection{Key: "item.k", Attributes: "item.a", Expires: "item.?end", Repeats: v1alpha1.RepeatsJoin}
}

func TestJoin(t *testing.T) {
	for name, test := range map[string]struct{ first, second, want, fault string }{
		"lists":             {first: `{"t":["b"],"z":1}`, second: `{"z":1,"t":["c","a","b"]}`, want: `{"t":["a","b","c"],"z":1}`},
		"an empty list":     {first: `{"s":[],"t":[]}`, second: `{"s":[],"t":[1]}`, want: `{"s":[],"t":[1]}`},
		"lists stay apart":  {first: `{"s":["a"],"t":["b"]}`, second: `{"s":["b"],"t":["b"]}`, want: `{"s":["a","b"],"t":["b"]}`},
		"a list in a map":   {first: `{"m":{"t":["b"]}}`, second: `{"m":{"t":["a"]}}`, want: `{"m":{"t":["a","b"]}}`},
		"members are whole": {first: `{"t":[{"n":[2,1]}]}`, second: `{"t":[{"n":[1]},{"n":[2,1]}]}`, want: `{"t":[{"n":[1]},{"n":[2,1]}]}`},
		"brackets in text":  {first: `{"[":"\"[","t":["]"]}`, second: `{"[":"\"[","t":[","]}`, want: `{"[":"\"[","t":[",","]"]}`},
		"no attributes":     {first: `{}`, second: `{}`, want: `{}`},
		"another value":     {first: `{"t":[],"z":1}`, second: `{"t":[],"z":2}`, fault: `record 2: the key "k" appears twice, and its records differ in the attribute "z"`},
		"a missing list":    {first: `{}`, second: `{"t":["a"]}`, fault: `attribute "t"`},
		"null for a list":   {first: `{"t":["a"]}`, second: `{"t":null}`, fault: `attribute "t"`},
		"another end":       {first: `{"t":["a"]}`, second: `{"t":["b"]},"end":"2100-01-01"`, fault: "with different ends"},
	} {
		body := fmt.Sprintf(`[{"k":"k","a":%s},{"k":"k","a":%s}]`, test.first, test.second)
		answer, err := newReader(t, serve(t, sending(body)), joining).Read(t.Context())
		if test.fault != "" {
			require.ErrorContains(t, err, test.fault, name)
			require.Equal(t, pollerr.SelectionFailed, pollerr.ReasonOf(err), name)
			require.Nil(t, answer.Entries, name)
			continue
		}
		require.NoError(t, err, name)
		require.Equal(t, test.want, string(answer.Entries["k"].Raw), name)
	}
}

func TestJoinAcrossPagesAndSpellings(t *testing.T) {
	address := serve(t, pages(
		sending(`[{"k":"index.docker.io/library/web","a":{"t":["b"]}}]`, "</2>; rel=next"),
		sending(`[{"k":"docker.io/library/web","a":{"t":["a"]}}]`)))
	answer, err := newReader(t, address, func(s *spec) { joining(s); s.Match = v1alpha1.MatchImage }).Read(t.Context())
	require.NoError(t, err)
	require.Len(t, answer.Entries, 1)
	require.JSONEq(t, `{"t":["a","b"]}`, string(answer.Entries["docker.io/library/web"].Raw))
}

func joiningCollector(t *testing.T) *collector {
	return newReader(t, "http://inventory.example", joining).newCollector()
}

func TestJoinGivesTheSortedUnionInAnyOrder(t *testing.T) {
	reader := newReader(t, "http://inventory.example", joining)
	teams := rapid.SliceOfN(rapid.StringMatching("[a-c]{1,2}"), 0, 3)
	rapid.Check(t, func(t *rapid.T) {
		c, want := reader.newCollector(), map[string][]string{}
		for _, key := range rapid.SliceOf(rapid.StringMatching("[x-z]")).Draw(t, "keys") {
			row := append([]string{}, teams.Draw(t, "teams")...)
			want[key] = append(append([]string{}, want[key]...), row...)
			text, _ := json.Marshal(map[string]any{"teams": row})
			require.NoError(t, c.add(key, text))
		}
		require.NoError(t, c.finish())
		require.Len(t, c.entries, len(want))
		for key, all := range want {
			slices.Sort(all)
			text, _ := json.Marshal(map[string]any{"teams": slices.Compact(all)})
			require.Equal(t, string(text), string(c.entries[key].Raw))
		}
	})
}

func TestJoinedListsStayWithinTheLimits(t *testing.T) {
	// fill adds rows of 1 KB to one key, of which so many differ.
	fill := func(c *collector, distinct int) (err error) {
		for i := 0; i < 2000 && err == nil; i++ {
			err = c.add("k", fmt.Appendf(nil, `{"t":["%01000d"]}`, i%distinct))
		}
		return err
	}
	require.NoError(t, fill(joiningCollector(t), 10), "a member that repeats takes no room")
	require.ErrorContains(t, fill(joiningCollector(t), 2000), `the joined attributes of the key "k" take more than`)

	short := joiningCollector(t)
	short.limits.listBytes = 5000
	require.Equal(t, pollerr.TooLarge, pollerr.ReasonOf(fill(short, 10)))

	full := joiningCollector(t)
	full.meter.Ceiling = 1 << 20
	require.ErrorIs(t, fill(full, 2000), errNoRoomForList)
}

func TestFingerprintOfRepeats(t *testing.T) {
	s := &spec{Source: v1alpha1.Source{Kubernetes: &v1alpha1.KubernetesSource{APIVersion: "v1", Kind: "Node"}}, Select: v1alpha1.Selection{Key: "item.name"}}
	const stored = "sha256:79e6451ea787592bf535a66ae7c2c72ea8421ffa73ab20b78af7fdc4b455bf14" // As checkpoints that are in use hold it.
	require.Equal(t, stored, Fingerprint(s))
	s.Select.Repeats = v1alpha1.RepeatsAgree
	require.Equal(t, stored, Fingerprint(s))
	s.Select.Repeats = v1alpha1.RepeatsJoin
	require.NotEqual(t, stored, Fingerprint(s))
}

// BenchmarkJoin polls 50,000 rows with a key each, and as many that share keys. The two take turns, so that a busy
// machine slows both alike.
func BenchmarkJoin(b *testing.B) {
	const rows = 50_000
	readerOf := func(keys int, repeats v1alpha1.Repeats) *Reader {
		records := make([]string, rows)
		for i := range records {
			records[i] = fmt.Sprintf(`{"repo":"repo-%d","team":"team-%d"}`, i%keys, i)
		}
		selection := v1alpha1.Selection{Key: "item.repo", Attributes: "{'teams': [item.team]}", Repeats: repeats}
		return newReader(b, serve(b, sending("["+strings.Join(records, ",")+"]")), selecting(selection))
	}
	for _, keys := range []int{rows, rows / 2, rows / 10, 5} {
		b.Run(fmt.Sprintf("keys=%d", keys), func(b *testing.B) {
			readers := [2]*Reader{readerOf(rows, v1alpha1.RepeatsAgree), readerOf(keys, v1alpha1.RepeatsJoin)}
			var took [2]time.Duration
			for b.Loop() {
				for i, reader := range readers {
					start := time.Now()
					_, err := reader.Read(b.Context())
					took[i] += time.Since(start)
					require.NoError(b, err)
				}
			}
			b.ReportMetric(float64(took[1])/float64(took[0]), "joined/plain")
		})
	}
}
