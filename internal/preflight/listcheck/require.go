package listcheck

import (
	"context"
	"fmt"
	"slices"

	"github.com/vapmirror/vapmirror/api/v1alpha1"
	"github.com/vapmirror/vapmirror/internal/apiserver/cache"
	"github.com/vapmirror/vapmirror/internal/list/packed"
	"github.com/vapmirror/vapmirror/internal/preflight/published"
	"github.com/vapmirror/vapmirror/internal/rule"
)

// Require returns an error, which says how to give the list, unless all of a lookup's list exists. If the mirror's list
// exists only in another kind or shape, nothing was forgotten, and the server would refuse every request. The notice
// then says so. known are the places in which to look for such a list, besides the plain ones.
func Require(ctx context.Context, c *cache.Cache, l rule.Lookup, operatorNamespace string, known []published.Place) (notice string, err error) {
	wanted := published.PlaceOf(l.Mirror, l.Shape(), operatorNamespace)
	found, missing, err := wanted.Find(ctx, c)
	if len(missing) == 0 || err != nil {
		return "", err
	}
	others := slices.Clone(known)
	for _, kind := range []v1alpha1.ListKind{v1alpha1.KindAllowlist, v1alpha1.KindDenylist} {
		others = append(others, published.PlaceOf(l.Mirror, packed.Shape{Kind: kind}, ""))
	}
	for _, other := range others {
		switch {
		case len(found) > 0 || other.Name != l.Mirror || other.Shape == wanted.Shape || !other.Exists(ctx, c):
		case other.Kind != wanted.Kind:
			return fmt.Sprintf("%s has list %s, and the inventory %s has list %s, so every request is refused", l, l.List, l.Mirror, other.Kind), nil
		default:
			return fmt.Sprintf("%s reads %s, and the inventory %s has %s, so every request is refused", l, wanted.Shape, l.Mirror, other.Shape), nil
		}
	}
	what := string(l.List)
	if !wanted.IsPlain() {
		what = "shard " + wanted.Namespace + "/" + missing[0]
	}
	return "", fmt.Errorf("the rule %s needs the inventory %s: ask it with --mirror, give its %s in -p or --state, or use --half self-contained", l.Rule().Metadata.Name, l.Mirror, what)
}
