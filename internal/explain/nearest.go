package explain

import (
	"maps"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/vapmirror/vapmirror/internal/apiserver/policy"
	"github.com/vapmirror/vapmirror/internal/input/kinds"
	"github.com/vapmirror/vapmirror/internal/list/packed"
	"github.com/vapmirror/vapmirror/internal/list/pattern"
	"github.com/vapmirror/vapmirror/internal/util/suggest"
)

const (
	// keysTried is how many of the entries nearest to a refused key are put to the lookup, at most.
	keysTried = 100
	// keysSuggested is how many of those that pass are named in the hint.
	keysSuggested = 3
)

// advisor finds the entries that a lookup would have admitted for one refused request.
type advisor struct {
	*refusals
	failure policy.Failure
	passed  map[string]bool
}

type nearestKey struct {
	list runtime.Object
	key  string
}

// nearestApproved names the admitted entries that are nearest to a refused key.
func (a *advisor) nearestApproved(key string) string {
	params := a.params()
	if len(params) == 0 {
		return ""
	}
	nearest, _ := a.nearest.Get(nearestKey{params[0], key}, func() ([]string, error) {
		entries, _ := a.entries.Get(params[0], func() ([]string, error) { return keysOf(params), nil })
		normal := key
		if patterns := pattern.Covering(a.Match, key); len(patterns) > 0 {
			normal = patterns[0]
		}
		return suggest.Nearest(normal, entries, keysTried), nil
	})
	var approved []string
	for i := 0; i < len(nearest) && len(approved) < keysSuggested; i++ {
		if a.admits(params, nearest[i]) {
			approved = append(approved, strconv.Quote(nearest[i]))
		}
	}
	if len(approved) == 0 {
		return ""
	}
	return "nearest approved: " + strings.Join(approved, ", ")
}

// params returns the plain list that refused, or all the shards of the packed one. It returns none if a shard
// is missing, since no entry would then be admitted.
func (a *advisor) params() (params []runtime.Object) {
	refusing, isShard := a.failure.Params.(*corev1.ConfigMap)
	if !isShard {
		return []runtime.Object{a.failure.Params}
	}
	ref, _ := packed.ParseName(refusing.Name)
	for i := range ref.Shape.Shards {
		shard := a.failure.View.Get(kinds.ConfigMaps, refusing.Namespace, ref.Shape.Name(ref.Mirror, i))
		if shard == nil {
			return nil
		}
		params = append(params, shard)
	}
	return params
}

func keysOf(params []runtime.Object) []string {
	if list, isPlain := params[0].(*unstructured.Unstructured); isPlain {
		spec, _ := list.Object["spec"].(map[string]any)
		entries, _ := spec["entries"].(map[string]any)
		return slices.Collect(maps.Keys(entries))
	}
	var keys [][]string
	for _, param := range params {
		if shard, isShard := param.(*corev1.ConfigMap); isShard {
			keys = append(keys, packed.Keys(shard))
		}
	}
	all := slices.Concat(keys...)
	slices.Sort(all)
	return slices.Compact(all) // An entry that covers keys of several shards is stored in every shard.
}

// admits reports whether the lookup would admit an entry's keys for this very request. It asks once for each entry.
func (a *advisor) admits(params []runtime.Object, entry string) bool {
	if passed, asked := a.passed[entry]; asked {
		return passed
	}
	key := pattern.Example(a.Match, entry)
	// Every other shard passes the key, so asking them would only take time.
	if shape, isPacked := packed.ShapeOfPolicy(a.Definition); isPacked && shape.Shards == len(params) {
		if home, known := shape.HomeOfKey(a.Match, key); known {
			params = params[home : home+1]
		}
	}
	a.passed[entry] = !slices.ContainsFunc(params, func(param runtime.Object) bool {
		_, passed := a.failure.Retry(a.oneKey(), withProbe(withoutExceptions(param), key))
		return !passed
	})
	return a.passed[entry]
}

// withoutExceptions returns a copy of a list or a shard without its exceptions. Otherwise an entry that passes only by an
// exception would be suggested as approved.
func withoutExceptions(param runtime.Object) *unstructured.Unstructured {
	untyped := untypedParam(param)
	if _, isShard := param.(*corev1.ConfigMap); isShard {
		_ = unstructured.SetNestedField(untyped.Object, "", "data", packed.ExceptionsKey) // It is a copy, and its data is a map.
		return untyped
	}
	spec, _ := untyped.Object["spec"].(map[string]any)
	spec = maps.Clone(spec)
	delete(spec, "exceptions")
	return &unstructured.Unstructured{Object: map[string]any{"spec": spec}}
}
