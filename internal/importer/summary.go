package importer

import (
	"bufio"
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/vapmirror/vapmirror/internal/report"
)

// mostNamed is how many policies or cases one remark names, before it only counts them.
const mostNamed = 3

// WriteSummary says where behaviour differs, how the tests went, and what still needs the engine.
func (r *Result) WriteSummary(w io.Writer) error {
	out := bufio.NewWriter(w)
	line := func(format string, args ...any) { fmt.Fprintln(out, report.Printable(fmt.Sprintf(format, args...))) }
	var notes, notRun groups
	for _, p := range r.Policies {
		for _, note := range p.Notes {
			notes.add(note, titleOf(p.Source))
		}
	}
	for _, g := range notes {
		line("NOTE %s: %s", g.subjects(), g.text)
	}
	if r.Proof != nil {
		for _, remark := range r.Proof.NotRun {
			notRun.add(remark.Text, strings.TrimSuffix(remark.File+": "+remark.Case, ": "))
		}
		for _, g := range notRun {
			line("NOT RUN %s: %s", g.subjects(), g.text)
		}
		for _, remark := range r.Proof.Differ {
			line("DIFFERS %s", remark)
		}
		for _, remark := range r.Proof.Broken {
			line("BROKEN %s", remark)
		}
	}
	left, done := r.Left(), len(r.Converted())
	for _, p := range left {
		line("LEFT %s", titleOf(p.Source))
		for _, fault := range p.Faults {
			for text := range strings.Lines(fault.Error()) {
				line("  %s", strings.TrimSuffix(text, "\n"))
			}
		}
	}
	line("Converted %d of %s.", done, report.Count(done+len(left), "policy"))
	switch p := cmp.Or(r.Proof, &Proof{}); {
	case len(p.Broken) > 0:
		line("Expected results: %d agree, %d differ, %d not run, and those of %s are unknown.", p.Agree, len(p.Differ), len(p.NotRun), report.Count(len(p.Broken), "broken test"))
	case p.Agree+len(p.Differ)+len(p.NotRun) > 0:
		line("Expected results: %d agree, %d differ, %d not run.", p.Agree, len(p.Differ), len(p.NotRun))
	case done > 0:
		line("No test came with them.")
	}
	if len(left) > 0 {
		line("Keep the engine for %s.", report.Count(len(left), "policy"))
	} else {
		line("None of them needs the engine.")
	}
	return out.Flush()
}

// group is a text, and all that it is said of.
type group struct {
	text  string
	about []string
}

type groups []group

func (all *groups) add(text, subject string) {
	i := slices.IndexFunc(*all, func(g group) bool { return g.text == text })
	if i < 0 {
		i, *all = len(*all), append(*all, group{text: text})
	}
	(*all)[i].about = append((*all)[i].about, subject)
}

func (g group) subjects() string {
	if len(g.about) > mostNamed {
		return fmt.Sprintf("%s and %d more", g.about[0], len(g.about)-1)
	}
	return strings.Join(g.about, ", ")
}
