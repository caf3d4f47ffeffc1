package cli

import (
	"errors"

	"github.com/spf13/cobra"
)

func newHistory() *cobra.Command {
	command := &cobra.Command{
		Use:   "history MIRROR",
		Short: "Show a mirror's recent changes, freezes, holds, overrides and exceptions",
		Long: `Prints what the controller has recorded, the oldest first, and says which time that covers. It says so where the
record has a gap, or names only some of a change's keys.

It needs the role vapmirror-on-call, or else vapmirror-viewer and vapmirror-shard-reader.

Exit codes: 0 if the record was read, even if it is incomplete, and 2 if there is none or it can't be read.`,
		Example: `  vapmirror history node-classes
  vapmirror history images --key registry.example.com/shop/web:1.4 -o json`,
		Args: oneArgument("mirror"),
	}
	f, format := addOncallFlags(command), addTextOrJSON(command)
	key := command.Flags().String("key", "", "show only when this key, and the patterns that cover it, came and went")
	command.ValidArgsFunction = f.completeMirrors
	command.RunE = func(command *cobra.Command, names []string) error {
		if *key == "" && command.Flags().Changed("key") {
			return errors.New("--key is empty")
		}
		client, err := f.client()
		if err != nil {
			return err
		}
		view, err := client.History(command.Context(), names[0], *key)
		if err != nil {
			return err
		}
		return writeTextOrJSON(command, format, view, view.WriteText)
	}
	return command
}
