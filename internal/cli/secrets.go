package cli

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"github.com/vapmirror/vapmirror/api/v1alpha1"
)

const secretsHelp = `A Secret that the mirror names is read from the environment variable VAPMIRROR_SECRET_<NAME>_<KEY>, in
upper case with - and . as _, or else from the file <NAME>/<KEY> under --secrets-dir. No flag takes a
credential, since flags show in process lists and in build logs.`

// localSecrets stands in for a cluster's Secrets. They name no origins, since whoever gives them also chooses the mirror's file.
type localSecrets struct {
	directory string
}

func addSecretFlags(command *cobra.Command) *localSecrets {
	secrets := &localSecrets{}
	command.Flags().StringVar(&secrets.directory, "secrets-dir", "", "a folder that holds each Secret's values as NAME/KEY")
	return secrets
}

func (s *localSecrets) Value(_ context.Context, ref v1alpha1.SecretKeyRef, _ []string) ([]byte, error) {
	variable := strings.NewReplacer("-", "_", ".", "_").Replace(strings.ToUpper("VAPMIRROR_SECRET_" + ref.Name + "_" + ref.Key))
	if value, set := os.LookupEnv(variable); set {
		return []byte(value), nil
	}
	if s.directory == "" {
		return nil, fmt.Errorf("set %s, or put the value in %s/%s under --secrets-dir", variable, ref.Name, ref.Key)
	}
	return os.ReadFile(filepath.Join(s.directory, ref.Name, ref.Key))
}
