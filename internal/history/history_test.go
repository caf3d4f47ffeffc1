package history

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/validation"
	"pgregory.net/rapid"

	"github.com/vapmirror/vapmirror/api/v1alpha1"
	"github.com/vapmirror/vapmirror/internal/operator/mirror"
)

var start = time.Date(2027, 3, 24, 12, 0, 0, 0, time.UTC)

func snapshotOf(keys ...string) Snapshot {
	entries := v1alpha1.Entries{}
	for _, key := range keys {
		entries[key] = runtime.RawExtension{Raw: []byte("{}")}
	}
	revision := mirror.Revision(entries)
	return Snapshot{State: State{Revision: revision, Confirmed: revision}, Entries: entries, ConfirmedEntries: entries}
}

// through returns the history of a list that takes a snapshot each minute, as it is read back, and its mirror.
func through(t require.TestingT, snapshots ...Snapshot) (*History, *v1alpha1.InventoryMirror) {
	h := New("uid", snapshots[0].State, start)
	for i, after := range snapshots[1:] {
		step := Step{Time: start.Add(time.Duration(i+1) * time.Minute), From: snapshots[i].State, To: after.State}
		for _, record := range Between(snapshots[i], after, time.Time{}, step.Time) {
			step.Records = append(step.Records, record.Cut())
		}
		require.True(t, h.Append(step))
		require.False(t, h.Append(step))
	}
	object, err := h.Object("images", "ns")
	require.NoError(t, err)
	require.LessOrEqual(t, len(object.Data[dataKey]), MaxBytes)
	h, err = Read(object, "uid")
	require.NoError(t, err)
	return h, &v1alpha1.InventoryMirror{ObjectMeta: metav1.ObjectMeta{Name: "images"}, Status: v1alpha1.InventoryMirrorStatus{Revision: h.State.Revision}}
}

func textOf(t *testing.T, v *View) string {
	var text strings.Builder
	require.NoError(t, v.WriteText(&text))
	return text.String()
}

func TestWhyAKeyWent(t *testing.T) {
	before := snapshotOf("kept", "withdrawn", "frozen", "ended", "ends later")
	before.Entries["ended"] = runtime.RawExtension{Raw: []byte(`{"vapmirror.io/expires":"2027-03-24T12:00:00Z"}`)}
	before.Entries["ends later"] = runtime.RawExtension{Raw: []byte(`{"vapmirror.io/expires":"2027-03-24T12:00:01Z"}`)}
	after := snapshotOf("kept")
	after.ConfirmedEntries, after.kept = snapshotOf("kept", "frozen").Entries, []string{"kept"}
	after.freeze()
	require.Equal(t, []Record{{
		Time: start, Type: Freeze, From: before.Revision, To: after.Revision, Kept: Keys{1, []string{"kept"}},
		Withdrawn: Keys{2, []string{"ends later", "withdrawn"}}, Ended: Keys{1, []string{"ended"}}, Frozen: Keys{1, []string{"frozen"}},
	}}, Between(before, after, time.Time{}, start))

	after.isPartial = true
	require.Zero(t, Between(before, after, time.Time{}, start)[0].Withdrawn.Count, "a lost checkpoint withdraws nothing")
}

func TestALargeChangeKeepsItsFewWithdrawals(t *testing.T) {
	var many []string
	for i := range 5000 {
		many = append(many, fmt.Sprintf("123456789012.dkr.ecr.eu-central-1.amazonaws.com/<%d>", i))
	}
	record := Between(snapshotOf("z"), snapshotOf(many...), time.Time{}, start)[0].Cut()
	require.Equal(t, Keys{1, []string{"z"}}, record.Withdrawn)
	require.Equal(t, 5000, record.Added.Count)
	require.Subset(t, many, record.Added.Names)
	text, err := json.Marshal(record)
	require.NoError(t, err)
	require.InDelta(t, MaxKeyBytes, len(text), 400)
}

// However the record was cut, each change of a key since View.Since is either named or said to be possible.
func TestAViewNeverHidesAChange(t *testing.T) {
	var keys []string
	for i := range 12 {
		keys = append(keys, fmt.Sprint(i)+strings.Repeat("x", i*i*i*8))
	}
	rapid.Check(t, func(t *rapid.T) {
		var snapshots []Snapshot
		for range rapid.SampledFrom([]int{2, 5, 30}).Draw(t, "steps") {
			listed := rapid.SliceOfN(rapid.Bool(), len(keys), len(keys)).Draw(t, "listed")
			snapshots = append(snapshots, snapshotOf(slices.DeleteFunc(slices.Clone(keys), func(key string) bool { return !listed[slices.Index(keys, key)] })...))
		}
		h, m := through(t, snapshots...)
		key := keys[rapid.IntRange(0, len(keys)-1).Draw(t, "key")]
		v := h.View(m, key)
		for i := 1; i < len(snapshots); i++ {
			at := start.Add(time.Duration(i) * time.Minute)
			changed := lists(snapshots[i-1].Entries, key) != lists(snapshots[i].Entries, key)
			switch shown := slices.IndexFunc(v.Records, func(s Shown) bool { return s.Time.Equal(at) }); {
			case shown < 0:
				require.False(t, changed && !at.Before(v.Since))
			case len(v.Records[shown].Groups()) > 0:
				require.True(t, changed)
			default:
				require.False(t, v.Complete)
			}
		}
	})
}

func TestAKeyIsFoundUnderThePatternsThatCoverIt(t *testing.T) {
	for match, c := range map[v1alpha1.Match]struct{ entry, key, other string }{
		v1alpha1.MatchPrefix: {"team/*", "team/a", "tea"},
		v1alpha1.MatchDomain: {"*.example.com", "A.example.com", "example.org"},
		v1alpha1.MatchCIDR:   {"10.0.0.0/8", "10.1.2.3", "11.0.0.1"},
		v1alpha1.MatchImage:  {"docker.io/library/nginx", "nginx:1.27", "redis"},
	} {
		before, after := snapshotOf(c.entry), snapshotOf()
		before.Match, after.Match = match, match
		h, m := through(t, before, after)
		for _, key := range []string{c.key, c.entry} {
			require.Contains(t, textOf(t, h.View(m, key)), fmt.Sprintf("withdrawn  %q", c.entry), match)
		}
		require.Contains(t, textOf(t, h.View(m, c.other)), "No change of", match)
	}
}

func TestTheTextSaysWhatItCannotKnow(t *testing.T) {
	excepted := snapshotOf("b\x1b[2J\n")
	excepted.Exceptions = []v1alpha1.Exception{{
		Key: "c", Kind: "Deployment", Namespace: "shop", Name: "web", Override: v1alpha1.Override{Until: metav1.NewTime(start.Add(time.Hour)), Reason: "a\rfix", By: "ana"},
	}}
	h, m := through(t, snapshotOf("a"), excepted)
	m.Status.LastConfirmedAt = new(metav1.NewTime(start.Add(5 * time.Minute)))
	require.Equal(t, `images (Allowlist), from 2027-03-24T12:00:00Z to 2027-03-24T12:05:00Z
Nothing earlier is recorded.

2027-03-24T12:01:00Z  exception of "c" for Deployment shop/web until 2027-03-24T13:00:00Z: a\rfix (by ana)
2027-03-24T12:01:00Z  change, `+short(snapshotOf("a").Revision)+" -> "+short(excepted.Revision)+`
    added      "b\x1b[2J\n"
    withdrawn  "a"

2 records.
`, textOf(t, h.View(m, "")))
	require.Contains(t, textOf(t, h.View(m, "d")), `No change of "d" is recorded from 2027-03-24T12:00:00Z to 2027-03-24T12:05:00Z.`)

	m.Status.ChangeCount++
	require.Contains(t, textOf(t, h.View(m, "d")), `"d" may have changed`)
	m.Status.ChangeCount--
	h.Append(Step{Time: start.Add(time.Hour), From: snapshotOf("e").State, To: snapshotOf("f").State})
	m.Status.Revision = h.State.Revision
	require.Regexp(t, `(?s)gap, .*"d" may have changed`, textOf(t, h.View(m, "d")))
}

func TestOnlyTheControllersConfigMapIsBelieved(t *testing.T) {
	object, err := New("uid", State{}, start).Object("images", "ns")
	require.NoError(t, err)
	_, err = Read(object, "another")
	require.ErrorContains(t, err, "an earlier mirror")
	for text, want := range map[string]string{"": "damaged", "{}": "damaged", "null": "damaged", `{"format":1,"records":1}`: "damaged", `{"format":2}`: "later release"} {
		object.Data[dataKey] = text
		_, err = Read(object, "uid")
		require.ErrorContains(t, err, want, text)
	}
	object.Labels = nil
	_, err = Read(object, "uid")
	require.ErrorContains(t, err, "didn't write it")
}

func TestEveryMirrorHasANameForItsHistory(t *testing.T) {
	for _, name := range []string{"a", strings.Repeat("a", 235), strings.Repeat("a", 236), strings.Repeat("a.", 126) + "a", strings.Repeat("a-", 126) + "a"} {
		require.Empty(t, validation.IsDNS1123Subdomain(Name(name)))
		require.True(t, IsName(Name(name)))
	}
}

func TestAStatusThatLostItsCountIsNotTakenAsRecorded(t *testing.T) {
	then := time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)
	h, m := &History{Since: then, Through: then, State: State{ChangeCount: 3}}, &v1alpha1.InventoryMirror{}
	m.Status.LastConfirmedAt = &metav1.Time{Time: then.Add(-time.Second)}
	require.True(t, h.View(m, "").Complete)
	m.Status.LastConfirmedAt.Time = then.Add(time.Hour)
	require.False(t, h.View(m, "").Complete)
}
