package expr

import (
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/google/cel-go/parser"
	"github.com/stretchr/testify/require"
)

func TestWrapKeepsTheMeaning(t *testing.T) {
	terms := []string{
		"object.spec.name", "f(a, b)", `'a || b'`, `"it's, ? a : b"`, `'\' + \\'`, `r'\' + 'x y'`, "'''a\n b + ' c'''", "(a // isn't || code\n)", "'é é é é'", "(a ? b : c)",
	}
	random := rand.New(rand.NewPCG(1, 0))
	unparsed := func(source string) string {
		tree, err := Parse(source)
		require.NoError(t, err, source)
		text, err := parser.Unparse(tree.Root(), tree.parsed.SourceInfo())
		require.NoError(t, err)
		return text
	}
	for range 100 {
		source := "a"
		for range random.IntN(60) {
			source += []string{" || ", " && ", " + ", " != "}[random.IntN(4)] + terms[random.IntN(len(terms))]
		}
		wrapped := Wrap(source)
		require.Equal(t, unparsed(source), unparsed(wrapped))
		for line := range strings.SplitSeq(wrapped, "\n") {
			require.LessOrEqual(t, len(line), maxLine, wrapped)
		}
	}
	long := "'" + strings.Repeat("a b", 100) + "'"
	require.Equal(t, "f(a,\n  "+long+")", Wrap("f(a, "+long+")"))
}
