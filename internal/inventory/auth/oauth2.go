package auth

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"

	"golang.org/x/net/http/httpguts"
	"golang.org/x/oauth2"
	"golang.org/x/oauth2/clientcredentials"

	"github.com/vapmirror/vapmirror/internal/inventory/pollerr"
)

// Authorize gets an OAuth2 token for Send, if the source uses one. It reports whether it reused an earlier token.
func (c *Credentials) Authorize(ctx context.Context, transport http.RoundTripper) (reused bool, err error) {
	if c.source.Auth == nil || c.source.Auth.OAuth2 == nil {
		return false, nil
	}
	reused = c.tokens.oauth2.Valid()
	if !reused {
		if c.tokens.oauth2, err = c.newToken(ctx, transport); err != nil {
			return false, fmt.Errorf("spec.source.auth.oauth2: %w", err)
		}
	}
	token := c.tokens.oauth2.AccessToken
	c.header.Set("Authorization", "Bearer "+token)
	c.conceal(token)
	return reused, nil
}

// ForgetToken makes the next Authorize ask for a new token.
func (c *Credentials) ForgetToken() { c.tokens.oauth2 = nil }

func (c *Credentials) newToken(ctx context.Context, transport http.RoundTripper) (*oauth2.Token, error) {
	grant := c.source.Auth.OAuth2
	config := clientcredentials.Config{
		TokenURL: grant.TokenURL, ClientID: grant.ClientID, ClientSecret: c.clientSecret,
		Scopes: grant.Scopes, EndpointParams: url.Values{},
	}
	for name, value := range grant.Parameters {
		config.EndpointParams.Set(name, value)
	}
	// Following a 307 would send the client secret, which may be in the request's body, to wherever it points.
	client := &http.Client{Transport: transport, CheckRedirect: followNoRedirect}
	token, err := config.Token(context.WithValue(ctx, oauth2.HTTPClient, client))

	if refusal, ok := errors.AsType[*oauth2.RetrieveError](err); ok {
		answer := pollerr.StatusText(refusal.Response.StatusCode)
		if slices.Contains(grantErrors, refusal.ErrorCode) {
			answer += " (" + refusal.ErrorCode + ")"
		}
		return nil, pollerr.Errorf(pollerr.AuthFailed, "the token endpoint answered %s", answer)
	}
	if _, ok := errors.AsType[*url.Error](err); ok {
		return nil, pollerr.FromNetwork("the token endpoint", err)
	}
	if err != nil || !httpguts.ValidHeaderFieldValue(token.AccessToken) {
		return nil, pollerr.Errorf(pollerr.AuthFailed, "the token endpoint's answer holds no usable token")
	}
	return token, nil
}

// grantErrors are the codes of RFC 6749. Any other text from the endpoint could hold anything.
var grantErrors = []string{"invalid_request", "invalid_client", "invalid_grant", "unauthorized_client", "unsupported_grant_type", "invalid_scope"}
