package e2e

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	auditv1 "k8s.io/apiserver/pkg/apis/audit/v1"

	"github.com/vapmirror/vapmirror/internal/report"
	"github.com/vapmirror/vapmirror/test/harness"
)

const scopedRules = `
apiVersion: vapmirror.io/v1alpha1
kind: SplitRule
metadata: {name: enforced}
spec:
  actions: [Deny, Audit]
  match:
    resourceRules: [{apiGroups: [""], apiVersions: [v1], resources: [configmaps]}]
    namespaces: [shop-*]
    excludeNamespaces: [shop-lab*]
    conditions: [{name: not-spared, expression: "object.metadata.name != 'spared'"}]
  keys: object.data.keys.split(',')
  lookup: {mirror: scoped}
---
apiVersion: vapmirror.io/v1alpha1
kind: SplitRule
metadata: {name: trial}
spec:
  actions: [Warn, Audit]
  match:
    resourceRules: [{apiGroups: [""], apiVersions: [v1], resources: [configmaps]}]
    namespaceSelector: {matchLabels: {stage: trial}}
  keys: object.data.keys.split(',')
  lookup: {mirror: scoped, onMissing: Allow, expression: "request.namespace in entry.teams"}
---
apiVersion: vapmirror.io/v1alpha1
kind: SplitRule
metadata: {name: guard}
spec:
  match:
    resourceRules:
    - {apiGroups: [""], apiVersions: [v1], resources: [namespaces], operations: [DELETE]}
    - {apiGroups: [""], apiVersions: [v1], resources: [pods/exec], operations: [CONNECT]}
    namespaces: [shop-*]
  selfContained:
  - {expression: "request.operation != 'DELETE' || oldObject.metadata.name == 'shop-lab'", message: it must stay}
  - {expression: "request.operation != 'CONNECT' || !('sh' in object.command)", message: no shell}
`

func TestARulesFileSaysWhereAndHow(t *testing.T) {
	t.Parallel()
	c := startCluster(t, harness.Options{Audit: true})
	c.namespace(t, "shop-a", "shop-lab", "other", "tried")
	c.mustKubectl(t, "", "label", "namespace", "tried", "stage=trial")
	c.publish(t, "scoped", time.Now().Add(time.Hour), "listed")
	c.installRule(t, writeFile(t, "rules.yaml", scopedRules))

	for _, probe := range []struct {
		namespace, name, data string
		want                  report.Verdict
	}{
		{"shop-a", "a", "keys: 'x,listed,y'", report.Reject},
		{"tried", "a", "keys: listed", report.Warn},
		{"tried", "a", "keys: free", report.Admit},
		{"tried", "a", "fails: the keys", report.Warn},
		{"shop-a", "a", "keys: listed", report.Admit},
		{"shop-a", "spared", "keys: x", report.Admit},
		{"shop-lab", "a", "keys: x", report.Admit},
		{"other", "a", "keys: x", report.Admit},
	} {
		manifest := fmt.Sprintf("{apiVersion: v1, kind: ConfigMap, metadata: {namespace: %s, name: %s}, data: {%s}}", probe.namespace, probe.name, probe.data)
		eventually(t, func() error {
			verdict, said := c.serverVerdict(t, manifest)
			return unless(verdict == probe.want, "%+v: the server says %s: %s", probe, verdict, said)
		})
	}
	eventually(t, func() error {
		c.serverVerdict(t, "{apiVersion: v1, kind: ConfigMap, metadata: {namespace: tried, name: a}, data: {keys: listed}}")
		logged := c.auditAnnotations(t)
		return unless(logged["enforced-lookup/missing"] == `"x", "y"` && logged["trial-lookup.audit/unapproved"] == `"listed"`, "the audit log has %v", logged)
	})

	for command, refusal := range map[string]string{
		"delete namespace shop-a --dry-run=server":                           "it must stay",
		"create -f - --raw /api/v1/namespaces/shop-a/pods/a/exec?command=sh": "no shell",
	} {
		eventually(t, func() error {
			said := c.kubectl(t, "{}", strings.Fields(command)...).Stderr
			return unless(strings.Contains(said, refusal), "%s: %s", command, said)
		})
	}
	c.mustKubectl(t, "", "delete", "namespace", "shop-lab", "other", "--dry-run=server")
	require.NotContains(t, c.auditAnnotations(t), "enforced-lookup/unconfirmed")
}

// auditAnnotations returns the last value of each annotation in the audit log.
func (c cluster) auditAnnotations(t *testing.T) map[string]string {
	// Decoding into one event gathers the annotations of all.
	var event auditv1.Event
	for line := range strings.Lines(readFile(t, c.AuditLog)) {
		_ = json.Unmarshal([]byte(line), &event) // The last line may be half written.
	}
	return event.Annotations
}
