package cli

import (
	"github.com/spf13/cobra"

	"github.com/vapmirror/vapmirror/internal/preflight/load"
)

const secretsHelp = `A Secret that the mirror names is read from the environment variable VAPMIRROR_SECRET_<NAME>_<KEY>, in
upper case with - and . as _, or else from the file <NAME>/<KEY> under --secrets-dir. No flag takes a
credential, since flags show in process lists and in build logs.

In place of the controller's service account, VAPMIRROR_TOKEN_FILE names files with a token each, parted as in PATH.
For auth.aws with no such token, the AWS SDK's environment variables and files give the credentials.`

func addSecretFlags(command *cobra.Command) *load.Secrets {
	secrets := &load.Secrets{}
	command.Flags().StringVar(&secrets.Folder, "secrets-dir", "", "a folder that holds each Secret's values as NAME/KEY")
	return secrets
}
