// Package auth turns a source's Secrets and the process's identity into credentials, and sends each only to the origins
// that were named for it.
package auth

import (
	"context"
	"errors"

	"github.com/aws/aws-sdk-go-v2/aws"

	"github.com/vapmirror/vapmirror/api/v1alpha1"
)

// Secrets resolves the references in a mirror's source.
type Secrets interface {
	// Value returns a value that the origins are about to get. It fails if one of them may not have it.
	Value(ctx context.Context, ref v1alpha1.SecretKeyRef, origins []string) ([]byte, error)
	// Token returns a token of the process's own identity. It fails if that use of it isn't allowed.
	Token(ctx context.Context, use Use) (string, error)
}

// Use is what a mirror wants a token for. It has either an Audience or the Role of AWS that the token is to assume.
type Use struct {
	Audience, Role string
	// Origins get the token, or what it is exchanged for.
	Origins []string
}

// AWSAudience is the audience that AWS expects, unless it was told another.
const AWSAudience = "sts.amazonaws.com"

// ErrNoToken says that Secrets has no token for a use.
var ErrNoToken = errors.New("there is no token")

// AWSEnvironment is Secrets that may have credentials for AWS when they have no token, as a pipeline may.
type AWSEnvironment interface {
	AWSCredentials(ctx context.Context, region string) (aws.Credentials, error)
}
