package deploy

import (
	"iter"
	"maps"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"github.com/vapmirror/vapmirror/internal/input/manifest"
)

// OtherStandIn takes the place of manifest.StandIn in a second rendering. What differs between the two depends on
// the unknown value, even if that was encoded or cut short on the way.
const OtherStandIn = "another-value"

// Differences returns the paths at which two decoded documents differ. A map or a list whose keys or length
// differ counts as a whole.
func Differences(a, b any) [][]string { return differences(a, b, nil) }

func differences(a, b any, path []string) (paths [][]string) {
	left, right := children(a), children(b)
	keys := slices.Sorted(maps.Keys(left))
	if len(keys) == 0 || !slices.Equal(keys, slices.Sorted(maps.Keys(right))) {
		if reflect.DeepEqual(a, b) {
			return nil
		}
		return [][]string{path}
	}
	for _, key := range keys {
		paths = append(paths, differences(left[key], right[key], append(slices.Clip(path), key))...)
	}
	return paths
}

func children(value any) map[string]any {
	list, isList := value.([]any)
	if !isList {
		fields, _ := value.(map[string]any)
		return fields
	}
	items := make(map[string]any, len(list))
	for i, item := range list {
		items[strconv.Itoa(i)] = item
	}
	return items
}

// Rewrite replaces each text in a decoded document by what change returns for it.
func Rewrite(value any, change func(path []string, text string) any) any {
	return rewrite(value, nil, change)
}

func rewrite(value any, path []string, change func([]string, string) any) any {
	switch typed := value.(type) {
	case string:
		return change(slices.Clone(path), typed)
	case []any:
		for i, item := range typed {
			typed[i] = rewrite(item, append(path, strconv.Itoa(i)), change)
		}
	case map[string]any:
		for _, key := range slices.Sorted(maps.Keys(typed)) {
			typed[key] = rewrite(typed[key], append(path, key), change)
		}
	}
	return value
}

// Causes returns the reasons for the unknown values at or below a path of the object.
func (o *Object) Causes(path ...string) (causes []string) {
	if o.Rendered == nil {
		return nil
	}
	for _, unknown := range o.Rendered.Unknown {
		shared := min(len(path), len(unknown.Path))
		if slices.Equal(path[:shared], unknown.Path[:shared]) && !slices.Contains(causes, unknown.Cause) {
			causes = append(causes, unknown.Cause)
		}
	}
	return causes
}

// RequireKnown fails if one of the texts, which say what the object deploys, holds a stand-in.
func (o *Object) RequireKnown(what string, texts ...string) error {
	if !strings.Contains(strings.Join(texts, " "), manifest.StandIn) {
		return nil
	}
	return NotCheckedf("its %s depends on %s; write it out, or set the variable in a ConfigMap", what, strings.Join(o.Causes("spec"), " and "))
}

// Leaves yields each value of a decoded document that is neither a map nor a list, with its path, in a fixed order.
func Leaves(value any) iter.Seq2[[]string, any] {
	return func(yield func([]string, any) bool) { leaves(value, nil, yield) }
}

func leaves(value any, path []string, yield func([]string, any) bool) bool {
	fields := children(value)
	if fields == nil {
		return yield(path, value)
	}
	for _, key := range slices.Sorted(maps.Keys(fields)) {
		if !leaves(fields[key], append(slices.Clip(path), key), yield) {
			return false
		}
	}
	return true
}
