package inventory

import (
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/vapmirror/vapmirror/api/v1alpha1"
	"github.com/vapmirror/vapmirror/internal/inventory/auth"
	"github.com/vapmirror/vapmirror/internal/inventory/pollerr"
)

var inventoryRef = v1alpha1.SecretKeyRef{Name: "inventory", Key: "token"}

func granting(tokenURL string) func(*spec) {
	return func(s *spec) {
		s.Source.Auth = &v1alpha1.Auth{OAuth2: &v1alpha1.OAuth2{
			TokenURL: tokenURL, ClientID: "me", ClientSecretRef: inventoryRef, Scopes: []string{"read"}, Parameters: map[string]string{"audience": "cmdb"},
		}}
	}
}

func TestHeadersStayAtTheOrigin(t *testing.T) {
	echo := func(w http.ResponseWriter, r *http.Request) {
		_, password, _ := r.BasicAuth()
		fmt.Fprintf(w, `["%s|%s|%s"]`, password, r.Header.Get("X-Key"), r.Header.Get("X-Tenant"))
	}
	for location, want := range map[string]string{"/2": token + "|Key " + token + "|a", serve(t, echo): "||"} {
		require.Equal(t, want, read(t, newReader(t, serve(t, pages(status(302, location), echo)), func(s *spec) {
			s.Source.Headers = []v1alpha1.Header{{Name: "X-Tenant", Value: "a"}}
			s.Source.Auth = &v1alpha1.Auth{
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
		fmt.Fprintf(w, "[%d]", issued)
	})
	reader := newReader(t, address, granting(endpoint))
	require.Equal(t, "1", read(t, reader))
	require.Equal(t, "1", read(t, reader), "cached")
	valid = "revoked"
	require.Equal(t, "2", read(t, reader))
	reader.secrets, lifetime = secrets{"inventory": "rotated"}, 1
	require.Equal(t, "3", read(t, reader))
	require.Equal(t, "4", read(t, reader), "about to expire")
	reader.secrets = secrets{"inventory": "wrong"}
	require.Equal(t, "AuthFailed: page 1: spec.source.auth.oauth2: the token endpoint answered 401 Unauthorized (invalid_client)", read(t, reader))

	require.Contains(t, read(t, newReader(t, address, granting(serve(t, status(307, endpoint))))), "answered 307")
	require.Contains(t, read(t, newReader(t, address, granting(serve(t, page("<html>"))))), "no usable token")
}

func TestTLS(t *testing.T) {
	serveTLS := func(handler http.HandlerFunc) *httptest.Server {
		server := httptest.NewUnstartedServer(handler)
		server.TLS = &tls.Config{ClientAuth: tls.RequestClientCert}
		server.StartTLS()
		t.Cleanup(server.Close)
		return server
	}
	count := func(w http.ResponseWriter, r *http.Request) { fmt.Fprintf(w, "[%d]", len(r.TLS.PeerCertificates)) }
	other := serveTLS(count)
	key, err := x509.MarshalPKCS8PrivateKey(other.TLS.Certificates[0].PrivateKey)
	require.NoError(t, err)
	values := secrets{
		"crt": string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: other.Certificate().Raw})),
		"key": string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key})),
	}
	for location, want := range map[string]string{
		"/2": "1", other.URL: "0",
		serve(t, page(`["a"]`)): "Unsafe: page 1: the inventory redirects from https to http, which is refused",
	} {
		reader := newReader(t, serveTLS(pages(status(302, location), count)).URL, func(s *spec) {
			s.Source.Auth = nil
			s.Source.TLS = v1alpha1.TLS{CARef: &v1alpha1.SecretKeyRef{Name: "crt"}, ClientCertificate: &v1alpha1.ClientCertificate{
				CertificateRef: v1alpha1.SecretKeyRef{Name: "crt"}, KeyRef: v1alpha1.SecretKeyRef{Name: "key"},
			}}
			require.Len(t, s.Source.SecretRefs(), 3)
		})
		reader.secrets = values
		require.Equal(t, want, read(t, reader))
	}
}

func TestProxy(t *testing.T) {
	target := serve(t, page(`["direct"]`))
	proxy := serve(t, func(w http.ResponseWriter, r *http.Request) {
		fmt.Fprintf(w, `["%s %.5s"]`, auth.Origin(r.URL), r.Header.Get("Proxy-Authorization"))
	})
	require.Equal(t, target+" Basic", read(t, newReader(t, target, func(s *spec) {
		s.Source.Proxy = &v1alpha1.Proxy{URL: proxy, Basic: &v1alpha1.BasicAuth{Username: "me", PasswordRef: inventoryRef}}
	})))
}

func TestARedirectKeepsThePOST(t *testing.T) {
	echo := func(w http.ResponseWriter, r *http.Request) { _, _ = io.Copy(w, r.Body) }
	for code, want := range map[int]string{307: "^a$", 302: "drop its body"} {
		require.Regexp(t, want, read(t, newReader(t, serve(t, pages(status(code, "/2"), echo)), func(s *spec) {
			s.Source.Method, s.Source.Body = http.MethodPost, `["a"]`
		})))
	}
}

func TestUnsafeSpecs(t *testing.T) {
	const plain = "http://127.0.0.1:1"
	for want, edit := range map[string]func(*spec){
		"spec.source.url: credentials would":  func(s *spec) { s.Source.URL = plain },
		"oauth2.tokenURL: credentials would":  granting(plain),
		"proxy.url: credentials would":        func(s *spec) { s.Source.Proxy = &v1alpha1.Proxy{URL: plain, Basic: &v1alpha1.BasicAuth{}} },
		"spec.source.headers: Range can't be": func(s *spec) { s.Source.Headers = []v1alpha1.Header{{Name: "range"}} },
		"spec.source.body: must be a JSON":    func(s *spec) { s.Source.Paging.Cursor = &v1alpha1.Cursor{Variable: "after"} },
	} {
		s := newSpec("https://127.0.0.1:1", edit)
		s.Source.AllowPlainHTTP = false
		_, err := NewReader(s, nil)
		require.ErrorContains(t, err, want)
		require.Equal(t, pollerr.InvalidSpec, pollerr.ReasonOf(err))
	}
}
