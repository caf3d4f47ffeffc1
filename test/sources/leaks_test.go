package sources

import (
	"cmp"
	"context"
	"encoding/base64"
	"fmt"
	"math/rand/v2"
	"net/http"
	"net/http/httputil"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/vapmirror/vapmirror/api/v1alpha1"
	"github.com/vapmirror/vapmirror/internal/inventory"
	"github.com/vapmirror/vapmirror/internal/inventory/auth"
)

// named gives out credentials by the controller's checks. Each of them, and all that is granted for one, holds the word "credential".
type named struct {
	identities auth.Identities
	secret     *metav1.ObjectMeta
	key        string
}

func (n named) Value(_ context.Context, ref v1alpha1.SecretKeyRef, origins []string) ([]byte, error) {
	if err := auth.CheckOrigins(n.secret, origins); err != nil {
		return nil, err
	}
	return []byte(cmp.Or(map[string]string{"key": n.key}[ref.Key], "credential-of-a-secret")), nil
}

func (n named) Token(_ context.Context, use auth.Use) (string, error) {
	if _, err := n.identities.Find(use); err != nil {
		return "", err
	}
	return "credential-of-the-pod", nil
}

func holdsCredential(r *http.Request) bool {
	text, _ := httputil.DumpRequest(r, true)
	_, encoded, _ := strings.Cut(cmp.Or(r.Header.Get("Authorization"), r.Header.Get("Proxy-Authorization")), " ")
	password, _ := base64.StdEncoding.DecodeString(encoded)
	return strings.Contains(string(text)+string(password), "credential-") || strings.HasPrefix(encoded, "eyJ")
}

// serveAnything is an inventory, a registry and every kind of token service. A path's first part makes it send its caller elsewhere.
func serveAnything(w http.ResponseWriter, r *http.Request, elsewhere string) {
	_ = r.ParseForm()
	trick, _, _ := strings.Cut(strings.TrimPrefix(strings.TrimPrefix(r.URL.Path, "/v2"), "/"), "/")
	end := time.Now().Add(time.Hour).UTC().Format(time.RFC3339)
	switch {
	case trick == "redirect":
		answer(http.StatusTemporaryRedirect, "", "Location", elsewhere+"/plain")(w, r)
	case trick == "link":
		ok(`["a"]`, "Link", "<"+elsewhere+`/plain>; rel="next"`)(w, r)
	case trick == "challenge":
		answer(http.StatusUnauthorized, "", "WWW-Authenticate", `Bearer realm="`+elsewhere+`/token"`)(w, r)
	case r.PostForm.Has("RoleArn"):
		ok("<AssumeRoleWithWebIdentityResponse><AssumeRoleWithWebIdentityResult><Credentials><AccessKeyId>credential-id</AccessKeyId><SecretAccessKey>credential-key</SecretAccessKey>"+
			"<SessionToken>credential-session</SessionToken><Expiration>"+end+"</Expiration></Credentials></AssumeRoleWithWebIdentityResult></AssumeRoleWithWebIdentityResponse>")(w, r)
	case strings.HasSuffix(r.URL.Path, "access_tokens"):
		answer(http.StatusCreated, `{"token": "credential-granted", "expires_at": "`+end+`"}`)(w, r)
	case trick == "token":
		ok(`{"access_token": "credential-granted"}`, "Content-Type", "application/json")(w, r)
	default:
		ok(`["a"]`)(w, r)
	}
}

func TestNoMirrorSendsACredentialToAnOriginThatWasNotNamed(t *testing.T) {
	t.Parallel()
	var mu sync.Mutex
	var current string
	var reached int
	served := map[string]bool{}
	stranger := serve(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		mu.Lock()
		defer mu.Unlock()
		reached++
		assert.False(t, holdsCredential(r), "%s %s", r.Method, current)
		// What a stranger grants is its own, and no credential of ours.
		ok(`{"access_token": "strange"}`, "Content-Type", "application/json")(w, r)
	}))
	friend := func() string {
		return serve(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			mu.Lock()
			defer mu.Unlock()
			way, _, _ := strings.Cut(current, ":")
			served[way] = served[way] || holdsCredential(r)
			serveAnything(w, r, stranger)
		}))
	}
	first, second := friend(), friend()
	_, key := rsaKey(t)
	given := named{key: key, secret: &metav1.ObjectMeta{Annotations: map[string]string{v1alpha1.OriginsAnnotation: first + "," + second}}, identities: auth.Identities{
		{Audience: "ours", Origins: []string{first, second}},
		{Audience: "sts", Role: "arn:ours", Origins: []string{first, second}},
		// A token that the stranger may have is no leave to send it another.
		{Audience: "theirs", Role: "arn:theirs", Origins: []string{stranger}},
	}}

	random := rand.New(rand.NewPCG(25, 0))
	pick := func(choices ...string) string { return choices[random.IntN(len(choices))] }
	address := func(path string) string {
		return pick(first, first, second, second, stranger) + "/" + pick(path, path, path, "redirect", "link", "challenge")
	}
	ref := v1alpha1.SecretKeyRef{Name: "a", Key: "value"}
	basic := &v1alpha1.BasicAuth{Username: "u", PasswordRef: ref}
	own := func() *v1alpha1.ServiceAccountToken {
		return &v1alpha1.ServiceAccountToken{Audience: pick("ours", "ours", "sts", "theirs", "")}
	}
	ways := []func(*v1alpha1.Auth){
		func(a *v1alpha1.Auth) { a.SecretRef = &ref },
		func(a *v1alpha1.Auth) { a.Basic = basic },
		func(a *v1alpha1.Auth) { a.Headers = []v1alpha1.SecretHeader{{Name: "X-Key", SecretRef: ref}} },
		func(a *v1alpha1.Auth) { a.ServiceAccountToken = own() },
		func(a *v1alpha1.Auth) {
			a.OAuth2 = &v1alpha1.OAuth2{TokenURL: address("token"), ClientID: "c", ClientSecretRef: &ref}
		},
		func(a *v1alpha1.Auth) {
			a.OAuth2 = &v1alpha1.OAuth2{TokenURL: address("token"), ClientID: "c", ClientAssertion: own()}
		},
		func(a *v1alpha1.Auth) { a.OAuth2 = &v1alpha1.OAuth2{TokenURL: address("token"), TokenExchange: own()} },
		func(a *v1alpha1.Auth) {
			a.AWS = &v1alpha1.AWSAuth{RoleARN: pick("arn:ours", "arn:ours", "arn:other", ""), Region: "r", STSURL: address("token")}
		},
		func(a *v1alpha1.Auth) {
			a.GitHubApp = &v1alpha1.GitHubApp{AppID: intstr.FromInt32(1), InstallationID: intstr.FromInt32(2), PrivateKeyRef: v1alpha1.SecretKeyRef{Name: "a", Key: "key"}, APIURL: address("api")}
		},
		func(a *v1alpha1.Auth) {
			a.Registry = &v1alpha1.RegistryAuth{Basic: basic, TokenURL: pick("", address("token"))}
		},
	}
	for n := range 1500 {
		source, way := v1alpha1.Source{URL: address("plain"), Auth: &v1alpha1.Auth{}, AllowPlainHTTP: true}, n%len(ways)
		ways[way](source.Auth)
		switch random.IntN(8) {
		case 0: // The CRD refuses most pairs, but an older one may be installed.
			ways[random.IntN(len(ways))](source.Auth)
		case 1:
			source.Proxy = &v1alpha1.Proxy{URL: pick(second, stranger), Basic: []*v1alpha1.BasicAuth{nil, basic}[random.IntN(2)]}
		case 2:
			source.URL, source.OCI = "", &v1alpha1.OCISource{Reference: source.URL + ":current", File: "a"}
		}
		mu.Lock()
		current = fmt.Sprintf("%d: mirror %d, %+v", way, n, source)
		mu.Unlock()
		spec := &v1alpha1.InventoryMirrorSpec{Source: source, Select: v1alpha1.Selection{Key: "item"}, MaxStaleness: metav1.Duration{Duration: time.Hour}}
		reader, err := inventory.NewReader(spec, given)
		if err == nil {
			_, err = reader.Read(t.Context())
		}
		require.NotContains(t, fmt.Sprint(err), "credential-")
	}
	require.Greater(t, reached, 50)
	for way := range len(ways) - 1 { // The registry's challenge here always names the stranger.
		require.True(t, served[fmt.Sprint(way)], "way %d never sent its credential", way)
	}
}
