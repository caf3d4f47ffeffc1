package param

import (
	"crypto/sha256"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	admissionv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/vapmirror/vapmirror/api/v1alpha1"
	"github.com/vapmirror/vapmirror/internal/list"
)

var noon = time.Date(2030, 1, 1, 12, 0, 0, 0, time.UTC)

func raw(text string) runtime.RawExtension { return runtime.RawExtension{Raw: []byte(text)} }

func endingAt(end time.Time) runtime.RawExtension {
	return raw(fmt.Sprintf(`{%q:%q}`, v1alpha1.ExpiresAttribute, timestamp(end)))
}

// entriesOf returns that many entries of each format, which is given a number and a digest.
func entriesOf(count int, formats ...string) v1alpha1.Entries {
	entries := v1alpha1.Entries{}
	for i := range count {
		for _, format := range formats {
			entries[fmt.Sprintf(format, i, sha256.Sum256(fmt.Append(nil, i)))] = raw("{}")
		}
	}
	return entries
}

func TestAListIsReadBackAsItWas(t *testing.T) {
	spec := &list.Spec{
		Match: v1alpha1.MatchPrefix, ValidUntil: metav1.NewTime(noon), ConfirmedAt: new(metav1.NewTime(noon.Add(-time.Hour))), Narrowed: true,
		Keep: map[string]bool{"a\tb%0A": true, "c*": true},
		Entries: v1alpha1.Entries{
			"a\tb%0A": raw(`{"":null,"a=b":[1,2.5,[],{},{"v":"x\u0026y+z;#% \n"}],"big":1e+30,"no":false}`), "%%c*": raw(`{}`), "c*": endingAt(noon), "cd": raw(`{}`),
		},
		Exceptions: []v1alpha1.Exception{{Key: "k\n", Kind: "Role", Group: "g", Name: "a\tb", Override: v1alpha1.Override{Until: metav1.NewTime(noon), Reason: "100%\n", By: "me"}}},
	}
	objects, err := Publication{"m", "ns", v1alpha1.KindDenylist, spec}.Objects()
	require.NoError(t, err)
	require.Len(t, objects, 2)
	require.NoError(t, Verify(objects[0]))
	read, err := ReadHead(objects[1])
	require.NoError(t, err)
	read.Entries, err = ReadEntries(objects[0])
	require.NoError(t, err)
	assert.Equal(t, spec, read)
	assert.ElementsMatch(t, slices.Collect(maps.Keys(spec.Entries)), Keys(objects[0]))

	objects[0].Data[bucketKey(0)] = strings.TrimSuffix(objects[0].Data[bucketKey(0)], "\n")
	assert.ErrorContains(t, Verify(objects[0]), "damaged")
}

func TestWhatAPolicyWouldMisreadIsNotWritten(t *testing.T) {
	for want, entries := range map[string]v1alpha1.Entries{
		"longer than 512 bytes":   {strings.Repeat("a", 513): raw(`{}`)},
		"is not a time":           {"a": raw(`{"vapmirror.io/expires":"soon\t"}`)},
		"more than 10000 members": {"a": raw(`{"a":{"b":[` + strings.Repeat("1,", maxMembers) + `1]}}`)},
	} {
		_, _, err := Content{Entries: entries}.Divide(Layout{})
		require.ErrorIs(t, err, ErrUnwritable)
		assert.ErrorContains(t, err, want)
	}
}

func TestDivideFindsALayout(t *testing.T) {
	const digests, repositories = "sha256:%[2]x", "registry.example/%[2]x/app-%[1]d"
	for name, c := range map[string]struct {
		content Content
		want    Layout
	}{
		"nothing":      {Content{}, Layout{Count: 1}},
		"digests":      {Content{Match: v1alpha1.MatchImage, Entries: entriesOf(20_000, digests)}, Layout{Count: 2}},
		"repositories": {Content{Match: v1alpha1.MatchImage, Entries: entriesOf(20_000, repositories)}, Layout{2, 16}},
		"wildcards":    {Content{Match: v1alpha1.MatchDomain, Entries: entriesOf(20_000, "*.%.28[2]x.team-%[1]d.example")}, Layout{2, 3}},
		"both, denied": {Content{v1alpha1.KindDenylist, v1alpha1.MatchImage, entriesOf(15_000, digests, repositories)}, Layout{3, Unrouted}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			layout, shards, err := c.content.Divide(Layout{})
			require.NoError(t, err)
			assert.Equal(t, c.want, layout)
			var objects []*corev1.ConfigMap
			for _, shard := range shards {
				assert.LessOrEqual(t, sizeOf(shard.Data), maxBytes)
				objects = append(objects, &corev1.ConfigMap{Data: shard.Data})
			}
			entries, err := ReadEntries(objects...)
			require.NoError(t, err)
			assert.Len(t, entries, len(c.content.Entries))
		})
	}
	_, _, err := Content{Match: v1alpha1.MatchImage, Entries: entriesOf(15_000, digests, repositories)}.Divide(Layout{})
	assert.ErrorIs(t, err, ErrTooLarge, "an Allowlist's shard needs all the digests or all the repositories")
}

func TestALayoutLastsWhileItSuitsTheList(t *testing.T) {
	divide := func(count int, previous Layout) (Layout, []string) {
		layout, shards, err := Content{Entries: entriesOf(count, "%[2]x%[2]x%[2]x")}.Divide(previous)
		require.NoError(t, err)
		var digests []string
		for _, shard := range shards {
			digests = append(digests, Digest(shard.Data))
		}
		return layout, digests
	}
	layout, before := divide(12_000, Layout{})
	require.Equal(t, Layout{Count: 3}, layout)
	_, after := divide(12_001, layout)
	assert.Len(t, slices.DeleteFunc(after, func(digest string) bool { return slices.Contains(before, digest) }), 1)
	for count, want := range map[int]int{8000: 3, 18_000: 4, 4000: 1} {
		next, _ := divide(count, layout)
		assert.Equal(t, want, next.Count, count)
	}
}

func TestWholeSet(t *testing.T) {
	shard := func(name string, index, count, age int) *corev1.ConfigMap {
		return &corev1.ConfigMap{
			ObjectMeta: metav1.ObjectMeta{Name: name, CreationTimestamp: metav1.NewTime(noon.Add(-time.Duration(age) * time.Second))},
			Data:       map[string]string{indexKey: fmt.Sprint(index), countKey: fmt.Sprint(count), depthKey: "0"},
		}
	}
	old, newer, second, arriving := shard("old", 0, 2, 9), shard("newer", 0, 2, 5), shard("second", 1, 2, 8), shard("arriving", 1, 3, 0)
	whole, err := WholeSet([]*corev1.ConfigMap{old, arriving, second, newer})
	require.NoError(t, err)
	assert.Equal(t, []*corev1.ConfigMap{newer, second}, whole)
	for _, partial := range [][]*corev1.ConfigMap{nil, {old, newer, arriving}, {shard("outside", 1, 1, 0)}} {
		_, err = WholeSet(partial)
		assert.ErrorIs(t, err, ErrIncomplete)
	}
}

func TestARenewalChangesAShardOnlyWhenItOutlastsAnEntry(t *testing.T) {
	entries := v1alpha1.Entries{"a": endingAt(noon), "b": endingAt(noon.Add(time.Hour))}
	for lease, want := range map[time.Duration]string{-time.Hour: "2030-01-01T12:00:00Z", 0: "2030-01-01T12:00:00Z", time.Second: "2030-01-01T13:00:00Z", 2 * time.Hour: ""} {
		objects, err := Publication{Mirror: "m", Spec: &list.Spec{Entries: entries, ValidUntil: metav1.NewTime(noon.Add(lease))}}.Objects()
		require.NoError(t, err)
		assert.Equal(t, want, objects[0].Annotations[v1alpha1.NotAfterAnnotation], lease)
	}
}

func TestALongNameFitsItsLabelsAndIsFoundAgain(t *testing.T) {
	long := strings.Repeat("a.", 120)
	assert.NotEqual(t, RoleHead.Labels(long+"a"), RoleHead.Labels(long+"b"))
	for _, name := range []string{"m", long + "a"} {
		metadata := RoleTimer.Metadata(name, "ns")
		assert.Empty(t, validation.IsValidLabelValue(metadata.Labels[v1alpha1.TimerLabel]))
		assert.Empty(t, validation.IsDNS1123Label(metadata.GenerateName+"abcde"))
		mirror, role, _ := Of(&metadata)
		assert.Equal(t, []any{name, RoleTimer}, []any{mirror, role})

		binding := &admissionv1.ValidatingAdmissionPolicyBinding{ObjectMeta: metadata}
		binding.Spec.ParamRef = &admissionv1.ParamRef{Selector: &metav1.LabelSelector{MatchLabels: RoleShard.Labels(name)}}
		mirror, _, _ = SelectedBy(binding)
		assert.Equal(t, name, mirror)
		binding.Spec.ParamRef.Selector.MatchLabels["more"] = "yes"
		_, _, found := SelectedBy(binding)
		assert.False(t, found)
	}
}
