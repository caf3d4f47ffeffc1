package keyreport

import (
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/vapmirror/vapmirror/internal/oncall"
	"github.com/vapmirror/vapmirror/internal/report"
)

var verdictWords = map[report.Verdict]string{
	report.Admit: "admitted", report.Warn: "admitted with a warning", report.Reject: "refused", report.Skip: "skipped", report.Error: "undecided",
}

// page collects lines of output. It escapes control characters, so that no key can steer the terminal or forge a line.
type page struct {
	strings.Builder
}

func (p *page) linef(depth int, format string, args ...any) {
	fmt.Fprintln(p, strings.Repeat("  ", depth)+report.Printable(fmt.Sprintf(format, args...)))
}

// WriteText writes the explanation for a person.
func (e *Explanation) WriteText(w io.Writer) error {
	var p page
	for i, object := range e.Objects {
		if i > 0 {
			p.linef(0, "")
		}
		p.object(object, e.Time)
	}
	if len(e.Coverage.NotChecked)+len(e.Coverage.LeftOut) > 0 {
		p.linef(0, "")
	}
	for _, gap := range e.Coverage.NotChecked {
		p.linef(0, "Not checked: %s: %s", gap.What, gap.Reason)
	}
	for _, gap := range e.Coverage.LeftOut {
		p.linef(0, "Left out: %s: %s", gap.What, gap.Reason)
	}
	if slices.ContainsFunc(e.Coverage.NotChecked, func(gap report.Gap) bool { return strings.Contains(gap.Reason, " is forbidden: ") }) {
		p.linef(0, "%s.", RoleAdvice)
	}
	_, err := io.WriteString(w, p.String())
	return err
}

// RoleAdvice follows an answer of Forbidden.
const RoleAdvice = "explain needs the ClusterRole vapmirror-on-call, or else the ClusterRole and the Role vapmirror-explainer and the right to view the object's namespace"

func (p *page) object(object Object, now time.Time) {
	how := ""
	switch {
	case len(object.AskedKeys) > 0:
		how = ", if it were created now with " + quoteAll(object.AskedKeys) + " in place of its own keys"
	case object.Stored:
		how = ", if it were created now"
	case object.Operation != "":
		how = fmt.Sprintf(" (%s, %s:%d)", object.Operation, object.File, object.Line)
	case object.File != "":
		how = fmt.Sprintf(" (%s:%d)", object.File, object.Line)
	}
	p.linef(0, "%s: %s%s", object.Object, verdictWords[object.Verdict], how)
	for _, lookup := range object.Lookups {
		p.lookup(lookup, now)
	}
	for _, finding := range report.WithoutEchoes(object.Findings) {
		p.finding(finding)
	}
	if len(object.Lookups) == 0 && (object.Verdict == report.Admit || object.Verdict == report.Warn) {
		p.linef(1, "No lookup applies to it.")
	}
	for _, trace := range object.Traces {
		p.trace(1, &trace)
	}
	if object.Next != nil {
		p.linef(1, "%s", object.Next.Advice)
		p.linef(2, "%s", object.Next.Command)
	}
}

func (p *page) trace(depth int, trace *report.Trace) {
	for _, line := range trace.Lines() {
		p.linef(depth, "| %s", line)
	}
}

func (p *page) finding(finding report.Finding) {
	text := finding.Message
	if finding.Policy != "" {
		text = "policy " + finding.Policy + ": " + text
	}
	if isAboutPods(finding) {
		text = "in its Pods, " + text
	}
	p.linef(1, "%s: %s", finding.Severity, text)
	if finding.Hint != "" {
		p.linef(2, "%s", finding.Hint)
	}
	p.trace(2, finding.Trace)
}

func (p *page) lookup(lookup Lookup, now time.Time) {
	list := fmt.Sprintf("%s %s, match %s", lookup.List, lookup.Mirror, lookup.Match)
	p.linef(1, "Rule %s (policy %s): %s", lookup.Rule, lookup.Policy, strings.TrimLeft(list, " ,"))
	if lookup.Shards > 0 {
		p.linef(2, "It reads the packed shards of an earlier release, which are not kept current. Have the rule rendered again.")
	}
	if lookup.Problem != "" {
		p.linef(2, "%s", lookup.Problem)
	} else if len(lookup.Keys) == 0 {
		p.linef(2, "The object has no keys for it.")
	}
	for _, key := range lookup.Keys {
		p.key(key, now)
	}
}

func (p *page) key(key Key, now time.Time) {
	field := func(label, value string) {
		if value != "" {
			p.linef(3, "%-10s %s", label, value)
		}
	}
	p.linef(2, "%q: %s", key.Key, key.Outcome)
	field("Why:", key.Why)
	if key.Entry != "" {
		field("Entry:", strings.TrimSuffix(strconv.Quote(key.Entry)+" "+string(key.Attributes), " {}"))
	}
	field("Ended:", quoteAll(key.Ended))
	if key.Nearest != "" {
		field("Nearest:", strconv.Quote(key.Nearest))
	}
	if e := key.Exception; e != nil {
		field("Exception:", fmt.Sprintf("%q until %s: %s", e.Key, oncall.Moment(e.Until.Time, now), e.Why()))
	}
	field("Hint:", key.Hint)
	p.trace(3, key.Trace)
	label := "Next:"
	for _, step := range key.Next {
		field(label, step.Advice)
		if step.Command != "" {
			field("", "  "+step.Command)
		}
		label = ""
	}
}
