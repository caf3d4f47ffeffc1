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
	"github.com/vapmirror/vapmirror/internal/report"
	"github.com/vapmirror/vapmirror/internal/rule"
	"github.com/vapmirror/vapmirror/internal/rulerender"
	"github.com/vapmirror/vapmirror/internal/util/yamlout"
)

func newRender() *cobra.Command {
	var folder string
	command := &cobra.Command{
		Use:   "render PATH...",
		Short: "Turn split rules into plain policies and bindings",
		Long: `Prints a policy and a binding for the self-contained half and for each lookup of each SplitRule. A lookup has
a second binding, for its list's lease, and needs both. A lookup marked enforce: Pipeline is left out.
Under Warn or Audit nothing is ever refused, even while the list is missing.
A lookup takes its list and match from its mirror, if that is among the files.
Waivers are written into the policies that they name. With waivers, a bundle:NAME or what import wrote, plain policies and their
bindings are printed too.`,
		Example: `  vapmirror render rules/ -o rendered/
  vapmirror render rule.yaml --action Warn | kubectl apply -f -
  vapmirror render rules/ --namespaces shop,search > policies.yaml
  vapmirror render rule.yaml waivers.yaml | kubectl apply -f -`,
		Args: cobra.MinimumNArgs(1),
	}
	f := addRenderFlags(command)
	command.Flags().StringVarP(&folder, "output-dir", "o", "", "write a file for each rule and a kustomization to this folder, and remove the files written there before that are no longer needed")

	command.RunE = func(command *cobra.Command, paths []string) error {
		options, err := f.options(command)
		if err != nil {
			return err
		}
		if command.Flags().Changed("output-dir") {
			return renderToFolder(command, paths, options, folder)
		}
		output, err := renderWithNotes(command, paths, options)
		if err != nil {
			return err
		}
		return yamlout.Write(command.OutOrStdout(), output.Objects())
	}
	return command
}

func renderWithNotes(command *cobra.Command, paths []string, options rulerender.Options) (*rulerender.Output, error) {
	output, err := rulerender.Run(command.Context(), &manifest.Loader{Stdin: command.InOrStdin()}, paths, options)
	if err != nil {
		return nil, err
	}
	for _, note := range output.Notes {
		fmt.Fprintln(command.ErrOrStderr(), note)
	}
	for _, leftOut := range output.LeftOut {
		fmt.Fprintf(command.ErrOrStderr(), "Not rendered: %s.\n", report.Printable(leftOut))
	}
	return output, nil
}

func renderToFolder(command *cobra.Command, paths []string, options rulerender.Options, path string) error {
	folder, err := rulerender.OpenFolder(path)
	if err != nil {
		return err
	}
	options.WithPlain = true
	output, err := renderWithNotes(command, paths, options)
	if err != nil {
		return err
	}
	removed, err := folder.Write(output)
	for _, file := range removed {
		fmt.Fprintf(command.ErrOrStderr(), "Removed %s.\n", report.Printable(file))
	}
	return err
}

// renderFlags say how rules are rendered. diff has them too, since it must render as render did.
type renderFlags struct {
	rendering    rule.Options
	action, half *choice
	version      versionFlag
}

func addRenderFlags(command *cobra.Command) *renderFlags {
	f := &renderFlags{}
	f.action = addChoice(command, "action", "", "", []string{"Deny", "Warn", "Audit"}, "what a failure does, in place of each rule's spec.actions")
	f.half = addHalf(command)
	command.Flags().StringSliceVarP(&f.rendering.Namespaces, "namespaces", "n", nil, "narrow each rule's scope to these namespaces")
	addOperatorNamespace(command, &f.rendering.OperatorNamespace)
	command.Flags().Var(&f.version, "kubernetes-version", fmt.Sprintf("the oldest version that must accept the output (default %s, or what a lookup's match needs)", kinds.Oldest))
	return f
}

func (f *renderFlags) options(command *cobra.Command) (options rulerender.Options, err error) {
	flags := command.Flags()
	if flags.Changed("namespaces") && len(f.rendering.Namespaces) == 0 {
		return options, errors.New("--namespaces is empty, which would apply the rule everywhere; leave it out if that is meant")
	}
	for _, namespace := range append([]string{f.rendering.OperatorNamespace}, f.rendering.Namespaces...) {
		if problems := validation.IsDNS1123Label(namespace); len(problems) > 0 {
			return options, fmt.Errorf("%q is no name for a namespace: %s", namespace, problems[0])
		}
	}
	f.rendering.Action = admissionv1.ValidationAction(f.action.value)
	return rulerender.Options{
		Rendering: f.rendering, Version: f.version.Minor, Half: v1alpha1.Half(f.half.value),
		SplitRulesOnly: flags.Changed("action") || flags.Changed("namespaces") || flags.Changed("half"),
	}, nil
}

func addHalf(command *cobra.Command) *choice {
	return addChoice(command, "half", "", "", []string{string(v1alpha1.HalfSelfContained), string(v1alpha1.HalfLookup)}, "only one half of each rule or policy")
}

func addOperatorNamespace(command *cobra.Command, namespace *string) {
	command.Flags().StringVar(namespace, "operator-namespace", v1alpha1.DefaultNamespace, "where the controller runs, which rules leave out and where the lists' heads and shards are")
}
