package auth

import (
	"context"
	"fmt"
	"net/http"

	"golang.org/x/net/http/httpguts"

	"github.com/vapmirror/vapmirror/internal/inventory/pollerr"
)

// HasToken reports whether the next request would use a token that an earlier one was granted.
func (c *Credentials) HasToken() bool { return c.tokens.bearer.Valid() || c.hasAWSCredentials() }

// ForgetToken makes the next request ask for a new token.
func (c *Credentials) ForgetToken() { c.tokens.bearer, c.tokens.aws = nil, nil }

// tokenClient follows no redirect. After a 307 it would send the credential in the request's body to wherever that points.
func tokenClient(transport http.RoundTripper) *http.Client {
	return &http.Client{Transport: limitedReplies{transport}, CheckRedirect: followNoRedirect}
}

const maxTokenReplyBytes = 1 << 20

type limitedReplies struct{ next http.RoundTripper }

func (l limitedReplies) RoundTrip(request *http.Request) (*http.Response, error) {
	response, err := l.next.RoundTrip(request)
	if err == nil {
		response.Body = http.MaxBytesReader(nil, response.Body, maxTokenReplyBytes)
	}
	return response, err
}

// addBearer adds the token of OAuth2 or of a GitHub App, and first asks for one if there is none.
func (c *Credentials) addBearer(ctx context.Context, header http.Header, transport http.RoundTripper) error {
	if !c.tokens.bearer.Valid() {
		field, ask := "oauth2", c.askOAuth2
		if c.source.Auth.GitHubApp != nil {
			field, ask = "githubApp", c.askGitHub
		}
		token, err := ask(ctx, tokenClient(transport))
		if err == nil && (token.AccessToken == "" || !httpguts.ValidHeaderFieldValue(token.AccessToken)) {
			err = noUsableToken()
		}
		if err != nil {
			return inField(field, err)
		}
		c.tokens.bearer = token
	}
	c.conceal(c.tokens.bearer.AccessToken)
	header.Set("Authorization", "Bearer "+c.tokens.bearer.AccessToken)
	return nil
}

func inField(field string, err error) error {
	return pollerr.New(pollerr.ReasonOf(err), fmt.Errorf("spec.source.auth.%s: %w", field, err))
}

func noUsableToken() error {
	return pollerr.Errorf(pollerr.AuthFailed, "the token endpoint's answer holds no usable token")
}

// refusedBy returns the error for a token service's status. code must be a word of our own, or empty.
func refusedBy(service string, status int, code string) error {
	reason, answer := pollerr.AuthFailed, pollerr.StatusText(status)
	if status == http.StatusTooManyRequests || status >= http.StatusInternalServerError {
		reason = pollerr.TokenUnavailable
	}
	if code != "" {
		answer += " (" + code + ")"
	}
	return pollerr.Errorf(reason, "%s answered %s", service, answer)
}

// unreachable returns the error for a request for a token that got no reply.
func unreachable(service string, err error) error {
	err = pollerr.FromNetwork(service, err)
	if pollerr.ReasonOf(err) == pollerr.Unreachable {
		return pollerr.New(pollerr.TokenUnavailable, err)
	}
	return err
}
