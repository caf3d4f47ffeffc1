package sources

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/vapmirror/vapmirror/internal/inventory/pollerr"
	"github.com/vapmirror/vapmirror/test/harness"
)

func TestKubernetes(t *testing.T) {
	t.Parallel()
	c, err := harness.Start(t.Context(), harness.Options{})
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, c.Stop()) })

	t.Run("paged lists", func(t *testing.T) { testPagedLists(t, c) })
	t.Run("bad sources", func(t *testing.T) { testBadSources(t, c) })
	t.Run("the samples are valid", func(t *testing.T) {
		paths, err := filepath.Glob(filepath.Join(harness.Root(), "config/samples/sources/*.yaml"))
		require.NoError(t, err)
		require.NotEmpty(t, paths)
		for _, path := range paths {
			text, err := os.ReadFile(path)
			require.NoError(t, err)
			require.NoError(t, c.ApplyManifests(t.Context(), string(text))) // No controller runs, so nothing is polled.
		}
	})
}

func testPagedLists(t *testing.T, c *harness.Cluster) {
	want := entries{}
	for i := range 7 {
		name := fmt.Sprint("tenant-", i)
		want[name] = "{}"
		require.NoError(t, c.Create(t.Context(), &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: name, Labels: map[string]string{"example.com/tenant": ""}}}))
	}
	spec := sample(t, "kubernetes", strings.TrimSuffix(c.Config.Host, "/"))
	spec.Source.URL = strings.Replace(spec.Source.URL, "limit=500", "limit=2", 1)
	values := secrets{"ca.crt": string(c.Config.CAData), "tls.crt": string(c.Config.CertData), "tls.key": string(c.Config.KeyData)}
	reader := newReader(t, spec, values)
	confirms(t, reader, want)

	require.NoError(t, c.Delete(t.Context(), &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: "tenant-6"}}))
	delete(want, "tenant-6")
	confirms(t, reader, want)

	spec.Source.TLS.ClientCertificate = nil
	refuses(t, newReader(t, spec, values), pollerr.BadStatus, "answered 40")
	spec.Source.TLS.CARef = nil
	refuses(t, newReader(t, spec, values), pollerr.Unreachable, "spec.source.tls.caRef")
}

func testBadSources(t *testing.T, c *harness.Cluster) {
	const (
		secure = `url: "https://127.0.0.1:1/", `
		plain  = `url: "HTTP://127.0.0.1:1/", `
		ref    = `{name: a, key: b}`
		basic  = `basic: {username: me, passwordRef: ` + ref + `}`
	)
	for _, test := range []struct{ source, message string }{
		{secure + `csv: {skipRows: 1}`, "csv needs format: CSV"},
		{secure + `format: CSV, csv: {separator: ":"}`, "separator must be"},
		{secure + `format: CSV, csv: {separator: "\t"}`, ""},
		{secure + `body: "{}"`, "body needs method: POST"},
		{secure + `headers: [{name: X-Consul-Token, value: x}]`, "headers must not hold credentials"},
		{secure + `auth: {}`, "or leave auth out"},
		{secure + `auth: {secretRef: ` + ref + `, ` + basic + `}`, "at most one of secretRef"},
		{secure + `auth: {headers: [{name: authorization, secretRef: ` + ref + `}], ` + basic + `}`, "at most one of secretRef"},
		{plain + `auth: {` + basic + `}`, "allowPlainHTTP"},
		{plain + `allowPlainHTTP: true, auth: {` + basic + `}`, ""},
		{secure + `auth: {oauth2: {tokenURL: "http://127.0.0.1:1/", clientID: a, clientSecretRef: ` + ref + `}}`, "allowPlainHTTP"},
		{secure + `proxy: {url: "http://127.0.0.1:1", ` + basic + `}`, "allowPlainHTTP"},
		{secure + `proxy: {url: "http://me:pw@127.0.0.1:1"}`, "url must not hold credentials"},
		{plain + `tls: {clientCertificate: {certificateRef: ` + ref + `, keyRef: ` + ref + `}}`, "needs an https url"},
		{secure + `paging: {nextURL: body.next, offset: {parameter: o}}`, "at most one of nextURL"},
		{secure + `paging: {cursor: {next: body.next}}`, "exactly one of parameter and variable"},
		{secure + `paging: {cursor: {next: body.next, variable: after}}`, "needs a body"},
		{secure + `auth: {registry: {}}`, ""},
		{secure + `auth: {registry: {}, ` + basic + `}`, "registry sets the Authorization header itself"},
		{secure + `auth: {registry: {tokenURL: "https://me:pw@127.0.0.1:1"}}`, "tokenURL must not hold credentials"},
		{`oci: {reference: "r.example/a:b", file: a}, method: GET`, "one page"},
		{secure + `auth: {githubApp: {appID: 1, installationID: 3000000000, privateKeyRef: {name: a, key: b}}}`, "in quotes"},
		{secure + `auth: {aws: {roleARN: "arn:a", region: r, service: sts}}`, "Unsupported value"},
		{secure + `auth: {oauth2: {tokenURL: "https://a.example", clientID: c}}`, "exactly one of clientSecretRef"},
		{``, "exactly one of url, oci and kubernetes"},
		{secure + `kubernetes: {apiVersion: v1, kind: Node}`, "exactly one of url, oci and kubernetes"},
		{`kubernetes: {apiVersion: v1, kind: Node}, timeout: 10s`, ""},
		{`kubernetes: {apiVersion: v1, kind: Secret}`, "Secrets can't be a source"},
		{`kubernetes: {apiVersion: v1/../v1, kind: Secret}`, "should match"},
		{`kubernetes: {apiVersion: v1, kind: Node}, auth: {` + basic + `}`, "the other fields are for a url"},
	} {
		err := c.ApplyManifests(t.Context(), "apiVersion: vapmirror.io/v1alpha1\nkind: InventoryMirror\nmetadata: {name: bad}\nspec: {maxStaleness: 1m, source: {"+test.source+"}}")
		if test.message == "" {
			require.NoError(t, err, test.source)
		} else {
			require.ErrorContains(t, err, test.message, test.source)
		}
	}
}
