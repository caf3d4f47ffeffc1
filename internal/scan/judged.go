package scan

import (
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"github.com/vapmirror/vapmirror/internal/report"
)

// Judged is the verdict on one stored object, before it is rolled up to its owner.
type Judged struct {
	Object  report.Object
	UID     types.UID
	Created time.Time
	// Retired says that the object wasn't judged, since it will run nothing again.
	Retired bool
	// Undecided says that some policy may lack a finding that it should have.
	Undecided bool
	// Findings are the object's own, without those of a Pod that it would create.
	Findings []report.Finding
}

func (o outcome) judged() Judged {
	own := slices.DeleteFunc(slices.Clone(o.findings), func(f report.Finding) bool { return f.Objects[o.object.Kind] == 0 })
	return Judged{
		Object: o.object, UID: o.uid, Created: o.created, Retired: o.retired, Findings: own,
		Undecided: report.VerdictOf(own) == report.Error || slices.ContainsFunc(o.gaps, func(gap report.Gap) bool { return gap.Grade == report.NotChecked }),
	}
}
