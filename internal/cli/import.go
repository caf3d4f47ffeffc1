package cli

import (
	"cmp"
	"errors"
	"time"

	"github.com/spf13/cobra"
	admissionv1 "k8s.io/api/admissionregistration/v1"

	"github.com/vapmirror/vapmirror/internal/importer"
	"github.com/vapmirror/vapmirror/internal/importer/converted"
	"github.com/vapmirror/vapmirror/internal/input/kinds"
	"github.com/vapmirror/vapmirror/internal/input/manifest"
	"github.com/vapmirror/vapmirror/internal/preflight"
	"github.com/vapmirror/vapmirror/internal/report"
)

type importFlags struct {
	options converted.Options
	kube    *kubeFlags
	version versionFlag
	action  *choice
	folder  string
	live    bool
}

func newImport() *cobra.Command {
	var f importFlags
	command := &cobra.Command{
		Use:   "import [PATH|-]...",
		Short: "Convert the policies of Kyverno and Gatekeeper, and run their tests against the result",
		Long: `Writes ValidatingAdmissionPolicies with their bindings, or a SplitRule with its mirror where the source looks
something up. A policy is converted exactly, or is left and named with its file, line and reason. Each
kyverno-test.yaml and gator suite among the files is run against the result. A summary goes to stderr.

The exit code is 1 if a policy is left, a test is broken, or an expected result differs.`,
		Example: `  vapmirror import kyverno/ > policies.yaml
  vapmirror import kyverno/ -o imported/
  vapmirror import --cluster --max-staleness 1h`,
		RunE: f.run,
	}
	command.Flags().BoolVar(&f.live, "cluster", false, "convert the policies that are installed")
	command.Flags().StringVarP(&f.folder, "output", "o", "", "a folder for the policies and their RuleTests, in place of stdout")
	command.Flags().StringVar(&f.options.MaxStaleness, "max-staleness", "", "the maxStaleness of each mirror, such as 1h; without it, a policy that looks something up is left")
	f.action = addChoice(command, "action", "", "", []string{"Deny", "Warn", "Audit"}, "what a failure does, in place of each source's action")
	addVersion(command, &f.version)
	f.kube = addKubeFlags(command)
	return command
}

func (f *importFlags) run(command *cobra.Command, paths []string) error {
	if f.options.MaxStaleness != "" {
		if span, err := time.ParseDuration(f.options.MaxStaleness); err != nil || span <= 0 {
			return errors.New("--max-staleness must be a span of time, such as 10m or 1h")
		}
	}
	documents, testFiles, err := f.read(command, paths)
	if err != nil {
		return err
	}
	f.options.Action = admissionv1.ValidationAction(f.action.value)
	result := importer.Convert(command.Context(), documents, f.options, cmp.Or(f.version.Minor, kinds.Newest))
	if len(result.Policies) == 0 {
		return errors.New("no policy of Kyverno or Gatekeeper was found")
	}
	if !f.live && len(result.Converted())+len(result.Left()) == 0 {
		return errors.New("there are only templates, and no Constraint that uses one")
	}
	result.Prove(command.Context(), testFiles)
	if f.folder != "" && f.folder != "-" {
		err = result.WriteFolder(f.folder)
	} else {
		err = result.Write(command.OutOrStdout())
	}
	if err != nil {
		return err
	}
	if err := result.WriteSummary(command.ErrOrStderr()); err != nil || result.IsComplete() {
		return err
	}
	return exitWith(report.ExitRejected)
}

func (f *importFlags) read(command *cobra.Command, paths []string) (documents []*manifest.Document, testFiles []string, err error) {
	if f.live == (len(paths) > 0) {
		return nil, nil, errors.New("give either --cluster or paths")
	}
	if !f.live {
		return importer.FromFiles(&manifest.Loader{Stdin: command.InOrStdin()}, paths)
	}
	live, err := f.kube.connect(command.Context())
	if err != nil {
		return nil, nil, err
	}
	if f.version.Minor, err = preflight.ChooseVersion(f.version.Minor, live); err != nil {
		return nil, nil, err
	}
	documents, err = importer.FromCluster(command.Context(), live)
	return documents, nil, err
}
