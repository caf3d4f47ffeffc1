package cli

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/vapmirror/vapmirror/api/v1alpha1"
	"github.com/vapmirror/vapmirror/internal/input/manifest"
	"github.com/vapmirror/vapmirror/internal/preflight"
	"github.com/vapmirror/vapmirror/internal/report"
	"github.com/vapmirror/vapmirror/internal/report/format"
	"github.com/vapmirror/vapmirror/internal/rule/waiver"
	"github.com/vapmirror/vapmirror/internal/scan/waive"
	"github.com/vapmirror/vapmirror/internal/util/outfile"
	"github.com/vapmirror/vapmirror/internal/util/yamlout"
)

// dateFlag is an instant that lies ahead, given as a date, a time, or a number of days or a duration from now.
type dateFlag struct {
	time.Time
}

func (*dateFlag) Type() string { return "when" }

func (d *dateFlag) String() string {
	if d.IsZero() {
		return ""
	}
	return d.Format(time.RFC3339)
}

const maxDays = 3660

func (d *dateFlag) Set(text string) (err error) {
	now := time.Now().UTC().Truncate(time.Second)
	if span, err := parseSpan(text); err == nil && span <= maxDays*day {
		d.Time = now.Add(span).Truncate(time.Second)
	} else if d.Time, err = waiver.ParseTime(text); err != nil {
		return errors.New("must be a span such as 30d or 12h, a date such as 2027-03-01, or a time such as 2027-03-01T12:00:00Z")
	}
	if !d.After(now) {
		return errors.New("must lie in the future")
	}
	return nil
}

const stillRefusedNamed = 20

// writeWaivers prints the waivers that a scan calls for. It first scans again under them, since only that shows
// that they fit in the policies, and what they can't cover.
func (f *scanFlags) writeWaivers(command *cobra.Command, loader *manifest.Loader, evaluator *preflight.Evaluator, scanned *report.Report) error {
	ctx := command.Context()
	files, err := waive.Files(ctx, evaluator, scanned, f.waive.Time, f.creators)
	if err != nil {
		return err
	}
	var text bytes.Buffer
	if err := yamlout.Write(&text, files); err != nil {
		return err
	}
	f.policyDocuments = append(slices.DeleteFunc(f.policyDocuments, waiver.Is), manifest.Parse("the new waivers", text.Bytes())...)
	if evaluator, err = f.scanEvaluator(ctx, loader, evaluator.Cache().State); err != nil {
		return err
	}
	waived, err := f.scan(ctx, evaluator, f.options)
	if err != nil {
		return err
	}
	if err := outfile.Write(command.Context(), command.OutOrStdout(), "", func(w io.Writer) error {
		_, err := text.WriteTo(w)
		return err
	}); err != nil {
		return err
	}
	recordInputs(waived, loader)
	return tellOfWaivers(command.ErrOrStderr(), files, waived)
}

func tellOfWaivers(w io.Writer, files []v1alpha1.Waivers, waived *report.Report) error {
	count, ownerless := 0, 0
	for _, file := range files {
		for _, entry := range file.Spec.Entries {
			if count++; entry.Owner == waiver.NoOwner {
				ownerless++
			}
		}
	}
	for _, line := range format.Caveats(waived) {
		fmt.Fprintln(w, line)
	}
	fmt.Fprintf(w, "Wrote %s.\n", report.Count(count, "waiver"))
	if ownerless > 0 {
		fmt.Fprintf(w, "The owner of %d is %q, since neither the workload nor its namespace has the owner label.\n", ownerless, waiver.NoOwner)
	}
	left := 0
	for _, result := range waived.Results {
		if i := slices.IndexFunc(result.Findings, func(f report.Finding) bool { return f.Severity != report.SeverityInfo }); i >= 0 {
			if left++; left <= stillRefusedNamed {
				fmt.Fprintln(w, report.Printable("Not waived: "+result.String()+": "+result.Findings[i].Message))
			}
		}
	}
	code := waived.ExitCode()
	if left > 0 {
		fmt.Fprintf(w, "%s would still fail: a waiver has ended, a check can't be waived, or an operator's user must be named with --creator.\n", report.Count(left, "workload"))
		code = max(code, report.ExitRejected)
	}
	return exitWith(code)
}
