package auth

import (
	"context"
	"net/url"
	"testing"

	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/vapmirror/vapmirror/api/v1alpha1"
)

const token = "t0ken-value"

func secretNaming(origins string) *metav1.ObjectMeta {
	return &metav1.ObjectMeta{Namespace: "own", Name: "cmdb", Annotations: map[string]string{v1alpha1.OriginsAnnotation: origins}}
}

func checkURL(t *testing.T, annotation, address string) error {
	parsed, err := url.Parse(address)
	require.NoError(t, err)
	return CheckOrigins(secretNaming(annotation), []string{Origin(parsed)})
}

func TestWhatAnOriginCovers(t *testing.T) {
	for _, c := range []struct {
		annotation, address string
		allowed             bool
	}{
		{"https://wiki.example", "https://wiki.example/a?b", true},
		{"HTTPS://Wiki.example:443/", "https://wIki.example", true},
		{"https://a.example, https://b.example\nhttp://wiki.example", "http://wiki.example:80", true},
		{"https://[fd00::1]:8443", "https://[FD00::1]:8443", true},
		{"https://wiki.example:*", "https://wiki.example:8443", true},

		{"", "https://wiki.example", false},
		{"https://wiki.example", "http://wiki.example", false},
		{"https://wiki.example", "http://wiki.example:443", false},
		{"https://wiki.example", "https://wiki.example:8443", false},
		{"https://wiki.example", "https://a.wiki.example", false},
		{"https://wiki.example", "https://wiki.example.test", false},
		{"https://wiki.example", "https://wİki.example", false},
		{"https://wiki.example:*", "http://wiki.example:8443", false},
		{"https://wiki.example/api", "https://wiki.example/api", false},
		{"wiki.example", "https://wiki.example", false},
		{"*", "https://wiki.example", false},
		{"https://*.example", "https://wiki.example", false},
	} {
		require.Equal(t, c.allowed, checkURL(t, c.annotation, c.address) == nil, "%+v", c)
	}
}

func TestARefusalGivesTheCommand(t *testing.T) {
	require.EqualError(t, CheckOrigins(secretNaming("https://a.example"), []string{"https://b.example:443", "https://a.example:443", "http://c.example:81", "https://b.example:443"}),
		"the Secret own/cmdb may not go to https://b.example or http://c.example:81; if it is meant to go there, run: "+
			"kubectl annotate secret cmdb -n own --overwrite 'vapmirror.io/origins=https://a.example,https://b.example,http://c.example:81'")

	err := checkURL(t, "https://me:"+token+"@a.example", "https://a.example")
	require.ErrorContains(t, err, "has an entry that is not SCHEME://HOST[:PORT]")
	require.NotContains(t, err.Error(), token)

	// A mirror's editor writes the host, and someone with more rights pastes the command.
	for _, address := range []string{"https://a'$(id)'.example", "https://a.example,b.example"} {
		err := checkURL(t, "", address)
		require.ErrorContains(t, err, "can't name such a host")
		require.NotContains(t, err.Error(), "kubectl")
	}
}

// askedSecrets records the origins for which each Secret is asked.
type askedSecrets map[string][]string

func (a askedSecrets) Value(_ context.Context, ref v1alpha1.SecretKeyRef, origins []string) ([]byte, error) {
	a[ref.Name] = origins
	return []byte(token), nil
}

func (askedSecrets) Token(context.Context, Use) (string, error) {
	return "", ErrNoToken
}

func TestEachUseOfASecretNamesItsRecipients(t *testing.T) {
	const inventory, plain, login, proxy = "https://cmdb.example:443", "http://cmdb.example:80", "https://login.example:443", "https://proxy.example:3128"
	a, b := v1alpha1.SecretKeyRef{Name: "a"}, v1alpha1.SecretKeyRef{Name: "b"}
	basic, bearer, through := &v1alpha1.BasicAuth{PasswordRef: a}, &v1alpha1.Auth{SecretRef: &a}, &v1alpha1.Proxy{URL: proxy}
	oauth2 := func(tokenURL string) *v1alpha1.Auth {
		return &v1alpha1.Auth{OAuth2: &v1alpha1.OAuth2{TokenURL: tokenURL + "/token", ClientSecretRef: &a}}
	}
	type source = v1alpha1.Source
	for name, c := range map[string]struct {
		source source
		want   askedSecrets
	}{
		"bearer":                {source{URL: inventory, Auth: bearer}, askedSecrets{"a": {inventory}}},
		"header":                {source{URL: inventory, Auth: &v1alpha1.Auth{Headers: []v1alpha1.SecretHeader{{Name: "X", SecretRef: a}}}}, askedSecrets{"a": {inventory}}},
		"basic":                 {source{URL: inventory, Auth: &v1alpha1.Auth{Basic: basic}}, askedSecrets{"a": {inventory}}},
		"OAuth2, and its token": {source{URL: inventory, Auth: oauth2(login)}, askedSecrets{"a": {login, inventory}}},
		"registry":              {source{URL: inventory, Auth: &v1alpha1.Auth{Registry: &v1alpha1.RegistryAuth{Basic: basic}}}, askedSecrets{"a": {inventory}}},
		"registry with a realm": {source{URL: inventory, Auth: &v1alpha1.Auth{Registry: &v1alpha1.RegistryAuth{Basic: basic, TokenURL: login}}}, askedSecrets{"a": {login, inventory}}},
		"client certificate": {
			source{URL: inventory, TLS: v1alpha1.TLS{ClientCertificate: &v1alpha1.ClientCertificate{CertificateRef: a, KeyRef: b}}},
			askedSecrets{"a": {inventory}, "b": {inventory}},
		},
		"the proxy's password":        {source{URL: inventory, Proxy: &v1alpha1.Proxy{URL: proxy, Basic: basic}}, askedSecrets{"a": {proxy}}},
		"a tunnel":                    {source{URL: inventory, Auth: bearer, Proxy: through}, askedSecrets{"a": {inventory}}},
		"a tunnel under a chosen CA":  {source{URL: inventory, Auth: bearer, Proxy: through, TLS: v1alpha1.TLS{CARef: &b}}, askedSecrets{"a": {inventory, proxy}, "b": nil}},
		"plain HTTP through a proxy":  {source{URL: plain, Auth: bearer, Proxy: through}, askedSecrets{"a": {plain, proxy}}},
		"a plain token URL, likewise": {source{URL: inventory, Auth: oauth2(plain), Proxy: through}, askedSecrets{"a": {plain, inventory, proxy}}},
	} {
		asked := askedSecrets{}
		_, _ = Load(t.Context(), &c.source, asked) // The value is no certificate, which doesn't matter here.
		require.Equal(t, c.want, asked, name)
		require.Len(t, c.source.SecretRefs(), len(asked), name)
	}
}
