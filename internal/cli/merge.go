package cli

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/vapmirror/vapmirror/internal/input/manifest"
	"github.com/vapmirror/vapmirror/internal/report"
	"github.com/vapmirror/vapmirror/internal/scan"
)

func newMerge() *cobra.Command {
	var out *output
	command := &cobra.Command{
		Use:   "merge REPORT...",
		Short: "Join the reports of a scan's shards, or of different clusters",
		Long: `Reads what scan -o json wrote. Shards give the report of one whole scan, in which a missing shard is
not checked. Scans of different clusters give the report of a fleet.`,
		Example: `  vapmirror merge shard-*.json -o html=report.html
  vapmirror merge eu.json us.json -o 'html=teams/{owner}.html'`,
		Args: cobra.MinimumNArgs(1),
		RunE: func(command *cobra.Command, paths []string) error {
			if err := out.prepare(); err != nil {
				return err
			}
			var merger scan.Merger
			out.inputs = paths
			for _, path := range paths {
				part, err := report.ReadFile(path)
				if err != nil {
					return err
				}
				if err := merger.Add(part); err != nil {
					return fmt.Errorf("%s: %w", path, err)
				}
			}
			merged, err := merger.Report()
			if err != nil {
				return err
			}
			return out.write(command, merged, &manifest.Loader{})
		},
	}
	out = addOutput(command)
	out.addOwnerFlag(command)
	return command
}
