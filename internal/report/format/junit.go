package format

import (
	"cmp"
	"encoding/xml"
	"io"
	"strings"

	"github.com/vapmirror/vapmirror/internal/report"
)

// Ant's schema for JUnit reports demands this order of the fields, and also the fields that we leave empty.
type junitSuite struct {
	ID         int         `xml:"id,attr"`
	Name       string      `xml:"name,attr"`
	Package    string      `xml:"package,attr"`
	Timestamp  string      `xml:"timestamp,attr"`
	Hostname   string      `xml:"hostname,attr"`
	Tests      int         `xml:"tests,attr"`
	Failures   int         `xml:"failures,attr"`
	Errors     int         `xml:"errors,attr"`
	Skipped    int         `xml:"skipped,attr"`
	Time       int         `xml:"time,attr"`
	Properties struct{}    `xml:"properties"`
	Cases      []junitCase `xml:"testcase"`
	Out        string      `xml:"system-out"`
	Err        string      `xml:"system-err"`
}

type junitCase struct {
	Name    string        `xml:"name,attr"`
	Class   string        `xml:"classname,attr"`
	Time    int           `xml:"time,attr"`
	Skipped *junitOutcome `xml:"skipped"`
	Error   *junitOutcome `xml:"error"`
	Failure *junitOutcome `xml:"failure"`
}

type junitOutcome struct {
	Message string `xml:"message,attr"`
	Type    string `xml:"type,attr,omitempty"`
	Text    string `xml:",chardata"`
}

// WriteJUnit writes one suite, with a test case for each result and for each gap.
func WriteJUnit(w io.Writer, r *report.Report) error {
	name := strings.TrimSpace("vapmirror " + r.Command)
	suite := junitSuite{Name: name, Package: "vapmirror", Hostname: "localhost", Timestamp: r.Basis.Time.UTC().Format("2006-01-02T15:04:05")}
	out := append([]string{headline(r), report.Printable(summaryLine(r))}, Caveats(r)...)

	// Jenkins and GitLab keep one of the cases that share a class and a name.
	names := distinctIDs{}
	add := func(result *report.Result, rows []flatRow) {
		class := cmp.Or(result.File, result.Namespace, "cluster")
		if result.Cluster != "" {
			class = result.Cluster + "/" + class
		}
		class = report.Printable(class)
		id := names.of(class + "\n" + report.Printable(flatRow{result: result}.subject()))
		test := junitCase{Class: class, Name: id[len(class)+1:]}
		gravest, lines := flatRow{Finding: &report.Finding{Baseline: noveltyFixed}}, []string(nil)
		for _, row := range rows {
			if row.weight() < gravest.weight() {
				gravest = row
			}
			lines = append(lines, report.Printable(strings.TrimSpace(row.place()+" "+string(row.Severity)+" "+row.rule()))+": "+row.sentence())
		}
		outcome := func(kind string) *junitOutcome {
			return &junitOutcome{Message: gravest.sentence(), Type: kind, Text: strings.Join(lines, "\n")}
		}
		switch weight := gravest.weight(); {
		case weight == weightUnchecked:
			test.Error = outcome(gapCheck)
			suite.Errors++
		case weight <= weightRefused:
			test.Failure = outcome(report.Printable(gravest.rule()))
			suite.Failures++
		case result.Verdict == report.Reject, result.Verdict == report.Skip, weight == weightWaived: // A refusal gets here if the baseline has it.
			test.Skipped = outcome("")
			suite.Skipped++
		default:
			out = append(out, lines...)
		}
		suite.Cases = append(suite.Cases, test)
	}
	for _, row := range append(loosenedRows(r), gapRows(r)...) {
		add(row.result, []flatRow{row})
	}
	for i := range r.Results {
		add(&r.Results[i], appendRows(nil, r, &r.Results[i]))
	}
	for _, row := range asideRows(r) {
		out = append(out, row.sentence())
	}
	// A clean scan has no results, and CI systems take a report without tests for a broken one.
	if len(suite.Cases) == 0 {
		suite.Cases = []junitCase{{Name: name, Class: "vapmirror"}}
	}
	suite.Tests, suite.Out = len(suite.Cases), strings.Join(out, "\n")

	if _, err := io.WriteString(w, xml.Header); err != nil {
		return err
	}
	encoder := xml.NewEncoder(w)
	encoder.Indent("", "  ")
	if err := encoder.Encode(struct {
		XMLName xml.Name   `xml:"testsuites"`
		Suite   junitSuite `xml:"testsuite"`
	}{Suite: suite}); err != nil {
		return err
	}
	_, err := io.WriteString(w, "\n")
	return err
}
