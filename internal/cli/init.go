package cli

import (
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"text/tabwriter"

	"github.com/spf13/cobra"

	embedded "github.com/vapmirror/vapmirror/config"
	"github.com/vapmirror/vapmirror/internal/report"
)

const startersFolder = "starters"

// starter is a rule to start from, with its mirror and its tests.
type starter struct{ name, description string }

func newInit() *cobra.Command {
	return &cobra.Command{
		Use:   "init [NAME [FOLDER]]",
		Short: "Write a rule to start from, with its mirror and tests",
		Long: `Writes rule.yaml, mirror.yaml, test.yaml and what the tests need into FOLDER, which defaults to NAME. If one of
those files exists, nothing is written. Without NAME, lists the rules.`,
		Example: `  vapmirror init
  vapmirror init image-repositories rules/images`,
		Args:              cobra.MaximumNArgs(2),
		ValidArgsFunction: completeInit,
		RunE: func(command *cobra.Command, args []string) error {
			starters, err := readStarters()
			if err != nil {
				return err
			}
			if len(args) == 0 {
				_, err := io.WriteString(command.OutOrStdout(), listStarters(starters))
				return err
			}
			name, folder := args[0], args[len(args)-1]
			if !slices.ContainsFunc(starters, func(s starter) bool { return s.name == name }) {
				return fmt.Errorf("there is no rule %q to start from; choose one of these:\n%s", name, listStarters(starters))
			}
			written, err := writeStarter(name, filepath.Clean(folder))
			if err != nil {
				return err
			}
			_, err = fmt.Fprintf(command.OutOrStdout(), nextSteps, strings.Join(written, ", "), report.Printable(folder))
			return err
		},
	}
}

const nextSteps = `Wrote %s in %s. Next, in that folder:

1. Put your inventory's URL and fields in mirror.yaml, and your own names for any example.com/ labels in all the files.
2. See what the mirror would hold, with the inventory's token in $VAPMIRROR_SECRET_INVENTORY_TOKEN:
     vapmirror fetch mirror.yaml
3. Run the rule's cases:
     vapmirror test --require-coverage test.yaml
4. Find what already breaks the rule in your cluster:
     vapmirror scan -p rule.yaml --mirror mirror.yaml
5. Put the token in the Secret that the mirror names, say where it may go, install the mirror, and try the rule with warnings only:
     kubectl annotate secret inventory -n vapmirror-system vapmirror.io/origins=https://YOUR-INVENTORY
     kubectl apply -f mirror.yaml
     vapmirror render rule.yaml --action Warn | kubectl apply -f -
`

func completeInit(_ *cobra.Command, args []string, _ string) ([]cobra.Completion, cobra.ShellCompDirective) {
	if len(args) == 1 {
		return nil, cobra.ShellCompDirectiveFilterDirs
	}
	starters, err := readStarters()
	if err != nil || len(args) > 1 {
		return nil, cobra.ShellCompDirectiveNoFileComp
	}
	var completions []cobra.Completion
	for _, s := range starters {
		completions = append(completions, cobra.CompletionWithDesc(s.name, s.description))
	}
	return completions, cobra.ShellCompDirectiveNoFileComp
}

func readStarters() ([]starter, error) {
	folders, err := embedded.Starters.ReadDir(startersFolder)
	if err != nil {
		return nil, err
	}
	var starters []starter
	for _, folder := range folders {
		rule, err := embedded.Starters.ReadFile(path.Join(startersFolder, folder.Name(), "rule.yaml"))
		if err != nil {
			return nil, err
		}
		comment, _, _ := strings.Cut(string(rule), "\n")
		starters = append(starters, starter{folder.Name(), strings.TrimPrefix(comment, "# ")})
	}
	return starters, nil
}

func listStarters(starters []starter) string {
	var text strings.Builder
	table := tabwriter.NewWriter(&text, 0, 0, 2, ' ', 0)
	for _, s := range starters {
		fmt.Fprintf(table, "%s\t%s\n", s.name, s.description)
	}
	_ = table.Flush() // A write to a strings.Builder can't fail.
	return text.String()
}

// writeStarter returns the names of the files that it wrote.
func writeStarter(name, folder string) ([]string, error) {
	files, err := fs.Sub(embedded.Starters, path.Join(startersFolder, name))
	if err != nil {
		return nil, err
	}
	names, err := fs.Glob(files, "*")
	if err != nil {
		return nil, err
	}
	// CopyFS never overwrites either, but would stop halfway and leave one rule's files mixed with another's.
	for _, file := range names {
		if _, err := os.Lstat(filepath.Join(folder, file)); err == nil {
			return nil, fmt.Errorf("%s exists, so nothing was written; name another folder", filepath.Join(folder, file))
		}
	}
	return names, os.CopyFS(folder, files)
}
