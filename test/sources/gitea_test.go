//go:build unix

package sources

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/vapmirror/vapmirror/api/v1alpha1"
	"github.com/vapmirror/vapmirror/internal/inventory/pollerr"
	"github.com/vapmirror/vapmirror/test/harness"
)

// The server caps pages at 2, whatever limit is asked for.
const giteaConfig = `
WORK_PATH = %s
[server]
HTTP_ADDR = 127.0.0.1
HTTP_PORT = %d
ROOT_URL = http://127.0.0.1:%[2]d/
DISABLE_SSH = true
OFFLINE_MODE = true
[database]
DB_TYPE = sqlite3
[security]
INSTALL_LOCK = true
[webhook]
ALLOWED_HOST_LIST = loopback
[api]
MAX_RESPONSE_ITEMS = 2
[log]
LEVEL = Error
[picture]
DISABLE_GRAVATAR = true
ENABLE_FEDERATED_AVATAR = false
[repository]
DISABLE_MIGRATIONS = true
[openid]
ENABLE_OPENID_SIGNIN = false
[cron]
ENABLED = false
[cron.update_checker]
ENABLED = false
[mailer]
ENABLED = false
[mirror]
ENABLED = false
[actions]
ENABLED = false
[federation]
ENABLED = false
[packages]
ENABLED = false
[oauth2]
ENABLED = false
`

func TestRealGitea(t *testing.T) {
	t.Parallel()
	const password = "only-for-this-test"
	gitea, port := findProgram(t, "gitea"), freePorts(t, 1)[0]
	config := "--config=" + gitea.writeFile(t, "app.ini", fmt.Sprintf(giteaConfig, gitea.home, port))
	gitea.run(t, config, "migrate")
	gitea.run(t, config, "admin", "user", "create", "--admin", "--username=keeper", "--password="+password,
		"--email=keeper@example.com", "--must-change-password=false")
	words := strings.Fields(gitea.run(t, config, "admin", "user", "generate-access-token", "--username=keeper", "--scopes=all", "--raw"))
	admin := api{fmt.Sprint("http://127.0.0.1:", port), words[len(words)-1]}
	gitea.start(t, config, "web")

	admin.call(t, "POST", "/api/v1/orgs", `{"username":"example","visibility":"private"}`)
	want := entries{}
	for i := range 5 {
		admin.call(t, "POST", "/api/v1/orgs/example/repos", fmt.Sprintf(`{"name":"r%d"}`, i))
		want[fmt.Sprint("example/r", i)] = "{}"
	}
	values := secrets{"token": admin.token, "password": password}
	spec := sample(t, "gitea", admin.address)
	reader := newReader(t, spec, values)
	confirms(t, reader, want)

	admin.call(t, "PATCH", "/api/v1/repos/example/r4", `{"archived":true}`)
	delete(want, "example/r4")
	confirms(t, reader, want)

	t.Run("its webhook starts a poll", func(t *testing.T) { testGiteaWebhook(t, admin, spec, len(want)) })
	want["example/new"] = "{}"

	values["token"] = "revoked"
	refuses(t, reader, pollerr.BadStatus, "401")

	spec.Source.Auth = &v1alpha1.Auth{Basic: &v1alpha1.BasicAuth{Username: "keeper", PasswordRef: v1alpha1.SecretKeyRef{Key: "password"}}}
	confirms(t, newReader(t, spec, values), want)

	spec.Source.URL, spec.Source.Format, spec.Source.Auth = admin.address+"/user/login", v1alpha1.FormatLines, nil
	refuses(t, newReader(t, spec, values), pollerr.Malformed, "HTML page")
}

func testGiteaWebhook(t *testing.T, admin api, spec *v1alpha1.InventoryMirrorSpec, repositories int) {
	c, err := harness.Start(t.Context(), harness.Options{})
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, c.Stop()) })
	secret := harness.TokenSecret()
	secret.StringData["gitea"] = admin.token
	m := &v1alpha1.InventoryMirror{ObjectMeta: metav1.ObjectMeta{Name: "repositories"}, Spec: *spec.DeepCopy()}
	m.Spec.Source.Auth = &v1alpha1.Auth{SecretRef: &v1alpha1.SecretKeyRef{Name: secret.Name, Key: "gitea"}}
	m.Spec.Interval, m.Spec.MaxStaleness = &metav1.Duration{Duration: time.Hour}, metav1.Duration{Duration: 2 * time.Hour}
	harness.WithReceiver(&m.Spec)
	require.NoError(t, c.Create(t.Context(), secret))
	require.NoError(t, c.Create(t.Context(), m))
	address := fmt.Sprint("127.0.0.1:", freePorts(t, 1)[0])
	_, err = c.StartController("--receiver-bind-address", address)
	require.NoError(t, err)
	holds := func(count int) {
		require.NoError(t, harness.Eventually(t.Context(), func() error {
			if err := c.Get(t.Context(), client.ObjectKeyFromObject(m), m); err != nil || int(m.Status.Entries) == count {
				return err
			}
			return fmt.Errorf("want %d entries: %+v", count, m.Status)
		}))
	}
	holds(repositories)

	admin.call(t, "POST", "/api/v1/orgs/example/hooks", fmt.Sprintf(
		`{"type":"gitea","active":true,"events":["repository"],"config":{"content_type":"json","url":"http://%s/poll/repositories","secret":%q}}`, address, harness.InventoryToken))
	admin.call(t, "POST", "/api/v1/orgs/example/repos", `{"name":"new"}`)
	holds(repositories + 1)
	require.NotNil(t, m.Status.LastCallAt)
}
