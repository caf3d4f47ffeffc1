package load

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/config"
	"github.com/aws/aws-sdk-go-v2/credentials/ec2rolecreds"
	"github.com/aws/aws-sdk-go-v2/credentials/endpointcreds"
	"github.com/aws/aws-sdk-go-v2/feature/ec2/imds"
	"github.com/aws/smithy-go/logging"
	smithyhttp "github.com/aws/smithy-go/transport/http"

	"github.com/vapmirror/vapmirror/internal/inventory/auth"
)

// tokenFilesVariable lists files as PATH lists folders.
const tokenFilesVariable = "VAPMIRROR_TOKEN_FILE" //nolint:gosec // It is the name of a variable.

// Token returns the token, among the files that the user named, that is for the audience. As in Value, the origins aren't checked.
func (s *Secrets) Token(_ context.Context, use auth.Use) (string, error) {
	audience := cmp.Or(use.Audience, auth.AWSAudience)
	for _, file := range filepath.SplitList(os.Getenv(tokenFilesVariable)) {
		content, err := os.ReadFile(file)
		if err != nil { // The name is left out, since the variable may have been set to the token itself.
			return "", fmt.Errorf("a file that %s names can't be read: %w", tokenFilesVariable, errors.Unwrap(err))
		}
		token := auth.Clean(content)
		audiences, err := auth.Audiences(token)
		if err != nil {
			return "", fmt.Errorf("%s: %w", file, err)
		}
		if slices.Contains(audiences, audience) {
			return token, nil
		}
	}
	return "", fmt.Errorf("%w for the audience %q; name a file that holds one in %s", auth.ErrNoToken, audience, tokenFilesVariable)
}

// AWSCredentials returns those of the AWS SDK's environment variables and files. It asks no metadata address.
func (s *Secrets) AWSCredentials(ctx context.Context, region string) (credentials aws.Credentials, err error) {
	settings, err := config.LoadDefaultConfig(ctx, config.WithDefaultRegion(region), config.WithLogger(logging.Nop{}),
		config.WithEC2IMDSClientEnableState(imds.ClientDisabled),
		config.WithEC2RoleCredentialOptions(func(options *ec2rolecreds.Options) {
			options.Client = imds.New(imds.Options{ClientEnableState: imds.ClientDisabled})
		}),
		config.WithEndpointCredentialOptions(func(options *endpointcreds.Options) {
			options.Retryer = aws.NopRetryer{}
			options.HTTPClient = smithyhttp.ClientDoFunc(func(*http.Request) (*http.Response, error) {
				return nil, errors.New("a container's metadata address is never asked")
			})
		}))
	if err == nil {
		credentials, err = settings.Credentials.Retrieve(ctx)
	}
	if err != nil {
		// What follows the cause may quote the output of a credential_process.
		cause, _, _ := strings.Cut(strings.TrimPrefix(err.Error(), "failed to refresh cached credentials, "), ":")
		return credentials, fmt.Errorf("the AWS SDK's environment and files give no credentials (%s), and %s has no token for %s", cause, tokenFilesVariable, auth.AWSAudience)
	}
	return credentials, nil
}
