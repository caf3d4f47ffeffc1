package inventory

import (
	"encoding/json"
	"fmt"
	"os"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/yaml"

	"github.com/vapmirror/vapmirror/api/v1alpha1"
	"github.com/vapmirror/vapmirror/internal/inventory/pollerr"
)

// These tests hold the sample that joins two mirrors' lists to what the manual says of it.

func joinedSample(t *testing.T) (*spec, *Reader) {
	text, err := os.ReadFile("../../config/samples/sources/joined.yaml")
	require.NoError(t, err)
	var m v1alpha1.InventoryMirror
	require.NoError(t, yaml.UnmarshalStrict(text, &m))
	reader, err := NewReader(&m.Spec, nil)
	require.NoError(t, err)
	return &m.Spec, reader
}

func part(t *testing.T, name string, list v1alpha1.AllowlistSpec) Object {
	text, err := json.Marshal(v1alpha1.Allowlist{ObjectMeta: metav1.ObjectMeta{Name: name}, Spec: list})
	require.NoError(t, err)
	return Object{Name: name, JSON: text}
}

// leased returns a list with so much of its lease left, and with keys and attributes in turn.
func leased(left time.Duration, entries ...string) v1alpha1.AllowlistSpec {
	list := v1alpha1.AllowlistSpec{ValidUntil: metav1.NewTime(time.Now().Add(left)), Entries: v1alpha1.Entries{}}
	for i := 0; i < len(entries); i += 2 {
		list.Entries[entries[i]] = runtime.RawExtension{Raw: []byte(entries[i+1])}
	}
	return list
}

const shop, pay = `{"teams":["shop"]}`, `{"teams":["pay"]}`

func TestJoinedSampleHasTheEntriesOfItsParts(t *testing.T) {
	const ending = `{"teams":[],"vapmirror.io/expires":"2100-01-01T00:00:00Z"}`
	_, reader := joinedSample(t)
	other := part(t, "other", leased(0, "foreign", shop))
	reader.UseObjects(fixedObjects{
		part(t, "cloud-classes", leased(time.Hour, "both", shop, "ending", ending)), part(t, "metal-classes", leased(time.Hour, "both", pay)), other,
	})
	answer, err := reader.Read(t.Context())
	require.NoError(t, err)
	require.Equal(t, leased(0, "both", `{"teams":["pay","shop"]}`, "ending", ending).Entries, answer.Entries)

	require.False(t, reader.Affects(t.Context(), other, false))
	require.False(t, reader.Affects(t.Context(), other, true))
	require.False(t, reader.Affects(t.Context(), part(t, "metal-classes", leased(2*time.Hour, "both", pay)), false), "a renewal")
	require.True(t, reader.Affects(t.Context(), part(t, "metal-classes", leased(time.Hour)), false), "a withdrawal")
}

func TestJoinedSampleNeverOutlastsAPart(t *testing.T) {
	s, reader := joinedSample(t)
	confirmed := 0
	for left := -time.Minute; left < 3*s.MaxStaleness.Duration; left += 20 * time.Second {
		metal := leased(left, "b", pay)
		reader.UseObjects(fixedObjects{part(t, "cloud-classes", leased(time.Hour, "a", shop)), part(t, "metal-classes", metal)})
		latestEnd := time.Now().Add(s.MaxStaleness.Duration) // A lease counts from the start of its poll.
		if _, err := reader.Read(t.Context()); err == nil {
			confirmed++
			require.True(t, latestEnd.Before(metal.ValidUntil.Time), left)
		}
	}
	require.NotZero(t, confirmed)
}

func TestJoinedSampleNeedsEveryPartWhole(t *testing.T) {
	_, reader := joinedSample(t)
	cloud := part(t, "cloud-classes", leased(time.Hour, "a", shop))
	narrowed, patterns := leased(time.Hour, "b", pay), leased(time.Hour, "b", pay)
	narrowed.Narrowed, patterns.Match = true, v1alpha1.MatchPrefix
	for _, metal := range []v1alpha1.AllowlistSpec{narrowed, patterns} {
		reader.UseObjects(fixedObjects{cloud, part(t, "metal-classes", metal)})
		require.Contains(t, read(t, reader), "Incomplete: Allowlist metal-classes: spec.source.confirm: is false")
	}

	reader.UseObjects(fixedObjects{cloud})
	answer, err := reader.Read(t.Context())
	require.EqualError(t, err, "no Allowlist metal-classes matches spec.source.kubernetes")
	require.Equal(t, pollerr.Incomplete, pollerr.ReasonOf(err))
	require.True(t, answer.Withdraws)
	require.True(t, reader.Affects(t.Context(), part(t, "metal-classes", leased(time.Hour)), false), "it is back, though empty")
}

func TestJoinedSampleReadsTheLongestAllowlist(t *testing.T) {
	if testing.Short() {
		t.Skip("CEL takes seconds to count the cost of so long a loop")
	}
	s, _ := joinedSample(t)
	s.Source.Timeout = &metav1.Duration{Duration: 10 * time.Minute}
	reader, err := NewReader(s, nil)
	require.NoError(t, err)
	long := leased(time.Hour)
	for i := range 50_000 {
		long.Entries[fmt.Sprint("k", i)] = runtime.RawExtension{Raw: []byte(pay)}
	}
	reader.UseObjects(fixedObjects{part(t, "cloud-classes", long), part(t, "metal-classes", leased(time.Hour))})
	answer, err := reader.Read(t.Context())
	require.NoError(t, err)
	require.Len(t, answer.Entries, 50_000)
}
