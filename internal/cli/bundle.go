package cli

import (
	"fmt"
	"strings"
	"text/tabwriter"

	"github.com/spf13/cobra"

	"github.com/vapmirror/vapmirror/internal/rule/bundle"
)

func newBundle() *cobra.Command {
	var names []string
	for _, b := range bundle.List() {
		names = append(names, b.Name)
	}
	list := func(command *cobra.Command, _ []string) error {
		table := tabwriter.NewWriter(command.OutOrStdout(), 0, 0, 2, ' ', 0)
		for _, b := range bundle.List() {
			fmt.Fprintf(table, "%s\t%s\n", b.Name, b.Description)
		}
		return table.Flush()
	}
	command := &cobra.Command{
		Use:   "bundle",
		Short: "List or print the built-in policies",
		Long:  "Bundles are plain policies and bindings. Give one to check or scan as -p bundle:NAME.",
		Args:  cobra.NoArgs,
		RunE:  list,
	}
	command.AddCommand(&cobra.Command{Use: "list", Short: "List the bundles", Args: cobra.NoArgs, RunE: list}, &cobra.Command{
		Use:       "show NAME",
		Short:     "Print a bundle, for installing",
		Example:   "  vapmirror bundle show pss-baseline | kubectl apply -f -",
		Args:      cobra.ExactArgs(1),
		ValidArgs: names,
		RunE: func(command *cobra.Command, args []string) error {
			text, err := bundle.Manifests(strings.TrimPrefix(args[0], bundle.Prefix))
			if err == nil {
				_, err = command.OutOrStdout().Write(text)
			}
			return err
		},
	})
	return command
}
