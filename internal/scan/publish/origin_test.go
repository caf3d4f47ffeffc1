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

func TestAPolicyNamedLikeAStageLeavesThatStagesResults(t *testing.T) {
	scanOf := func(policy string, origin Origin) scan {
		return newScan(&report.Report{Basis: report.Basis{PolicyNames: []string{policy}}}, origin)
	}
	undecided := &report.Report{Results: []report.Result{{Object: report.Object{Kind: "Pod", Namespace: "shop", Name: "web"}, Verdict: report.Error}}}
	for _, origin := range []Origin{Installed, Files} {
		published := scanOf("other", origin).sign(resultsByNamespace(undecided)["shop"])
		assert.Len(t, scanOf(published[0].Policy, Files).leaves(published), 1, origin)
		assert.Empty(t, scanOf("other", origin).leaves(published), origin)
	}
}
