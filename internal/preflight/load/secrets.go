package load

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/vapmirror/vapmirror/api/v1alpha1"
)

// Secrets stands in for a cluster's Secrets, with environment variables and files.
type Secrets struct {
	// Folder, if set, holds each value as NAME/KEY.
	Folder string
}

// Value returns one value of a Secret. Unlike the controller, it doesn't check the origins that the value may be sent to:
// whoever supplies the value also chooses the mirror's file, and so its URL.
func (s *Secrets) Value(_ context.Context, ref v1alpha1.SecretKeyRef, _ []string) ([]byte, error) {
	variable := strings.NewReplacer("-", "_", ".", "_").Replace(strings.ToUpper("VAPMIRROR_SECRET_" + ref.Name + "_" + ref.Key))
	if value, set := os.LookupEnv(variable); set {
		return []byte(value), nil
	}
	if s.Folder == "" {
		return nil, fmt.Errorf("set %s, or put the value in %s/%s under --secrets-dir", variable, ref.Name, ref.Key)
	}
	return os.ReadFile(filepath.Join(s.Folder, ref.Name, ref.Key))
}
