package cli

import (
	"errors"
	"fmt"
	"os"
	"slices"

	"github.com/spf13/cobra"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/vapmirror/vapmirror/internal/input/manifest"
	"github.com/vapmirror/vapmirror/internal/oncall"
	"github.com/vapmirror/vapmirror/internal/oncall/keyreport"
)

type explainFlags struct {
	*oncallFlags
	format   *choice
	files    []string
	tracing  *traceFlag
	question keyreport.Question
}

func newExplain() *cobra.Command {
	var f explainFlags
	command := &cobra.Command{
		Use:   "explain (KIND/NAME | PATH... | -)",
		Short: "Say why an object's keys are allowed or refused",
		Long: `Gives, for each lookup that applies to an object, each key, the entry that decided or the nearest, and why it
is refused. A stored object is judged as if you created it now, and a manifest as if you applied it. Nothing is written.

A refused change, such as kubectl set image, leaves the stored object with its old keys. Ask about the new one with --key.

It needs the role vapmirror-on-call, or else vapmirror-explainer and the right to view the object's namespace.`,
		Example: `  vapmirror explain deployment/web -n shop
  vapmirror explain deployment/web -n shop --key registry.example/web:2
  vapmirror explain web.yaml
  helm template . | vapmirror explain -`,
		RunE: f.run,
	}
	command.Flags().StringArrayVarP(&f.files, "filename", "f", nil, "a file or folder of manifests, even if its name looks like KIND/NAME; repeatable")
	command.Flags().StringArrayVar(&f.question.Keys, "key", nil, "a key to look up in place of the stored object's own, such as a new image; repeatable")
	command.Flags().StringVar(&f.question.Mirror, "mirror", "", "the mirror to ask about --key, if the object is looked up in several")
	f.tracing = addTrace(command)
	f.oncallFlags, f.format = addOncallFlags(command), addTextOrJSON(command)
	command.ValidArgsFunction = f.completeObjects(cobra.ShellCompDirectiveDefault)
	return command
}

func (f *explainFlags) run(command *cobra.Command, args []string) error {
	if len(args)+len(f.files) == 0 {
		return errors.New("name an object as KIND/NAME, a file, or - for stdin")
	}
	if f.question.Mirror != "" && len(f.question.Keys) == 0 {
		return errors.New("--mirror needs --key")
	}
	explanation, err := f.explain(command, args)
	if apierrors.IsForbidden(err) {
		return errors.Join(err, errors.New(keyreport.RoleAdvice))
	} else if err != nil {
		return err
	}
	if err := writeTextOrJSON(command, f.format, explanation, explanation.WriteText); err != nil {
		return err
	}
	return exitWith(explanation.ExitCode)
}

func (f *explainFlags) explain(command *cobra.Command, args []string) (*keyreport.Explanation, error) {
	client, err := f.client()
	if err != nil {
		return nil, err
	}
	target, stored, err := f.storedTarget(client, args)
	if err != nil {
		return nil, err
	}
	if !stored && len(f.question.Keys) > 0 {
		return nil, errors.New("--key needs an object as KIND/NAME; for a manifest, write the key in it")
	}
	var documents []*manifest.Document
	if !stored {
		if documents, err = (&manifest.Loader{Stdin: command.InOrStdin()}).LoadValid(slices.Concat(f.files, args)...); err != nil {
			return nil, err
		}
		if len(documents) == 0 {
			return nil, errors.New("no manifests were found in the input")
		}
	}
	f.question.Tracing, f.question.ReadMirror = f.tracing.level(), client.Mirror
	explainer, err := f.explainer(command, client, f.question)
	if err != nil {
		return nil, err
	}
	if stored {
		return explainer.Stored(command.Context(), target)
	}
	return explainer.Manifests(command.Context(), documents)
}

// storedTarget returns the object that the arguments name as KIND/NAME, if they aren't paths. An argument that could
// be either is an error.
func (f *explainFlags) storedTarget(client *oncall.Client, args []string) (target oncall.Target, stored bool, err error) {
	for _, argument := range args {
		_, statErr := os.Lstat(argument)
		isPath := argument == manifest.Stdin || statErr == nil
		target, err = f.target(client, argument)
		switch {
		case errors.Is(err, oncall.ErrNoTarget) && isPath:
		case errors.Is(err, oncall.ErrNoTarget):
			return target, false, fmt.Errorf("there is no file %q, and %w", argument, err)
		case err != nil:
			return target, false, err
		case isPath:
			return target, false, fmt.Errorf("%q could be a path or an object; write ./%[1]s for the path, or %s/%s for the object", argument, target.Resource.Kind+"."+target.Resource.Group, target.Name)
		case len(args)+len(f.files) > 1:
			return target, false, errors.New("name either one object, or files")
		default:
			return target, true, nil
		}
	}
	return target, false, nil
}

func (f *oncallFlags) explainer(command *cobra.Command, client *oncall.Client, question keyreport.Question) (*keyreport.Explainer, error) {
	who, err := client.User(command.Context())
	if err != nil {
		return nil, err
	}
	namespace, _, err := f.kube.loader().Namespace()
	if err != nil {
		return nil, err
	}
	live, err := f.kube.connect(command.Context())
	if err != nil {
		return nil, err
	}
	return keyreport.New(command.Context(), live, who, namespace, suggestions(command), question)
}
