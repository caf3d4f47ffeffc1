package explain

import (
	"slices"
	"time"

	"github.com/vapmirror/vapmirror/api/v1alpha1"
	"github.com/vapmirror/vapmirror/internal/input/kinds"
	"github.com/vapmirror/vapmirror/internal/list/pattern"
	"github.com/vapmirror/vapmirror/internal/report"
	"github.com/vapmirror/vapmirror/internal/rule/waiver"
)

// decidingExcuse picks, of the waivers and exceptions that excuse one failure, the one that ends last, since the
// failure comes back only then. Of two that end together, it keeps the first.
type decidingExcuse struct {
	// key is the one that was refused, and match says which patterns cover it.
	key   string
	match v1alpha1.Match

	owner       string
	until       time.Time
	isException bool
}

// considerWaiver takes a waiver that is known to cover the failure.
func (d *decidingExcuse) considerWaiver(row waiver.Row) {
	if row.Until.After(d.until) {
		d.owner, d.until, d.isException = row.Owner, row.Until.UTC(), false
	}
}

// considerException takes an exception that names the object, and ignores it if it is for another key.
func (d *decidingExcuse) considerException(exception v1alpha1.Exception) {
	if exception.Until.After(d.until) && slices.Contains(pattern.Covering(d.match, d.key), exception.Key) {
		d.owner, d.until, d.isException = exception.By, exception.Until.UTC(), true
	}
}

// mark makes a finding informational, and records the excuse and the severity that the finding would have without it.
func (d *decidingExcuse) mark(finding *report.Finding) {
	finding.Waiver = &report.Waiver{Severity: finding.Severity, Owner: d.owner, Until: d.until, Exception: d.isException}
	finding.Severity = report.SeverityInfo
}

// names reports whether an exception is for that object.
func names(exception v1alpha1.Exception, object kinds.Identity) bool {
	return exception.Name == object.Name && exception.Namespace == object.Namespace && kinds.MayName(exception.GroupKind(), object.Kind)
}
