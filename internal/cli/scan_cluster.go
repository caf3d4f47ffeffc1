package cli

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"github.com/vapmirror/vapmirror/internal/report"
	"github.com/vapmirror/vapmirror/internal/scan/publish"
	"github.com/vapmirror/vapmirror/internal/scan/whatif"
	"github.com/vapmirror/vapmirror/internal/util/slice"
)

// These two vary the scan of one cluster, and can be used together.
var (
	sliceMode = scanMode{
		flag: "shard", does: "scans a part of the namespaces, for merge to join",
		takes: slices.Concat(clusterFlags, hypotheticalFlags, reportFlags, []string{"state", "publish"}),
	}
	publishMode = scanMode{
		flag: "publish", does: "writes to the live cluster all that its policies find now",
		takes: slices.Concat(clusterFlags, reportFlags, []string{"namespace", "shard"}),
	}
)

// questionFlags are the flags that ask a scan an extra question: what would happen after a withdrawal, in an outage or at
// another date, and who uses each entry. They work for one cluster and for a fleet.
type questionFlags struct {
	withdraw      []string
	at            dateFlag
	outage, usage bool
}

func addQuestionFlags(command *cobra.Command) *questionFlags {
	f, flags := &questionFlags{}, command.Flags()
	flags.StringArrayVar(&f.withdraw, "withdraw", nil, "assume that the inventory withdraws this key; repeatable")
	flags.BoolVar(&f.outage, "assume-outage", false, "assume that every inventory has been down for longer than its maxStaleness")
	flags.BoolVar(&f.usage, "usage", false, "show who uses each entry, and the entries that nobody uses")
	flags.Var(&f.at, "at", "judge at this date, or after a span such as 30d, when waivers and entries may have ended")
	return f
}

func (f *questionFlags) applyTo(s *scanner) {
	s.options.WhatIf = whatif.WhatIf{Withdraw: f.withdraw, Outage: f.outage, At: f.at.Time}
	s.options.Usage = f.usage
}

// clusterScan reports on one cluster. It is what scan does unless a flag chooses otherwise.
type clusterScan struct {
	question *questionFlags
	slice    slice.Slice
	publish  bool
	compare  bool
}

func addClusterScan(command *cobra.Command, question *questionFlags) *clusterScan {
	f, flags := &clusterScan{question: question}, command.Flags()
	flags.Var(sliceFlag{&f.slice}, sliceMode.flag, "scan only the Ith of N parts of the namespaces, counted from 0 or from 1; merge joins the reports")
	flags.BoolVar(&f.publish, publishMode.flag, false, "also write the findings to the cluster, as openreports.io Reports; those of other policies stay")
	flags.BoolVar(&f.compare, compareMode.flag, false, "list the objects on which imported policies differ from Kyverno's reports or Gatekeeper's audit")
	return f
}

func (f *clusterScan) run(s *scanner) error {
	f.question.applyTo(s)
	s.options.Slice, s.compares = f.slice, f.compare
	_, result, err := s.scanOne()
	if err != nil {
		return err
	}
	verdict := s.output.write(s.command, result, s.files.Loader)
	if f.publish {
		return cmp.Or(publishReports(s, result), verdict)
	}
	return verdict
}

func publishReports(s *scanner, result *report.Report) error {
	config, err := s.kube.config()
	if err != nil {
		return err
	}
	origin := publish.Installed
	if len(s.policies) > 0 {
		origin = publish.Files
	}
	outcome, err := publish.Reports(s.command.Context(), config, result, origin)
	if err != nil {
		return err
	}
	fmt.Fprintf(s.command.ErrOrStderr(), "Reports: %d written, %d unchanged, %d removed.\n", outcome.Written, outcome.Unchanged, outcome.Removed)
	if len(outcome.OtherPolicies) > 0 {
		fmt.Fprintf(s.command.ErrOrStderr(), "They keep the findings of policies that didn't run: %s.\n", report.Printable(report.Some(outcome.OtherPolicies, 10)))
	}
	return nil
}
