package claims

import (
	"context"
	"slices"
	"strconv"

	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/vapmirror/vapmirror/internal/input/kinds"
	"github.com/vapmirror/vapmirror/internal/report"
	"github.com/vapmirror/vapmirror/internal/util/parallel"
)

// Applied is an object of an input, as it would be stored.
type Applied struct {
	Kind   schema.GroupKind
	Object runtime.Object
	// Place is its file and line.
	Place string
	// Unnamed says that the server will give it a name of its own.
	Unnamed bool
}

// Apply returns the findings of each object, if all of them were applied in their order. An object takes the place of its
// stored version, so one input can move a key from one object to another.
func (x *Index) Apply(ctx context.Context, objects []Applied) [][]report.Finding {
	claimants := parallel.Map(objects, func(applied Applied) *claimant {
		target, isMatched := x.targets[applied.Kind]
		if !isMatched {
			return &claimant{}
		}
		c := x.probe(ctx, target, applied.Object)
		c.place = applied.Place
		// The author of an input could otherwise name, as its object's controller, the object whose key it takes.
		if stored := x.stored[c.id]; stored == nil || stored.controller != c.controller {
			c.controller = kinds.Identity{}
		}
		return c
	})
	replaced, holders := map[kinds.Identity]bool{}, map[claim][]*claimant{}
	for n, c := range claimants {
		if objects[n].Unnamed {
			c.id.Name = "#" + strconv.Itoa(n+1)
		}
		replaced[c.id] = len(c.faults) == 0
		for _, use := range c.uses {
			if x.holds(c, use) {
				holders[claimOf(use)] = append(holders[claimOf(use)], c)
			}
		}
	}
	findings := make([][]report.Finding, len(objects))
	for n, c := range claimants {
		findings[n] = c.faults
		for _, use := range c.uses {
			staying := slices.DeleteFunc(slices.Clone(x.holders[claimOf(use)]), func(other *claimant) bool {
				// What has its key from its controller, as a Pod does, loses it with that.
				top := x.top(other)
				return replaced[other.id] || replaced[top] && x.holds(&claimant{id: top}, use)
			})
			others := slices.Concat(holders[claimOf(use)], staying)
			i := slices.IndexFunc(others, func(other *claimant) bool { return x.top(other) != x.top(c) })
			if i < 0 {
				holders[claimOf(use)] = append(holders[claimOf(use)], c)
				continue
			}
			// Whoever takes a key that is in use must not be able to stop the pipeline of those who had it.
			if x.holds(c, use) && use.Severity == report.SeverityDeny {
				use.Severity = report.SeverityWarn
			}
			findings[n] = append(findings[n], conflict(use, others[i]))
		}
	}
	return findings
}

// holds reports whether the stored version of an object already uses a key.
func (x *Index) holds(c *claimant, use report.Finding) bool {
	stored := x.stored[c.id]
	return stored != nil && slices.ContainsFunc(stored.uses, func(old report.Finding) bool { return claimOf(old) == claimOf(use) })
}
