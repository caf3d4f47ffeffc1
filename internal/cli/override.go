package cli

import (
	"errors"

	"github.com/spf13/cobra"

	"github.com/vapmirror/vapmirror/internal/oncall"
)

// grantFlags begin or end an override or an exception.
type grantFlags struct {
	oncall.Grant
	end bool
}

func addGrantFlags(command *cobra.Command, what string) *grantFlags {
	f := &grantFlags{}
	command.Flags().DurationVar(&f.For, "for", 0, "how long the "+what+" lasts, such as 30m or 2h, by the API server's clock")
	command.Flags().StringVar(&f.Reason, "reason", "", "why, for the Event and for whoever comes next")
	command.Flags().BoolVar(&f.end, "end", false, "end the "+what+" now")
	completeFlag(command, "for", cobra.FixedCompletions([]string{"30m", "1h", "2h", "8h"}, cobra.ShellCompDirectiveNoFileComp))
	completeFlag(command, "reason", cobra.NoFileCompletions)
	return f
}

func (f *grantFlags) validate(command *cobra.Command) error {
	if !f.end {
		return f.Validate()
	}
	if command.Flags().Changed("for") || command.Flags().Changed("reason") {
		return errors.New("--end takes neither --for nor --reason")
	}
	return nil
}

const breakGlass = `If no controller leads, or none acts within seconds, the command publishes the list itself. Only the
break-glass group may do that, through the role ` + oncall.BreakGlassRole + `.

`

func newOverride() *cobra.Command {
	command := &cobra.Command{
		Use:   "override MIRROR (--for DURATION --reason TEXT | --end)",
		Short: "Keep a mirror's last confirmed list in force for a while",
		Long: `Keeps the last confirmed list in force for everyone, or restores it during a freeze, and records who did.
Polls go on, and a withdrawal still applies. It takes the place of any earlier override.

` + breakGlass + changeExitCodes,
		Example: `  vapmirror override node-classes --for 2h --reason "The inventory is being migrated"
  vapmirror override node-classes --end`,
		Args: oneArgument("mirror"),
	}
	grant, f := addGrantFlags(command, "override"), addChangeFlags(command, true, "wait until the list is published with the change")
	command.ValidArgsFunction = firstOnly(f.completeMirrors)
	command.RunE = func(command *cobra.Command, args []string) error {
		if err := grant.validate(command); err != nil {
			return err
		}
		if grant.end {
			return f.applyTo(command, args[0], oncall.EndOverride(), "the override has ended")
		}
		return f.applyTo(command, args[0], oncall.Override(grant.Grant), "the override is in force")
	}
	return command
}
