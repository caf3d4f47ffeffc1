package cli

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/vapmirror/vapmirror/internal/change"
	"github.com/vapmirror/vapmirror/internal/input/commit"
	"github.com/vapmirror/vapmirror/internal/input/manifest"
	"github.com/vapmirror/vapmirror/internal/input/render/build"
)

// runChange is check --base. The same command line is read twice: with the working tree's configuration, and with
// that of the base.
func (f *checkFlags) runChange(command *cobra.Command, arguments []string) error {
	earlierCommand, earlier := f.copy(command)
	_, bare := f.copy(command)
	if err := f.configure(command, arguments, nil); err != nil {
		return err
	}
	if err := f.output.prepare(); err != nil {
		return err
	}
	if f.output.owner != "" {
		return errors.New("--owner can't be used with --base, which answers for the whole change")
	}
	if paths := f.config.Paths(); len(paths) == 0 || slices.Contains(paths, manifest.Stdin) {
		return errors.New("--base compares files, and can't read stdin; name a file or a folder, or run it with </dev/null to use the paths of .vapmirror.yaml")
	}
	base, err := commit.Open(command.Context(), f.base)
	if err != nil {
		return fmt.Errorf("--base %s: %w", f.base, err)
	}
	defer base.Close()

	request := change.Request{Base: base, Builder: build.New(build.Options{Fetch: f.repository.fetch}), Accept: f.acceptLoosening}
	defer request.Builder.Close()
	request.EarlierErr = earlier.configure(earlierCommand, arguments, base.Path)
	if request.EarlierErr != nil {
		earlier = bare
	}
	// The base says where the report goes, so that a change can't hide its own.
	out := earlier.output
	if err := out.prepareTargets(); err != nil {
		return err
	}
	if slices.ContainsFunc(out.targets, func(target string) bool { return strings.Contains(target, ownerPlaceholder) }) {
		return errors.New("--base answers for the whole change, and writes no file for each owner")
	}
	request.Basis = touchedBasis(base, f, earlier)
	if _, err := f.repository.valueFiles(); err != nil {
		return err
	}
	if request.Own, err = f.settings(command, nil); err != nil {
		return err
	}
	if len(request.Basis) > 0 && request.EarlierErr == nil {
		request.Earlier, request.EarlierErr = earlier.earlierSettings(earlierCommand, base, f)
	}
	result, read, err := change.Check(command.Context(), request)
	// Writing to a closed pipe ends the process at once, so the base's files are removed before it.
	if err := errors.Join(err, base.Close()); err != nil {
		return err
	}
	out.text.HideSummary = !earlier.summary
	out.inputs = slices.Concat(out.inputs, f.output.inputs, read, []string{out.baselinePath, f.output.baselinePath})
	out.baseline, out.baselinePath = nil, ""
	return out.write(command, result, request.Own.Inputs.Loader)
}

// copy returns a second command with the values of the command line. No configuration may have been read yet.
func (f *checkFlags) copy(command *cobra.Command) (*cobra.Command, *checkFlags) {
	second, flags := newCheckFlags()
	second.SetContext(command.Context())
	second.SetIn(command.InOrStdin())
	command.Flags().Visit(func(flag *pflag.Flag) {
		own := second.Flags().Lookup(flag.Name)
		if own == nil { // It is one that cobra adds, such as --help.
			return
		}
		own.Changed = true
		list, isList := flag.Value.(pflag.SliceValue)
		if ownList, ok := own.Value.(pflag.SliceValue); ok && isList {
			_ = ownList.Replace(slices.Clone(list.GetSlice())) // Each value has been parsed once.
		} else {
			_ = own.Value.Set(flag.Value.String())
		}
	})
	flags.version = f.version
	return second, flags
}
