package rulediff

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/vapmirror/vapmirror/internal/lookup"
	"github.com/vapmirror/vapmirror/internal/report"
	"github.com/vapmirror/vapmirror/internal/rule"
)

// WriteText writes the result for a person.
func (r *Result) WriteText(w io.Writer) error {
	var text strings.Builder
	line := func(indent, content string) { text.WriteString(indent + report.Printable(content) + "\n") }
	counts, dropped, previous := map[Change]int{}, 0, ""
	for _, d := range r.Differences {
		heading := "plain policies"
		if d.Rule != "" {
			heading = "rule " + d.Rule
		}
		if heading != previous {
			line("", heading)
		}
		previous = heading
		counts[d.Change]++
		dropped += len(d.DroppedWaivers)
		line("  ", string(d.Change)+": "+d.Policy)
		for _, detail := range d.lines() {
			line("    ", detail)
		}
	}
	for _, leftOut := range r.LeftOut {
		line("", "Left out: "+leftOut+".")
	}
	switch {
	case len(r.Files) > 0:
		line("", "The policies are the same, but render -o would change what is applied of them: "+strings.Join(r.Files, ", ")+".")
	case len(r.Differences) == 0:
		line("", "No difference in "+report.Count(r.Same, "policy")+".")
	case dropped > 0:
		line("", report.Count(dropped, "waiver")+" would be dropped.")
		fallthrough
	default:
		line("", fmt.Sprintf("Policies: %d added, %d changed, %d left behind, %d the same.", counts[Added], counts[Changed], counts[LeftBehind], r.Same))
	}
	_, err := io.WriteString(w, text.String())
	return err
}

func (d Difference) lines() (lines []string) {
	if d.OlderRelease {
		lines = append(lines, "an older release rendered it")
	}
	if d.Edited {
		lines = append(lines, "it was edited after it was rendered")
	}
	lines = append(lines, d.Details...)
	for _, waiver := range d.DroppedWaivers {
		lines = append(lines, "waiver dropped: "+waiver)
	}
	return lines
}

// describe says what a policy does, for one that would come or go as a whole.
func describe(p *policy, bindings []*binding) []string {
	lines := []string{"actions: " + cmp.Or(actions(bindings...), "none, since it has no binding"), "scope, namespaces: " + namespaces(p)}
	if list := listOf(p, bindings); list != "" {
		lines = append(lines, "list: "+list)
	}
	if !lookup.Is(p) && !rule.IsNoBypass(p) {
		for _, check := range rule.Checks(p) {
			lines = append(lines, "check: "+oneLine(check))
		}
	}
	if count := len(waiversIn(p)); count > 0 {
		lines = append(lines, "it holds "+report.Count(count, "waiver"))
	}
	return lines
}

// change says that a value changes, if it does.
func change(subject, before, after string) []string {
	if before == after {
		return nil
	}
	return []string{subject + ": " + cmp.Or(before, "none") + " -> " + cmp.Or(after, "none")}
}

// setChanges names the members that only one of two sets has.
func setChanges(noun string, before, after []string) (changes []string) {
	onlyIn := func(one, other []string, verb string) {
		for _, member := range one {
			if !slices.Contains(other, member) {
				changes = append(changes, noun+" "+verb+": "+oneLine(member))
			}
		}
	}
	onlyIn(before, after, "removed")
	onlyIn(after, before, "added")
	return changes
}

// differingFields names the fields in which two specs differ.
func differingFields[T any](have, want T) []string {
	fieldsOf := func(spec T) (fields map[string]json.RawMessage) {
		text, _ := json.Marshal(spec) // A spec always encodes, and as an object.
		_ = json.Unmarshal(text, &fields)
		return fields
	}
	before, after := fieldsOf(have), fieldsOf(want)
	names := slices.AppendSeq(slices.Collect(maps.Keys(before)), maps.Keys(after))
	slices.Sort(names)
	return slices.DeleteFunc(slices.Compact(names), func(name string) bool { return string(before[name]) == string(after[name]) })
}

func oneLine(text string) string { return strings.Join(strings.Fields(text), " ") }
