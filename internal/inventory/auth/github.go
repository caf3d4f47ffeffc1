package auth

import (
	"context"
	"encoding/json"
	"net/http"
	"net/url"
	"time"

	"github.com/go-jose/go-jose/v4"
	"github.com/go-jose/go-jose/v4/jwt"
	"golang.org/x/oauth2"

	"github.com/vapmirror/vapmirror/internal/inventory/pollerr"
)

// askGitHub gets an installation's token, with a token that the app signs for itself.
func (c *Credentials) askGitHub(ctx context.Context, client *http.Client) (*oauth2.Token, error) {
	app := c.source.Auth.GitHubApp
	assertion, err := c.signAsApp(app.AppID.String())
	if err != nil {
		return nil, pollerr.Errorf(pollerr.SecretUnavailable, "the private key can't sign")
	}
	c.conceal(assertion)
	address, _ := url.JoinPath(app.TokenURL(), "app/installations", app.InstallationID.String(), "access_tokens") // The source has been validated.
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, address, nil)
	if err != nil {
		return nil, unreachable("GitHub", err)
	}
	request.Header.Set("Accept", "application/vnd.github+json")
	request.Header.Set("Authorization", "Bearer "+assertion)
	response, err := client.Do(request)
	if err != nil {
		return nil, unreachable("GitHub", err)
	}
	defer response.Body.Close()

	var granted struct {
		Token     string    `json:"token"`
		ExpiresAt time.Time `json:"expires_at"`
	}
	switch status := response.StatusCode; {
	case pollerr.IsRateLimit(status, response.Header):
		return nil, pollerr.Errorf(pollerr.TokenUnavailable, "GitHub answered %s, for a rate limit", pollerr.StatusText(status))
	case status != http.StatusCreated:
		return nil, refusedBy("GitHub", status, "")
	case json.NewDecoder(response.Body).Decode(&granted) != nil:
		return nil, noUsableToken()
	}
	return &oauth2.Token{AccessToken: granted.Token, Expiry: granted.ExpiresAt}, nil
}

func (c *Credentials) signAsApp(id string) (string, error) {
	signer, err := jose.NewSigner(jose.SigningKey{Algorithm: jose.RS256, Key: c.appKey}, (&jose.SignerOptions{}).WithType("JWT"))
	if err != nil {
		return "", err
	}
	// GitHub allows ten minutes, by its own clock.
	now := time.Now()
	return jwt.Signed(signer).Claims(jwt.Claims{Issuer: id, IssuedAt: jwt.NewNumericDate(now.Add(-time.Minute)), Expiry: jwt.NewNumericDate(now.Add(5 * time.Minute))}).Serialize()
}
