package quick

import (
	"encoding/json"
	"maps"
	"math/rand"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/apitesting/fuzzer"
	metafuzzer "k8s.io/apimachinery/pkg/apis/meta/fuzzer"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/kubernetes/scheme"
	kjson "sigs.k8s.io/json"
)

// requireLibrarysValue reports whether the text was taken.
func requireLibrarysValue(t *testing.T, kind reflect.Type, text []byte) bool {
	got, want := reflect.New(kind).Interface(), reflect.New(kind).Interface()
	taken := Decode(text, got)
	if taken {
		faults, err := kjson.UnmarshalStrict(text, want)
		require.NoError(t, err, "%s", text)
		require.Empty(t, faults, "%s", text)
	}
	require.Equal(t, want, got, "%s", text)
	return taken
}

var strayValues = []any{nil, "", "a", "1", "YQ==", true, 0, -1, 1.5, 1 << 31, 1e30, []any{}, []any{nil}, []any{1}, map[string]any{}, map[string]any{"a": nil}}

// damage replaces one value somewhere in a tree, or changes the case of one key.
func damage(random *rand.Rand, tree any) any {
	switch tree := tree.(type) {
	case map[string]any:
		if len(tree) > 0 && random.Intn(8) > 0 {
			key := slices.Sorted(maps.Keys(tree))[random.Intn(len(tree))]
			if random.Intn(20) == 0 {
				tree[strings.ToUpper(key)] = tree[key]
			} else {
				tree[key] = damage(random, tree[key])
			}
			return tree
		}
	case []any:
		if len(tree) > 0 && random.Intn(8) > 0 {
			i := random.Intn(len(tree))
			tree[i] = damage(random, tree[i])
			return tree
		}
	}
	return strayValues[random.Intn(len(strayValues))]
}

func TestEveryKindIsDecodedAsByTheLibrary(t *testing.T) {
	random, counts := rand.New(rand.NewSource(1)), map[bool]int{}
	filler := fuzzer.FuzzerFor(metafuzzer.Funcs, random, scheme.Codecs).NilChance(0.3).NumElements(0, 2)
	types := scheme.Scheme.AllKnownTypes()
	for _, kind := range slices.SortedFunc(maps.Keys(types), func(a, b schema.GroupVersionKind) int { return strings.Compare(a.String(), b.String()) }) {
		if strings.HasSuffix(kind.Kind, "Options") || kind.Kind == "WatchEvent" { // Every group has these, and no manifest does.
			continue
		}
		object := reflect.New(types[kind]).Interface()
		filler.Fill(object)
		text, err := json.Marshal(object)
		require.NoError(t, err)
		sorted, ok := FromJSON(text)
		require.True(t, ok)
		require.True(t, requireLibrarysValue(t, types[kind], sorted), "%v: %s", kind, sorted)
		for range 12 {
			var tree any
			require.NoError(t, kjson.UnmarshalCaseSensitivePreserveInts(sorted, &tree))
			text, err = json.Marshal(damage(random, tree))
			require.NoError(t, err)
			counts[requireLibrarysValue(t, types[kind], text)]++
		}
	}
	require.Greater(t, min(counts[true], counts[false]), 500)
}

func TestRareFieldsAreDecodedAsByTheLibrary(t *testing.T) {
	type Inner struct {
		A int64 `json:"a"`
	}
	kinds := []reflect.Type{
		reflect.TypeFor[struct{ A int64 }](),
		reflect.TypeFor[struct{ *Inner }](),
		reflect.TypeFor[struct {
			Inner
			Outer string `json:"a"`
		}](),
		reflect.TypeFor[struct {
			A int64 `json:"a,string"`
		}](),
		reflect.TypeFor[struct {
			A int64 `json:"-"`
		}](),
		reflect.TypeFor[struct {
			A map[int]any `json:"a"`
			B json.Number `json:"b"`
		}](),
	}
	for _, kind := range kinds {
		for _, text := range []string{`{"a":1}`, `{"A":1}`, `{"a":"1"}`, `{"-":1}`, `{"a":{"1":2}}`, `{"a":{"x":2}}`, `{"b":"x"}`, `{"b":1}`, `null`} {
			requireLibrarysValue(t, kind, []byte(text))
		}
	}
}

func TestAValueThatIsNotEmptyIsLeftAlone(t *testing.T) {
	pod := corev1.Pod{Spec: corev1.PodSpec{NodeName: "kept"}}
	require.False(t, Decode([]byte(`{"kind":"Pod","unknown":1}`), &pod))
	require.Equal(t, corev1.Pod{Spec: corev1.PodSpec{NodeName: "kept"}}, pod)
}

func FuzzDecode(f *testing.F) {
	f.Add([]byte(`{"kind":"Pod","metadata":{"creationTimestamp":null,"labels":{"a":"b"}},"spec":{"containers":[{"ports":[{"containerPort":80}],"resources":{"limits":{"cpu":"1"}},"tty":true}]}}`))
	f.Add([]byte(`{"spec":{"hostPID":true},"spec":{"nodeName":"a"}}`))
	f.Fuzz(func(t *testing.T, text []byte) { requireLibrarysValue(t, reflect.TypeFor[corev1.Pod](), text) })
}
