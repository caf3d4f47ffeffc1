// Package auth turns a source's Secrets into credentials, and sends each only to the origins that its Secret names.
package auth

import (
	"context"

	"github.com/vapmirror/vapmirror/api/v1alpha1"
)

// Secrets resolves the references in a mirror's source.
type Secrets interface {
	// Value returns a value that the origins are about to get. It fails if one of them may not have it.
	Value(ctx context.Context, ref v1alpha1.SecretKeyRef, origins []string) ([]byte, error)
}
