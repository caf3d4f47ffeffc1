package oncall

import (
	"fmt"
	"io"
	"strconv"
	"strings"
	"time"

	"github.com/vapmirror/vapmirror/api/v1alpha1"
	"github.com/vapmirror/vapmirror/internal/report"
)

const keysShown = 10

// WriteText writes the survey for a person.
func (s *Survey) WriteText(w io.Writer) error {
	var text strings.Builder
	unhealthy := 0
	for _, status := range s.Mirrors {
		if !status.Healthy {
			unhealthy++
		}
		text.WriteString(status.text(s.Time) + "\n")
	}
	for _, leftover := range s.Leftovers {
		text.WriteString(leftover.text() + "\n")
	}
	for _, leftOut := range s.LeftOut {
		text.WriteString("Left out: " + report.Printable(leftOut) + "\n")
	}
	fmt.Fprintf(&text, "%s: %d healthy, %d in need of attention.\n", report.Count(len(s.Mirrors), "mirror"), len(s.Mirrors)-unhealthy, unhealthy)
	if len(s.Leftovers) > 0 {
		fmt.Fprintf(&text, "%s left behind.\n", report.Count(len(s.Leftovers), "policy"))
	}
	_, err := io.WriteString(w, text.String())
	return err
}

func (s *Status) text(now time.Time) string {
	var text strings.Builder
	previous := ""
	line := func(label, value string) {
		if value == "" {
			return
		}
		shown := label + ":"
		if label == previous {
			shown = ""
		}
		previous = label
		fmt.Fprintf(&text, "  %-12s %s\n", shown, report.Printable(value))
	}
	fmt.Fprintf(&text, "%s: %s\n", report.Printable(s.Name), report.Printable(string(s.State)))
	if s.Reason != string(v1alpha1.StateConfirmed) {
		line("Cause", s.Reason+": "+s.Cause)
	}
	if s.List != "" {
		line("List", fmt.Sprintf("%s, match %s, %s", s.List, s.Match, report.Count(int(s.Entries), "entry")))
	}
	if s.NarrowsAt != nil && s.Freeze == "" {
		line("Time left", (time.Duration(s.SecondsLeft)*time.Second).String()+"; unless it is renewed, the lease ends at "+Timestamp(s.NarrowsAt.Time))
	}
	line("Freeze", s.Freeze)
	if s.State != v1alpha1.StateConfirmed {
		line("Kept", someKeys(s.Keep, len(s.Keep)))
	}
	if s.Held != nil {
		line("Held", describeHeld(s.Held))
	}
	if s.Rules != nil && len(s.Rules) == 0 {
		line("Rules", "none")
	}
	for _, dependent := range s.Rules {
		line("Rules", dependent.String())
	}
	if s.Override != nil {
		line("Override", "until "+Moment(s.Override.Until.Time, now)+": "+s.Override.Why())
	}
	for _, e := range s.Exceptions {
		line("Exceptions", describeException(e)+" until "+Moment(e.Until.Time, now)+": "+e.Why())
	}
	line("Last action", s.LastAction)
	for _, warning := range s.Warnings {
		line("Warnings", warning)
	}
	for _, step := range s.Next {
		line("Next", step.Advice)
		if step.Command != "" {
			line("Next", "  "+step.Command)
		}
	}
	if len(s.Next) == 0 {
		line("Next", "Nothing to do.")
	}
	return text.String()
}

// String names the rule and its policy, with what its bindings do.
func (d Dependent) String() string {
	actions := make([]string, len(d.Actions))
	for i, action := range d.Actions {
		actions[i] = string(action)
	}
	if d.Rule == "" {
		return fmt.Sprintf("policy %s (%s)", d.Policy, strings.Join(actions, ", "))
	}
	return fmt.Sprintf("%s (policy %s, %s)", d.Rule, d.Policy, strings.Join(actions, ", "))
}

func describeHeld(held *v1alpha1.Held) string {
	count, noun := int(held.Additions), "addition"
	if held.Additions == 0 {
		count, noun = int(held.Removals), "removal"
	}
	return strings.TrimSuffix(report.Count(count, noun)+": "+someKeys(held.Sample, count), ": ")
}

func describeException(e v1alpha1.Exception) string {
	return strconv.Quote(e.Key) + " for " + report.Object{Kind: e.Kind, Namespace: e.Namespace, Name: e.Name}.String()
}

// someKeys quotes the first few keys, and says how many more there are of the total. keys may be only a sample.
func someKeys(keys []string, total int) string {
	var quoted []string
	for _, key := range keys[:min(len(keys), keysShown)] {
		quoted = append(quoted, strconv.Quote(key))
	}
	if total > len(quoted) {
		return fmt.Sprintf("%s and %d more", strings.Join(quoted, ", "), total-len(quoted))
	}
	return strings.Join(quoted, ", ")
}
