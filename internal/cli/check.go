package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"sync"

	"github.com/spf13/cobra"

	"github.com/vapmirror/vapmirror/internal/check"
	"github.com/vapmirror/vapmirror/internal/config"
	"github.com/vapmirror/vapmirror/internal/input/manifest"
	"github.com/vapmirror/vapmirror/internal/input/render"
	"github.com/vapmirror/vapmirror/internal/preflight"
	"github.com/vapmirror/vapmirror/internal/preflight/load"
	"github.com/vapmirror/vapmirror/internal/report"
	"github.com/vapmirror/vapmirror/internal/util/panics"
)

// defaultPolicyFolder is where check looks for policies if none are given. conftest uses the same name.
const defaultPolicyFolder = "policy"

var referenceSeverities = map[string]report.Severity{"warn": report.SeverityWarn, "fail": report.SeverityDeny, "ignore": ""}

type checkFlags struct {
	*basisFlags
	config                 *config.Config
	output                 *output
	options                check.Options
	repository             repositoryFlags
	references, apply      *choice
	live, strict, summary  bool
	user, clusterName      string
	groups, ignorePatterns []string
	schemaLocations        []string
	base                   string
	acceptLoosening        bool
	tracing                *traceFlag
}

func newCheck() *cobra.Command {
	command, _ := newCheckFlags()
	return command
}

func newCheckFlags() (*cobra.Command, *checkFlags) {
	f := &checkFlags{}
	command := &cobra.Command{
		Use:   "check [PATH|-]...",
		Short: "Give the API server's verdict on manifests",
		Long: `Runs Kubernetes' own decoding, defaults, admission plugins, validation and policies on each manifest,
with no cluster and no write rights. An object that the state holds is judged as an update.

Unless --server-only is given, it also checks the Pod that each workload would create, and warns of
references to objects that don't exist.

With --mirror it asks an inventory now. ` + secretsHelp,
		Example: `  vapmirror check manifests/
  helm template . | vapmirror check --state snapshot.json -
  vapmirror check --render -p policies/ .
  vapmirror check --render --base origin/main .
  vapmirror check --cluster -p new-policy.yaml manifests/
  vapmirror check --mirror mirror.yaml -p rule.yaml manifests/`,
		RunE: f.run,
	}
	f.references = addChoice(command, "references", "", "warn", []string{"warn", "fail", "ignore"}, "what a dangling reference does")
	f.apply = addChoice(command, "apply", "", "", []string{"client", "server"}, "judge as a client-side or a server-side apply; by default as each object's deployer does, or else client")

	flags := command.Flags()
	flags.BoolVar(&f.live, "cluster", false, "read the state from the live cluster, with get and list alone")
	flags.BoolVar(&f.options.ServerOnly, "server-only", false, "ask just what the API server would answer")
	flags.StringVar(&f.user, "as", "", "the user who would make the requests; by default an administrator")
	flags.StringArrayVar(&f.groups, "as-group", nil, "a group of that user; repeatable")
	flags.BoolVar(&f.strict, "strict", true, "reject unknown fields; --strict=false warns of them")
	flags.BoolVar(&f.summary, "summary", true, "end the text with a summary line")
	flags.BoolVar(&f.options.IgnoreMissingSchemas, "ignore-missing-schemas", false, "let custom kinds that have no CRD pass unvalidated; policies still judge them")
	flags.StringArrayVar(&f.schemaLocations, "schema-location", nil, "where to find the schemas of kinds that have no CRD: a folder, a URL or a template, as for kubeconform; repeatable")
	flags.StringSliceVar(&f.options.Skip, "skip", nil, "kinds to skip, as Kind or group/version/Kind")
	flags.StringSliceVar(&f.options.Reject, "reject", nil, "kinds to reject, as Kind or group/version/Kind")
	flags.StringArrayVar(&f.ignorePatterns, "ignore-filename-pattern", nil, "a regular expression for paths to skip; repeatable")
	flags.StringVar(&f.base, "base", "", "answer for a pull request into this branch, tag or commit: fail only for what the working tree breaks or leaves unchecked since the merge base")
	flags.BoolVar(&f.acceptLoosening, "accept-loosening", false, "with --base, let the change pass although its rules or settings newly leave something out or excuse it")
	f.tracing = addTrace(command)
	f.repository.add(command)
	addClusterName(command, &f.clusterName)
	f.basisFlags, f.output = addBasisFlags(command), addOutput(command)
	f.output.kube = f.kube
	f.output.addOwnerFlag(command)
	flags.StringVar(&f.options.OwnerLabel, "owner-label", "team", "the label, of an object or else of its deployer or its namespace, that names its owner")
	flags.String(config.Flag, "", "a file of flags and of paths to leave out; by default the nearest .vapmirror.yaml in the repository, and with --config= none")
	return command, f
}

func (f *checkFlags) run(command *cobra.Command, arguments []string) error {
	if command.Flags().Changed("base") {
		return f.runChange(command, arguments)
	}
	if f.acceptLoosening {
		return errors.New("--accept-loosening needs --base")
	}
	if err := f.configure(command, arguments, nil); err != nil {
		return err
	}
	if err := f.output.prepare(); err != nil {
		return err
	}
	ctx := command.Context()
	inputs, options, err := f.open(command, nil)
	if err != nil {
		return err
	}
	// Reading the policies keeps one core busy at most, so the input is parsed meanwhile.
	var input *render.Output
	var inputErr error
	var reading sync.WaitGroup
	reading.Go(func() {
		inputErr = panics.Try(func() (err error) {
			input, err = f.input(ctx, inputs.Loader, f.config.Paths(), options)
			return err
		})
	})
	evaluator, err := inputs.Evaluator(ctx, options)
	reading.Wait()
	if err := cmp.Or(inputErr, err); err != nil {
		return err
	}

	result, err := check.RunRendered(ctx, evaluator, input, f.options)
	if err != nil {
		return err
	}
	f.finish(ctx, evaluator, inputs, result)
	f.output.text.HideSummary = !f.summary
	f.output.inputs = append(f.output.inputs, input.Read...)
	return f.output.write(command, result, inputs.Loader)
}

// finish adds to a report what only the flags and the configuration know.
func (f *checkFlags) finish(ctx context.Context, evaluator *preflight.Evaluator, inputs *load.Inputs, result *report.Report) {
	evaluator.NameCluster(ctx, result, f.clusterName)
	if inputs.PoliciesByDefault {
		result.Notices = append(result.Notices, "the policies in "+inputs.Policies[0]+"/ were used, since -p was not given")
	}
	f.config.Explain(result)
}

func (f *checkFlags) input(ctx context.Context, loader *manifest.Loader, paths []string, target preflight.Options) (*render.Output, error) {
	if len(paths) == 0 {
		if stdin, ok := loader.Stdin.(*os.File); ok && hasTerminal(stdin) {
			return nil, errors.New("name a file or a folder, or pipe manifests in")
		}
		paths = []string{manifest.Stdin}
	}
	options, err := f.renderOptions(loader, target)
	if err != nil {
		return nil, err
	}
	ignore, ignored := options.Ignore, false
	options.Ignore = func(path string) bool {
		matches := ignore(path)
		ignored = ignored || matches
		return matches
	}
	input, err := f.repository.load(ctx, paths, options)
	// A renderer that fails at the head of a pipe prints nothing, and that must not pass.
	if err == nil && input.IsEmpty() && !ignored {
		if !f.repository.render && len(input.Gaps) > 0 {
			return nil, fmt.Errorf("no manifests were found in the input; pass --render to build the %s", input.Gaps[0].What)
		}
		return nil, f.config.NoManifests()
	}
	return input, err
}
