package cli

import (
	"time"

	"github.com/spf13/cobra"

	"github.com/vapmirror/vapmirror/api/v1alpha1"
	"github.com/vapmirror/vapmirror/internal/input/manifest"
	"github.com/vapmirror/vapmirror/internal/preflight"
	"github.com/vapmirror/vapmirror/internal/preflight/load"
	"github.com/vapmirror/vapmirror/internal/report"
	"github.com/vapmirror/vapmirror/internal/rule"
)

// basisFlags say which state and which candidate policies a verdict rests on.
type basisFlags struct {
	policies, state, mirrors []string
	version                  versionFlag
	maxAge                   time.Duration
	half                     *choice
	rendering                rule.Options
	secrets                  *load.Secrets
	kube                     *kubeFlags
}

func addBasisFlags(command *cobra.Command) *basisFlags {
	f := &basisFlags{kube: addKubeFlags(command), half: addHalf(command), secrets: addSecretFlags(command), rendering: rule.Options{Pipeline: true}}
	flags := command.Flags()
	flags.StringArrayVarP(&f.policies, "policy", "p", nil, "a file or folder of rules, policies, bindings, params and waivers that are not installed yet, or bundle:NAME; repeatable")
	flags.StringArrayVar(&f.state, "state", nil, "a file or folder of what the cluster holds: a snapshot, or manifests such as the output of kubectl get -o yaml; repeatable")
	flags.StringArrayVar(&f.mirrors, "mirror", nil, "an InventoryMirror whose inventory is asked now, in place of its list; repeatable")
	addMaxAge(command, &f.maxAge)
	addVersion(command, &f.version)
	addOperatorNamespace(command, &f.rendering.OperatorNamespace)
	return f
}

// inputs returns the files that the flags name, none of which has been read yet.
func (f *basisFlags) inputs(command *cobra.Command) *load.Inputs {
	return &load.Inputs{Loader: &manifest.Loader{Stdin: command.InOrStdin()}, Policies: f.policies, Mirrors: f.mirrors, Secrets: f.secrets}
}

// preflightOptions returns the part of an evaluator's options that the flags give.
func (f *basisFlags) preflightOptions() preflight.Options {
	return preflight.Options{
		Version: f.version.Minor, Half: v1alpha1.Half(f.half.value), MaxAge: f.maxAge, Rendering: f.rendering, Namespace: f.kube.namespace(),
	}
}

// recordInputs adds to a report the files that were given as policies or state and hold no manifest.
func recordInputs(r *report.Report, loader *manifest.Loader) {
	for _, file := range loader.PassedOver() {
		r.Record(report.Gap{Grade: report.LeftOut, About: report.AboutState, What: file, Reason: "it lies among the policies or the state, and holds no manifest"})
	}
}
