package expression

import (
	"runtime"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/vapmirror/vapmirror/api/v1alpha1"
	"github.com/vapmirror/vapmirror/internal/inventory/memory"
	"github.com/vapmirror/vapmirror/internal/inventory/page"
	"github.com/vapmirror/vapmirror/internal/inventory/pollerr"
)

func TestExpressionsCannotCopyWithoutBound(t *testing.T) {
	text := []byte(`{"list":[` + strings.Repeat("[],", 60_000) + `[]],"text":"` + strings.Repeat(",", 700_000) + `"}`)
	eval := func(items v1alpha1.Expression) error {
		meter := &memory.Meter{}
		programs, err := Compile(&v1alpha1.InventoryMirrorSpec{Select: v1alpha1.Selection{Items: items}}, meter)
		require.NoError(t, err)
		body, err := page.ParseJSON(text, meter)
		require.NoError(t, err)
		runtime.GC()
		meter.Ceiling = memory.Ceiling(memory.InUse() + 3<<20)
		_, err = programs.Items.Eval(t.Context(), page.Page{Body: body}.Variables())
		return err
	}
	for _, items := range []v1alpha1.Expression{
		"body.list.reverse()", "(body.list + body.list).reverse()", "[json.encode(body)]",
		"body.text.split(',')", "[body.text.replace(',', body.text)]", "[lists.range(1000).map(n, '').join(body.text)]",
	} {
		err := eval(items)
		require.ErrorContains(t, err, "spec.select.items: what it copies doesn't fit", items)
		require.Equal(t, pollerr.OutOfMemory, pollerr.ReasonOf(err))
	}
	require.NoError(t, eval("'x' in body.list ? [] : ['a']"), "a search copies nothing")
}
