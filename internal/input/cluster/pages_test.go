package cluster

import (
	"bytes"
	"maps"
	"math/rand"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/api/apitesting/fuzzer"
	"k8s.io/apimachinery/pkg/api/meta"
	metafuzzer "k8s.io/apimachinery/pkg/apis/meta/fuzzer"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/runtime/serializer/protobuf"
	"k8s.io/client-go/kubernetes/scheme"
)

var protobufCodec = protobuf.NewSerializer(scheme.Scheme, scheme.Scheme)

// requireClientsPage reports whether the page was split and decoded.
func requireClientsPage(t *testing.T, body []byte, kind schema.GroupVersionKind) bool {
	p, ok := splitPage(body, kind)
	if !ok {
		return false
	}
	got, err := p.objects()
	if err != nil {
		return false
	}
	list, decoded, err := protobufCodec.Decode(body, nil, nil)
	require.NoError(t, err, kind)
	require.Equal(t, listOf(kind), *decoded)
	want, err := meta.ExtractList(list)
	require.NoError(t, err)
	require.Equal(t, append([]runtime.Object{}, want...), got, kind)
	next, err := meta.NewAccessor().Continue(list)
	require.NoError(t, err)
	require.Equal(t, next, p.next, kind)
	return true
}

func TestAPageOfEveryKindIsSplitAsClientGoDecodesIt(t *testing.T) {
	random, counts := rand.New(rand.NewSource(1)), map[bool]int{}
	filler := fuzzer.FuzzerFor(metafuzzer.Funcs, random, scheme.Codecs).NilChance(0.2).NumElements(0, 2)
	for _, kind := range slices.SortedFunc(maps.Keys(scheme.Scheme.AllKnownTypes()), func(a, b schema.GroupVersionKind) int { return strings.Compare(a.String(), b.String()) }) {
		list, err := scheme.Scheme.New(listOf(kind))
		if err != nil || !meta.IsListType(list) {
			continue
		}
		filler.Fill(list)
		list.GetObjectKind().SetGroupVersionKind(listOf(kind))
		require.NoError(t, meta.NewAccessor().SetContinue(list, "next of "+kind.Kind))
		var body bytes.Buffer
		require.NoError(t, protobufCodec.Encode(list, &body))
		require.True(t, requireClientsPage(t, body.Bytes(), kind), kind)
		require.False(t, requireClientsPage(t, body.Bytes(), schema.GroupVersionKind{Version: "v1", Kind: "Binding"}), kind)
		for range 10 {
			damaged := bytes.Clone(body.Bytes())
			damaged[random.Intn(len(damaged))] ^= 1 << random.Intn(8)
			counts[requireClientsPage(t, damaged, kind)]++
			counts[requireClientsPage(t, body.Bytes()[:random.Intn(body.Len())], kind)]++
		}
	}
	require.Greater(t, min(counts[true], counts[false]), 200)
}
