package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/spf13/cobra"

	"github.com/vapmirror/vapmirror/internal/input/manifest"
	"github.com/vapmirror/vapmirror/internal/report"
	"github.com/vapmirror/vapmirror/internal/report/format"
	"github.com/vapmirror/vapmirror/internal/rule/waiver"
	"github.com/vapmirror/vapmirror/internal/scan/waive"
	"github.com/vapmirror/vapmirror/internal/util/outfile"
)

var waiveMode = scanMode{
	flag: "waive", does: "prints waivers, from a whole scan of one cluster as it is now",
	takes: slices.Concat(clusterFlags, []string{"state", "namespace", "in-place"}),
}

// waiveScan prints waivers for all that the candidates refuse.
type waiveScan struct {
	until   dateFlag
	inPlace bool
}

func addWaiveScan(command *cobra.Command) *waiveScan {
	f := &waiveScan{}
	command.Flags().Var(&f.until, waiveMode.flag, "print waivers for all that is found, which end after a span such as 30d or at a date; those among -p are kept, and not extended")
	command.Flags().BoolVar(&f.inPlace, "in-place", false, "with --waive, update the Waivers files among -p instead of printing them")
	return f
}

func (f *waiveScan) run(s *scanner) error {
	if len(s.policies) == 0 {
		return errors.New("--waive needs -p, the rules or policies to waive, with the waivers that they have")
	}
	given, err := s.files.Candidates()
	if err != nil {
		return err
	}
	if f.inPlace {
		if err := waive.RequireFiles(given); err != nil {
			return fmt.Errorf("--in-place: %w", err)
		}
	}
	s.options.AllShares = true
	evaluator, scanned, err := s.scanOne()
	if err != nil {
		return err
	}
	ctx, state := s.command.Context(), evaluator.Cache().State
	outcome, err := waive.Run(ctx, evaluator, scanned, waive.Options{
		Until: f.until.Time, Creators: s.creators, Given: given, InPlace: f.inPlace,
		Rescan: func(ctx context.Context, waivers []*manifest.Document) (*report.Report, error) {
			s.files.ReplaceWaivers(waivers)
			waived, err := s.build(ctx, state)
			if err != nil {
				return nil, err
			}
			return s.scan(ctx, waived, s.options)
		},
	})
	if err != nil {
		return err
	}
	recordInputs(outcome.Rescanned, s.files.Loader)
	if f.inPlace {
		err = saveWaivers(ctx, s.command.ErrOrStderr(), outcome)
	} else {
		err = outfile.Write(ctx, s.command.OutOrStdout(), "", func(w io.Writer) error {
			_, err := w.Write(outcome.YAML)
			return err
		})
	}
	if err != nil {
		return err
	}
	f.describe(s.command.ErrOrStderr(), outcome)
	return exitWith(outcome.ExitCode())
}

func saveWaivers(ctx context.Context, w io.Writer, outcome *waive.Outcome) error {
	if gaps := outcome.Rescanned.Coverage().NotChecked; len(gaps) > 0 {
		return fmt.Errorf("no waivers were written, since %s wasn't checked under them: %s", gaps[0].What, gaps[0].Reason)
	}
	saved, err := outcome.Save(ctx)
	if err != nil {
		return fmt.Errorf("no waivers were written: %w", err)
	}
	for _, file := range saved {
		fmt.Fprintf(w, "Updated %s: %d added, %d dropped.\n", report.Printable(file.File), file.Added, file.Dropped)
	}
	if len(saved) == 0 {
		fmt.Fprintln(w, "No file needed a change.")
	}
	return nil
}

// unwaivedNamed is how many of the workloads that would still fail are listed.
const unwaivedNamed = 20

func (f *waiveScan) describe(w io.Writer, outcome *waive.Outcome) {
	for _, line := range format.Caveats(outcome.Rescanned) {
		fmt.Fprintln(w, line)
	}
	if !f.inPlace {
		fmt.Fprintf(w, "Wrote %s.\n", report.Count(outcome.Waivers, "waiver"))
	}
	if outcome.Ownerless > 0 {
		fmt.Fprintf(w, "The owner of %d is %q, since neither the workload nor its namespace has the owner label.\n", outcome.Ownerless, waiver.NoOwner)
	}
	left := len(outcome.Unwaived)
	for _, failure := range outcome.Unwaived[:min(left, unwaivedNamed)] {
		fmt.Fprintln(w, report.Printable("Not waived: "+failure.Workload+": "+failure.Message))
	}
	if left > 0 {
		fmt.Fprintf(w, "%s would still fail: a waiver has ended, a check can't be waived, or an operator's user must be named with --creator.\n", report.Count(left, "workload"))
	}
}
