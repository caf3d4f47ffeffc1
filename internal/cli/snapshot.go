package cli

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/vapmirror/vapmirror/internal/input/cluster"
	"github.com/vapmirror/vapmirror/internal/report"
	"github.com/vapmirror/vapmirror/internal/util/outfile"
)

func newSnapshot() *cobra.Command {
	var kube *kubeFlags
	var name string
	var allObjects bool
	command := &cobra.Command{
		Use:   "snapshot [FILE]",
		Short: "Save what verdicts depend on, for a pipeline that has no credentials",
		Long: `Saves the served kinds, CRDs, namespaces, policies, bindings, params and what the admission plugins
read, to FILE or to stdout. Give the result to check or scan as --state. It needs get and list alone,
and never saves a Secret's values.`,
		Example: `  vapmirror snapshot snapshot.json
  vapmirror snapshot --objects | gzip > cluster.json.gz`,
		Args: cobra.MaximumNArgs(1),
		RunE: func(command *cobra.Command, args []string) error {
			if kube.namespace() != "" {
				return errors.New("a snapshot covers all namespaces; leave out -n")
			}
			if info, err := os.Stat(strings.Join(args, "")); err == nil && outfile.IsAmong(info, kube.files()) {
				return fmt.Errorf("%s is the kubeconfig, and the snapshot would replace it", args[0])
			}
			live, err := kube.connect(command.Context())
			if err != nil {
				return err
			}
			var captured cluster.Captured
			if err := outfile.Write(command.Context(), command.OutOrStdout(), strings.Join(args, ""), func(w io.Writer) error {
				captured, err = cluster.WriteSnapshot(command.Context(), w, live, cmp.Or(name, kube.contextName()), allObjects)
				return err
			}); err != nil {
				return err
			}
			if len(captured.Forbidden) > 0 {
				fmt.Fprintln(command.ErrOrStderr(), "Left out, since they may not be listed:", strings.Join(captured.Forbidden, ", "))
			}
			fmt.Fprintf(command.ErrOrStderr(), "Saved %s.\n", report.Count(captured.Objects, "object"))
			return nil
		},
	}
	command.Flags().BoolVar(&allObjects, "objects", false, "also save every other object, so that scan can use it and check can judge updates")
	addClusterName(command, &name)
	kube = addKubeFlags(command)
	return command
}
