package inventory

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

// authorize sets the OAuth2 token, if the source uses one, and reports whether an earlier request got that token.
func (s *session) authorize(ctx context.Context) (reused bool, err error) {
	if s.source.Auth == nil || s.source.Auth.OAuth2 == nil {
		return false, nil
	}
	if reused = s.cache.token.Valid(); !reused {
		if s.cache.token, err = s.newToken(ctx); err != nil {
			return false, fmt.Errorf("spec.source.auth.oauth2: %w", err)
		}
	}
	token := s.cache.token.AccessToken
	s.credentials.header.Set("Authorization", "Bearer "+token)
	s.credentials.conceal(token)
	return reused, nil
}

func (s *session) newToken(ctx context.Context) (*oauth2.Token, error) {
	grant := s.source.Auth.OAuth2
	config := clientcredentials.Config{
		TokenURL: grant.TokenURL, ClientID: grant.ClientID, ClientSecret: s.credentials.clientSecret,
		Scopes: grant.Scopes, EndpointParams: url.Values{},
	}
	for name, value := range grant.Parameters {
		config.EndpointParams.Set(name, value)
	}
	// A 307 would carry the secret in the form to wherever it points.
	client := &http.Client{Transport: s.transports, CheckRedirect: followNoRedirect}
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
