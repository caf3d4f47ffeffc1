package cli

import (
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/vapmirror/vapmirror/internal/input/manifest"
	"github.com/vapmirror/vapmirror/internal/report"
	"github.com/vapmirror/vapmirror/internal/report/format"
	"github.com/vapmirror/vapmirror/internal/util/outfile"
)

const textFormat = "text"

var formats = map[string]func(io.Writer, *report.Report) error{
	textFormat: format.Text{}.Write,
	"json":     report.WriteJSON,
	"html":     format.WriteHTML,
	"sarif":    format.WriteSARIF,
	"junit":    format.WriteJUnit,
	"github":   format.WriteGitHub,
	"gitlab":   format.WriteGitLab,
	"markdown": format.WriteMarkdown,
	"csv":      format.WriteCSV,
}

var views = []format.View{format.ByResource, format.ByPolicy, format.ByNamespace, format.ByOwner, format.ByCluster}

// output holds the flags of the commands that give a report.
type output struct {
	targets, views []string
	baselinePath   string
	reportOnly     bool
	owner          string
	// hasOwners says that the command's results have owners, so that a path may hold the placeholder.
	hasOwners bool

	text     format.Text
	baseline *report.Report
	// kube and inputs name the files that the run read without a manifest.Loader, which no output may replace.
	kube   *kubeFlags
	inputs []string
}

func addOutput(command *cobra.Command) *output {
	o, flags, names := &output{}, command.Flags(), slices.Sorted(maps.Keys(formats))
	flags.StringArrayVarP(&o.targets, "output", "o", nil, "FORMAT for stdout, or FORMAT=FILE; repeatable: "+strings.Join(names, ", ")+" (default text)")
	_ = command.RegisterFlagCompletionFunc("output", cobra.FixedCompletions(names, cobra.ShellCompDirectiveNoFileComp)) // Fails only for an unknown flag.
	flags.StringSliceVar(&o.views, "by", nil, fmt.Sprint("how the text groups findings, any of ", views))
	flags.StringVar(&o.baselinePath, "baseline", "", "an earlier report from -o json; only new findings then fail")
	flags.BoolVar(&o.reportOnly, "report-only", false, "exit with 0 where it would be 1; what couldn't be decided is still 2")
	return o
}

// prepare finds bad usage before the work, and reads the baseline before an output can replace it.
func (o *output) prepare() error {
	err := o.prepareTargets()
	if err != nil || o.baselinePath == "" {
		return err
	}
	if o.baseline, err = report.ReadFile(o.baselinePath); err != nil {
		return fmt.Errorf("--baseline %w", err)
	}
	return nil
}

func (o *output) prepareTargets() error {
	if !slices.ContainsFunc(o.targets, func(target string) bool { _, path, _ := strings.Cut(target, "="); return outfile.IsStdout(path) }) {
		o.targets = append(o.targets, textFormat)
	}
	var paths []string
	for _, target := range o.targets {
		name, path, _ := strings.Cut(target, "=")
		if formats[name] == nil {
			return fmt.Errorf("-o %s: must be one of %s", name, strings.Join(slices.Sorted(maps.Keys(formats)), ", "))
		}
		if slices.ContainsFunc(paths, func(earlier string) bool { return outfile.SameDestination(earlier, path) }) {
			return errors.New("two outputs go to the same place; write -o FORMAT=FILE")
		}
		paths = append(paths, path)
	}
	for _, view := range o.views {
		if !slices.Contains(views, format.View(view)) {
			return fmt.Errorf("--by %s: must be any of %v", view, views)
		}
		o.text.Views = append(o.text.Views, format.View(view))
	}
	return nil
}

// write writes every output, and returns the report's exit code as an error.
func (o *output) write(command *cobra.Command, r *report.Report, loader *manifest.Loader) error {
	recordInputs(r, loader)
	r.Identify()
	if o.baseline != nil {
		if o.baseline.Command != r.Command {
			return fmt.Errorf("--baseline %s: it is a report of %s, not of %s", o.baselinePath, o.baseline.Command, r.Command)
		}
		r.Compare(o.baseline)
	}
	if o.owner != "" {
		r = r.ShareOf(o.owner)
	}
	destinations, perOwner, err := o.destinations(command, r)
	if err != nil {
		return err
	}
	var faults []error
	code := r.ExitCode()
	for _, d := range destinations {
		name, path, r := d.format, d.path, d.report()
		code = max(code, r.ExitCode()) // An owner's share may be incomplete where the whole is not.
		if keep, err := o.protect(command, name+"="+path, r, loader); keep || err != nil {
			faults = append(faults, err)
			continue
		}
		write := formats[name]
		if name == textFormat {
			o.text.Colour = path == "" && isTerminal(command.OutOrStdout()) && os.Getenv("NO_COLOR") == ""
			write = o.text.Write
		}
		faults = append(faults, d.write(command, func(w io.Writer) error { return write(w, r) }))
	}
	for _, own := range perOwner {
		faults = append(faults, o.tidy(command, own, r, destinations, loader))
	}
	if err := errors.Join(faults...); err != nil {
		return err
	}
	if o.reportOnly && code == report.ExitRejected {
		return nil
	}
	return exitWith(code)
}

func (o *output) isInput(file os.FileInfo, loader *manifest.Loader) bool {
	return loader.Used(file) || outfile.IsAmong(file, o.inputs) || o.kube != nil && outfile.IsAmong(file, o.kube.files())
}

// protect keeps an output from replacing an input. A baseline may be replaced by the JSON of a run that
// it excuses in full, so that it only ever shrinks.
func (o *output) protect(command *cobra.Command, target string, r *report.Report, loader *manifest.Loader) (keep bool, err error) {
	name, path, _ := strings.Cut(target, "=")
	info, err := os.Stat(path)
	if outfile.IsStdout(path) || err != nil || !info.Mode().IsRegular() {
		return false, nil //nolint:nilerr // There is no file to lose.
	}
	isBaseline := outfile.IsAmong(info, []string{o.baselinePath})
	if o.isInput(info, loader) || isBaseline && name != "json" {
		return true, fmt.Errorf("-o %s: that file is an input of this run, and was left as it is", target)
	}
	if isBaseline && r.Basis.Owner != nil && o.baseline.Basis.Owner == nil {
		return true, fmt.Errorf("-o %s: one owner's share would replace the baseline of all, which was left as it is", target)
	}
	if isBaseline && (r.Basis.WhatIf == "") != (o.baseline.Basis.WhatIf == "") {
		return true, fmt.Errorf("-o %s: a what-if and a scan of today can't replace each other as the baseline, which was left as it is", target)
	}
	if isBaseline && r.ExitCode() != report.ExitClean {
		fmt.Fprintf(command.ErrOrStderr(), "The baseline %s was left as it is, since this run would add to it.\n", report.Printable(path))
		return true, nil
	}
	return false, nil
}
