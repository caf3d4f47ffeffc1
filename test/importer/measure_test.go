package importer

import (
	"bytes"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/vapmirror/vapmirror/internal/importer"
	"github.com/vapmirror/vapmirror/internal/importer/converted"
	"github.com/vapmirror/vapmirror/internal/input/kinds"
	"github.com/vapmirror/vapmirror/internal/input/manifest"
	"github.com/vapmirror/vapmirror/internal/lintreport"
	"github.com/vapmirror/vapmirror/internal/preflight"
	"github.com/vapmirror/vapmirror/internal/rule"
	"github.com/vapmirror/vapmirror/internal/rule/lint"
)

type counts struct{ policies, converted, agree, differ, notRun, lint int }

type measurement struct {
	t         *testing.T
	byDialect map[string]*counts
	// server is nil without IMPORT_SERVER.
	server *server
}

// output is what import wrote for one source.
type output struct {
	source string
	text   []byte
}

func newMeasurement(t *testing.T) *measurement {
	m := &measurement{t: t, byDialect: map[string]*counts{}}
	if os.Getenv("IMPORT_SERVER") != "" {
		m.server = startServer(t)
	}
	return m
}

func (m *measurement) add(dialect, source string, documents []*manifest.Document, tests []string) {
	t := m.t
	result := importer.Convert(t.Context(), documents, converted.Options{MaxStaleness: "1h"}, kinds.Newest)
	own := counts{policies: 1}
	for _, left := range result.Left() {
		fmt.Printf("LEFT %s: %s\n", source, strings.ReplaceAll(left.Faults[0].Error(), "\n", "; "))
	}
	if len(result.Converted()) > 0 {
		result.Prove(t.Context(), tests)
		for _, remark := range result.Proof.Differ {
			fmt.Println("DIFFERS", remark)
		}
		assert.Empty(t, result.Proof.Broken)
		if dialect == "Constraints" { // A suite also tests other Constraints, and each of those has its own turn.
			result.Proof.NotRun = slices.DeleteFunc(result.Proof.NotRun, func(r importer.Remark) bool { return strings.HasPrefix(r.Text, "it is about ") })
		}
		for _, remark := range result.Proof.NotRun {
			fmt.Println("NOT RUN", remark)
		}
		var text bytes.Buffer
		require.NoError(t, result.Write(&text))
		if m.server != nil {
			m.server.install(t, output{source, text.Bytes()})
		}
		own.converted, own.agree, own.differ, own.notRun = 1, result.Proof.Agree, len(result.Proof.Differ), len(result.Proof.NotRun)
		if os.Getenv("IMPORT_QUICK") == "" {
			own.lint = m.lint(source, text.Bytes())
		}
		if folder := os.Getenv("IMPORT_OUTPUT"); folder != "" {
			assert.NoError(t, result.WriteFolder(filepath.Join(folder, strings.TrimSuffix(source, filepath.Ext(source)))))
		}
	}
	for _, name := range []string{dialect, "all"} {
		if m.byDialect[name] == nil {
			m.byDialect[name] = &counts{}
		}
		sum := m.byDialect[name]
		*sum = counts{sum.policies + 1, sum.converted + own.converted, sum.agree + own.agree, sum.differ + own.differ, sum.notRun + own.notRun, sum.lint + own.lint}
	}
}

// lint counts the findings on an output. It leaves out no-deny, since most sources only audit and the output must keep that.
func (m *measurement) lint(source string, text []byte) (findings int) {
	t := m.t
	input, err := lintreport.FromDocuments(manifest.Parse(source, text), kinds.Newest)
	require.NoError(t, err, source)
	evaluator, err := preflight.NewUnverified(t.Context(), preflight.Options{State: input.State, Rules: input.Rules, Rendering: rule.Options{Pipeline: true}})
	require.NoError(t, err, source)
	linted, err := lintreport.Run(t.Context(), evaluator, input.Rules, input.Waivers, lint.Options{OperatorNamespace: "vapmirror-system"}, []string{"no-deny"})
	require.NoError(t, err, source)
	for _, result := range linted.Results {
		for _, finding := range result.Findings {
			fmt.Printf("LINT %s: %s: %s\n", source, finding.Lint, finding.Message)
			findings++
		}
	}
	return findings
}

func (m *measurement) finish() {
	require.NotEmpty(m.t, m.byDialect, "no policy was found")
	for _, name := range slices.Sorted(maps.Keys(m.byDialect)) {
		c := m.byDialect[name]
		fmt.Printf("TOTAL %-16s %d of %d converted (%.1f%%); results: %d agree, %d differ, %d not run; %d findings of lint\n",
			name, c.converted, c.policies, 100*float64(c.converted)/float64(c.policies), c.agree, c.differ, c.notRun, c.lint)
	}
	if m.server != nil {
		m.server.awaitTypeChecks(m.t)
	}
}
