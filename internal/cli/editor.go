package cli

import (
	"fmt"
	"strings"

	"github.com/spf13/cobra"
	apiextensions "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"

	"github.com/vapmirror/vapmirror/internal/config"
	"github.com/vapmirror/vapmirror/internal/report"
	"github.com/vapmirror/vapmirror/internal/starter"
)

func newSchemas() *cobra.Command {
	return &cobra.Command{
		Use:   "schemas [FOLDER]",
		Short: "Write the JSON Schemas of rules, tests, waivers, mirrors and .vapmirror.yaml, for an editor",
		Long: `Writes this release's schemas into FOLDER, which defaults to ` + starter.SchemasFolder + `, in place of any earlier ones.
An editor with the YAML language server then completes and checks a file that starts with a line such as:

  # yaml-language-server: $schema=` + starter.SchemasFolder + `/splitrule.json`,
		Args: cobra.MaximumNArgs(1),
		RunE: func(command *cobra.Command, args []string) error {
			folder := append(args, starter.SchemasFolder)[0]
			written, err := starter.WriteSchemas(folder)
			if err != nil {
				return err
			}
			_, err = fmt.Fprintf(command.OutOrStdout(), "Wrote %s in %s.\n", strings.Join(written, ", "), report.Printable(folder))
			return err
		},
	}
}

// ConfigSchema returns the JSON Schema of .vapmirror.yaml, whose keys are check's flags.
func ConfigSchema() apiextensions.JSONSchemaProps {
	return config.Schema(newCheck().Flags(), connectionFlags())
}
