package cli

import (
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"strings"
	"text/tabwriter"

	"github.com/spf13/cobra"

	"github.com/vapmirror/vapmirror/internal/report"
	"github.com/vapmirror/vapmirror/internal/starter"
)

func newInit() *cobra.Command {
	return &cobra.Command{
		Use:   "init [NAME [FOLDER]]",
		Short: "Write a rule to start from, with its mirror and tests",
		Long: `Writes rule.yaml, mirror.yaml, test.yaml and what the tests need into FOLDER, which defaults to NAME. If one of
those files exists, nothing is written. Each names its JSON Schema, in FOLDER/.schemas, for your editor.
Without NAME, lists the rules.`,
		Example: `  vapmirror init
  vapmirror init image-repositories rules/images`,
		Args:              cobra.MaximumNArgs(2),
		ValidArgsFunction: completeInit,
		RunE: func(command *cobra.Command, args []string) error {
			starters, err := starter.List()
			if err != nil {
				return err
			}
			if len(args) == 0 {
				_, err := io.WriteString(command.OutOrStdout(), listStarters(starters))
				return err
			}
			name, folder := args[0], args[len(args)-1]
			if !slices.ContainsFunc(starters, func(s starter.Starter) bool { return s.Name == name }) {
				return fmt.Errorf("there is no rule %q to start from; choose one of these:\n%s", name, listStarters(starters))
			}
			written, err := starter.Write(name, filepath.Clean(folder))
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
	starters, err := starter.List()
	if err != nil || len(args) > 1 {
		return nil, cobra.ShellCompDirectiveNoFileComp
	}
	var completions []cobra.Completion
	for _, s := range starters {
		completions = append(completions, cobra.CompletionWithDesc(s.Name, s.Description))
	}
	return completions, cobra.ShellCompDirectiveNoFileComp
}

func listStarters(starters []starter.Starter) string {
	var text strings.Builder
	table := tabwriter.NewWriter(&text, 0, 0, 2, ' ', 0)
	for _, s := range starters {
		fmt.Fprintf(table, "%s\t%s\n", s.Name, s.Description)
	}
	_ = table.Flush() // A write to a strings.Builder can't fail.
	return text.String()
}
