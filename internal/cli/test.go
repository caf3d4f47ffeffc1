package cli

import (
	"bufio"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"github.com/vapmirror/vapmirror/internal/input/kinds"
	"github.com/vapmirror/vapmirror/internal/input/manifest"
	"github.com/vapmirror/vapmirror/internal/report"
	"github.com/vapmirror/vapmirror/internal/rule"
	"github.com/vapmirror/vapmirror/internal/ruletest"
)

func newTest() *cobra.Command {
	var version versionFlag
	var requireCoverage, traceAll bool
	command := &cobra.Command{
		Use:     "test PATH...",
		Short:   "Run files of cases against rules and policies",
		Long:    `Runs each RuleTest in the files and folders, and lists the validations that no case made fail.`,
		Example: `  vapmirror test rules/`,
		Args:    cobra.MinimumNArgs(1),
	}
	format := addChoice(command, "output", "o", "text", []string{"text", "json"}, "the format")
	addVersion(command, &version)
	command.Flags().BoolVar(&requireCoverage, "require-coverage", false, "fail if there is a validation that no case made fail")
	command.Flags().BoolVar(&traceAll, "trace", false, "show the values of the expressions of every case, and not only of those that fail")

	command.RunE = func(command *cobra.Command, paths []string) error {
		documents, err := (&manifest.Loader{Stdin: command.InOrStdin()}).LoadValid(paths...)
		if err != nil {
			return err
		}
		var suites []*ruletest.Suite
		for _, document := range documents {
			if rule.IsTest(document) {
				suite, err := ruletest.Load(document, documents, cmp.Or(version.Minor, kinds.Newest))
				if err != nil {
					return err
				}
				suites = append(suites, suite)
			}
		}
		if len(suites) == 0 {
			return errors.New("there is no RuleTest in those files")
		}
		outcome, err := ruletest.Run(command.Context(), suites, traceAll)
		if err != nil {
			return err
		}
		if format.value == "json" {
			err = json.NewEncoder(command.OutOrStdout()).Encode(outcome)
		} else {
			err = writeCases(command.OutOrStdout(), outcome, traceAll)
		}
		if err == nil && (outcome.Failures() > 0 || requireCoverage && len(outcome.NeverFailed) > 0) {
			return exitWith(report.ExitRejected)
		}
		return err
	}
	return command
}

func writeCases(w io.Writer, outcome *ruletest.Outcome, all bool) error {
	out := bufio.NewWriter(w)
	line := func(format string, args ...any) { fmt.Fprintln(out, report.Printable(fmt.Sprintf(format, args...))) }
	for _, c := range outcome.Cases {
		for _, finding := range c.Findings {
			if finding.Waiver != nil {
				line("WAIVED %s (%s:%d): %s (%s)", c.Name, c.File, c.Line, finding.Message, finding.Waiver)
			}
		}
		switch {
		case !c.Passed:
			line("FAIL %s (%s:%d): %s", c.Name, c.File, c.Line, c.Problem)
		case all:
			line("PASS %s (%s:%d): %s", c.Name, c.File, c.Line, c.Verdict)
		default:
			continue
		}
		for _, finding := range report.WithoutEchoes(c.Findings) {
			line("  %-5s %s", finding.Severity, finding.Message)
			for _, text := range finding.Trace.Lines() {
				line("        | %s", text)
			}
		}
		for _, trace := range c.Traces {
			for _, text := range trace.Lines() {
				line("  | %s", text)
			}
		}
	}
	for _, check := range outcome.NeverFailed {
		line("No case made this fail: %s", check)
	}
	line("%s, %d failed", report.Count(len(outcome.Cases), "case"), outcome.Failures())
	return out.Flush()
}
