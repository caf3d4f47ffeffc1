package cli

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/vapmirror/vapmirror/internal/input/manifest"
	"github.com/vapmirror/vapmirror/internal/lintreport"
	"github.com/vapmirror/vapmirror/internal/preflight"
	"github.com/vapmirror/vapmirror/internal/preflight/load"
	"github.com/vapmirror/vapmirror/internal/preflight/policydoc"
	"github.com/vapmirror/vapmirror/internal/report"
	"github.com/vapmirror/vapmirror/internal/rule"
	"github.com/vapmirror/vapmirror/internal/rule/lint"
)

type lintFlags struct {
	options  lint.Options
	output   *output
	kube     *kubeFlags
	version  versionFlag
	maxAge   time.Duration
	cluster  string
	live     bool
	disabled []string
}

func newLint() *cobra.Command {
	var f lintFlags
	command := &cobra.Command{
		Use:   "lint [PATH|-]...",
		Short: "Find what makes policies fail open, or freeze too much",
		Long: `Checks the policies, bindings, split rules and waivers in files or in a snapshot or, with no path, those that
are installed. Each finding says how to fix it. On a cluster it also reads Pods and Events, to find Pods whose
creator a lookup doesn't exempt.`,
		Example: `  vapmirror lint policies/
  vapmirror lint --disable no-deny`,
		RunE: f.run,
	}
	command.Flags().BoolVar(&f.live, "cluster", false, "check what is installed, which is the default with no path")
	command.Flags().StringSliceVar(&f.disabled, "disable", nil, fmt.Sprint("checks to leave out, of ", lint.Checks))
	addMaxAge(command, &f.maxAge)
	addClusterName(command, &f.cluster)
	addVersion(command, &f.version)
	addOperatorNamespace(command, &f.options.OperatorNamespace)
	f.kube, f.output = addKubeFlags(command), addOutput(command)
	f.output.kube = f.kube
	return command
}

func (f *lintFlags) run(command *cobra.Command, paths []string) error {
	for _, name := range f.disabled {
		if !slices.Contains(lint.Checks, lint.Check(name)) {
			return fmt.Errorf("--disable: there is no check %q; there are %v", name, lint.Checks)
		}
	}
	if err := f.output.prepare(); err != nil {
		return err
	}
	loader := &manifest.Loader{Stdin: command.InOrStdin()}
	input, err := f.read(command, loader, paths)
	if err != nil {
		return err
	}
	// Damaged policies and shards are findings of lint itself.
	evaluator, err := preflight.NewUnverified(command.Context(), preflight.Options{
		State: input.State, Rules: input.Rules, Version: f.version.Minor, MaxAge: f.maxAge,
		Rendering: rule.Options{OperatorNamespace: f.options.OperatorNamespace, Pipeline: true},
	})
	if err != nil {
		return err
	}
	result, err := lintreport.Run(command.Context(), evaluator, input.Rules, input.Waivers, f.options, f.disabled)
	if err != nil {
		return err
	}
	if result.Objects == 0 && !input.State.About().Complete() {
		return errors.New("there is no policy, binding or rule in those files")
	}
	for _, document := range input.Foreign {
		result.Record(policydoc.Gap(report.LeftOut, document, policydoc.OtherEngine))
	}
	evaluator.NameCluster(command.Context(), result, f.cluster)
	return f.output.write(command, result, loader)
}

func (f *lintFlags) read(command *cobra.Command, loader *manifest.Loader, paths []string) (*lintreport.Input, error) {
	if len(paths) == 0 {
		f.cluster = cmp.Or(f.cluster, f.kube.contextName())
		live, err := f.kube.connect(command.Context())
		return &lintreport.Input{State: live}, err
	}
	if f.live {
		return nil, errors.New("give either --cluster or paths")
	}
	documents, err := load.Policies(loader, paths)
	if err != nil {
		return nil, err
	}
	return lintreport.FromDocuments(documents, f.version.Minor)
}
