package policydoc_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/vapmirror/vapmirror/internal/input/manifest"
	"github.com/vapmirror/vapmirror/internal/preflight/policydoc"
	"github.com/vapmirror/vapmirror/internal/report"
)

func TestUnrun(t *testing.T) {
	const admission = "admissionregistration.k8s.io/"
	document := func(apiVersion, kind, spec string) *manifest.Document {
		return manifest.FromJSON("p.json", fmt.Appendf(nil, `{"apiVersion": %q, "kind": %q, "metadata": {"name": "p"}, "spec": {%s}}`, apiVersion, kind, spec))
	}
	mutation := document(admission+"v1", "MutatingAdmissionPolicy", "")
	for name, c := range map[string]struct {
		documents []*manifest.Document
		reason    string
	}{
		"a known engine":          {[]*manifest.Document{document("constraints.gatekeeper.sh/v1beta1", "K8sRequiredLabels", "")}, policydoc.OtherEngine},
		"an unknown engine":       {[]*manifest.Document{document("example.com/v1", "ImagePolicy", "")}, policydoc.OtherEngine},
		"a webhook":               {[]*manifest.Document{document(admission+"v1", "ValidatingWebhookConfiguration", "")}, "a webhook can't be run"},
		"an old version":          {[]*manifest.Document{document(admission+"v1beta1", "ValidatingAdmissionPolicy", "")}, "change its apiVersion"},
		"an unbound mutation":     {[]*manifest.Document{mutation}, "no MutatingAdmissionPolicyBinding"},
		"a bound mutation":        {[]*manifest.Document{mutation, document(admission+"v1", "MutatingAdmissionPolicyBinding", `"policyName": "p"`)}, ""},
		"a policy that runs":      {[]*manifest.Document{document(admission+"v1", "ValidatingAdmissionPolicy", "")}, ""},
		"an engine's own test":    {[]*manifest.Document{document("cli.kyverno.io/v1alpha1", "Test", "")}, ""},
		"a built-in kind":         {[]*manifest.Document{document("networking.k8s.io/v1", "NetworkPolicy", "")}, ""},
		"a look-alike of a group": {[]*manifest.Document{document("notkyverno.io/v1", "Widget", "")}, ""},
	} {
		t.Run(name, func(t *testing.T) {
			require.Empty(t, policydoc.Unrun(c.documents, func(*manifest.Document) bool { return true }), "data for a policy that runs is no gap")
			gaps := policydoc.Unrun(c.documents, func(*manifest.Document) bool { return false })
			if c.reason == "" {
				require.Empty(t, gaps)
				return
			}
			require.Len(t, gaps, 1)
			require.Equal(t, report.NotChecked, gaps[0].Grade)
			require.Contains(t, gaps[0].Reason, c.reason)
		})
	}
}
