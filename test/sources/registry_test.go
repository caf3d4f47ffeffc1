//go:build unix

package sources

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/sha256"
	"crypto/x509"
	"encoding/base64"
	"encoding/json"
	"encoding/pem"
	"fmt"
	"math/big"
	"net/http"
	"net/url"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"oras.land/oras-go/v2"
	"oras.land/oras-go/v2/registry/remote"
	"oras.land/oras-go/v2/registry/remote/auth"

	"github.com/vapmirror/vapmirror/internal/inventory/pollerr"
	"github.com/vapmirror/vapmirror/test/harness"
)

const registryConfig = `
version: 0.1
log: {level: error, accesslog: {disabled: true}}
storage: {inmemory: {}}
http: {addr: %q}
auth:
  token: {realm: %q, service: registry, issuer: test, rootcertbundle: %q}
`

const registryPassword = "only-for-this-test"

// tokenService is the part of a registry that its operator must supply. The user vapmirror may do anything, and
// anyone may pull acme/public.
type tokenService struct {
	t           *testing.T
	key         *ecdsa.PrivateKey
	certificate []byte
	// requests counts all of them, and passwords those that held one.
	requests, passwords atomic.Int64
}

func newTokenService(t *testing.T) *tokenService {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	require.NoError(t, err)
	template := &x509.Certificate{SerialNumber: big.NewInt(1), NotAfter: time.Now().Add(time.Hour), IsCA: true, BasicConstraintsValid: true}
	certificate, err := x509.CreateCertificate(rand.Reader, template, template, &key.PublicKey, key)
	require.NoError(t, err)
	return &tokenService{t: t, key: key, certificate: certificate}
}

func (s *tokenService) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	s.requests.Add(1)
	user, password, signedIn := r.BasicAuth()
	if signedIn {
		if s.passwords.Add(1); user != "vapmirror" || password != registryPassword {
			w.WriteHeader(http.StatusUnauthorized)
			return
		}
	}
	access := []map[string]any{}
	for _, scope := range r.URL.Query()["scope"] {
		if parts := strings.Split(scope, ":"); signedIn || scope == "repository:acme/public:pull" {
			access = append(access, map[string]any{"type": parts[0], "name": parts[1], "actions": strings.Split(parts[2], ",")})
		}
	}
	fmt.Fprintf(w, `{"token":%q}`, s.sign(map[string]any{"iss": "test", "aud": "registry", "exp": time.Now().Add(time.Hour).Unix(), "access": access}))
}

// sign returns a JSON Web Token.
func (s *tokenService) sign(claims map[string]any) string {
	encode := func(value any) string {
		text, err := json.Marshal(value)
		assert.NoError(s.t, err)
		return base64.RawURLEncoding.EncodeToString(text)
	}
	text := encode(map[string]any{"typ": "JWT", "alg": "ES256", "x5c": [][]byte{s.certificate}}) + "." + encode(claims)
	digest := sha256.Sum256([]byte(text))
	first, second, err := ecdsa.Sign(rand.Reader, s.key, digest[:])
	assert.NoError(s.t, err)
	return text + "." + base64.RawURLEncoding.EncodeToString(append(first.FillBytes(make([]byte, 32)), second.FillBytes(make([]byte, 32))...))
}

func openRepository(t *testing.T, reference string) *remote.Repository {
	repository, err := remote.NewRepository(reference)
	require.NoError(t, err)
	repository.PlainHTTP = true
	repository.Client = &auth.Client{Credential: auth.StaticCredential(repository.Reference.Registry, auth.Credential{Username: "vapmirror", Password: registryPassword})}
	return repository
}

func pushTags(t *testing.T, reference string, tags ...string) {
	repository := openRepository(t, reference)
	require.NoError(t, harness.Eventually(t.Context(), func() error { // The registry may still be starting.
		manifest, err := oras.PackManifest(t.Context(), repository, oras.PackManifestVersion1_0, "application/vnd.example", oras.PackManifestOptions{})
		if err == nil {
			_, err = oras.TagN(t.Context(), repository, manifest.Digest.String(), tags, oras.DefaultTagNOptions)
		}
		return err
	}))
}

func startRegistry(t *testing.T) (host, realm string, tokens *tokenService) {
	registry, tokens := findProgram(t, "docker-registry"), newTokenService(t)
	host, realm = fmt.Sprint("127.0.0.1:", freePorts(t, 1)[0]), serve(t, tokens)+"/token"
	bundle := registry.writeFile(t, "issuer.pem", string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: tokens.certificate})))
	registry.start(t, "serve", registry.writeFile(t, "config.yaml", fmt.Sprintf(registryConfig, host, realm, bundle)))
	return host, realm, tokens
}

func TestRealRegistry(t *testing.T) {
	t.Parallel()
	host, realm, tokens := startRegistry(t)
	pushTags(t, host+"/acme/app", "1.0.0", "v1.1.0", "latest", "sha256-0123.sig")
	pushTags(t, host+"/acme/public", "2.0.0")

	spec, values := sample(t, "oci-tags", "http://"+host), secrets{"password": registryPassword}
	passwords := tokens.passwords.Load()
	address, _ := url.Parse(realm)
	refuses(t, newReader(t, spec, values), pollerr.AuthFailed, address.Host+`"; if that is right, set tokenURL`)
	require.Equal(t, passwords, tokens.passwords.Load(), "the password went to a place that only the challenge named")

	spec.Source.Auth.Registry.TokenURL = realm
	reader, want := newReader(t, spec, values), entries{"registry.example.com/acme/app:1.0.0": "{}", "registry.example.com/acme/app:v1.1.0": "{}"}
	confirms(t, reader, want)
	pushTags(t, host+"/acme/app", "1.2.0")
	want["registry.example.com/acme/app:1.2.0"] = "{}"
	requests := tokens.requests.Load()
	confirms(t, reader, want)
	require.Equal(t, requests, tokens.requests.Load(), "the token is used again")

	values["password"] = "revoked"
	refuses(t, reader, pollerr.AuthFailed, "the token service answered 401")

	spec.Source.Auth.Registry.Basic, spec.Source.Auth.Registry.TokenURL = nil, ""
	refuses(t, newReader(t, spec, nil), pollerr.BadStatus, "401")
	spec.Source.URL = strings.Replace(spec.Source.URL, "acme/app", "acme/public", 1)
	confirms(t, newReader(t, spec, nil), entries{"registry.example.com/acme/public:2.0.0": "{}"})
}
