package cli

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/vapmirror/vapmirror/internal/input/cluster"
	"github.com/vapmirror/vapmirror/internal/input/kinds"
	"github.com/vapmirror/vapmirror/internal/input/manifest"
	"github.com/vapmirror/vapmirror/internal/lintreport"
	"github.com/vapmirror/vapmirror/internal/preflight"
	"github.com/vapmirror/vapmirror/internal/report"
	"github.com/vapmirror/vapmirror/internal/rule"
	"github.com/vapmirror/vapmirror/internal/rule/lint"
	"github.com/vapmirror/vapmirror/internal/rule/waiver"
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
	waivers  []*waiver.File
	// foreign are the files' policies for other engines.
	foreign []*manifest.Document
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
	options, err := f.read(command, loader, paths)
	if err != nil {
		return err
	}
	evaluator, err := preflight.New(command.Context(), options)
	if err != nil {
		return err
	}
	result, err := lintreport.Run(command.Context(), evaluator, options.Rules, f.waivers, f.options, f.disabled)
	if err != nil {
		return err
	}
	if result.Objects == 0 && !options.State.About().Complete() {
		return errors.New("there is no policy, binding or rule in those files")
	}
	for _, document := range f.foreign {
		result.Record(preflight.PolicyGap(report.LeftOut, document, preflight.OtherEngine))
	}
	evaluator.NameCluster(command.Context(), result, f.cluster)
	return f.output.write(command, result, loader)
}

// read makes plain policies the state, since one that a server would refuse is a finding here and not an error.
func (f *lintFlags) read(command *cobra.Command, loader *manifest.Loader, paths []string) (options preflight.Options, err error) {
	options.Version, options.Rendering = f.version.Minor, rule.Options{OperatorNamespace: f.options.OperatorNamespace, Pipeline: true}
	options.ValidatesState, options.MaxAge = true, f.maxAge
	if len(paths) == 0 {
		f.cluster = cmp.Or(f.cluster, f.kube.contextName())
		options.State, err = f.kube.connect(command.Context())
		return options, err
	}
	if f.live {
		return options, errors.New("give either --cluster or paths")
	}
	documents, err := loadPolicies(loader, paths)
	if err != nil {
		return options, err
	}
	if f.waivers, documents, err = waiver.Extract(documents); err != nil {
		return options, err
	}
	f.foreign = slices.DeleteFunc(slices.Clone(documents), func(d *manifest.Document) bool { return !preflight.IsForeignPolicy(d) })
	isRule := func(d *manifest.Document) bool { return rule.Is(d) || rule.IsTest(d) }
	if options.State, err = cluster.FromDocuments(slices.DeleteFunc(slices.Clone(documents), isRule), time.Now()); err != nil {
		return options, err
	}
	for _, pair := range options.State.About().Superseded {
		if pair.Later.GroupVersionKind().Group == kinds.Policies.Group && !options.State.About().Complete() {
			return options, pair.Later.Errorf("", "%s %s differs from the one at %s, and one would replace the other", pair.Later.Kind, pair.Later.Name, pair.Earlier.Place())
		}
	}
	version, err := preflight.ChooseVersion(options.Version, options.State)
	if err == nil {
		options.Rules, _, err = rule.Extract(documents, version)
	}
	return options, err
}
