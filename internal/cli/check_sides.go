package cli

import (
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/vapmirror/vapmirror/internal/change"
	"github.com/vapmirror/vapmirror/internal/input/commit"
	"github.com/vapmirror/vapmirror/internal/input/manifest"
	"github.com/vapmirror/vapmirror/internal/preflight"
	"github.com/vapmirror/vapmirror/internal/report"
	"github.com/vapmirror/vapmirror/internal/rule/bundle"
)

// This file turns the flags into the settings of each side of a change: the working tree and the merge base.

// touchedBasis returns the files and folders that the change touches, among those that the verdicts of either side
// rest on. If the base lacks a rule, that rule is new. Anything else that it lacks is taken as it is for both sides,
// since pipelines make such files, as when they take a snapshot.
func touchedBasis(base *commit.Base, sides ...*checkFlags) (touched []string) {
	for _, f := range sides {
		if f.config == nil {
			continue
		}
		paths := slices.Concat(f.state, f.mirrors, []string{f.output.baselinePath})
		for _, location := range f.schemaLocations {
			paths = append(paths, schemaFolder(location))
		}
		paths = slices.DeleteFunc(paths, func(path string) bool { return !base.Has(path) })
		paths = slices.Concat(paths, f.policies, []string{f.config.File()})
		if len(f.policies) == 0 {
			paths = append(paths, f.config.Beside(defaultPolicyFolder))
		}
		touched = append(touched, slices.DeleteFunc(paths, func(path string) bool { return !isFile(path) || !base.Touches(path) })...)
	}
	slices.Sort(touched)
	return slices.Compact(touched)
}

// isFile is false for what a flag may name in place of a file or a folder.
func isFile(path string) bool {
	return path != "" && path != manifest.Stdin && !strings.HasPrefix(path, bundle.Prefix) && !strings.Contains(path, "://")
}

// schemaFolder returns the part of a location of schemas that is the same for every kind.
func schemaFolder(location string) string {
	if location == "default" || !isFile(location) {
		return ""
	}
	if fixed, _, isTemplate := strings.Cut(location, "{{"); isTemplate {
		return filepath.Dir(fixed)
	}
	return location
}

// earlierSettings returns the base's settings, with its own versions of the files that they name.
func (f *checkFlags) earlierSettings(command *cobra.Command, base *commit.Base, own *checkFlags) (*change.Settings, error) {
	stored := func(path string) string {
		if isFile(path) && base.Has(path) {
			return base.Path(path)
		}
		return path
	}
	f.policies = slices.DeleteFunc(f.policies, func(path string) bool { return isFile(path) && !base.Has(path) })
	for _, paths := range [][]string{f.policies, f.state, f.mirrors} {
		for i, path := range paths {
			paths[i] = stored(path)
		}
	}
	for i, location := range f.schemaLocations {
		if folder := schemaFolder(location); stored(folder) != folder {
			f.schemaLocations[i] = base.Path(location)
		}
	}
	if path := f.output.baselinePath; path != "" {
		var err error
		if f.output.baseline, err = report.ReadFile(stored(path)); err != nil {
			return nil, err
		}
	}
	settings, err := f.settings(command, base.Path)
	if err == nil && len(settings.Paths) == 0 {
		settings.Paths = own.config.Paths()
	}
	return settings, err
}

// settings opens what the flags name. stored is nil for the working tree.
func (f *checkFlags) settings(command *cobra.Command, stored func(string) string) (*change.Settings, error) {
	inputs, options, err := f.open(command, stored)
	if err != nil {
		return nil, err
	}
	rendering, err := f.renderOptions(inputs.Loader, options)
	return &change.Settings{
		Paths: f.config.Paths(), ValueFiles: f.repository.values, Render: f.repository.render, Rendering: rendering,
		Inputs: inputs, Preflight: options, Check: f.options, Baseline: f.output.baseline, Omitted: f.omitted(),
		Finish: func(evaluator *preflight.Evaluator, r *report.Report) {
			f.finish(command.Context(), evaluator, inputs, r)
		},
	}, err
}

// omitted names the settings that leave something out, as the configuration spells them.
func (f *checkFlags) omitted() (settings []string) {
	for _, written := range f.config.LeftOut() {
		settings = append(settings, "leave-out: "+written)
	}
	for _, kind := range f.options.Skip {
		settings = append(settings, "skip: "+kind)
	}
	for setting, isOn := range map[string]bool{
		"half: " + f.half.value: f.half.value != "", "server-only: true": f.options.ServerOnly, "strict: false": !f.strict,
		"ignore-missing-schemas: true": f.options.IgnoreMissingSchemas, "max-age: 0": f.maxAge == 0,
	} {
		if isOn {
			settings = append(settings, setting)
		}
	}
	slices.Sort(settings)
	return settings
}
