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
	"github.com/vapmirror/vapmirror/internal/input/cluster"
	"github.com/vapmirror/vapmirror/internal/input/kinds"
	"github.com/vapmirror/vapmirror/internal/list/packed"
	"github.com/vapmirror/vapmirror/internal/list/param"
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
	holders, heads := a.params()
	if len(holders) == 0 {
		return ""
	}
	nearest, _ := a.nearest.Get(nearestKey{holders[0], key}, func() ([]string, error) {
		normal := key
		if patterns := pattern.Covering(a.Match, key); len(patterns) > 0 {
			normal = patterns[0]
		}
		return suggest.Nearest(normal, a.allKeys(holders), keysTried), nil
	})
	var approved []string
	for i := 0; i < len(nearest) && len(approved) < keysSuggested; i++ {
		if a.admits(holders, heads, nearest[i]) {
			approved = append(approved, strconv.Quote(nearest[i]))
		}
	}
	if len(approved) == 0 {
		return ""
	}
	return "nearest approved: " + strings.Join(approved, ", ")
}

// params returns the params of the list that refused: those that hold its entries, and its heads. It returns none if a
// packed shard is missing, since no entry would then be admitted.
func (a *advisor) params() (holders, heads []runtime.Object) {
	refusing, isShard := a.failure.Params.(*corev1.ConfigMap)
	if !isShard {
		return []runtime.Object{a.failure.Params}, nil
	}
	if mirror, _, found := param.Of(refusing); found {
		find := func(role param.Role) (params []runtime.Object) {
			for _, configMap := range a.failure.View.ListLabelled(cluster.ParamsOf(mirror, role, refusing.Namespace)) {
				params = append(params, configMap)
			}
			return params
		}
		return find(param.RoleShard), find(param.RoleHead)
	}
	ref, _ := packed.ParseName(refusing.Name)
	for i := range ref.Shape.Shards {
		shard := a.failure.View.Get(kinds.ConfigMaps, refusing.Namespace, ref.Shape.Name(ref.Mirror, i))
		if shard == nil {
			return nil, nil
		}
		holders = append(holders, shard)
	}
	return holders, nil
}

// keysOf returns, in order, the keys of a plain list or of a shard.
func (r *refusals) keysOf(holder runtime.Object) []string {
	keys, _ := r.entries.Get(holder, func() (keys []string, _ error) {
		switch holder := holder.(type) {
		case *unstructured.Unstructured:
			spec, _ := holder.Object["spec"].(map[string]any)
			entries, _ := spec["entries"].(map[string]any)
			keys = slices.Collect(maps.Keys(entries))
		case *corev1.ConfigMap:
			if _, _, found := param.Of(holder); found {
				keys = param.Keys(holder)
			} else {
				keys = packed.Keys(holder)
			}
		}
		slices.Sort(keys)
		return keys, nil
	})
	return keys
}

// allKeys returns each of a list's keys once, although an entry that covers keys of several shards is in all of them.
func (r *refusals) allKeys(holders []runtime.Object) []string {
	all, _ := r.allEntries.Get(holders[0], func() (all []string, _ error) {
		for _, holder := range holders {
			all = append(all, r.keysOf(holder)...)
		}
		slices.Sort(all)
		return slices.Compact(all), nil
	})
	return all
}

// admits reports whether the lookup would admit an entry's keys for this very request, without the help of an exception.
// It asks once for each entry.
func (a *advisor) admits(holders, heads []runtime.Object, entry string) bool {
	if passed, asked := a.passed[entry]; asked {
		return passed
	}
	// A shard that lacks the entry judges none of its keys.
	judges := slices.DeleteFunc(slices.Clone(holders), func(holder runtime.Object) bool {
		_, holds := slices.BinarySearch(a.keysOf(holder), entry)
		return !holds
	})
	a.passed[entry] = !slices.ContainsFunc(append(judges, heads...), func(judge runtime.Object) bool {
		_, passed := a.failure.Retry(a.oneKey(), withProbe(a.untypedParam(a.lists.of(judge).strict), pattern.Example(a.Match, entry)))
		return !passed
	})
	return a.passed[entry]
}
