package cli

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"github.com/vapmirror/vapmirror/internal/input/cluster"
	"github.com/vapmirror/vapmirror/internal/preflight"
	"github.com/vapmirror/vapmirror/internal/report"
	"github.com/vapmirror/vapmirror/internal/scan/fleet"
)

var fleetMode = scanMode{
	flag: "contexts", does: "scans several live clusters into one report",
	takes: slices.Concat(hypotheticalFlags, reportFlags, []string{"namespace", "owner"}),
}

// fleetScan reports on several clusters.
type fleetScan struct {
	question *questionFlags
	contexts []string
}

func addFleetScan(command *cobra.Command, question *questionFlags) *fleetScan {
	f := &fleetScan{question: question}
	command.Flags().StringSliceVar(&f.contexts, fleetMode.flag, nil, "scan the clusters of these contexts of the kubeconfig into one report")
	return f
}

func (f *fleetScan) run(s *scanner) error {
	f.question.applyTo(s)
	if err := s.output.prepare(); err != nil {
		return err
	}
	if err := f.validate(s.kube); err != nil {
		return err
	}
	// A fault in the files is the user's, and would otherwise be reported as the failure of each cluster.
	if _, err := s.files.Candidates(); err != nil {
		return err
	}
	result, err := fleet.Run(s.command.Context(), f.contexts, s.building.Version, fleet.Steps{
		Connect: func(ctx context.Context, name string) (cluster.State, error) {
			return s.kube.inContext(name).connect(ctx)
		},
		Build: s.build,
		Scan: func(ctx context.Context, name string, evaluator *preflight.Evaluator) (*report.Report, error) {
			options := s.options
			options.Cluster = name
			return s.scan(ctx, evaluator, options)
		},
	})
	if err != nil {
		return fmt.Errorf("--contexts: %w", err)
	}
	return s.output.write(s.command, result, s.files.Loader)
}

func (f *fleetScan) validate(kube *kubeFlags) error {
	kubeconfig, err := kube.loader().RawConfig()
	if err != nil {
		return fmt.Errorf("reading the kubeconfig: %w", err)
	}
	if len(f.contexts) == 0 {
		return errors.New("--contexts is empty")
	}
	for i, name := range f.contexts {
		if kubeconfig.Contexts[name] == nil {
			return fmt.Errorf("--contexts: the kubeconfig has no context %q", name)
		}
		if slices.Contains(f.contexts[:i], name) {
			return fmt.Errorf("--contexts: %s is given twice", name)
		}
	}
	return nil
}
