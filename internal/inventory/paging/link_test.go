package paging

import (
	"testing"

	"github.com/stretchr/testify/require"
)

func FuzzLink(f *testing.F) {
	for _, seed := range []string{`</2?f=x,y>; rel="next"`, `</0>; rel=prev; title="x, rel=next", </2>; REL="last next"`, `/2; rel=next`, `<>`} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, header string) {
		if link, _ := nextLink([]string{header}); link != "" {
			require.Contains(t, header, "<"+link+">")
		}
	})
}
