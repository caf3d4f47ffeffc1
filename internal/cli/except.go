package cli

import (
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/vapmirror/vapmirror/internal/oncall"
	"github.com/vapmirror/vapmirror/internal/oncall/keyreport"
)

type exceptFlags struct {
	*changeFlags
	grant       *grantFlags
	key, mirror string
}

func newExcept() *cobra.Command {
	var f exceptFlags
	command := &cobra.Command{
		Use:   "except KIND/NAME (--key KEY --for DURATION --reason TEXT | --end)",
		Short: "Allow one key for one workload for a while",
		Long: `Allows one key for one workload, whether the key is unconfirmed, withdrawn, unapproved or denied, and
records who did. It takes the place of an earlier exception for the same two. With --end and no --key, it
ends all the workload's exceptions.

` + breakGlass + changeExitCodes,
		Example: `  vapmirror except deployment/web -n shop --key gen5 --for 1h --reason "Roll back release 41"
  vapmirror except deployment/web -n shop --end`,
		Args: oneArgument("workload, as KIND/NAME"),
		RunE: f.run,
	}
	command.Flags().StringVar(&f.key, "key", "", "the key to allow, written as an entry of the mirror's match")
	command.Flags().StringVar(&f.mirror, "mirror", "", "the mirror's name; by default the one in which the workload's key is looked up")
	f.grant, f.changeFlags = addGrantFlags(command, "exception"), addChangeFlags(command, true, "wait until the list is published with the change")
	command.ValidArgsFunction = firstOnly(f.completeObjects(cobra.ShellCompDirectiveNoFileComp))
	completeFlag(command, "mirror", func(command *cobra.Command, _ []string, typed string) ([]string, cobra.ShellCompDirective) {
		return f.completeMirrors(command, nil, typed)
	})
	completeFlag(command, "key", f.completeKeys)
	return command
}

func (f *exceptFlags) validate(command *cobra.Command) error {
	// An empty value, as from a variable that isn't set, must not come to mean every key or every mirror.
	if f.mirror == "" && command.Flags().Changed("mirror") {
		return errors.New("--mirror is empty")
	}
	if !f.grant.end || command.Flags().Changed("key") {
		if err := oncall.ValidateKey(f.key); err != nil {
			return err
		}
	}
	return f.grant.validate(command)
}

func (f *exceptFlags) run(command *cobra.Command, args []string) error {
	if err := f.validate(command); err != nil {
		return err
	}
	client, err := f.client()
	if err != nil {
		return err
	}
	target, err := f.target(client, args[0])
	if err != nil {
		return err
	}
	if f.grant.end {
		return f.end(command, client, target)
	}
	if f.mirror == "" {
		if f.mirror, err = f.findMirror(command, client, target); err != nil {
			return fmt.Errorf("name the mirror with --mirror: %w", err)
		}
	}
	warn(command, client.Caveats(command.Context(), target))
	return f.apply(command, client, f.mirror, oncall.Except(target, f.key, f.grant.Grant), "the exception is published")
}

// findMirror returns the mirror in which the workload's key is looked up. It reads the rules, which takes further
// rights, only if the cluster has several mirrors.
func (f *exceptFlags) findMirror(command *cobra.Command, client *oncall.Client, target oncall.Target) (string, error) {
	mirrors, err := client.Mirrors(command.Context())
	switch {
	case err != nil:
		return "", err
	case len(mirrors) == 0:
		return "", errors.New("this cluster has no mirrors")
	case len(mirrors) == 1:
		return mirrors[0].Name, nil
	}
	explainer, err := f.explainer(command, client, keyreport.Question{})
	if err != nil {
		return "", err
	}
	return explainer.MirrorFor(command.Context(), target, f.key)
}

func (f *exceptFlags) end(command *cobra.Command, client *oncall.Client, target oncall.Target) (err error) {
	names := []string{f.mirror}
	if f.mirror == "" {
		if names, err = client.Excepting(command.Context(), target, f.key); err != nil {
			return err
		}
	}
	// One mirror's failure must not leave the others' exceptions in force.
	var faults []error
	var refused error
	for _, name := range names {
		err := f.apply(command, client, name, oncall.EndExceptions(target, f.key), "the list is published without it")
		if _, printed := errors.AsType[exitCode](err); printed {
			refused = err
		} else if err != nil {
			faults = append(faults, fmt.Errorf("%s: %w", name, err))
		}
	}
	if len(faults) > 0 {
		return errors.Join(faults...)
	}
	return refused
}
