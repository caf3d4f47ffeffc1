package change

import (
	"os"
	"regexp"
	"slices"
	"strings"

	"github.com/vapmirror/vapmirror/internal/report"
)

const oldGap = "not checked at the base either, and the change doesn't touch it"

// excuseOldGaps leaves out what wasn't checked at the base either, unless the change concerns it.
func (c *comparison) excuseOldGaps(e edits) {
	oldReasons := c.unchecked(c.before)
	c.after.report.Revise(func(gap report.Gap) report.Gap {
		isOld := slices.Contains(oldReasons[c.subjectOf(gap)], c.portable(gap.Reason))
		if gap.Grade == report.NotChecked && isOld && !c.concerns(gap, e) {
			gap.Grade, gap.Reason = report.LeftOut, oldGap
		}
		return gap
	})
}

// subject is what a gap is about, in words that are the same in both commits.
type subject struct {
	about report.About
	what  string
}

func (c *comparison) subjectOf(gap report.Gap) subject {
	return subject{gap.About, c.portable(gap.What)}
}

var lineNumber = regexp.MustCompile(`(\.(?:ya?ml|json)):\d+`)

// portable returns a text without what differs between the commits by chance: the base's folder, and lines.
func (c *comparison) portable(text string) string {
	return lineNumber.ReplaceAllString(c.Base.Shown(text), "$1")
}

// unchecked returns the reasons for all that a run didn't check.
func (c *comparison) unchecked(in *run) map[subject][]string {
	reasons := map[subject][]string{}
	for _, gap := range in.report.Coverage().BeyondResults() {
		reasons[c.subjectOf(gap)] = append(reasons[c.subjectOf(gap)], c.portable(gap.Reason))
	}
	return reasons
}

// concerns reports whether some of what the change does goes unchecked because of a gap.
func (c *comparison) concerns(gap report.Gap, e edits) bool {
	if c.after.output.Touched[gap.What] {
		return true
	}
	switch gap.About {
	case report.AboutFile:
		return c.Base.Touches(gap.What)
	case report.AboutUnit, report.AboutStep:
		// What a tool that we don't run would deploy is no unit, and is named by its file or by its object.
		isChangedFile := func(word string) bool {
			info, err := os.Lstat(word)
			return err == nil && !info.IsDir() && c.Base.Touches(word)
		}
		isNamed := func(o report.ObjectChange) bool {
			return o.Edit != report.Removed && strings.HasPrefix(gap.What+" ", o.String()+" ")
		}
		name, _, _ := strings.Cut(gap.What, " from ") // The root that follows is no input of its own.
		return slices.ContainsFunc(strings.Fields(name), isChangedFile) || slices.ContainsFunc(e.objects, isNamed)
	default:
		// A policy that didn't run, or a state that is too old, takes from the verdict on any object.
		return len(e.altered) > 0 || slices.ContainsFunc(c.Basis, func(path string) bool { return strings.Contains(gap.What, path) })
	}
}
