package cli

import (
	"cmp"
	"errors"
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/vapmirror/vapmirror/internal/apiserver"
	"github.com/vapmirror/vapmirror/internal/config"
	"github.com/vapmirror/vapmirror/internal/input/cluster"
	"github.com/vapmirror/vapmirror/internal/input/manifest"
	"github.com/vapmirror/vapmirror/internal/input/render"
	"github.com/vapmirror/vapmirror/internal/input/render/build"
	"github.com/vapmirror/vapmirror/internal/preflight"
	"github.com/vapmirror/vapmirror/internal/preflight/load"
)

// This file turns check's flags into options. Where a function takes stored, that is nil for the working tree, and
// otherwise says where another commit's version of a path lies.

// configure completes the flags from the configuration.
func (f *checkFlags) configure(command *cobra.Command, arguments []string, stored func(string) string) (err error) {
	f.config, err = config.Load(config.CommandLine{
		Flags: command.Flags(), Scratch: newCheck().Flags(), ConnectionFlags: connectionFlags(),
		Arguments: arguments, Piped: isRedirected(command.InOrStdin()), Stored: stored,
	})
	if err != nil {
		return err
	}
	f.output.inputs = append(f.output.inputs, f.config.File())
	if len(f.groups) > 0 && f.user == "" {
		return errors.New("--as-group needs --as")
	}
	f.options.User, f.options.Apply = apiserver.User(f.user, f.groups...), apiserver.Apply(f.apply.value)
	f.options.LenientFields, f.options.References = !f.strict, referenceSeverities[f.references.value]
	return f.repository.validate()
}

// open finds the schemas and the policies, and reads the state.
func (f *checkFlags) open(command *cobra.Command, stored func(string) string) (inputs *load.Inputs, options preflight.Options, err error) {
	if err := f.useSchemaLocations(); err != nil {
		return nil, options, err
	}
	inputs, options = f.inputs(command), f.preflightOptions()
	options.Tracing = f.tracing.level()
	options.Rendering.Pipeline = !f.options.ServerOnly || len(f.mirrors) > 0
	if err := f.useDefaultPolicies(inputs, stored); err != nil {
		return nil, options, err
	}
	switch {
	case f.live && len(f.state) > 0:
		err = errors.New("give either --cluster or --state")
	case f.live:
		f.clusterName = cmp.Or(f.clusterName, f.kube.contextName())
		options.State, err = f.kube.connect(command.Context())
		if err == nil {
			options.Namespace, _, err = f.kube.loader().Namespace()
		}
	case len(f.state) > 0:
		options.State, err = inputs.State(f.state)
	default:
		options.State = cluster.Empty(time.Now())
	}
	return inputs, options, err
}

// useDefaultPolicies takes the default folder if -p wasn't given and the folder holds policies.
func (f *checkFlags) useDefaultPolicies(inputs *load.Inputs, stored func(string) string) (err error) {
	if len(inputs.Policies) > 0 {
		return nil
	}
	folder := f.config.Beside(defaultPolicyFolder)
	if stored != nil {
		folder = stored(folder)
	}
	inputs.PoliciesByDefault, err = load.HoldsPolicies(folder)
	if inputs.PoliciesByDefault {
		inputs.Policies = []string{folder}
	}
	return err
}

// renderOptions returns the options for reading the input, without a builder and without the files of --values.
func (f *checkFlags) renderOptions(loader *manifest.Loader, target preflight.Options) (options render.Options, err error) {
	var patterns []*regexp.Regexp
	for _, text := range f.ignorePatterns {
		pattern, err := regexp.Compile(text)
		if err != nil {
			return options, fmt.Errorf("--ignore-filename-pattern takes a regular expression: %w", err)
		}
		patterns = append(patterns, pattern)
	}
	options = render.Options{Loader: loader, State: target.State, Namespace: target.Namespace, OwnerLabel: f.options.OwnerLabel}
	options.Ignore = func(path string) bool {
		return f.config.LeavesOut(path) || slices.ContainsFunc(patterns, func(p *regexp.Regexp) bool { return p.MatchString(filepath.ToSlash(path)) })
	}
	for _, text := range f.repository.set {
		options.Values = append(options.Values, build.Values{Set: text})
	}
	options.Version, err = preflight.ChooseVersion(f.version.Minor, target.State)
	return options, err
}
