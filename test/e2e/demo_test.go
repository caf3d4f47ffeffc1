package e2e

import (
	"os"
	"regexp"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/vapmirror/vapmirror/test/harness"
)

func TestDemo(t *testing.T) {
	t.Parallel()
	scratch := t.TempDir()
	outcome := run(t, "", "", "env", "TMPDIR="+scratch, harness.Program("demo"))
	require.Zero(t, outcome.Code, outcome.Stdout+outcome.Stderr)

	rest := outcome.Stdout
	for _, step := range []string{
		`REJECT Deployment shop/yearly-report.*\s+deny .*no node class is declared`,
		`Confirmed: .*\s+> get .*\s+shard .*entries \[gen5 gen6 general\]\s+head .*lease until.*\s+timer  Job .* is deleted at`,
		`no-class on no class\s+refused: .*no node class is declared`,
		`search on gen5\s+admitted`,
		`indexer on gen5\s+refused: .*gen5.* is not .*in the inventory`,
		`Stale: .*503.*\s+> get .*\s+shard .*entries \[gen6 general\]`,
		`cart on gen6\s+admitted`,
		`Narrowed: .*\s+> get .*\s+shard .*\s+head .*keeps \[general\]; narrowed`,
		`checkout on gen6\s+refused: .*lease ended`,
		`hotfix on general\s+admitted`,
		`Confirmed: .*\s+> get .*\s+shard .*entries \[gen6 general\]`,
		`checkout on gen6\s+admitted`,
		`kill -9.*\s+> get .*\s+shard .*entries \[gen6 general\]`,
		`payments on gen6\s+refused: .*lease ended`,
		`stamps of an hour ago\s+refused: .*lease ended`,
		`head .*deleted by Kubernetes at .*\s+timer  gone`,
		`delete Pod web-.*\s+replaced by web-.*, on gen6`,
		`Everything is stopped and removed`,
	} {
		match := regexp.MustCompile(step).FindStringIndex(rest)
		require.NotNil(t, match, "%s is not in the rest of the story:\n%s", step, rest)
		rest = rest[match[1]:]
	}
	left, err := os.ReadDir(scratch)
	require.NoError(t, err)
	require.Empty(t, left)
}
