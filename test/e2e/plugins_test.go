package e2e

import (
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/vapmirror/vapmirror/internal/apiserver/plugins"
	"github.com/vapmirror/vapmirror/internal/input/kinds"
	"github.com/vapmirror/vapmirror/test/harness"
)

// pluginsLeftOut says why each of the server's default admission plugins is not in our chain.
var pluginsLeftOut = map[string]string{
	"CertificateApproval":        "it acts only on the approval subresource of a CertificateSigningRequest",
	"CertificateSigning":         "it acts only on the status subresource of a certificate request",
	"PodTopologyLabels":          "it copies a Node's zone and region to a Pod that already has a nodeName, and a snapshot holds no Nodes",
	"PodResizeValidator":         "it acts only on the resize subresource of a Pod",
	"MutatingAdmissionPolicy":    "the package policy runs these, after the chain",
	"ValidatingAdmissionPolicy":  "the package policy runs these, to report each validation by itself",
	"MutatingAdmissionWebhook":   "a webhook is never called; the report names those that match",
	"ValidatingAdmissionWebhook": "a webhook is never called; the report names those that match",
	"ResourceQuota":              "the plugin writes each quota's status, so the chain calls its check directly, after the policies",
}

// TestAdmissionPlugins fails when an upgrade of Kubernetes adds, removes or moves a default plugin. It asks
// the server's help, since the Go package that has the list would bring further modules into go.mod.
func TestAdmissionPlugins(t *testing.T) {
	t.Parallel()
	ask := func(flag, pattern string) string {
		outcome, err := harness.Command(t.Context(), "", "", harness.Asset("kube-apiserver"), flag)
		require.NoError(t, err)
		match := regexp.MustCompile(pattern).FindStringSubmatch(outcome.Stdout)
		require.NotNil(t, match, "kube-apiserver %s prints nothing like %s", flag, pattern)
		return match[1]
	}
	version, err := kinds.ParseMinor(ask("--version", `Kubernetes (\S+)`))
	require.NoError(t, err)
	if version != kinds.Newest {
		t.Skipf("the chain is that of Kubernetes %s, and the server is %s", kinds.Newest, version)
	}
	defaults := strings.Split(ask("--help", `--enable-admission-plugins .*? default enabled ones \(([^)]+)\)`), ", ")

	for name, reason := range pluginsLeftOut {
		assert.Contains(t, defaults, name, "it is left out because %s, but is no longer a default", reason)
	}
	assert.Equal(t, slices.DeleteFunc(defaults, func(name string) bool { return pluginsLeftOut[name] != "" }), plugins.Names())
}
