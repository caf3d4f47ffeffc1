package cli

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/spf13/cobra"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/vapmirror/vapmirror/internal/oncall"
	"github.com/vapmirror/vapmirror/internal/operator/controller"
	"github.com/vapmirror/vapmirror/internal/report"
)

// oncallFlags are what the commands for the person on call share.
type oncallFlags struct {
	kube              *kubeFlags
	operatorNamespace string
}

func addOncallFlags(command *cobra.Command) *oncallFlags {
	f := &oncallFlags{kube: addKubeFlags(command)}
	addOperatorNamespace(command, &f.operatorNamespace)
	for _, name := range []string{"max-requests", "retries", "chunk-size"} { // They are for commands that list a whole cluster.
		_ = command.Flags().MarkHidden(name) // Fails only for an unknown flag.
	}
	completeFlag(command, "namespace", f.completeNamespaces)
	completeFlag(command, "context", f.completeContexts)
	return f
}

func (f *oncallFlags) client() (*oncall.Client, error) {
	if _, err := f.kube.loader().ClientConfig(); clientcmd.IsEmptyConfig(err) {
		return nil, errors.New("no cluster is configured: set KUBECONFIG, or give --kubeconfig")
	}
	config, err := f.kube.config()
	if err != nil {
		return nil, err
	}
	return oncall.NewClient(config, f.operatorNamespace)
}

// target resolves KIND/NAME in the namespace of -n, or else of the context.
func (f *oncallFlags) target(client *oncall.Client, argument string) (oncall.Target, error) {
	namespace, _, err := f.kube.loader().Namespace()
	if err != nil {
		return oncall.Target{}, err
	}
	return client.Resolve(argument, namespace)
}

// suggestions says how to spell the commands that advice suggests. They repeat the flags that chose the cluster,
// and none that holds a credential.
func suggestions(command *cobra.Command) oncall.Commands {
	given := func(names ...string) (words []string) {
		for _, name := range names {
			if flag := command.Flags().Lookup(name); flag.Changed {
				words = append(words, "--"+name, flag.Value.String())
			}
		}
		return words
	}
	return oncall.Commands{
		Program: command.Root().DisplayName(), Cluster: given("kubeconfig", "context", "cluster", "server", "user"), Operator: given("operator-namespace"),
	}
}

func addTextOrJSON(command *cobra.Command) *choice {
	return addChoice(command, "output", "o", "text", []string{"text", "json"}, "the format")
}

func writeTextOrJSON(command *cobra.Command, format *choice, value any, writeText func(io.Writer) error) error {
	if format.value == "text" {
		return writeText(command.OutOrStdout())
	}
	encoder := json.NewEncoder(command.OutOrStdout())
	encoder.SetIndent("", "  ")
	return encoder.Encode(value)
}

// changeFlags are those of a command that edits a mirror.
type changeFlags struct {
	*oncallFlags
	dryRun  *choice
	wait    bool
	timeout time.Duration
}

func addChangeFlags(command *cobra.Command, waits bool, waitUsage string) *changeFlags {
	f := &changeFlags{oncallFlags: addOncallFlags(command)}
	modes := []string{string(oncall.DryRunNone), string(oncall.DryRunClient), string(oncall.DryRunServer)}
	f.dryRun = addChoice(command, "dry-run", "", string(oncall.DryRunNone), modes, "say what would change, and store nothing; server also has the API server check the write and your rights")
	command.Flags().Lookup("dry-run").NoOptDefVal = string(oncall.DryRunServer)
	command.Flags().BoolVar(&f.wait, "wait", waits, waitUsage)
	command.Flags().DurationVar(&f.timeout, "timeout", time.Minute, "how long to wait for the controller")
	return f
}

// apply makes a change and says what came of it. done is what to say once the controller has acted.
func (f *changeFlags) apply(command *cobra.Command, client *oncall.Client, name string, change oncall.Change, done string) error {
	if f.timeout <= 0 {
		return errors.New("--timeout must be a duration above zero; --wait=false doesn't wait")
	}
	say := func(text string) { fmt.Fprintln(command.OutOrStdout(), report.Printable(name+": "+text)) }
	dryRun := oncall.DryRun(f.dryRun.value)
	applied, err := client.Apply(command.Context(), name, change, dryRun)
	if err != nil {
		return err
	}
	warn(command, applied.Warnings)
	if dryRun != oncall.DryRunNone {
		say(fmt.Sprintf("%s would have %s (%s dry run)", applied.By, applied.What, dryRun))
		return nil
	}
	say(applied.By + " " + applied.What)
	if !f.wait && !applied.NeedsStandIn() {
		return nil
	}
	waiter := oncall.Waiter{
		Client: client, Warn: func(text string) { warn(command, []string{text}) },
		Publish: func(ctx context.Context, mirror string) error { return f.publish(ctx, command, mirror) },
	}
	if f.wait {
		waiter.Timeout = f.timeout
	}
	outcome, err := waiter.Wait(command.Context(), applied)
	if outcome.StoodIn != "" {
		say(outcome.StoodIn + ", so " + applied.By + " published the list in a controller's place")
	}
	if failure, failed := errors.AsType[oncall.Failure](err); failed {
		say(string(failure))
		fmt.Fprintln(command.ErrOrStderr(), "For what to do next:", report.Printable(suggestions(command).Own("status", name)))
		return exitWith(report.ExitRejected)
	}
	if err == nil {
		say(fmt.Sprintf("%s; the mirror is %s, with %s", done, outcome.Mirror.Status.State, report.Count(int(outcome.Mirror.Status.Entries), "entry")))
	}
	return err
}

// publish does for one mirror what the controller would, with the user's rights.
func (f *changeFlags) publish(ctx context.Context, command *cobra.Command, mirror string) error {
	config, err := f.kube.config()
	if err != nil {
		return err
	}
	config.WarningHandlerWithContext = rest.NoWarnings{}
	err = controller.PublishOnce(ctx, config, f.operatorNamespace, mirror)
	if errors.Is(err, controller.ErrNoTimer) {
		warn(command, []string{err.Error() + ". Until a controller runs, only the time stamps of requests show when the change has ended."})
		return nil
	}
	return err
}

// applyTo connects and then calls apply, for a command that has no other use for the client.
func (f *changeFlags) applyTo(command *cobra.Command, name string, change oncall.Change, done string) error {
	client, err := f.client()
	if err != nil {
		return err
	}
	return f.apply(command, client, name, change, done)
}

func warn(command *cobra.Command, warnings []string) {
	for _, warning := range warnings {
		fmt.Fprintln(command.ErrOrStderr(), "Warning:", report.Printable(warning))
	}
}

// oneArgument names what is missing, where cobra would only count.
func oneArgument(what string) cobra.PositionalArgs {
	return func(command *cobra.Command, args []string) error {
		if len(args) != 1 {
			return fmt.Errorf("name one %s; see '%s --help'", what, command.CommandPath())
		}
		return nil
	}
}
