package publish

import (
	"testing"

	openreports "github.com/openreports/reports-api/apis/openreports.io/v1alpha1"
	"github.com/stretchr/testify/assert"
	corev1 "k8s.io/api/core/v1"

	"github.com/vapmirror/vapmirror/internal/report"
)

func TestFindingsOnAKindThatWasLeftOutStay(t *testing.T) {
	r := &report.Report{Basis: report.Basis{PolicyNames: []string{"p"}}}
	r.Record(report.Gap{Grade: report.LeftOut, About: report.AboutState, Kind: "Rollout"})
	s := newScan(r, Installed)
	for kind, replaced := range map[string]bool{"Rollout": false, "Deployment": true} {
		assert.Equal(t, replaced, s.replaces(openreports.ReportResult{Policy: "p", Subjects: []corev1.ObjectReference{{Kind: kind}}}), kind)
	}
}
