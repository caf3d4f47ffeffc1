package auth

import (
	"context"
	"errors"
	"net/http"
	"net/url"
	"slices"

	"golang.org/x/oauth2"
	"golang.org/x/oauth2/clientcredentials"
)

func (c *Credentials) askOAuth2(ctx context.Context, client *http.Client) (*oauth2.Token, error) {
	grant, form := c.source.Auth.OAuth2, url.Values{}
	for name, value := range grant.Parameters {
		form.Set(name, value)
	}
	config := clientcredentials.Config{TokenURL: grant.TokenURL, ClientID: grant.ClientID, Scopes: grant.Scopes, EndpointParams: form, AuthStyle: oauth2.AuthStyleInParams}
	switch {
	case grant.ClientAssertion != nil: // RFC 7523
		form.Set("client_assertion_type", "urn:ietf:params:oauth:client-assertion-type:jwt-bearer")
		form.Set("client_assertion", c.proof)
	case grant.TokenExchange != nil: // RFC 8693
		form.Set("grant_type", "urn:ietf:params:oauth:grant-type:token-exchange")
		form.Set("requested_token_type", "urn:ietf:params:oauth:token-type:access_token")
		form.Set("subject_token_type", "urn:ietf:params:oauth:token-type:jwt")
		form.Set("subject_token", c.proof)
	default:
		config.ClientSecret, config.AuthStyle = c.proof, oauth2.AuthStyleAutoDetect
	}
	token, err := config.Token(context.WithValue(ctx, oauth2.HTTPClient, client))

	if refusal, ok := errors.AsType[*oauth2.RetrieveError](err); ok {
		return nil, refusedBy("the token endpoint", refusal.Response.StatusCode, known(refusal.ErrorCode, grantErrors))
	}
	if _, ok := errors.AsType[*url.Error](err); ok {
		return nil, unreachable("the token endpoint", err)
	}
	if err != nil {
		return nil, noUsableToken()
	}
	return token, nil
}

// grantErrors are the codes of RFC 6749 and RFC 8693.
var grantErrors = []string{"invalid_request", "invalid_client", "invalid_grant", "unauthorized_client", "unsupported_grant_type", "invalid_scope", "invalid_target"}

// known returns a code if it is among those listed. Any other text from a service could hold anything.
func known(code string, codes []string) string {
	if slices.Contains(codes, code) {
		return code
	}
	return ""
}
