//go:build unix

package sources

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	signer "github.com/aws/aws-sdk-go-v2/aws/signer/v4"
	"github.com/aws/smithy-go/encoding/httpbinding"
	"github.com/go-jose/go-jose/v4"
	"github.com/go-jose/go-jose/v4/jwt"
	"github.com/stretchr/testify/require"
	authenticationv1 "k8s.io/api/authentication/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/discovery"

	"github.com/vapmirror/vapmirror/internal/inventory"
	"github.com/vapmirror/vapmirror/internal/inventory/pollerr"
	"github.com/vapmirror/vapmirror/internal/preflight/load"
	"github.com/vapmirror/vapmirror/test/harness"
)

const (
	role      = "arn:aws:iam::111122223333:role/vapmirror"
	s3Users   = `{"identities": [{"name": "admin", "credentials": [{"accessKey": "admin", "secretKey": "only-for-this-test"}], "actions": ["Admin"]}]}`
	s3Trusted = `{
  "sts": {"issuer": "test", "tokenDuration": "1h", "maxSessionLength": "1h", "signingKey": "b25seS1mb3ItdGhpcy10ZXN0LW9ubHktZm9yLXRoaXMtdGVzdA=="},
  "providers": [{"name": "cluster", "type": "oidc", "enabled": true, "config": {"issuer": %q, "clientId": "sts.amazonaws.com", "jwksUri": %q}}],
  "policy": {"defaultEffect": "Deny"},
  "policies": [{"name": "read", "document": {"Version": "2012-10-17", "Statement": [{"Effect": "Allow", "Action": ["s3:GetObject"], "Resource": ["arn:aws:s3:::lists/public/*"]}]}}],
  "roles": [{"roleName": "vapmirror", "roleArn": "` + role + `", "attachedPolicies": ["read"], "trustPolicy": {"Version": "2012-10-17", "Statement": [
    {"Effect": "Allow", "Principal": {"Federated": "*"}, "Action": ["sts:AssumeRoleWithWebIdentity"]}]}}]
}`
)

// startS3 starts an S3 server whose STS trusts the cluster's tokens, and returns its address.
func startS3(t *testing.T, weed *program, c *harness.Cluster, token string) string {
	keys, err := discovery.NewDiscoveryClientForConfigOrDie(c.Config).RESTClient().Get().AbsPath("/openid/v1/jwks").SetHeader("Accept", "*/*").DoRaw(t.Context())
	require.NoError(t, err)
	parsed, err := jwt.ParseSigned(token, []jose.SignatureAlgorithm{jose.RS256, jose.ES256})
	require.NoError(t, err)
	var claims jwt.Claims
	require.NoError(t, parsed.UnsafeClaimsWithoutVerification(&claims))

	args := []string{
		"server", "-ip=127.0.0.1", "-dir=" + weed.home, "-master.volumeSizeLimitMB=8", "-volume.minFreeSpace=1MiB", "-master.telemetry=false", "-s3", "-s3.port.iceberg=0",
		"-filer.localSocket=" + filepath.Join(weed.home, "filer.sock"), "-s3.localSocket=" + filepath.Join(weed.home, "s3.sock"),
		"-s3.config=" + weed.writeFile(t, "users.json", s3Users),
		"-s3.iam.config=" + weed.writeFile(t, "iam.json", fmt.Sprintf(s3Trusted, claims.Issuer, serve(t, ok(string(keys))))),
	}
	ports := freePorts(t, 8)
	for i, part := range []string{"s3", "master", "volume", "filer"} {
		args = append(args, fmt.Sprintf("-%s.port=%d", part, ports[2*i]), fmt.Sprintf("-%s.port.grpc=%d", part, ports[2*i+1]))
	}
	weed.start(t, args...)
	return fmt.Sprint("http://127.0.0.1:", ports[0])
}

func put(t *testing.T, server, path, body string) {
	require.NoError(t, harness.Eventually(t.Context(), func() error { // The server may still be starting.
		request, err := http.NewRequestWithContext(t.Context(), http.MethodPut, server+httpbinding.EscapePath(path, false), strings.NewReader(body))
		require.NoError(t, err)
		request.Header.Set("X-Amz-Content-Sha256", "UNSIGNED-PAYLOAD")
		require.NoError(t, signer.NewSigner(func(o *signer.SignerOptions) { o.DisableURIPathEscaping = true }).SignHTTP(t.Context(),
			aws.Credentials{AccessKeyID: "admin", SecretAccessKey: "only-for-this-test"}, request, "UNSIGNED-PAYLOAD", "s3", "eu-west-1", time.Now()))
		response, err := http.DefaultClient.Do(request)
		if err != nil {
			return err
		}
		defer response.Body.Close()
		if response.StatusCode != http.StatusOK {
			return fmt.Errorf("PUT %s: %s", path, response.Status)
		}
		return nil
	}))
}

func TestRealS3(t *testing.T) {
	weed := findProgram(t, "weed")
	c, err := harness.Start(t.Context(), harness.Options{})
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, c.Stop()) })
	account := &corev1.ServiceAccount{ObjectMeta: metav1.ObjectMeta{Namespace: "default", Name: "controller"}}
	require.NoError(t, c.Create(t.Context(), account))
	issue := func(audience string) string {
		request := &authenticationv1.TokenRequest{Spec: authenticationv1.TokenRequestSpec{Audiences: []string{audience}}}
		require.NoError(t, c.SubResource("token").Create(t.Context(), account, request))
		return request.Status.Token
	}
	token := issue("sts.amazonaws.com")
	server := startS3(t, weed, c, token)
	// S3 escapes these characters in a signature, and Go doesn't in an address.
	const odd = "/lists/public/day=2027-03-24/all (v2)+new.json"
	put(t, server, "/lists", "")
	put(t, server, odd, repositoriesFile())
	put(t, server, "/lists/private.json", repositoriesFile())

	spec := sample(t, "s3", server)
	spec.Source.URL, spec.Source.Auth.AWS.STSURL = server+strings.ReplaceAll(odd, " ", "%20"), server
	reader := newReader(t, spec, secrets{role: token})
	confirms(t, reader, repositories)
	confirms(t, reader, repositories)
	put(t, server, odd, strings.Replace(repositoriesFile(), `"shop", `, "", 1))
	confirms(t, reader, entries{"pay": "{}"})
	refuses(t, newReader(t, spec, secrets{role: issue("another")}), pollerr.AuthFailed, "STS answered")

	// A pipeline has a token file, or else the SDK's environment.
	home := t.TempDir()
	for _, variable := range os.Environ() {
		if name, _, _ := strings.Cut(variable, "="); strings.HasPrefix(name, "AWS_") {
			t.Setenv(name, "")
		}
	}
	t.Setenv("AWS_CONFIG_FILE", filepath.Join(home, "config"))
	t.Setenv("AWS_SHARED_CREDENTIALS_FILE", filepath.Join(home, "credentials"))
	pipeline := func() *inventory.Reader {
		reader, err := inventory.NewReader(spec, &load.Secrets{})
		require.NoError(t, err)
		return reader
	}
	refuses(t, pipeline(), pollerr.SecretUnavailable, "give no credentials")
	t.Setenv("AWS_CONTAINER_CREDENTIALS_FULL_URI", serve(t, http.HandlerFunc(func(http.ResponseWriter, *http.Request) { t.Error("a container's credentials were asked for") })))
	refuses(t, pipeline(), pollerr.SecretUnavailable, "give no credentials")
	t.Setenv("AWS_ACCESS_KEY_ID", "admin")
	t.Setenv("AWS_SECRET_ACCESS_KEY", "only-for-this-test")
	confirms(t, pipeline(), entries{"pay": "{}"})
	t.Setenv("AWS_SECRET_ACCESS_KEY", "wrong")
	refuses(t, pipeline(), pollerr.BadStatus, "403")
	t.Setenv("VAPMIRROR_TOKEN_FILE", weed.writeFile(t, "other", issue("another"))+":"+weed.writeFile(t, "token", "\ufeff"+token+"\r\n"))
	confirms(t, pipeline(), entries{"pay": "{}"})

	spec.Source.URL = server + "/lists/private.json"
	refuses(t, newReader(t, spec, secrets{role: token}), pollerr.BadStatus, "403")
}
