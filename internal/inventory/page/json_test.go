package page

import (
	"encoding/json"
	"fmt"
	"runtime"
	"strings"
	"testing"

	"github.com/google/cel-go/common/types"
	"github.com/stretchr/testify/require"

	"github.com/vapmirror/vapmirror/internal/inventory/memory"
)

func TestAListConvertedToAListHidesItsOffsets(t *testing.T) {
	body, err := ParseJSON([]byte(`["a","b"]`), &memory.Meter{})
	require.NoError(t, err)
	list := Adapter{}.NativeToValue(body)
	require.Same(t, body, list.ConvertToType(types.ListType).Value())
	require.Equal(t, types.ListType, list.ConvertToType(types.TypeType))
}

// Parsing can't be interrupted, so its time is time for which other mirrors go without the budget.
func TestALongNameIsNotDecodedForEachComparison(t *testing.T) {
	const count = 2000
	names := make([]string, count)
	for i := range names {
		names[i] = fmt.Sprintf("%04d", i^1)
	}
	long := fmt.Sprintf("%04d", count/2-1) + strings.Repeat("<é", 10_000)
	names[count/2] = long // The sort takes it for its first pivot.
	members := make([]string, count)
	for i, name := range names {
		quoted, _ := json.Marshal(name)
		members[i] = fmt.Sprintf("%s:%d", quoted, i)
	}
	text := []byte("{" + strings.Join(members, ",") + "}")

	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	body, err := ParseJSON(text, &memory.Meter{})
	require.NoError(t, err)
	object, _ := body.(*jsonObject)
	for i, name := range names {
		value, _ := object.find(name)
		require.Equal(t, json.Number(fmt.Sprint(i)), value)
	}
	runtime.ReadMemStats(&after)
	require.Less(t, after.TotalAlloc-before.TotalAlloc, uint64(100*len(text)))
	for end := 5; end < 200; end++ {
		_, found := object.find(long[:end])
		require.False(t, found, end)
	}
}
