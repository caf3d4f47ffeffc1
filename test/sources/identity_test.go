package sources

import (
	"context"
	"crypto/rand"
	"crypto/rsa"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"net/http"
	"net/url"
	"sync/atomic"
	"testing"
	"time"

	"github.com/go-jose/go-jose/v4"
	"github.com/go-jose/go-jose/v4/jwt"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/oauth2/google/externalaccount"

	"github.com/vapmirror/vapmirror/internal/inventory/pollerr"
)

var repositories = entries{"shop": "{}", "pay": "{}"}

func repositoriesFile() string {
	return fmt.Sprintf(`{"built": %q, "repositories": ["shop", "pay"]}`, time.Now().Format(time.RFC3339))
}

func grantsTo(t *testing.T, want url.Values) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		if !assert.NoError(t, r.ParseForm()) || !assert.Equal(t, want, r.PostForm) || !assert.Empty(t, r.Header.Get("Authorization")) {
			w.WriteHeader(http.StatusBadRequest)
			return
		}
		ok(`{"access_token": "granted", "token_type": "Bearer", "expires_in": 3599}`, "Content-Type", "application/json")(w, r)
	}
}

// The form is that of Microsoft's "access token request with a federated credential".
func TestAzureBlob(t *testing.T) {
	mux := http.NewServeMux()
	spec := sample(t, "azure-blob", serve(t, mux))
	spec.Source.Auth.OAuth2.Scopes = []string{"https://storage.azure.com/.default"}
	mux.Handle("POST /{tenant}/oauth2/v2.0/token", grantsTo(t, url.Values{
		"grant_type": {"client_credentials"}, "client_id": {"11111111-1111-1111-1111-111111111111"}, "scope": {"https://storage.azure.com/.default"},
		"client_assertion_type": {"urn:ietf:params:oauth:client-assertion-type:jwt-bearer"}, "client_assertion": {"own-token"},
	}))
	mux.HandleFunc("GET /platform/repositories.json", func(w http.ResponseWriter, r *http.Request) {
		assert.GreaterOrEqual(t, r.Header.Get("X-Ms-Version"), "2017-11-09")
		pages{"": ok(repositoriesFile(), "Content-Type", "application/octet-stream")}.by("", "Authorization", "Bearer granted")(w, r)
	})
	confirms(t, newReader(t, spec, secrets{"api://AzureADTokenExchange": "own-token"}), repositories)
}

type subjectToken string

func (s subjectToken) SubjectToken(context.Context, externalaccount.SupplierOptions) (string, error) {
	return string(s), nil
}

func TestGoogleCloudStorageIsAskedAsGooglesClientAsks(t *testing.T) {
	mux := http.NewServeMux()
	spec := sample(t, "google-cloud-storage", serve(t, mux))
	grant := spec.Source.Auth.OAuth2

	theirs := make(chan url.Values, 1)
	source, err := externalaccount.NewTokenSource(t.Context(), externalaccount.Config{
		Audience: grant.Parameters["audience"], Scopes: grant.Scopes, SubjectTokenType: "urn:ietf:params:oauth:token-type:jwt", SubjectTokenSupplier: subjectToken("own-token"),
		TokenURL: serve(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			assert.NoError(t, r.ParseForm())
			theirs <- r.PostForm
			grantsTo(t, r.PostForm)(w, r)
		})),
	})
	require.NoError(t, err)
	_, err = source.Token()
	require.NoError(t, err)

	mux.Handle("POST /v1/token", grantsTo(t, <-theirs))
	mux.Handle("GET /repositories.json", pages{"": ok(repositoriesFile())}.by("", "Authorization", "Bearer granted"))
	confirms(t, newReader(t, spec, secrets{grant.TokenExchange.Audience: "own-token"}), repositories)
}

func rsaKey(t *testing.T) (*rsa.PrivateKey, string) {
	key, err := rsa.GenerateKey(rand.Reader, 2048)
	require.NoError(t, err)
	return key, string(pem.EncodeToMemory(&pem.Block{Type: "RSA PRIVATE KEY", Bytes: x509.MarshalPKCS1PrivateKey(key)}))
}

// The checks are those of GitHub's "Generating a JSON Web Token for a GitHub App".
func TestGitHubApp(t *testing.T) {
	key, keyText := rsaKey(t)
	var grants, failures atomic.Int64
	mux := http.NewServeMux()
	mux.HandleFunc("POST /app/installations/7654321/access_tokens", func(w http.ResponseWriter, r *http.Request) {
		var claims jwt.Claims
		parsed, err := jwt.ParseSigned(r.Header.Get("Authorization")[len("Bearer "):], []jose.SignatureAlgorithm{jose.RS256})
		switch {
		case failures.Add(-1) >= 0:
			w.WriteHeader(http.StatusBadGateway)
		case err != nil || parsed.Claims(&key.PublicKey, &claims) != nil || claims.ValidateWithLeeway(jwt.Expected{Issuer: "123456"}, 0) != nil ||
			time.Until(claims.Expiry.Time()) > 10*time.Minute:
			w.WriteHeader(http.StatusUnauthorized)
		default:
			grants.Add(1)
			answer(http.StatusCreated, fmt.Sprintf(`{"token": "ghs_granted", "expires_at": %q}`, time.Now().Add(time.Hour).Format(time.RFC3339)))(w, r)
		}
	})
	mux.HandleFunc("GET /repos/example/platform/contents/lists/repositories.yaml", func(w http.ResponseWriter, r *http.Request) {
		assert.Equal(t, "application/vnd.github.raw+json", r.Header.Get("Accept"))
		pages{"main": ok("repositories: [shop, pay]")}.by("ref", "Authorization", "Bearer ghs_granted")(w, r)
	})
	server := serve(t, mux)
	spec, values := sample(t, "github-file", server), secrets{"private-key": keyText}
	spec.Source.Auth.GitHubApp.APIURL = server
	reader := newReader(t, spec, values)

	failures.Store(100)
	refuses(t, reader, pollerr.TokenUnavailable, "githubApp: GitHub answered 502")
	failures.Store(2)
	confirms(t, reader, repositories)
	confirms(t, reader, repositories)
	require.EqualValues(t, 1, grants.Load(), "the token is used again")

	_, values["private-key"] = rsaKey(t)
	refuses(t, reader, pollerr.AuthFailed, "GitHub answered 401")
	values["private-key"] = "ghp_a-token"
	refuses(t, reader, pollerr.SecretUnavailable, "no RSA private key")
}

func TestFailuresOfSTS(t *testing.T) {
	refusal := func(status int, code string) http.HandlerFunc {
		return answer(status, "<ErrorResponse><Error><Code>"+code+"</Code><Message>own-token</Message></Error></ErrorResponse>")
	}
	for text, c := range map[string]struct {
		sts      http.HandlerFunc
		reason   pollerr.Reason
		requests int64
	}{
		"STS answered 403 Forbidden (AccessDenied)":    {refusal(403, "AccessDenied"), pollerr.AuthFailed, 1},
		"STS answered 400 Bad Request":                 {refusal(400, "own-token"), pollerr.AuthFailed, 1},
		"STS answered Throttling":                      {refusal(400, "Throttling"), pollerr.TokenUnavailable, 3},
		"STS answered 503 Service Unavailable":         {answer(503, "<html>"), pollerr.TokenUnavailable, 3},
		"STS answered 307 Temporary Redirect":          {answer(307, "", "Location", "/elsewhere"), pollerr.AuthFailed, 1},
		"STS can't be reached: the connection was clo": {func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) }, pollerr.TokenUnavailable, 3},
		"holds no usable token":                        {ok("<html></html>"), pollerr.AuthFailed, 1},
	} {
		var requests atomic.Int64
		server := serve(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			requests.Add(1)
			c.sts(w, r)
		}))
		spec := sample(t, "s3", server)
		spec.Source.Auth.AWS.STSURL = server
		_, err := newReader(t, spec, secrets{spec.Source.Auth.AWS.RoleARN: "own-token"}).Read(t.Context())
		require.ErrorContains(t, err, text)
		require.Equal(t, c.reason, pollerr.ReasonOf(err), text)
		require.Equal(t, c.requests, requests.Load(), text)
		require.NotContains(t, err.Error(), "own-token")
	}
}

func TestSigningKeepsTheWholeQuery(t *testing.T) {
	server := serve(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Method == http.MethodPost {
			serveAnything(w, r, "")
			return
		}
		assert.Contains(t, r.Header.Get("Authorization"), "/eu-west-1/execute-api/aws4_request")
		assert.Equal(t, "env==prod;approved==true", r.URL.Query().Get("filter"))
		ok(repositoriesFile())(w, r)
	}))
	spec := sample(t, "s3", server)
	signing := spec.Source.Auth.AWS
	values := secrets{signing.RoleARN: "own-token"}
	spec.Source.URL, signing.STSURL, signing.Service = server+"/list?filter=env==prod;approved==true", server, "execute-api"
	confirms(t, newReader(t, spec, values), repositories)
	spec.Source.URL = server + "/list?share=100%"
	refuses(t, newReader(t, spec, values), pollerr.AuthFailed, "query can't be signed")
}
