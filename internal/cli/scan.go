package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/vapmirror/vapmirror/internal/input/cluster"
	"github.com/vapmirror/vapmirror/internal/input/manifest"
	"github.com/vapmirror/vapmirror/internal/preflight"
	"github.com/vapmirror/vapmirror/internal/report"
	"github.com/vapmirror/vapmirror/internal/scan"
	"github.com/vapmirror/vapmirror/internal/scan/publish"
)

type scanFlags struct {
	*basisFlags
	output                       *output
	options                      scan.Options
	creators                     map[string]string
	contexts                     []string
	waive, at                    dateFlag
	allNamespaces, plan, publish bool
}

func newScan() *cobra.Command {
	var f scanFlags
	command := &cobra.Command{
		Use:   "scan",
		Short: "Find the live objects that policies would refuse",
		Long: `Evaluates every stored object that a policy matches as if it were created now, and reports by
top-level owner. It needs get and list alone. With -p it evaluates those policies; without, the
installed ones. It covers all namespaces unless -n names one.`,
		Example: `  vapmirror scan -p rule.yaml --by policy,owner -o html=report.html
  vapmirror scan --withdraw gen4
  vapmirror scan -p rule.yaml --contexts eu,us -o 'html=teams/{owner}.html'
  vapmirror scan -p rule.yaml --waive 30d > waivers.yaml
  vapmirror scan -p rule.yaml --plan | kubectl apply -f -
  kubectl get ns,deploy,rs,pods -A -o yaml | vapmirror scan -p policy.yaml --state -`,
		Args: cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error { return f.run(command) },
	}
	f.basisFlags, f.output = addBasisFlags(command), addOutput(command)
	f.output.kube = f.kube
	flags := command.Flags()
	flags.BoolVarP(&f.allNamespaces, "all-namespaces", "A", false, "scan all namespaces, which is the default")
	flags.StringToStringVar(&f.creators, "creator", nil, "the user that creates what a custom kind owns, as Kind.group=USER; repeatable")
	flags.StringVar(&f.options.OwnerLabel, "owner-label", "team", "the label, of a workload or else of its namespace, that names its owner")
	flags.StringArrayVar(&f.options.WhatIf.Withdraw, "withdraw", nil, "assume that the inventory withdraws this key; repeatable")
	flags.BoolVar(&f.options.WhatIf.Outage, "assume-outage", false, "assume that every inventory has been down for longer than its maxStaleness")
	flags.BoolVar(&f.options.Usage, "usage", false, "show who uses each entry, and the entries that nobody uses")
	flags.BoolVar(&f.plan, "plan", false, "print policies and bindings that Deny in the namespaces that are clean now, and with waivers in new ones, and Warn in the rest")
	flags.BoolVar(&f.publish, "publish", false, "also write the findings to the cluster, as openreports.io Reports")
	flags.Var(sliceFlag{&f.options.Slice}, "shard", "scan only the Ith of N parts of the namespaces, counted from 0 or from 1; merge joins the reports")
	flags.StringSliceVar(&f.contexts, "contexts", nil, "scan the clusters of these contexts of the kubeconfig into one report")
	flags.Var(&f.waive, "waive", "print waivers for all that is found, which end after a span such as 30d or at a date; those among -p are kept, and not extended")
	flags.Var(&f.at, "at", "judge at this date, or after a span such as 30d, when waivers and entries may have ended")
	addClusterName(command, &f.options.Cluster)
	f.output.addOwnerFlag(command)
	for flag, others := range map[string][]string{
		"shard":    {"namespace", "owner"},
		"publish":  {"state", "half", "withdraw", "assume-outage", "at", "plan", "owner"},
		"plan":     {"half", "withdraw", "assume-outage", "at", "usage", "output", "baseline", "shard", "owner"},
		"waive":    {"half", "withdraw", "assume-outage", "at", "usage", "output", "baseline", "shard", "owner", "plan", "publish"},
		"contexts": {"state", "context", "cluster", "server", "cluster-name", "shard", "plan", "publish", "waive"},
	} {
		for _, other := range others {
			command.MarkFlagsMutuallyExclusive(flag, other)
		}
	}
	return command
}

func (f *scanFlags) run(command *cobra.Command) error {
	if err := f.prepare(); err != nil {
		return err
	}
	ctx, loader := command.Context(), &manifest.Loader{Stdin: command.InOrStdin()}
	if command.Flags().Changed("contexts") {
		fleet, err := f.scanFleet(command, loader)
		if err != nil {
			return err
		}
		return f.output.write(command, fleet, loader)
	}
	var state cluster.State
	var err error
	if len(f.state) > 0 {
		state, err = f.loadState(loader)
	} else {
		f.options.Cluster = cmp.Or(f.options.Cluster, f.kube.contextName())
		state, err = f.kube.connect(ctx)
	}
	if err != nil {
		return err
	}
	evaluator, err := f.scanEvaluator(ctx, loader, state)
	if err != nil {
		return err
	}
	result, err := f.scanWithProgress(command, evaluator)
	switch {
	case err != nil:
		return err
	case f.plan:
		return writePlanOf(command, loader, evaluator, result)
	case !f.waive.IsZero():
		return f.writeWaivers(command, loader, evaluator, result)
	}
	verdict := f.output.write(command, result, loader)
	if f.publish {
		return cmp.Or(f.publishReports(command, result), verdict)
	}
	return verdict
}

// prepare finds bad usage before the work, and completes the options.
func (f *scanFlags) prepare() error {
	if f.rendering.Pipeline = !f.plan; f.plan && len(f.policies) == 0 {
		return errors.New("--plan needs -p, the rules or policies to roll out")
	}
	if f.options.AllShares = !f.waive.IsZero(); f.options.AllShares && len(f.policies) == 0 {
		return errors.New("--waive needs -p, the rules or policies to waive, with the waivers that they have")
	}
	if !f.allNamespaces {
		f.options.Namespace = f.kube.namespace()
	}
	f.options.WhatIf.At, f.options.Creators = f.at.Time, map[schema.GroupKind]string{}
	for kind, username := range f.creators {
		f.options.Creators[schema.ParseGroupKind(kind)] = username
	}
	return f.output.prepare()
}

func (f *scanFlags) scanEvaluator(ctx context.Context, loader *manifest.Loader, state cluster.State) (*preflight.Evaluator, error) {
	return f.evaluator(ctx, loader, preflight.Options{
		State: state, OnlyCandidates: len(f.policies) > 0, Namespace: f.kube.namespace(), Usage: f.options.Usage || f.options.WhatIf.ChangesLists(),
	})
}

func (f *scanFlags) scanWithProgress(command *cobra.Command, evaluator *preflight.Evaluator) (*report.Report, error) {
	options := f.options
	if !options.Slice.IsWhole() {
		var err error
		if options.Inputs, err = manifest.Digest(f.given); err != nil {
			return nil, err
		}
	}
	draw, done := progressBar(command.ErrOrStderr())
	defer done()
	options.Progress = draw
	return f.scan(command.Context(), evaluator, options)
}

func (f *scanFlags) scan(ctx context.Context, evaluator *preflight.Evaluator, options scan.Options) (*report.Report, error) {
	result, err := scan.Run(ctx, evaluator, options)
	switch {
	case err != nil:
		return nil, err
	case evaluator.HasRules():
	case len(f.policies) > 0 && len(result.Coverage().NotChecked) > 0: // The report names the policies that couldn't be run.
	case len(f.policies) > 0:
		return nil, errors.New("--policy: there is no policy or binding among those files")
	case !evaluator.Cache().Complete():
		return nil, errors.New("the state holds no policy with a binding; export them too, or name a candidate with -p")
	}
	return result, nil
}

func (f *scanFlags) publishReports(command *cobra.Command, result *report.Report) error {
	config, err := f.kube.config()
	if err != nil {
		return err
	}
	outcome, err := publish.Reports(command.Context(), config, result)
	if err == nil {
		fmt.Fprintf(command.ErrOrStderr(), "Reports: %d written, %d unchanged, %d removed.\n", outcome.Written, outcome.Unchanged, outcome.Removed)
	}
	return err
}
