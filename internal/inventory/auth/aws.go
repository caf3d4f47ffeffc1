package auth

import (
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"io"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	signer "github.com/aws/aws-sdk-go-v2/aws/signer/v4"
	"github.com/aws/aws-sdk-go-v2/service/sts"
	"github.com/aws/smithy-go"
	"github.com/aws/smithy-go/encoding/httpbinding"
	smithyhttp "github.com/aws/smithy-go/transport/http"

	"github.com/vapmirror/vapmirror/internal/inventory/pollerr"
)

func (c *Credentials) hasAWSCredentials() bool {
	held := c.tokens.aws
	return held != nil && (!held.CanExpire || time.Until(held.Expires) > time.Minute)
}

// sendSigned signs a request for AWS, and sends it.
func (c *Credentials) sendSigned(request *http.Request, transport http.RoundTripper) (*http.Response, error) {
	ctx, settings := request.Context(), c.source.Auth.AWS
	if !c.hasAWSCredentials() {
		granted, err := c.askAWS(ctx, transport)
		if err != nil {
			return nil, inField("aws", err)
		}
		c.tokens.aws = &granted
	}
	c.conceal(c.tokens.aws.SecretAccessKey)
	c.conceal(c.tokens.aws.SessionToken)

	signed := request.Clone(ctx)
	// The signer writes the query again, without any parameter that Go can't parse. That could be the inventory's filter.
	signed.URL.RawQuery = strings.ReplaceAll(signed.URL.RawQuery, ";", "%3B")
	if _, err := url.ParseQuery(signed.URL.RawQuery); err != nil {
		return nil, pollerr.Errorf(pollerr.AuthFailed, "spec.source.auth.aws: the address's query can't be signed; write a %% as %%25")
	}
	var body []byte
	if request.Body != nil && request.Body != http.NoBody {
		body, _ = io.ReadAll(request.Body) // It is in memory.
		signed.Body = io.NopCloser(bytes.NewReader(body))
	}
	sum, service := sha256.Sum256(body), cmp.Or(settings.Service, "s3")
	digest, isS3 := hex.EncodeToString(sum[:]), service == "s3"
	if isS3 { // S3 checks the signature against its own spelling of the path, which escapes more than Go's.
		signed.URL.RawPath = httpbinding.EscapePath(signed.URL.Path, false)
		signed.Header.Set("X-Amz-Content-Sha256", digest)
	}
	sign := signer.NewSigner(func(options *signer.SignerOptions) { options.DisableURIPathEscaping = isS3 })
	if err := sign.SignHTTP(ctx, *c.tokens.aws, signed, digest, service, settings.Region, time.Now()); err != nil {
		return nil, pollerr.Errorf(pollerr.AuthFailed, "spec.source.auth.aws: the request can't be signed")
	}
	response, err := transport.RoundTrip(signed)
	if err == nil {
		response.Request = request // The signer respells the address, which would pass for a redirect.
	}
	return response, err
}

func (c *Credentials) askAWS(ctx context.Context, transport http.RoundTripper) (aws.Credentials, error) {
	settings := c.source.Auth.AWS
	if c.awsEnvironment != nil {
		credentials, err := c.awsEnvironment.AWSCredentials(ctx, settings.Region)
		if err != nil {
			return credentials, pollerr.New(pollerr.SecretUnavailable, err)
		}
		return credentials, nil
	}
	// The poll does the retrying, within its own time.
	client := sts.New(sts.Options{Region: settings.Region, BaseEndpoint: new(settings.TokenURL()), HTTPClient: tokenClient(transport), Retryer: aws.NopRetryer{}})
	answer, err := client.AssumeRoleWithWebIdentity(ctx, &sts.AssumeRoleWithWebIdentityInput{
		RoleArn: &settings.RoleARN, RoleSessionName: new("vapmirror"), WebIdentityToken: &c.proof,
	})
	if err != nil {
		return aws.Credentials{}, stsFailure(err)
	}
	granted := answer.Credentials
	if granted == nil || aws.ToString(granted.AccessKeyId) == "" || granted.SecretAccessKey == nil || granted.Expiration == nil {
		return aws.Credentials{}, noUsableToken()
	}
	return aws.Credentials{
		AccessKeyID: *granted.AccessKeyId, SecretAccessKey: *granted.SecretAccessKey, SessionToken: aws.ToString(granted.SessionToken),
		CanExpire: true, Expires: *granted.Expiration,
	}, nil
}

// STS gives the status 400 even to faults that pass by themselves.
var (
	passingSTSErrors = []string{"Throttling", "IDPCommunicationError"}
	lastingSTSErrors = []string{"AccessDenied", "InvalidIdentityToken", "ExpiredTokenException", "IDPRejectedClaim", "RegionDisabledException", "ValidationError"}
)

// stsFailure leaves out the SDK's text, which quotes the reply and the request's ID.
func stsFailure(err error) error {
	if failure, ok := errors.AsType[*url.Error](err); ok {
		return unreachable("STS", failure)
	}
	reply, ok := errors.AsType[*smithyhttp.ResponseError](err)
	if !ok || reply.HTTPStatusCode() < http.StatusMultipleChoices {
		return noUsableToken()
	}
	code := ""
	if refusal, ok := errors.AsType[smithy.APIError](err); ok {
		code = refusal.ErrorCode()
	}
	if known(code, passingSTSErrors) != "" {
		return pollerr.Errorf(pollerr.TokenUnavailable, "STS answered %s", code)
	}
	return refusedBy("STS", reply.HTTPStatusCode(), known(code, lastingSTSErrors))
}
