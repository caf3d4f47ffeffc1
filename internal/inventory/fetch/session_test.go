package fetch

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/vapmirror/vapmirror/api/v1alpha1"
	"github.com/vapmirror/vapmirror/internal/inventory/auth"
	"github.com/vapmirror/vapmirror/internal/inventory/pollerr"
)

func granting(tokenURL string) func(*source) {
	return func(s *source) {
		s.Auth = &v1alpha1.Auth{OAuth2: &v1alpha1.OAuth2{
			TokenURL: tokenURL, ClientID: "me", ClientSecretRef: &inventoryRef, Scopes: []string{"read"}, Parameters: map[string]string{"audience": "cmdb"},
		}}
	}
}

func TestHeadersStayAtTheOrigin(t *testing.T) {
	echo := func(w http.ResponseWriter, r *http.Request) {
		_, password, _ := r.BasicAuth()
		fmt.Fprintf(w, "%s|%s|%s", password, r.Header.Get("X-Key"), r.Header.Get("X-Tenant"))
	}
	for location, want := range map[string]string{"/2": token + "|Key " + token + "|a", serve(t, echo): "||"} {
		require.Equal(t, want, read(t, newClient(t, serve(t, pages(status(302, location), echo)), func(s *source) {
			s.Headers = []v1alpha1.Header{{Name: "X-Tenant", Value: "a"}}
			s.Auth = &v1alpha1.Auth{
				Basic:   &v1alpha1.BasicAuth{Username: "me", PasswordRef: inventoryRef},
				Headers: []v1alpha1.SecretHeader{{Name: "X-Key", Scheme: "Key", SecretRef: inventoryRef}},
			}
		})))
	}
}

func TestOAuth2(t *testing.T) {
	issued, lifetime, valid := 0, 3600, ""
	endpoint := serve(t, func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		if _, secret, _ := r.BasicAuth(); secret == "" || secret == "wrong" || r.FormValue("scope")+r.FormValue("audience") != "readcmdb" {
			w.WriteHeader(http.StatusUnauthorized)
			fmt.Fprint(w, `{"error":"invalid_client","error_description":"private"}`)
			return
		}
		issued++
		valid = fmt.Sprint("access-", issued)
		fmt.Fprintf(w, `{"access_token":%q,"expires_in":%d}`, valid, lifetime)
	})
	address := serve(t, func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Authorization") != "Bearer "+valid {
			w.WriteHeader(http.StatusUnauthorized)
		}
		fmt.Fprintf(w, "%d", issued)
	})
	client := newClient(t, address, granting(endpoint))
	require.Equal(t, "1", read(t, client))
	require.Equal(t, "1", read(t, client), "cached")
	valid = "revoked"
	require.Equal(t, "2", read(t, client))
	client.secrets, lifetime = secrets{"inventory": "rotated"}, 1
	require.Equal(t, "3", read(t, client))
	require.Equal(t, "4", read(t, client), "about to expire")
	client.secrets = secrets{"inventory": "wrong"}
	require.Equal(t, "AuthFailed: spec.source.auth.oauth2: the token endpoint answered 401 Unauthorized (invalid_client)", read(t, client))

	require.Contains(t, read(t, newClient(t, address, granting(serve(t, status(307, endpoint))))), "answered 307")
	require.Contains(t, read(t, newClient(t, address, granting(serve(t, sending("<html>"))))), "no usable token")
}

func TestTLS(t *testing.T) {
	serveTLS := func(handler http.HandlerFunc) *httptest.Server {
		server := httptest.NewUnstartedServer(handler)
		server.TLS = &tls.Config{ClientAuth: tls.RequestClientCert}
		server.StartTLS()
		t.Cleanup(server.Close)
		return server
	}
	count := func(w http.ResponseWriter, r *http.Request) { fmt.Fprintf(w, "%d", len(r.TLS.PeerCertificates)) }
	other := serveTLS(count)
	key, err := x509.MarshalPKCS8PrivateKey(other.TLS.Certificates[0].PrivateKey)
	require.NoError(t, err)
	values := secrets{
		"crt": string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: other.Certificate().Raw})),
		"key": string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key})),
	}
	for location, want := range map[string]string{
		"/2": "1", other.URL: "0",
		serve(t, sending(`["a"]`)): "Unsafe: the inventory redirects from https to http, which is refused",
	} {
		client := newClient(t, serveTLS(pages(status(302, location), count)).URL, func(s *source) {
			s.Auth = nil
			s.TLS = v1alpha1.TLS{CARef: &v1alpha1.SecretKeyRef{Name: "crt"}, ClientCertificate: &v1alpha1.ClientCertificate{
				CertificateRef: v1alpha1.SecretKeyRef{Name: "crt"}, KeyRef: v1alpha1.SecretKeyRef{Name: "key"},
			}}
			require.Len(t, s.SecretRefs(), 3)
		})
		client.secrets = values
		require.Equal(t, want, read(t, client))
	}
}

func TestProxy(t *testing.T) {
	target := serve(t, sending(`["direct"]`))
	proxy := serve(t, func(w http.ResponseWriter, r *http.Request) {
		fmt.Fprintf(w, "%s %.5s", auth.Origin(r.URL), r.Header.Get("Proxy-Authorization"))
	})
	require.Equal(t, target+" Basic", read(t, newClient(t, target, func(s *source) {
		s.Proxy = &v1alpha1.Proxy{URL: proxy, Basic: &v1alpha1.BasicAuth{Username: "me", PasswordRef: inventoryRef}}
	})))
}

func TestARedirectKeepsThePOST(t *testing.T) {
	echo := func(w http.ResponseWriter, r *http.Request) { _, _ = io.Copy(w, r.Body) }
	for code, want := range map[int]string{307: "^a$", 302: "drop its body"} {
		require.Regexp(t, want, read(t, newClient(t, serve(t, pages(status(code, "/2"), echo)), func(s *source) {
			s.Method, s.Body = http.MethodPost, "a"
		})))
	}
}

func TestUnsafeSpecs(t *testing.T) {
	const plain = "http://127.0.0.1:1"
	for want, edit := range map[string]func(*source){
		"spec.source.url: credentials would":  func(s *source) { s.URL = plain },
		"oauth2.tokenURL: credentials would":  granting(plain),
		"proxy.url: credentials would":        func(s *source) { s.Proxy = &v1alpha1.Proxy{URL: plain, Basic: &v1alpha1.BasicAuth{}} },
		"spec.source.headers: Range can't be": func(s *source) { s.Headers = []v1alpha1.Header{{Name: "range"}} },
	} {
		s := newSource("https://127.0.0.1:1", edit)
		s.AllowPlainHTTP = false
		_, err := NewClient(s, nil, time.Hour)
		require.ErrorContains(t, err, want)
		require.Equal(t, pollerr.InvalidSpec, pollerr.ReasonOf(err))
	}
}

// annotatedSecret has a value under any name, and holds it to the origins of an annotation.
type annotatedSecret string

func (a annotatedSecret) Value(_ context.Context, _ v1alpha1.SecretKeyRef, origins []string) ([]byte, error) {
	return []byte(token), auth.CheckOrigins(&metav1.ObjectMeta{Namespace: "own", Name: "cmdb", Annotations: map[string]string{v1alpha1.OriginsAnnotation: string(a)}}, origins)
}

func (annotatedSecret) Token(context.Context, auth.Use) (string, error) {
	return "", auth.ErrNoToken
}

func TestATokenStopsWhenItsSecretNoLongerNamesTheInventory(t *testing.T) {
	var requests atomic.Int64
	endpoint := serve(t, func(w http.ResponseWriter, _ *http.Request) {
		requests.Add(1)
		w.Header().Set("Content-Type", "application/json")
		fmt.Fprint(w, `{"access_token":"access","expires_in":3600}`)
	})
	address := serve(t, func(w http.ResponseWriter, _ *http.Request) {
		requests.Add(1)
		fmt.Fprint(w, `["a"]`)
	})
	client := newClient(t, address, granting(endpoint))
	client.secrets = annotatedSecret(endpoint + "," + address)
	require.Equal(t, `["a"]`, read(t, client))

	client.secrets = annotatedSecret(endpoint)
	require.Contains(t, read(t, client), "SecretUnavailable: spec.source.auth.oauth2.clientSecretRef: the Secret own/cmdb may not go to "+address)
	require.EqualValues(t, 2, requests.Load())
}
