// Package differential mutates valid manifests, and compares check's verdicts with a real API server's.
package differential

import (
	"flag"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/vapmirror/vapmirror/internal/input/kinds"
	"github.com/vapmirror/vapmirror/internal/report"
	"github.com/vapmirror/vapmirror/test/harness"
)

var (
	caseCount    = flag.Int("cases", 500, "how many mutants to compare")
	seed         = flag.Uint64("seed", 1, "which mutants")
	kubectlCount = flag.Int("kubectl", 25, "how many of them also go through the real kubectl")
)

func TestAgreement(t *testing.T) {
	if testing.Short() {
		*caseCount, *kubectlCount = min(*caseCount, 250), min(*kubectlCount, 8)
	}
	bases := loadBases(t)
	cases := generate(t, bases, *seed, *caseCount)
	for _, apply := range []string{"client", "server"} {
		t.Run(apply, func(t *testing.T) {
			t.Parallel()
			newFixture(t, bases, apply).testAgreement(t, bases, cases)
		})
	}
}

func (f *fixture) testAgreement(t *testing.T, bases []base, cases []testCase) {
	t.Run("the bases are valid", func(t *testing.T) {
		for _, b := range bases {
			if b.newer && f.version != kinds.Newest {
				continue
			}
			for _, id := range []string{"new", storedID} {
				// A server-side apply replaces a Pod's whole nodeSelector, to which its RuntimeClass has added.
				if f.server.serverSide && id == storedID && parse(t, b.named(id)).GetKind() == "Pod" && strings.Contains(b.text, "runtimeClassName") {
					continue
				}
				got := f.server.ask(t, b.named(id))
				assert.Equal(t, report.Admit, got.verdict, "%s\n%s", got, b.named(id))
			}
		}
	})
	t.Run("the server is asked as kubectl asks", func(t *testing.T) {
		for _, c := range cases[:min(*kubectlCount, len(cases))] {
			f.compareWithKubectl(t, c)
		}
	})
	t.Run("numbers too large for 32 bits", func(t *testing.T) {
		overflows := overflowCases(t, bases)
		f.compare(t, overflows, "--cluster")
		f.compare(t, overflows, "--state", f.stateFile)
	})
	t.Run("cluster", func(t *testing.T) { f.compare(t, cases, "--cluster") })
	t.Run("state", func(t *testing.T) {
		f.createImpliedNamespaces(t, cases)
		f.compare(t, cases, "--state", f.stateFile)
	})
}

// compare fails only on the newest server: for the others check is approximate, and this measures by how much.
func (f *fixture) compare(t *testing.T, cases []testCase, stateFlags ...string) {
	ours := f.check(t, cases, stateFlags...)
	differences, verdicts, updates := tally{}, map[report.Verdict]int{}, 0
	for i, c := range cases {
		theirs := f.server.ask(t, c.manifest)
		if verdicts[theirs.verdict]++; theirs.update {
			updates++
		}
		way, cause := disagreement(theirs, ours[i])
		if way == "" {
			continue
		}
		differences.add(way, cause, c)
		if f.version == kinds.Newest {
			t.Errorf("case %d: %s\nmutations: %s\n%sserver: %s\ncheck: %s", c.number, way, strings.Join(c.mutations, ", "), c.manifest, theirs, ours[i])
		}
	}
	t.Logf("Kubernetes %s, seed %d: %d updates, the server's verdicts %v\n%s", f.version, *seed, updates, verdicts, differences.summary(len(cases)))
}

func (f *fixture) compareWithKubectl(t *testing.T, c testCase) {
	want, verb := f.server.ask(t, c.manifest), []string{"create"}
	if f.server.serverSide {
		verb = []string{"apply", "--server-side"}
	} else if want.update {
		verb = []string{"apply"}
	}
	outcome, err := harness.Command(t.Context(), f.Kubeconfig, c.manifest, harness.Asset("kubectl"),
		append(verb, "--dry-run=server", "-f", "-", "--cache-dir", filepath.Join(f.Directory, "cache"))...)
	require.NoError(t, err)
	got := report.Admit
	if outcome.Code != 0 {
		got = report.Reject
	} else if strings.Contains(outcome.Stderr, "Warning: ") {
		got = report.Warn
	}
	assert.Equal(t, want.verdict, got, "case %d\n%sserver: %s\nkubectl: %s", c.number, c.manifest, want, outcome.Stderr)
}
