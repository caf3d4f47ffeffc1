package cli

import (
	"github.com/spf13/cobra"
)

func newStatus() *cobra.Command {
	command := &cobra.Command{
		Use:   "status [MIRROR]...",
		Short: "Say what state each mirror is in, and what to do about it",
		Long: `Gives each mirror's state and its cause, the time left on its lease, the rules that depend on it, the
override and exceptions in force, and the next thing to do. A status that is out of date is not believed.
It also names each installed policy that its rule no longer has.

Exit codes: 0 if every mirror is healthy, 1 if one needs attention or a policy is left behind, and 2 if there is no
mirror or their health can't be told.`,
		Example: `  vapmirror status
  vapmirror status node-classes -o json`,
	}
	f, format := addOncallFlags(command), addTextOrJSON(command)
	command.ValidArgsFunction = f.completeMirrors
	command.RunE = func(command *cobra.Command, names []string) error {
		client, err := f.client()
		if err != nil {
			return err
		}
		survey, err := client.Survey(command.Context(), names, suggestions(command))
		if err != nil {
			return err
		}
		if err := writeTextOrJSON(command, format, survey, survey.WriteText); err != nil {
			return err
		}
		return exitWith(survey.ExitCode())
	}
	return command
}
