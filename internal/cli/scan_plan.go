package cli

import (
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/vapmirror/vapmirror/internal/report"
	"github.com/vapmirror/vapmirror/internal/report/format"
	"github.com/vapmirror/vapmirror/internal/scan/plan"
	"github.com/vapmirror/vapmirror/internal/util/outfile"
	"github.com/vapmirror/vapmirror/internal/util/yamlout"
)

var planMode = scanMode{
	flag: "plan", does: "prints policies to install, from a whole scan of one cluster as it is now",
	takes: slices.Concat(clusterFlags, []string{"state", "namespace"}),
}

// planScan prints a staged rollout of the candidates.
type planScan struct {
	chosen bool
}

func addPlanScan(command *cobra.Command) *planScan {
	f := &planScan{}
	command.Flags().BoolVar(&f.chosen, planMode.flag, false, "print policies and bindings that Deny in the namespaces that are clean now, and with waivers in new ones, and Warn in the rest")
	return f
}

func (*planScan) run(s *scanner) error {
	if len(s.policies) == 0 {
		return errors.New("--plan needs -p, the rules or policies to roll out")
	}
	s.building.Rendering.Pipeline = false // A lookup that only the pipeline enforces must not be installed.
	evaluator, scanned, err := s.scanOne()
	if err != nil {
		return err
	}
	stages, err := plan.Make(s.command.Context(), evaluator, scanned)
	if err != nil {
		return err
	}
	recordInputs(scanned, s.files.Loader)
	if err := outfile.Write(s.command.Context(), s.command.OutOrStdout(), "", func(w io.Writer) error { return writePlan(w, scanned, stages) }); err != nil {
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
