package cli

import (
	"fmt"
	"io"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/vapmirror/vapmirror/internal/input/manifest"
	"github.com/vapmirror/vapmirror/internal/preflight"
	"github.com/vapmirror/vapmirror/internal/report"
	"github.com/vapmirror/vapmirror/internal/report/format"
	"github.com/vapmirror/vapmirror/internal/scan/plan"
	"github.com/vapmirror/vapmirror/internal/util/outfile"
	"github.com/vapmirror/vapmirror/internal/util/yamlout"
)

func writePlanOf(command *cobra.Command, loader *manifest.Loader, evaluator *preflight.Evaluator, scanned *report.Report) error {
	stages, err := plan.Make(command.Context(), evaluator, scanned)
	if err != nil {
		return err
	}
	recordInputs(scanned, loader)
	if err := outfile.Write(command.Context(), command.OutOrStdout(), "", func(w io.Writer) error { return writePlan(w, scanned, stages) }); err != nil {
		return err
	}
	// An undecided object blocks its namespace, so the plan is safe. It is still not the whole answer.
	if gaps := scanned.Coverage().NotChecked; len(gaps) > 0 {
		return fmt.Errorf("the plan leaves namespaces at Warn because %s couldn't be checked, such as %s: %s", report.Count(len(gaps), "object"), gaps[0].What, gaps[0].Reason)
	}
	return nil
}

func writePlan(w io.Writer, scanned *report.Report, stages []plan.Stage) error {
	for _, line := range format.Caveats(scanned) {
		fmt.Fprintln(w, "#", line)
	}
	var objects []runtime.Object
	for _, stage := range stages {
		for _, line := range stage.Explain() {
			fmt.Fprintln(w, "#", report.Printable(line))
		}
		objects = append(objects, stage.Objects...)
	}
	return yamlout.Write(w, objects)
}
