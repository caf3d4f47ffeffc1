package compare

import (
	"fmt"
	"slices"

	"github.com/vapmirror/vapmirror/internal/report"
)

// cause is why an object can't be compared under a rule.
type cause struct {
	grade  report.Grade
	reason string
}

var (
	undecided   = cause{report.NotChecked, "the scan reached no verdict"}
	engineError = cause{report.NotChecked, "the engine reports an error in place of a verdict"}
	replaced    = cause{report.NotChecked, "the engine's result is for an earlier object of that name"}
	tooNew      = cause{report.NotChecked, "Gatekeeper's last audit began before the object was created"}
	notExported = cause{report.NotChecked, "the engine has a result, and the state lacks the object"}
	gone        = cause{report.LeftOut, "the engine has a result, and the scan didn't find the object"}
	retired     = cause{report.LeftOut, "a scan doesn't judge a finished Pod or a ReplicaSet without replicas"}
	otherKind   = cause{report.LeftOut, "it passes the engine, and the imported policy doesn't match its kind"}
	unreported  = cause{report.LeftOut, "it passes here and the engine has no result, as when the policy doesn't match it"}
)

// missed counts the objects that have one cause, and keeps the first by name as an example.
type missed struct {
	count int
	first report.Object
}

func (r *rule) miss(why cause, object report.Object) {
	if r.missed[why] == nil {
		r.missed[why] = &missed{first: object}
	}
	m := r.missed[why]
	m.count++
	if object.String() < m.first.String() {
		m.first = object
	}
}

func (r *rule) gap(grade report.Grade, reason string) report.Gap {
	what := "the comparison with " + r.source.String()
	if r.name != "" {
		what += ", rule " + r.name
	}
	return report.Gap{Grade: grade, About: report.AboutStep, What: what, Reason: reason}
}

func (r *rule) gaps() (gaps []report.Gap) {
	if r.unusable != "" {
		return []report.Gap{r.gap(report.NotChecked, r.unusable)}
	}
	for why, m := range r.missed {
		gap := r.gap(why.grade, why.reason)
		gap.What, gap.Namespace = gap.What+", on "+m.first.String(), m.first.Namespace
		if m.count > 1 {
			gap.What += fmt.Sprintf(" and %d more", m.count-1)
		}
		gaps = append(gaps, gap)
	}
	return gaps
}

// noteUnimported names a policy that the engine enforces, and that has nothing here to take its place.
func (c *Comparer) noteUnimported(what string) {
	gap := report.Gap{Grade: report.LeftOut, About: report.AboutPolicy, What: what, Reason: "no policy in force was imported from it, so it still needs the engine"}
	if !slices.Contains(c.gaps, gap) {
		c.gaps = append(c.gaps, gap)
	}
}
