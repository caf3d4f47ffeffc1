package format_test

import (
	"bytes"
	"encoding/csv"
	"encoding/json"
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/vapmirror/vapmirror/internal/report"
	"github.com/vapmirror/vapmirror/internal/report/format"
)

type formatWriter = func(io.Writer, *report.Report) error

var formatWriters = map[string]formatWriter{
	"html": format.WriteHTML, "sarif": format.WriteSARIF, "junit": format.WriteJUnit, "github": format.WriteGitHub,
	"gitlab": format.WriteGitLab, "markdown": format.WriteMarkdown, "csv": format.WriteCSV,
}

const hostileText = "=1+1;@x </script><b>]]> `` @team [a](b) {0} %0A,\r\n::error::forged\x1b\x00\xff\u202e"

func formatted(t *testing.T, write formatWriter, r *report.Report) string {
	t.Helper()
	var out bytes.Buffer
	require.NoError(t, write(&out, r))
	return out.String()
}

func deploymentWith(name string, severity report.Severity, baseline report.Novelty) report.Result {
	findings := []report.Finding{{ID: name, Severity: severity, Baseline: baseline, Policy: "classes", Message: "no " + name, Hint: "ask", Line: 7}}
	return report.Result{
		Object: report.Object{Kind: "Deployment", Namespace: "shop", Name: name}, File: "./my app.yaml", Line: 1,
		Verdict: report.VerdictOf(findings), Findings: findings,
	}
}

func formatSamples() map[string]*report.Report {
	const h = hostileText
	urgent := deploymentWith("urgent", report.SeverityDeny, "")
	urgent.File, urgent.Impact, urgent.Findings[0].Impact = "", report.ImpactPods, report.ImpactPods
	absolute := deploymentWith("absolute", report.SeverityWarn, "")
	absolute.File = filepath.Join(os.TempDir(), "a#b.yaml")
	samples := map[string]*report.Report{
		"empty": {},
		"scan":  {Command: "scan", Results: []report.Result{urgent}},
		"lint":  {Command: "lint", Results: []report.Result{absolute, absolute, {Verdict: report.Skip}, {Verdict: report.Admit}}},
		"mixed": {
			Command: "check",
			Results: []report.Result{
				deploymentWith("old", report.SeverityDeny, report.Unchanged), deploymentWith("warned", report.SeverityWarn, report.New),
				deploymentWith("fresh", report.SeverityDeny, report.New), deploymentWith("broken", report.SeverityError, report.Unchanged),
			},
			Fixed: []report.Result{deploymentWith("gone", report.SeverityDeny, "")},
		},
		"hostile": {
			Command: "check", Basis: report.Basis{WhatIf: h, KubernetesVersion: h}, Notices: []string{h},
			Results: []report.Result{{
				Object: report.Object{APIVersion: h, Kind: h, Namespace: h, Name: h}, File: h, Owner: h, Verdict: report.Reject,
				Findings: []report.Finding{{ID: "1", Severity: report.SeverityDeny, Policy: h, Binding: h, Message: h, Hint: h, Path: h}},
			}},
		},
	}
	samples["mixed"].Record(forbidden("widgets"))
	samples["hostile"].Record(report.Gap{Grade: report.NotChecked, What: h, Reason: h}, report.Gap{Grade: report.LeftOut, What: h, Reason: h})
	return samples
}

func forbidden(what string) report.Gap {
	return report.Gap{Grade: report.NotChecked, About: report.AboutKind, What: what, Reason: "forbidden"}
}

func TestEveryFormatShowsCoverage(t *testing.T) {
	r := &report.Report{Command: "scan", Basis: report.Basis{State: "snapshot", Namespace: "shop", Half: "lookup", PolicyNames: []string{"classes"}}}
	r.Record(forbidden("widgets"), report.Gap{Grade: report.LeftOut, About: report.AboutKind, What: "gadgets", Reason: "not exported"})
	writers := maps.Clone(formatWriters)
	writers["text"], writers["json"] = format.Text{}.Write, report.WriteJSON
	for name, write := range writers {
		out := formatted(t, write, r)
		for _, text := range []string{"widgets", "forbidden", "gadgets", "not exported", "shop", "lookup", "snapshot", "classes"} {
			assert.Contains(t, out, text, name)
		}
	}
}

type fullDisk struct{}

func (fullDisk) Write([]byte) (int, error) { return 0, errors.New("full") }

func TestEveryFormat(t *testing.T) {
	for name, write := range formatWriters {
		t.Run(name, func(t *testing.T) {
			for sample, r := range formatSamples() {
				out := formatted(t, write, r)
				assert.Equal(t, out, formatted(t, write, r), sample)
				assert.Equal(t, formatSamples()[sample], r, "the report is shared by several outputs")
				assert.False(t, strings.ContainsAny(out, "\x1b\x00\r\u202e"), sample)
				assert.Error(t, write(fullDisk{}, r), sample)
			}
			assert.Contains(t, formatted(t, write, &report.Report{Results: []report.Result{{Verdict: report.Error}}}), "the verdict is error")
		})
	}
}

func captures(pattern, text string) []string {
	var found []string
	for _, match := range regexp.MustCompile(pattern).FindAllStringSubmatch(text, -1) {
		found = append(found, match[1])
	}
	return found
}

func TestSARIFValidates(t *testing.T) {
	// gosec ships OASIS's schema, and the linter's module pins gosec.
	download := exec.CommandContext(t.Context(), "go", "mod", "download", "-json", "github.com/securego/gosec/v2")
	download.Dir = filepath.Join("..", "..", "..", "hack", "tools", "lint")
	out, err := download.Output()
	require.NoError(t, err, string(out))
	var module struct{ Dir string }
	require.NoError(t, json.Unmarshal(out, &module))
	compiler := jsonschema.NewCompiler()
	compiler.AssertFormat()
	schema, err := compiler.Compile(filepath.Join(module.Dir, "report", "sarif", "testdata", "sarif-schema-2.1.0.json"))
	require.NoError(t, err)
	require.Error(t, schema.Validate(map[string]any{"version": "2.1.0"}))
	for name, r := range formatSamples() {
		log, err := jsonschema.UnmarshalJSON(strings.NewReader(formatted(t, format.WriteSARIF, r)))
		require.NoError(t, err)
		assert.NoError(t, schema.Validate(log), name)
	}
}

func TestSARIF(t *testing.T) {
	out := formatted(t, format.WriteSARIF, formatSamples()["mixed"])
	assert.Contains(t, out, `"executionSuccessful":false`)
	assert.Contains(t, out, `"uri":"my%20app.yaml"`)
	assert.Equal(t, []string{"error", "error", "error", "warning", "note", "none"}, captures(`"level":"(\w+)","locations"`, out))
	assert.Equal(t, []string{"unchanged", "new", "new", "unchanged", "absent"}, captures(`"baselineState":"(\w+)"`, out))
	assert.Contains(t, formatted(t, format.WriteSARIF, formatSamples()["hostile"]), "[a] (b) {{0}}")
}

func TestJUnitValidates(t *testing.T) {
	schema := os.Getenv("VAPMIRROR_JUNIT_XSD")
	if schema == "" {
		t.Skip("set VAPMIRROR_JUNIT_XSD to JUnit.xsd of github.com/windyroad/JUnit-Schema")
	}
	for name, r := range formatSamples() {
		lint := exec.CommandContext(t.Context(), "xmllint", "--nonet", "--noout", "--schema", schema, "-")
		lint.Stdin = strings.NewReader(formatted(t, format.WriteJUnit, r))
		out, err := lint.CombinedOutput()
		assert.NoError(t, err, "%s: %s", name, out)
	}
}

func TestJUnit(t *testing.T) {
	out := formatted(t, format.WriteJUnit, formatSamples()["mixed"])
	assert.Contains(t, out, `tests="5" failures="1" errors="2" skipped="1"`)
	assert.Contains(t, out, "Fixed: Deployment shop/gone")
	assert.Contains(t, out, "no warned")
	assert.Contains(t, formatted(t, format.WriteJUnit, &report.Report{}), `tests="1" failures="0"`)

	var parsed struct {
		Failures []string `xml:"testsuite>testcase>failure"`
	}
	require.NoError(t, xml.Unmarshal([]byte(formatted(t, format.WriteJUnit, formatSamples()["hostile"])), &parsed))
	require.Len(t, parsed.Failures, 1)
	assert.Contains(t, parsed.Failures[0], report.Printable(hostileText))
}

func TestGitHub(t *testing.T) {
	out := formatted(t, format.WriteGitHub, formatSamples()["mixed"])
	assert.Equal(t, []string{"notice", "notice", "error", "error", "error", "warning", "notice"}, captures(`(?m)^::(\w+)`, out))
	assert.Contains(t, out, "::error title=classes,file=my app.yaml,line=7::Deployment shop/fresh: no fresh | How to fix: ask\n")
	for line := range strings.Lines(formatted(t, format.WriteGitHub, formatSamples()["hostile"])) {
		assert.Regexp(t, `^::\w+ title=[^:,]+(,file=[^:,]+)?::`, line)
		assert.NotContains(t, line, "%0A")
	}
}

func TestGitLab(t *testing.T) {
	assert.Equal(t, []string{"scope"}, captures(`"check_name": "(\w+)"`, formatted(t, format.WriteGitLab, &report.Report{})))
	assert.Equal(t, []string{"blocker", "blocker", "major", "minor", "info", "info"}, captures(`"severity": "(\w+)"`, formatted(t, format.WriteGitLab, formatSamples()["mixed"])))
	assert.Contains(t, formatted(t, format.WriteGitLab, formatSamples()["scan"]), `"cluster/shop/Deployment/urgent"`)
	assert.Contains(t, formatted(t, format.WriteGitLab, formatSamples()["lint"]), `"fingerprint": "absolute-2"`)
}

func TestCSVHoldsNoFormula(t *testing.T) {
	for _, start := range []string{"=", "+", "-", "@", " =", "\t=", "\r=", "＝", "a;="} {
		r := formatSamples()["hostile"]
		r.Results[0].Name = start + "SUM(A1)"
		records, err := csv.NewReader(strings.NewReader(formatted(t, format.WriteCSV, r))).ReadAll()
		require.NoError(t, err)
		require.Len(t, records, 6)
		for _, cell := range slices.Concat(records[1:]...) {
			assert.NotRegexp(t, `(^|;)\s*[-=+@＝]`, cell)
		}
	}
}

func TestMarkdownKeepsTextInCode(t *testing.T) {
	out := formatted(t, format.WriteMarkdown, formatSamples()["hostile"])
	outside := regexp.MustCompile("``` .*? ```").ReplaceAllString(out, "")
	assert.False(t, strings.ContainsAny(outside, "<@["), outside)
}

func TestMarkdownFitsAComment(t *testing.T) {
	r := &report.Report{}
	for i := range 2000 {
		result := deploymentWith(fmt.Sprint("web-", i), report.SeverityDeny, "")
		result.Findings[0].Message = strings.Repeat("界", 900)
		r.Results = append(r.Results, result)
		r.Record(forbidden(fmt.Sprint("widgets-", i)))
		r.Notices = append(r.Notices, "assumed")
	}
	out := formatted(t, format.WriteMarkdown, r)
	assert.Less(t, len(out), 65536)
	shown := strings.Count(out, "Deployment shop/")
	assert.Positive(t, shown)
	assert.Contains(t, out, "**"+strconv.Itoa(2000-shown)+" left out**")
}
