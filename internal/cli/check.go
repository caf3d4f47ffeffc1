package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"sync"
	"time"

	"github.com/spf13/cobra"

	"github.com/vapmirror/vapmirror/internal/apiserver"
	"github.com/vapmirror/vapmirror/internal/check"
	"github.com/vapmirror/vapmirror/internal/config"
	"github.com/vapmirror/vapmirror/internal/input/cluster"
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
}

func newCheck() *cobra.Command {
	var f checkFlags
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
	f.repository.add(command)
	addClusterName(command, &f.clusterName)
	f.basisFlags, f.output = addBasisFlags(command), addOutput(command)
	f.output.kube = f.kube
	flags.String(config.Flag, "", "a file of flags and of paths to leave out; by default the nearest .vapmirror.yaml in the repository, and with --config= none")
	return command
}

func (f *checkFlags) run(command *cobra.Command, arguments []string) (err error) {
	f.config, err = config.Load(config.CommandLine{
		Flags: command.Flags(), Scratch: newCheck().Flags(), ConnectionFlags: connectionFlags(),
		Arguments: arguments, Piped: isRedirected(command.InOrStdin()),
	})
	if err != nil {
		return err
	}
	f.output.inputs = append(f.output.inputs, f.config.File())
	if len(f.groups) > 0 && f.user == "" {
		return errors.New("--as-group needs --as")
	}
	if err := f.useSchemaLocations(); err != nil {
		return err
	}
	if err := cmp.Or(f.repository.validate(), f.output.prepare()); err != nil {
		return err
	}
	ctx, inputs, options := command.Context(), f.inputs(command), f.preflightOptions()
	options.Rendering.Pipeline = !f.options.ServerOnly || len(f.mirrors) > 0
	if err := f.useDefaultPolicies(inputs); err != nil {
		return err
	}
	switch {
	case f.live && len(f.state) > 0:
		return errors.New("give either --cluster or --state")
	case f.live:
		f.clusterName = cmp.Or(f.clusterName, f.kube.contextName())
		options.State, err = f.kube.connect(ctx)
		if err == nil {
			options.Namespace, _, err = f.kube.loader().Namespace()
		}
	case len(f.state) > 0:
		options.State, err = inputs.State(f.state)
	default:
		options.State = cluster.Empty(time.Now())
	}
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

	f.options.User, f.options.LenientFields, f.options.References = apiserver.User(f.user, f.groups...), !f.strict, referenceSeverities[f.references.value]
	f.options.Apply = apiserver.Apply(f.apply.value)
	result, err := check.RunRendered(ctx, evaluator, input, f.options)
	if err != nil {
		return err
	}
	evaluator.NameCluster(ctx, result, f.clusterName)
	f.output.text.HideSummary = !f.summary
	if inputs.PoliciesByDefault {
		result.Notices = append(result.Notices, "the policies in "+inputs.Policies[0]+"/ were used, since -p was not given")
	}
	f.config.Explain(result)
	f.output.inputs = append(f.output.inputs, input.Read...)
	return f.output.write(command, result, inputs.Loader)
}

func (f *checkFlags) input(ctx context.Context, loader *manifest.Loader, paths []string, target preflight.Options) (*render.Output, error) {
	if len(paths) == 0 {
		if stdin, ok := loader.Stdin.(*os.File); ok && hasTerminal(stdin) {
			return nil, errors.New("name a file or a folder, or pipe manifests in")
		}
		paths = []string{manifest.Stdin}
	}
	var patterns []*regexp.Regexp
	for _, text := range f.ignorePatterns {
		pattern, err := regexp.Compile(text)
		if err != nil {
			return nil, fmt.Errorf("--ignore-filename-pattern takes a regular expression: %w", err)
		}
		patterns = append(patterns, pattern)
	}
	ignored := false
	ignore := func(path string) bool {
		matches := f.config.LeavesOut(path) || slices.ContainsFunc(patterns, func(p *regexp.Regexp) bool { return p.MatchString(filepath.ToSlash(path)) })
		ignored = ignored || matches
		return matches
	}
	input, err := f.repository.load(ctx, paths, f.version.Minor, render.Options{Loader: loader, Ignore: ignore, State: target.State, Namespace: target.Namespace})
	// A renderer that fails at the head of a pipe prints nothing, and that must not pass.
	if err == nil && input.IsEmpty() && !ignored {
		if !f.repository.render && len(input.Gaps) > 0 {
			return nil, fmt.Errorf("no manifests were found in the input; pass --render to build the %s", input.Gaps[0].What)
		}
		return nil, f.config.NoManifests()
	}
	return input, err
}

// useDefaultPolicies takes the default folder if -p wasn't given and the folder holds policies.
func (f *checkFlags) useDefaultPolicies(inputs *load.Inputs) (err error) {
	if len(inputs.Policies) > 0 {
		return nil
	}
	folder := f.config.Beside(defaultPolicyFolder)
	inputs.PoliciesByDefault, err = load.HoldsPolicies(folder)
	if inputs.PoliciesByDefault {
		inputs.Policies = []string{folder}
	}
	return err
}
