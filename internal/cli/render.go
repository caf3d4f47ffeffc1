package cli

import (
	"errors"
	"fmt"

	"github.com/spf13/cobra"
	admissionv1 "k8s.io/api/admissionregistration/v1"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/vapmirror/vapmirror/api/v1alpha1"
	"github.com/vapmirror/vapmirror/internal/input/kinds"
	"github.com/vapmirror/vapmirror/internal/input/manifest"
	"github.com/vapmirror/vapmirror/internal/rule"
	"github.com/vapmirror/vapmirror/internal/rulerender"
	"github.com/vapmirror/vapmirror/internal/util/yamlout"
)

func newRender() *cobra.Command {
	var options rule.Options
	var version versionFlag
	command := &cobra.Command{
		Use:   "render RULE.yaml... [WAIVERS.yaml...]",
		Short: "Turn split rules into plain policies and bindings",
		Long: `Prints a policy and a binding for the self-contained half and for each lookup of each SplitRule. A lookup has
a second binding, for its list's lease, and needs both. A lookup marked enforce: Pipeline is left out.
Under Warn or Audit nothing is ever refused, even while the list is missing.
Waivers are written into the policies that they name. With waivers or a bundle:NAME, plain policies and their
bindings are printed too.`,
		Example: `  vapmirror render rule.yaml --action Warn | kubectl apply -f -
  vapmirror render rules/ --namespaces shop,search > policies.yaml
  vapmirror render rule.yaml waivers.yaml | kubectl apply -f -`,
		Args: cobra.MinimumNArgs(1),
	}
	action := addChoice(command, "action", "", "", []string{"Deny", "Warn", "Audit"}, "what a failure does, in place of each rule's spec.actions")
	half := addHalf(command)
	command.Flags().StringSliceVarP(&options.Namespaces, "namespaces", "n", nil, "narrow each rule's scope to these namespaces")
	addOperatorNamespace(command, &options.OperatorNamespace)
	command.Flags().Var(&version, "kubernetes-version", fmt.Sprintf("the oldest version that must accept the output (default %s, or what a lookup's match needs)", kinds.Oldest))

	command.RunE = func(command *cobra.Command, paths []string) error {
		options.Action = admissionv1.ValidationAction(action.value)
		if command.Flags().Changed("namespaces") && len(options.Namespaces) == 0 {
			return errors.New("--namespaces is empty, which would apply the rule everywhere; leave it out if that is meant")
		}
		for _, namespace := range append([]string{options.OperatorNamespace}, options.Namespaces...) {
			if problems := validation.IsDNS1123Label(namespace); len(problems) > 0 {
				return fmt.Errorf("%q is no name for a namespace: %s", namespace, problems[0])
			}
		}
		flags := command.Flags()
		objects, err := rulerender.Run(command.Context(), &manifest.Loader{Stdin: command.InOrStdin()}, paths, rulerender.Options{
			Rendering: options, Version: version.Minor, Half: v1alpha1.Half(half.value),
			SplitRulesOnly: flags.Changed("action") || flags.Changed("namespaces") || flags.Changed("half"),
			Note:           func(text string) { fmt.Fprintln(command.ErrOrStderr(), text) },
		})
		if err != nil {
			return err
		}
		return yamlout.Write(command.OutOrStdout(), objects)
	}
	return command
}

func addHalf(command *cobra.Command) *choice {
	return addChoice(command, "half", "", "", []string{string(v1alpha1.HalfSelfContained), string(v1alpha1.HalfLookup)}, "only one half of each rule or policy")
}

func addOperatorNamespace(command *cobra.Command, namespace *string) {
	command.Flags().StringVar(namespace, "operator-namespace", v1alpha1.DefaultNamespace, "where the controller runs, which rules leave out and where the lists' heads and shards are")
}
