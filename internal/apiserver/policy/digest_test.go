package policy

import (
	"maps"
	"math/rand"
	"reflect"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/apitesting/fuzzer"
	metafuzzer "k8s.io/apimachinery/pkg/apis/meta/fuzzer"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apiserver/pkg/cel/common"
	"k8s.io/client-go/kubernetes/scheme"
	"pgregory.net/rapid"

	"github.com/vapmirror/vapmirror/internal/rule/expr"
)

// drawReads mostly follows the shape of a value, and sometimes asks for what it doesn't have.
func drawReads(t *rapid.T, content any) *expr.ReadSet {
	rarely := func() bool { return rapid.IntRange(0, 15).Draw(t, "chance") == 7 }
	reads := &expr.ReadSet{Whole: rarely(), Searched: rarely()}
	if rarely() {
		reads.Each = &expr.ReadSet{}
	}
	switch content := content.(type) {
	case []any:
		if len(content) > 0 && !rarely() {
			reads.Each = drawReads(t, content[0])
		}
	case map[string]any:
		names := append(slices.Sorted(maps.Keys(content)), "name", "labels", "absent")
		for _, name := range rapid.SliceOfN(rapid.SampledFrom(names), 2, 5).Draw(t, "names") {
			reads.Fields = append(reads.Fields, expr.Field{Name: name, ReadSet: drawReads(t, content[name])})
		}
	}
	return reads
}

func TestAGoValueHasTheDigestOfItsCELValue(t *testing.T) {
	var digested int
	rapid.Check(t, func(t *rapid.T) {
		object := rapid.SampledFrom([]runtime.Object{&corev1.Pod{}, &corev1.Secret{}, &corev1.Service{}, &appsv1.Deployment{}, &corev1.ResourceQuota{}}).Draw(t, "kind")
		fuzzer.FuzzerFor(metafuzzer.Funcs, rand.NewSource(rapid.Int64().Draw(t, "seed")), scheme.Codecs).NilChance(0.2).NumElements(0, 2).Fill(object)
		content, err := runtime.DefaultUnstructuredConverter.ToUnstructured(object)
		require.NoError(t, err)
		for range 5 {
			reads := drawReads(t, content)
			var fast, plain digester
			ok := plain.add(common.SchemalessTypedToVal(object), reads)
			require.Equal(t, ok, fast.addTyped(reflect.ValueOf(object), reads))
			require.Equal(t, plain.text, fast.text)
			if ok {
				digested += len(fast.text)
			}
		}
	})
	require.Greater(t, digested, 50_000)
}
