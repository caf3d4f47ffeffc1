package waiver

import (
	"github.com/vapmirror/vapmirror/api/v1alpha1"
	"github.com/vapmirror/vapmirror/internal/input/kinds"
)

// Excuses reports whether the row names an object and covers a failure of it, whether or not it has ended.
func (r Row) Excuses(object kinds.Identity, validation int, key string, match v1alpha1.Match) bool {
	return Names(r.Identity, object) && r.covers(validation, key, match)
}
