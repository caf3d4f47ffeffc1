package cli

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/vapmirror/vapmirror/internal/input/manifest"
	"github.com/vapmirror/vapmirror/internal/report"
	"github.com/vapmirror/vapmirror/internal/report/ownerfiles"
	"github.com/vapmirror/vapmirror/internal/util/outfile"
)

const ownerPlaceholder = ownerfiles.Placeholder

// addOwnerFlag adds --owner, for the commands whose results have owners.
func (o *output) addOwnerFlag(command *cobra.Command) {
	o.hasOwners = true
	command.Flags().Func("owner", "report only this owner's share; -o FORMAT=FOLDER/"+ownerPlaceholder+".EXT writes a file for each owner", func(owner string) error {
		switch {
		case owner == "":
			return errors.New("is empty")
		case o.owner != "":
			return errors.New("is given twice; for several owners, put " + ownerPlaceholder + " in the path of an output")
		}
		o.owner = owner
		return nil
	})
}

// destination is one file or stream to write.
type destination struct {
	format, path string
	report       func() *report.Report
	// set and file are given for an owner's file.
	set  *ownerfiles.Set
	file ownerfiles.File
}

// ownerOutput is an output with a file for each owner.
type ownerOutput struct {
	target string
	*ownerfiles.Set
}

// destinations returns what to write where. A path with the placeholder gives a file for each owner, and the
// folders of those files are created here.
func (o *output) destinations(command *cobra.Command, r *report.Report) (all []destination, perOwner []ownerOutput, err error) {
	for _, target := range o.targets {
		name, path, _ := strings.Cut(target, "=")
		if !o.hasOwners || !strings.Contains(path, ownerPlaceholder) {
			all = append(all, destination{format: name, path: path, report: func() *report.Report { return r }})
			continue
		}
		set, err := ownerfiles.Open(path, r, command.Flags().Args())
		if err != nil {
			return nil, nil, fmt.Errorf("-o %s: %w", target, err)
		}
		perOwner = append(perOwner, ownerOutput{target, set})
		for _, file := range set.Current {
			if err := os.MkdirAll(filepath.Dir(file.Path), 0o777); err != nil { //nolint:gosec // The umask decides, as for the files.
				return nil, nil, fmt.Errorf("-o %s: %w", target, err)
			}
			all = append(all, destination{name, file.Path, func() *report.Report { return r.ShareOf(file.Owner) }, set, file})
		}
	}
	taken := map[string]bool{}
	for _, d := range all {
		path, err := filepath.Abs(d.path)
		if err != nil {
			return nil, nil, err
		}
		if taken[path] {
			return nil, nil, fmt.Errorf("two outputs go to %s", d.path)
		}
		taken[path] = true
	}
	return all, perOwner, nil
}

// write writes the destination, and records an owner's file.
func (d destination) write(command *cobra.Command, content func(io.Writer) error) error {
	if d.set == nil {
		return outfile.Write(command.Context(), command.OutOrStdout(), d.path, content)
	}
	if err := d.set.MayReplace(d.file); err != nil {
		return err
	}
	if err := outfile.Write(command.Context(), command.OutOrStdout(), d.path, content); err != nil {
		return err
	}
	return d.set.Wrote(d.file)
}

// tidy removes the files of former owners, and names those that it must leave.
func (o *output) tidy(command *cobra.Command, own ownerOutput, r *report.Report, written []destination, loader *manifest.Loader) error {
	var faults []error
	if len(r.Owners()) == 0 {
		faults = append(faults, fmt.Errorf("-o %s: no object was scanned, so there are no owners", own.target))
	}
	isWritten := func(path string) bool {
		return slices.ContainsFunc(written, func(d destination) bool { return d.set != own.Set && outfile.SameDestination(path, d.path) })
	}
	left := own.Left
	for _, file := range own.Former {
		switch info, err := os.Stat(file.Path); {
		case err != nil || command.Context().Err() != nil || isWritten(file.Path):
		case o.isInput(info, loader) || outfile.IsAmong(info, []string{o.baselinePath}):
			left = append(left, ownerfiles.Left{Path: file.Path, Why: "it is an input of this run"})
		default:
			err := own.Remove(file)
			if err == nil {
				fmt.Fprintf(command.ErrOrStderr(), "Removed %s, since this run has no share for it.\n", report.Printable(file.Path))
			}
			faults = append(faults, err)
		}
	}
	for _, file := range left {
		if !isWritten(file.Path) {
			fmt.Fprintf(command.ErrOrStderr(), "%s is not from this run, and was left, since %s.\n", report.Printable(file.Path), file.Why)
		}
	}
	return errors.Join(append(faults, own.Close(command.Context()))...)
}
