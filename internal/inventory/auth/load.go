package auth

import (
	"cmp"
	"context"
	"crypto/rsa"
	"crypto/tls"
	"crypto/x509"
	"encoding/base64"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"

	"golang.org/x/net/http/httpguts"
	"k8s.io/client-go/util/keyutil"
	registryauth "oras.land/oras-go/v2/registry/remote/auth"

	"github.com/vapmirror/vapmirror/api/v1alpha1"
	"github.com/vapmirror/vapmirror/internal/inventory/pollerr"
)

// secretLoader reads the Secrets of one source. It keeps the first error, so that its callers needn't check each value.
type secretLoader struct {
	Credentials
	secrets Secrets
	err     error
}

// Load reads all of a source's Secrets, before any request is made. It asks for each value with the origins that will get it.
func Load(ctx context.Context, source *v1alpha1.Source, secrets Secrets) (*Credentials, error) {
	l := secretLoader{Credentials: Credentials{source: source, header: http.Header{}, tokens: &Tokens{}}, secrets: secrets}
	if source.Auth != nil {
		l.loadAuth(ctx, source.Auth)
	}
	l.loadTLS(ctx, source.TLS)
	if proxy := source.Proxy; proxy != nil && proxy.Basic != nil {
		password := l.line(ctx, "proxy.basic.passwordRef", proxy.Basic.PasswordRef, l.recipients(proxy.URL))
		l.ProxyUser = url.UserPassword(proxy.Basic.Username, password)
	}
	return &l.Credentials, l.err
}

// recipients returns the origins that can read a credential which is sent to the addresses. An empty address is skipped.
//
// The source's proxy is among them if it carries plain HTTP, and also if the source names its own CA, whose key would
// let the proxy pose as the inventory. A proxy in the environment is the administrator's, and is trusted.
func (l *secretLoader) recipients(addresses ...string) (origins []string) {
	proxyCanRead := l.source.TLS.CARef != nil
	for _, text := range addresses {
		if text != "" {
			address, _ := url.Parse(text) // The source has been validated.
			origins = append(origins, Origin(address))
			proxyCanRead = proxyCanRead || address.Scheme == "http"
		}
	}
	if l.source.Proxy != nil && proxyCanRead {
		proxy, _ := url.Parse(l.source.Proxy.URL)
		origins = append(origins, Origin(proxy))
	}
	return origins
}

func (l *secretLoader) loadAuth(ctx context.Context, settings *v1alpha1.Auth) {
	inventory := l.recipients(l.source.URL)
	if settings.SecretRef != nil {
		l.header.Set("Authorization", "Bearer "+l.line(ctx, "auth.secretRef", *settings.SecretRef, inventory))
	}
	for i, header := range settings.Headers {
		value := l.line(ctx, fmt.Sprintf("auth.headers[%d].secretRef", i), header.SecretRef, inventory)
		l.header.Set(string(header.Name), strings.TrimSpace(header.Scheme+" "+value))
	}
	if basic := settings.Basic; basic != nil {
		password := l.line(ctx, "auth.basic.passwordRef", basic.PasswordRef, inventory)
		pair := base64.StdEncoding.EncodeToString([]byte(basic.Username + ":" + password))
		l.header.Set("Authorization", "Basic "+pair)
		l.values = append(l.values, pair)
	}
	if own := settings.ServiceAccountToken; own != nil {
		l.header.Set("Authorization", "Bearer "+l.token(ctx, "auth.serviceAccountToken", Use{Audience: own.Audience, Origins: inventory}))
	}
	// A token is as good as what it was given for, so each of the rest must also name the inventory, which gets the token.
	if grant := settings.OAuth2; grant != nil {
		l.loadOAuth2(ctx, grant, l.recipients(grant.TokenURL, l.source.URL))
	}
	if role := settings.AWS; role != nil {
		l.loadAWS(ctx, Use{Role: role.RoleARN, Origins: l.recipients(role.TokenURL(), l.source.URL)})
	}
	if app := settings.GitHubApp; app != nil {
		const field = "auth.githubApp.privateKeyRef"
		key, _ := keyutil.ParsePrivateKeyPEM([]byte(l.text(ctx, field, app.PrivateKeyRef, l.recipients(app.TokenURL(), l.source.URL))))
		l.appKey, _ = key.(*rsa.PrivateKey)
		if l.appKey == nil {
			l.fail(field, "the value is no RSA private key in PEM")
		}
	}
	if registry := settings.Registry; registry != nil && registry.Basic != nil {
		password := l.line(ctx, "auth.registry.basic.passwordRef", registry.Basic.PasswordRef, l.recipients(registry.TokenURL, l.source.URL))
		l.registry = registryauth.Credential{Username: registry.Basic.Username, Password: password}
	}
}

func (l *secretLoader) loadOAuth2(ctx context.Context, grant *v1alpha1.OAuth2, origins []string) {
	if own := cmp.Or(grant.ClientAssertion, grant.TokenExchange); own != nil {
		l.proof = l.token(ctx, "auth.oauth2", Use{Audience: own.Audience, Origins: origins})
	} else {
		l.proof = l.line(ctx, "auth.oauth2.clientSecretRef", *grant.ClientSecretRef, origins)
	}
}

func (l *secretLoader) loadAWS(ctx context.Context, use Use) {
	if environment, has := l.secrets.(AWSEnvironment); has {
		if _, err := l.secrets.Token(ctx, use); errors.Is(err, ErrNoToken) {
			l.awsEnvironment = environment
			return
		}
	}
	l.proof = l.token(ctx, "auth.aws", use)
}

func (l *secretLoader) token(ctx context.Context, field string, use Use) string {
	token, err := l.secrets.Token(ctx, use)
	if err != nil && pollerr.ReasonOf(err) == pollerr.InvalidSpec {
		l.err = cmp.Or(l.err, pollerr.Errorf(pollerr.InvalidSpec, "spec.source.%s: %w", field, err))
	} else if err != nil {
		l.fail(field, err.Error())
	}
	l.conceal(token)
	return token
}

func (l *secretLoader) loadTLS(ctx context.Context, settings v1alpha1.TLS) {
	if settings.CARef != nil {
		var err error
		if l.Roots, err = x509.SystemCertPool(); err != nil {
			l.Roots = x509.NewCertPool()
		}
		authorities := l.text(ctx, "tls.caRef", *settings.CARef, nil) // They are sent to nobody.
		if !l.Roots.AppendCertsFromPEM([]byte(authorities)) {
			l.fail("tls.caRef", "the value holds no PEM certificate")
		}
	}
	if pair := settings.ClientCertificate; pair != nil {
		// The key never leaves the controller, so a proxy gets nothing that it could use.
		address, _ := url.Parse(l.source.URL)
		inventory := []string{Origin(address)}
		chain := l.text(ctx, "tls.clientCertificate.certificateRef", pair.CertificateRef, inventory)
		key := l.text(ctx, "tls.clientCertificate.keyRef", pair.KeyRef, inventory)
		certificate, err := tls.X509KeyPair([]byte(chain), []byte(key))
		if err != nil {
			l.fail("tls.clientCertificate", "the values are not a PEM certificate and its key")
		}
		l.Certificates = []tls.Certificate{certificate}
	}
}

func (l *secretLoader) text(ctx context.Context, field string, ref v1alpha1.SecretKeyRef, origins []string) string {
	value, err := l.secrets.Value(ctx, ref, origins)
	if err != nil {
		l.fail(field, err.Error())
	}
	text := Clean(value)
	l.values = append(l.values, text)
	return text
}

// Clean returns a credential as it was meant. One saved by an editor or by echo ends in a newline, and may have a byte
// order mark or a zero-width space.
func Clean(value []byte) string {
	return strings.TrimSpace(strings.Trim(strings.TrimSpace(string(value)), "\ufeff\u200b"))
}

func (l *secretLoader) line(ctx context.Context, field string, ref v1alpha1.SecretKeyRef, origins []string) string {
	text := l.text(ctx, field, ref, origins)
	if text == "" || !httpguts.ValidHeaderFieldValue(text) {
		l.fail(field, "the value is empty or is not one line of text")
	}
	return text
}

func (l *secretLoader) fail(field, problem string) {
	l.err = cmp.Or(l.err, pollerr.Errorf(pollerr.SecretUnavailable, "spec.source.%s: %s", field, problem))
}
