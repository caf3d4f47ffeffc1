package expression

import (
	"runtime"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/vapmirror/vapmirror/api/v1alpha1"
	"github.com/vapmirror/vapmirror/internal/inventory/memory"
	"github.com/vapmirror/vapmirror/internal/inventory/pollerr"
)

// keyFrom evaluates a key over a text, with so many bytes of memory to spare, or with no limit for 0.
func keyFrom(t *testing.T, key v1alpha1.Expression, text any, spare int64) (string, error) {
	meter := &memory.Meter{}
	programs, err := Compile(&v1alpha1.InventoryMirrorSpec{Select: v1alpha1.Selection{Key: key}}, meter)
	require.NoError(t, err)
	if spare > 0 {
		runtime.GC()
		meter.Ceiling = memory.Ceiling(memory.InUse() + spare)
	}
	return programs.Key.EvalID(t.Context(), map[string]any{"item": text})
}

func TestDecode(t *testing.T) {
	for _, test := range []struct {
		key        v1alpha1.Expression
		text, want string
	}{
		{"json.decode(item).a[1]", "\ufeff" + `{"a": ["x", 1.10]}`, "1.10"},
		{"json.decode(json.decode(item)[0]).b", `["{\"b\": \"y\"}"]`, "y"},
		{"json.decode(string(base64.decode(item)))[0]", "WyJ6Il0=", "z"},
		{"yaml.decode(item).b.join(' ')", "a: &a [007, no, 1.10]\nb: *a\n", "007 no 1.10"},
		{"yaml.decode(item).map(name, name).join(' ')", "{c: 1, a: 2, b: 3}", "a b c"},
	} {
		got, err := keyFrom(t, test.key, test.text, 0)
		require.NoError(t, err, test.key)
		require.Equal(t, test.want, got, test.key)
	}
}

func TestDecodeHasTheLimitsOfAPage(t *testing.T) {
	const fromJSON, fromYAML = "json.decode(item)", "yaml.decode(item)"
	aliases := "- &a " + strings.Repeat("x", 1<<20) + "\n- [*a, *a, *a, *a, *a]"
	for _, test := range []struct {
		key    v1alpha1.Expression
		text   any
		reason pollerr.Reason
		want   string
	}{
		{fromJSON, "[\nprivate]", pollerr.Malformed, "spec.select.key: json.decode: the text is not JSON: bad syntax on line 2; if it is YAML, use yaml.decode"},
		{fromJSON, `["private"`, pollerr.Malformed, "ends too early"},
		{fromJSON, `{"private":1,"private":2}`, pollerr.Malformed, "two members"},
		{fromJSON, strings.Repeat("[", 200), pollerr.TooLarge, "the text is nested more than 100 levels deep"},
		{fromJSON, strings.Repeat(" ", 32<<20+1), pollerr.TooLarge, "larger than 32 MiB"},
		{fromJSON, 1, pollerr.SelectionFailed, "no such overload"},
		{fromYAML, " \n", pollerr.Malformed, "the text is empty"},
		{fromYAML, "[a]\n---\n[private]", pollerr.Malformed, "second YAML document"},
		{fromYAML, strings.Repeat("a", 4<<20+1), pollerr.TooLarge, "the limit for YAML"},
		{fromYAML, aliases, pollerr.TooLarge, "aliases expand"},
		{"size(lists.range(200).map(n, size(json.decode(item))))", "[" + strings.Repeat(" ", 1<<20) + "]", pollerr.SelectionFailed, "cost limit exceeded"},
	} {
		_, err := keyFrom(t, test.key, test.text, 0)
		require.ErrorContains(t, err, test.want)
		require.NotContains(t, err.Error(), "private")
		require.Equal(t, test.reason, pollerr.ReasonOf(err), test.want)
	}
}

func TestDecodeStopsAtTheCeiling(t *testing.T) {
	for key, members := range map[v1alpha1.Expression]int{
		"size(json.decode(item))":                           1 << 20,
		"size(yaml.decode(item)) > 0 || true ? 1 : 0":       100_000,
		"size(lists.range(3000).map(n, yaml.decode(item)))": 300,
	} {
		_, err := keyFrom(t, key, "["+strings.Repeat("{},", members)+"{}]", 3<<20)
		require.Equal(t, pollerr.OutOfMemory, pollerr.ReasonOf(err), "%s: %v", key, err)
	}
}
