package format_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/vapmirror/vapmirror/internal/report"
	"github.com/vapmirror/vapmirror/internal/report/format"
)

func TestALargeChangeFitsAComment(t *testing.T) {
	long := strings.Repeat("x`", 1000)
	r := &report.Report{Command: "check", Change: &report.Change{Base: long}}
	for i := range 1000 {
		object := report.Object{Kind: "Deployment", Name: fmt.Sprint("app-", i)}
		r.Record(report.Gap{Grade: report.NotChecked, What: object.Name, Reason: long}, report.Gap{Grade: report.LeftOut, What: long, Reason: object.Name})
		r.Results = append(r.Results, report.Result{Object: object, Verdict: report.Reject, Findings: []report.Finding{{Severity: report.SeverityDeny, Message: long}}})
		r.Change.Loosened = append(r.Change.Loosened, report.Loosening{What: object.Name, Reason: long})
		r.Change.Keys = append(r.Change.Keys, report.NewKey{Key: long})
		r.Change.Objects = append(r.Change.Objects, report.ObjectChange{
			Edit: report.Changed, Object: object, Diff: func() []string { return slices.Repeat([]string{"+" + long}, 1000) },
		})
	}
	var out strings.Builder
	require.NoError(t, format.WriteMarkdown(&out, r))
	assert.Less(t, out.Len(), 65_536)
	assert.Regexp(t, `(?s)### Newly left out.*left out\*\*.*### Refused \(1000\)\n\n- \*\*.Deployment.*### Objects.*objects were left out`, out.String())
}
