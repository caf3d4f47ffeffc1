package cli

import (
	"errors"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/vapmirror/vapmirror/internal/report"
)

// ownerPlaceholder, in the path of an output, asks for a file for each owner.
const ownerPlaceholder = "{owner}"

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
}

// destinations returns what to write where. A path with the placeholder gives a file for each owner, and the
// folders of those files are created here.
func (o *output) destinations(r *report.Report) (all []destination, err error) {
	for _, target := range o.targets {
		name, path, _ := strings.Cut(target, "=")
		if !o.hasOwners || !strings.Contains(path, ownerPlaceholder) {
			all = append(all, destination{name, path, func() *report.Report { return r }})
			continue
		}
		owners := r.Owners()
		if len(owners) == 0 {
			return nil, fmt.Errorf("-o %s: no object was scanned, so there are no owners", target)
		}
		for _, owner := range owners {
			file := strings.ReplaceAll(path, ownerPlaceholder, fileNameOf(owner, owners))
			if err := os.MkdirAll(filepath.Dir(file), 0o777); err != nil { //nolint:gosec // The umask decides, as for the files.
				return nil, fmt.Errorf("-o %s: %w", target, err)
			}
			all = append(all, destination{name, file, func() *report.Report { return r.ShareOf(owner) }})
		}
	}
	taken := map[string]bool{}
	for _, d := range all {
		path, err := filepath.Abs(d.path)
		if err != nil {
			return nil, err
		}
		if taken[path] {
			return nil, fmt.Errorf("two outputs go to %s", d.path)
		}
		taken[path] = true
	}
	return all, nil
}

// fileNameOf escapes what a shell or a file system would act on. Some file systems ignore letter case, so capitals
// are escaped too where that alone tells two owners apart.
func fileNameOf(owner string, all []string) string {
	if owner == "" {
		return "_unowned"
	}
	clashes := slices.ContainsFunc(all, func(other string) bool { return other != owner && strings.EqualFold(other, owner) })
	var name strings.Builder
	for i, char := range []byte(owner) {
		isCapital, leadsBadly := 'A' <= char && char <= 'Z', i == 0 && (char == '.' || char == '_' || char == '-')
		if text := string(rune(char)); url.QueryEscape(text) != text || char == '~' || leadsBadly || isCapital && clashes {
			fmt.Fprintf(&name, "%%%02X", char)
		} else {
			name.WriteByte(char)
		}
	}
	return name.String()
}
