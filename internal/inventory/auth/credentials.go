package auth

import (
	"crypto/rsa"
	"crypto/sha256"
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"golang.org/x/oauth2"
	registryauth "oras.land/oras-go/v2/registry/remote/auth"

	"github.com/vapmirror/vapmirror/api/v1alpha1"
	"github.com/vapmirror/vapmirror/internal/inventory/pollerr"
)

// Credentials are a source's Secrets as one poll uses them.
type Credentials struct {
	// Roots, Certificates and ProxyUser are for the poll's connections. Each is nil if the source has none.
	Roots        *x509.CertPool
	Certificates []tls.Certificate
	ProxyUser    *url.Userinfo

	source *v1alpha1.Source
	header http.Header
	// proof is what a token service is shown: a client's secret, or a token of the process's own.
	proof  string
	appKey *rsa.PrivateKey
	// awsEnvironment is set if there is no token to assume a role with.
	awsEnvironment AWSEnvironment
	registry       registryauth.Credential
	tokens         *Tokens
	// values are the Secrets' contents, and what was derived from them.
	values []string
}

// Tokens holds the tokens that one poll was granted, so that the next needn't ask again. The zero value has none.
type Tokens struct {
	// grantedFor is a digest of the Secrets for which the tokens were granted.
	grantedFor [sha256.Size]byte
	bearer     *oauth2.Token
	aws        *aws.Credentials
	registry   registryauth.Cache
}

// UseTokens takes over the tokens of earlier polls, and keeps new ones in the same place. Call it before the first request.
// If a Secret has changed since the last call, it drops the tokens and returns true.
func (c *Credentials) UseTokens(tokens *Tokens) (changed bool) {
	digest := sha256.Sum256(fmt.Appendf(nil, "%q", c.values))
	changed = digest != tokens.grantedFor
	if changed {
		*tokens = Tokens{grantedFor: digest}
	}
	c.tokens = tokens
	return changed
}

// Send adds the credentials to a request, after asking for any token that it needs, and sends it.
// The request must be for the source's own origin.
func (c *Credentials) Send(request *http.Request, transport http.RoundTripper) (*http.Response, error) {
	maps.Copy(request.Header, c.header)
	switch settings := c.source.Auth; {
	case settings == nil:
	case settings.Registry != nil:
		return c.askRegistry(request, transport)
	case settings.AWS != nil:
		return c.sendSigned(request, transport)
	case settings.OAuth2 != nil || settings.GitHubApp != nil:
		if err := c.addBearer(request.Context(), request.Header, transport); err != nil {
			return nil, err
		}
	}
	return transport.RoundTrip(request)
}

// followNoRedirect is the CheckRedirect of a client that leaves redirects to its caller.
func followNoRedirect(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }

// conceal adds a token that was granted during the poll to what Redact removes.
func (c *Credentials) conceal(token string) {
	if token != "" && !slices.Contains(c.values, token) {
		c.values = append(c.values, token)
	}
}

// Redact removes credentials from an error. An inventory may echo one in something that the error quotes, such as a key.
func (c *Credentials) Redact(err error) error {
	message := err.Error()
	// The longest value is replaced first, in case it contains a shorter one.
	for _, value := range slices.SortedFunc(slices.Values(c.values), func(a, b string) int { return len(b) - len(a) }) {
		quoted := strconv.Quote(value)
		message = strings.NewReplacer(value, "[redacted]", quoted[1:len(quoted)-1], "[redacted]").Replace(message)
	}
	return pollerr.Errorf(pollerr.ReasonOf(err), "%s", message)
}
