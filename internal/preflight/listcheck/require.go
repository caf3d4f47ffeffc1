package listcheck

import (
	"context"
	"fmt"

	"github.com/vapmirror/vapmirror/internal/apiserver/cache"
	"github.com/vapmirror/vapmirror/internal/preflight/published"
	"github.com/vapmirror/vapmirror/internal/rule"
)

// Require returns an error, which says how to give the list, unless a lookup's list has a head and shards.
func Require(ctx context.Context, c *cache.Cache, l rule.Lookup, operatorNamespace string) error {
	found, err := published.ShardedPlace(l.Mirror, l.List, operatorNamespace).Find(ctx, c)
	heads, shards := published.SplitParams(found)
	if err != nil || len(heads) > 0 && len(shards) > 0 {
		return err
	}
	what := string(l.List)
	if len(found) > 0 {
		what = "head and all its shards"
	}
	return fmt.Errorf("the rule %s needs the inventory %s: ask it with --mirror, give its %s in -p or --state, or use --half self-contained", l.Rule().Metadata.Name, l.Mirror, what)
}
