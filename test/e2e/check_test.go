package e2e

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	auditv1 "k8s.io/apiserver/pkg/apis/audit/v1"

	api "github.com/vapmirror/vapmirror/internal/input/cluster"
	"github.com/vapmirror/vapmirror/internal/input/kinds"
	"github.com/vapmirror/vapmirror/internal/report"
	"github.com/vapmirror/vapmirror/test/harness"
)

func (c cluster) version(t testing.TB) kinds.Minor {
	t.Helper()
	live, err := api.Connect(t.Context(), c.Config, api.DefaultLimits)
	require.NoError(t, err)
	return live.About().Version
}

// serverVerdict is what kubectl apply --dry-run=server makes of a manifest.
func (c cluster) serverVerdict(t testing.TB, manifest string, args ...string) (report.Verdict, string) {
	t.Helper()
	outcome := c.kubectl(t, manifest, append([]string{"apply", "--dry-run=server", "-f", "-"}, args...)...)
	switch {
	case outcome.Code != 0:
		return report.Reject, outcome.Stderr
	case strings.Contains(outcome.Stderr, "Warning: Validation failed for ValidatingAdmissionPolicy"):
		return report.Warn, outcome.Stderr
	default:
		return report.Admit, ""
	}
}

func TestCheckAgainstACluster(t *testing.T) {
	t.Parallel()
	c := startCluster(t, harness.Options{Controllers: true, Audit: true})
	c.namespace(t, "shop", "locked", "metered")
	c.mustKubectl(t, "", "apply", "-f", "config/rbac/reader.yaml", "-f", "test/e2e/testdata/check-state.yaml")
	c.apply(t, readFile(t, "testdata/check-applied.yaml"))
	pipeline, err := c.AddUser("pipeline")
	require.NoError(t, err)
	for _, role := range []string{"vapmirror-reader", "vapmirror-object-reader"} {
		c.mustKubectl(t, "", "create", "clusterrolebinding", role, "--clusterrole", role, "--user", "pipeline")
	}
	input := readFile(t, "testdata/check-input.yaml")
	documents := strings.Split(input, "\n---\n")
	wanted := func(document string) report.Verdict {
		return report.Verdict(strings.TrimSuffix(strings.Fields(document)[1], ":"))
	}
	for _, document := range documents {
		eventually(t, func() error {
			verdict, said := c.serverVerdict(t, document)
			return unless(verdict == wanted(document), "the server says %s of %s: %s", verdict, document, said)
		})
	}

	live, code := runReport(t, pipeline, input, "check", "--server-only", "--cluster", "-")
	require.Equal(t, 1, code)
	for i, document := range documents {
		require.Equal(t, wanted(document), live.Results[i].Verdict, "%s\n%+v", document, live.Results[i].Findings)
	}
	require.Contains(t, toJSON(t, live.Results), "the validating webhook labels.example.com, of labels, would be called and was not run")
	require.Contains(t, toJSON(t, live.Results), "would violate PodSecurity")
	require.NotContains(t, toJSON(t, live.Results), "never.example.com")

	snapshot := filepath.Join(t.TempDir(), "snapshot.json")
	t.Run("a snapshot gives the same verdicts", func(t *testing.T) {
		require.Zero(t, vapmirror(t, pipeline, "", "snapshot", "--objects", snapshot).Code)
		for _, flags := range [][]string{{"--server-only"}, {"--references", "fail"}} {
			live, _ := runReport(t, pipeline, input, append([]string{"check", "--cluster", "-"}, flags...)...)
			saved, _ := runReport(t, "", input, append([]string{"check", "--state", snapshot, "-"}, flags...)...)
			require.Equal(t, live.Results, saved.Results)
			require.NotNil(t, saved.Basis.SnapshotAgeSeconds)
		}
		live, _ := runReport(t, pipeline, "", "scan")
		saved, _ := runReport(t, "", "", "scan", "--state", snapshot)
		require.Equal(t, live.Results, saved.Results)
	})

	t.Run("without --objects, creates are judged alike and a scan is incomplete", func(t *testing.T) {
		small := vapmirror(t, pipeline, "", "snapshot").Stdout
		saved, _ := runReport(t, "", small, "check", "--server-only", "--state", "-", "test/e2e/testdata/check-input.yaml")
		for i, result := range live.Results {
			if result.Operation == "create" {
				require.Equal(t, result.Findings, saved.Results[i].Findings)
			}
		}
		require.Contains(t, fmt.Sprint(saved.Coverage().LeftOut), "judged as a create")
		_, code := runReport(t, "", small, "scan", "--state", "-", "-p", writeFile(t, "p.yaml", policy("p", "pods", `validations: [{expression: "true"}]`)))
		require.Equal(t, 2, code)

		cut := small[:strings.LastIndex(strings.TrimSpace(small), "\n")]
		require.Contains(t, vapmirror(t, "", cut, "scan", "--state", "-").Stderr, "cut short")
	})

	t.Run("a snapshot holds no Secret's value, even for an administrator", func(t *testing.T) {
		all := vapmirror(t, c.Kubeconfig, "", "snapshot", "--objects").Stdout
		require.Contains(t, all, `"name":"database"`)
		require.NotContains(t, all, "hunter2")
		require.NotContains(t, all, "aHVudGVyMg")
	})

	t.Run("a failed snapshot leaves the last one", func(t *testing.T) {
		before := readFile(t, snapshot)
		require.Equal(t, 2, vapmirror(t, c.reader(t, "weak", "namespaces"), "", "snapshot", snapshot).Code)
		require.Equal(t, before, readFile(t, snapshot))
		files, err := os.ReadDir(filepath.Dir(snapshot))
		require.NoError(t, err)
		require.Len(t, files, 1)
	})

	t.Run("the audit log shows only reads", func(t *testing.T) {
		verbs := map[string]bool{}
		for line := range strings.Lines(readFile(t, c.AuditLog)) {
			var event auditv1.Event
			if json.Unmarshal([]byte(line), &event) == nil && (event.User.Username == "pipeline" || event.UserAgent == "vapmirror") {
				verbs[event.Verb] = true
			}
		}
		require.Equal(t, map[string]bool{"get": true, "list": true}, verbs)
	})

	t.Run("fields that a server-side apply owns can be dropped", func(t *testing.T) {
		changed := strings.Replace(readFile(t, "testdata/check-applied.yaml"), "httpGet: {port: 80}", "tcpSocket: {port: 80}", 1)
		result, code := runReport(t, pipeline, changed, "check", "--server-only", "--cluster", "-")
		require.Zero(t, code, "%+v", result.Results)
		require.Equal(t, "update", result.Results[0].Operation)
	})

	t.Run("RBAC escalation", func(t *testing.T) {
		c.mustKubectl(t, "", "-n", "shop", "create", "rolebinding", "owner", "--clusterrole", "admin", "--user", "owner")
		for role, want := range map[string]report.Verdict{"view": report.Admit, "cluster-admin": report.Reject} {
			grant := `{apiVersion: rbac.authorization.k8s.io/v1, kind: RoleBinding, metadata: {name: x, namespace: shop}, roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: ` + role + `}}`
			eventually(t, func() error {
				verdict, said := c.serverVerdict(t, grant, "--as", "owner")
				return unless(verdict == want, "%s", said)
			})
			result, _ := runReport(t, pipeline, grant, "check", "--cluster", "--as", "owner", "-")
			require.Equal(t, want, result.Results[0].Verdict)
		}
	})

	t.Run("the table of kinds is what the server serves", func(t *testing.T) {
		state, err := api.Connect(t.Context(), c.Config, api.DefaultLimits)
		require.NoError(t, err)
		var served []kinds.Resource
		for _, resource := range state.About().Served {
			if resource.InlineStatus = false; kinds.IsBuiltinGroup(resource.Group) {
				served = append(served, resource)
			}
		}
		require.ElementsMatch(t, served, kinds.Builtin(state.About().Version))
	})
}

func TestMutatingPolicies(t *testing.T) {
	t.Parallel()
	c := startCluster(t, harness.Options{})
	if c.version(t) < 36 {
		t.Skip("MutatingAdmissionPolicy is served from Kubernetes 1.36")
	}
	c.namespace(t, "shop")
	state := readFile(t, "testdata/mutation-state.yaml")
	c.apply(t, state)
	for document, message := range map[string]string{
		`{apiVersion: v1, kind: Pod, metadata: {name: a, namespace: shop}, spec: {containers: [{name: app, image: app}]}}`: "containers: app has 1 mounts, proxy has 1 mounts",
		`{apiVersion: example.com/v1, kind: Widget, metadata: {name: a, namespace: shop}, spec: {}}`:                       "size: 7",
		`{apiVersion: v1, kind: ConfigMap, metadata: {name: a, namespace: shop}}`:                                          "doc is missing path",
	} {
		eventually(t, func() error {
			_, said := c.serverVerdict(t, document)
			return unless(strings.Contains(said, message), "the server says: %s", said)
		})
		for _, flags := range [][]string{{"--cluster"}, {"--state", "test/e2e/testdata/mutation-state.yaml"}} {
			result, code := runReport(t, c.Kubeconfig, document, append([]string{"check", "-"}, flags...)...)
			require.Equal(t, 1, code)
			require.Contains(t, toJSON(t, result.Results), message)
		}
	}
}
