package cli

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	admissionv1 "k8s.io/api/admissionregistration/v1"
	apivalidation "k8s.io/apimachinery/pkg/api/validation"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/vapmirror/vapmirror/api/v1alpha1"
	"github.com/vapmirror/vapmirror/internal/input/cluster"
	"github.com/vapmirror/vapmirror/internal/input/kinds"
	"github.com/vapmirror/vapmirror/internal/input/manifest"
	"github.com/vapmirror/vapmirror/internal/preflight"
	"github.com/vapmirror/vapmirror/internal/rule"
	"github.com/vapmirror/vapmirror/internal/rule/bundle"
	"github.com/vapmirror/vapmirror/internal/rule/waiver"
	"github.com/vapmirror/vapmirror/internal/util/yamlout"
)

func newRender() *cobra.Command {
	var options rule.Options
	var version versionFlag
	command := &cobra.Command{
		Use:   "render RULE.yaml... [WAIVERS.yaml...]",
		Short: "Turn split rules into plain policies and bindings",
		Long: `Prints a policy and a binding for the self-contained half and for each lookup of each SplitRule. A packed
lookup has a binding for each shard, and needs them all. A lookup marked enforce: Pipeline is left out.
Under Warn or Audit nothing is ever refused, even while the list or its CRD is missing.
Waivers are written into the policies that they name. With waivers or a bundle:NAME, plain policies and their
bindings are printed too.`,
		Example: `  vapmirror render rule.yaml --action Warn | kubectl apply -f -
  vapmirror render rules/ --namespaces shop,search > policies.yaml
  vapmirror render rule.yaml waivers.yaml | kubectl apply -f -`,
		Args: cobra.MinimumNArgs(1),
	}
	action := addChoice(command, "action", "", "Deny", []string{"Deny", "Warn", "Audit"}, "what a failure does")
	half := addHalf(command)
	command.Flags().StringSliceVarP(&options.Namespaces, "namespaces", "n", nil, "apply the rule only in these namespaces")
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
		return renderPolicies(command, paths, options, version.Minor, half.value)
	}
	return command
}

func renderPolicies(command *cobra.Command, paths []string, options rule.Options, version kinds.Minor, half string) error {
	documents, err := loadPolicies(&manifest.Loader{Stdin: command.InOrStdin()}, paths)
	if err != nil {
		return err
	}
	oldest := cmp.Or(version, rule.OldestVersion(documents))
	if version == 0 && oldest > kinds.Oldest {
		fmt.Fprintf(command.ErrOrStderr(), "These policies need Kubernetes %s or later, for the function cidr.\n", oldest)
	}
	rules, others, err := rule.Extract(documents, oldest)
	if err != nil {
		return err
	}
	printsPlain := slices.ContainsFunc(others, waiver.Is) || slices.ContainsFunc(paths, func(path string) bool { return strings.HasPrefix(path, bundle.Prefix) })
	others = slices.DeleteFunc(others, func(d *manifest.Document) bool {
		return !printsPlain || !waiver.Is(d) && d.Kind != kinds.Policies.Kind && d.Kind != kinds.Bindings.Kind
	})
	if len(rules)+len(others) == 0 {
		return fmt.Errorf("there is no SplitRule in %s", strings.Join(paths, ", "))
	}
	// What a server would refuse is never printed.
	evaluator, err := preflight.New(command.Context(), preflight.Options{State: cluster.Empty(time.Now()), Version: oldest, Rules: rules, Documents: others, Rendering: options})
	if err != nil {
		return err
	}
	objects, err := plainPolicies(others)
	if err != nil {
		return err
	}
	if flags := command.Flags(); len(objects) > 0 && (flags.Changed("action") || flags.Changed("namespaces") || flags.Changed("half")) {
		return errors.New("--action, --namespaces and --half are for split rules; a plain policy keeps its own bindings")
	}
	for _, r := range rules {
		for _, bound := range r.Render(options) {
			if half == "" || half == bound.Policy.Labels[v1alpha1.HalfLabel] {
				objects = append(objects, bound.Policy)
				for _, binding := range bound.Bindings {
					objects = append(objects, binding)
				}
			}
		}
		for _, l := range r.Lookups {
			if l.Enforce == v1alpha1.EnforcePipeline {
				fmt.Fprintf(command.ErrOrStderr(), "Not rendered: %s is enforced only in the pipeline.\n", l)
			}
		}
	}
	for _, object := range objects {
		if p, isPolicy := object.(*admissionv1.ValidatingAdmissionPolicy); isPolicy {
			if err := evaluator.Waivers().WriteInto(p); err != nil {
				return err
			}
			// A client-side apply keeps a copy of the object in an annotation.
			if text, err := json.Marshal(p); err == nil && len(text) > apivalidation.TotalAnnotationSizeLimitB*9/10 {
				fmt.Fprintf(command.ErrOrStderr(), "The policy %s is large; install it with kubectl apply --server-side.\n", p.Name)
			}
		}
	}
	return yamlout.Write(command.OutOrStdout(), objects)
}

// plainPolicies returns the policies and bindings among the documents, as they were written.
func plainPolicies(documents []*manifest.Document) (objects []runtime.Object, err error) {
	for _, document := range slices.DeleteFunc(slices.Clone(documents), waiver.Is) {
		var object runtime.Object = &admissionv1.ValidatingAdmissionPolicy{}
		if document.Kind == kinds.Bindings.Kind {
			object = &admissionv1.ValidatingAdmissionPolicyBinding{}
		}
		if err := document.Decode(object); err != nil {
			return nil, document.Errorf("", "%w", err)
		}
		objects = append(objects, object)
	}
	return objects, nil
}

func addHalf(command *cobra.Command) *choice {
	return addChoice(command, "half", "", "", []string{string(v1alpha1.HalfSelfContained), string(v1alpha1.HalfLookup)}, "only one half of each rule or policy")
}

func addOperatorNamespace(command *cobra.Command, namespace *string) {
	command.Flags().StringVar(namespace, "operator-namespace", v1alpha1.DefaultNamespace, "where the controller runs, which rules leave out and where a packed list's shards are")
}
