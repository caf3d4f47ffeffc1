package lint

import "github.com/vapmirror/vapmirror/internal/list/packed"

// isPacked reports whether an earlier release rendered a policy for a packed list.
func isPacked(p *policy) bool {
	_, is := packed.ShapeOfPolicy(p)
	return is
}

func (l *linter) reportPacked() {
	l.report(PackedLookup, nil, "metadata.name",
		"an earlier release rendered this lookup for packed shards, which are not kept current: it misses every change to the list, and freezes when their lease ends",
		"render the rule again and apply it; then delete this policy and its bindings")
}
