package cli

import (
	"cmp"
	"context"
	"errors"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/vapmirror/vapmirror/internal/input/cluster"
	"github.com/vapmirror/vapmirror/internal/preflight"
	"github.com/vapmirror/vapmirror/internal/preflight/load"
	"github.com/vapmirror/vapmirror/internal/report"
	"github.com/vapmirror/vapmirror/internal/scan"
)

// newScan returns what are four commands under one name. A flag chooses among them, and each has a file of its own.
func newScan() *cobra.Command {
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
  vapmirror scan -p rule.yaml -p waivers.yaml --waive 30d --in-place
  vapmirror scan -p rule.yaml --plan | kubectl apply -f -
  kubectl get ns,deploy,rs,pods -A -o yaml | vapmirror scan -p policy.yaml --state -`,
	}
	shared := addScanFlags(command)
	question := addQuestionFlags(command)
	one, many := addClusterScan(command, question), addFleetScan(command, question)
	planning, waiving := addPlanScan(command), addWaiveScan(command)
	restrictFlags(command, fleetMode, planMode, waiveMode, sliceMode, publishMode, compareMode)

	command.RunE = func(command *cobra.Command, _ []string) error {
		s := shared.newScanner(command)
		switch {
		case command.Flags().Changed(fleetMode.flag):
			return many.run(s)
		case planning.chosen:
			return planning.run(s)
		case !waiving.until.IsZero():
			return waiving.run(s)
		case waiving.inPlace:
			return errors.New("--in-place needs --waive")
		default:
			return one.run(s)
		}
	}
	return command
}

// scanFlags are those that no single mode of scan owns.
type scanFlags struct {
	*basisFlags
	output                  *output
	creators                map[string]string
	ownerLabel, clusterName string
	allNamespaces           bool
}

func addScanFlags(command *cobra.Command) *scanFlags {
	f := &scanFlags{basisFlags: addBasisFlags(command), output: addOutput(command)}
	f.output.kube = f.kube
	f.output.addOwnerFlag(command)
	flags := command.Flags()
	flags.BoolVarP(&f.allNamespaces, "all-namespaces", "A", false, "scan all namespaces, which is the default")
	flags.StringToStringVar(&f.creators, "creator", nil, "the user that creates what a custom kind owns, as Kind.group=USER; repeatable")
	flags.StringVar(&f.ownerLabel, "owner-label", "team", "the label, of a workload or else of its namespace, that names its owner")
	addClusterName(command, &f.clusterName)
	return f
}

// scanner holds one run's options, which its mode adjusts before it scans.
type scanner struct {
	*scanFlags
	command  *cobra.Command
	files    *load.Inputs
	building preflight.Options
	options  scan.Options
	// compares is set by --compare-engine.
	compares bool
}

func (f *scanFlags) newScanner(command *cobra.Command) *scanner {
	s := &scanner{
		scanFlags: f, command: command, files: f.inputs(command), building: f.preflightOptions(),
		options: scan.Options{Cluster: f.clusterName, OwnerLabel: f.ownerLabel, Creators: map[schema.GroupKind]string{}},
	}
	if len(f.policies) > 0 {
		s.building.Scope = preflight.OnlyCandidates
	}
	if !f.allNamespaces {
		s.options.Namespace = f.kube.namespace()
	}
	for kind, username := range f.creators {
		s.options.Creators[schema.ParseGroupKind(kind)] = username
	}
	return s
}

// scanOne scans --state or else the cluster of the kubeconfig, and draws its progress.
func (s *scanner) scanOne() (*preflight.Evaluator, *report.Report, error) {
	if err := s.output.prepare(); err != nil {
		return nil, nil, err
	}
	ctx := s.command.Context()
	state, err := s.openState(ctx)
	if err != nil {
		return nil, nil, err
	}
	evaluator, err := s.build(ctx, state)
	if err != nil {
		return nil, nil, err
	}
	options := s.options
	if !options.Slice.IsWhole() {
		if options.Inputs, err = s.files.Digest(); err != nil {
			return nil, nil, err
		}
	}
	draw, done := progressBar(s.command.ErrOrStderr())
	defer done()
	options.Progress = draw
	run := s.scan
	if s.compares {
		run = s.scanAndCompare
	}
	result, err := run(ctx, evaluator, options)
	return evaluator, result, err
}

func (s *scanner) openState(ctx context.Context) (cluster.State, error) {
	if len(s.state) > 0 {
		return s.files.State(s.state)
	}
	s.options.Cluster = cmp.Or(s.options.Cluster, s.kube.contextName())
	return s.kube.connect(ctx)
}

func (s *scanner) build(ctx context.Context, state cluster.State) (*preflight.Evaluator, error) {
	options := s.building
	options.State = state
	evaluator, err := s.files.Evaluator(ctx, options)
	if err != nil {
		return nil, err
	}
	return evaluator.WithSourcesFrom(ctx, evaluator.Cache())
}

// scan refuses to call a scan clean if the user's files gave it no policy to run.
func (s *scanner) scan(ctx context.Context, evaluator *preflight.Evaluator, options scan.Options) (*report.Report, error) {
	result, err := scan.Run(ctx, evaluator, options)
	switch {
	case err != nil:
		return nil, err
	case evaluator.HasRules():
	case len(s.policies) > 0 && len(result.Coverage().NotChecked) > 0: // The report names the policies that couldn't be run.
	case len(s.policies) > 0:
		return nil, errors.New("--policy: there is no policy or binding among those files")
	case !evaluator.Cache().Complete():
		return nil, errors.New("the state holds no policy with a binding; export them too, or name a candidate with -p")
	}
	return result, nil
}
