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

// A search of a long text for this pattern costs most of what one expression may, though it takes little time.
var costlySearch = "!object.data.text.matches('^" + strings.Repeat("y", 63) + "')"

func TestATrialTellsOfWhatDenyWouldRefuse(t *testing.T) {
	t.Parallel()
	c := startCluster(t, harness.Options{Audit: true})
	c.publish(t, "trial", time.Now().Add(time.Hour), "listed")
	// Each rule concerns only the object that has its failure's name.
	checks := func(expression string, count int) string {
		return "selfContained: [" + strings.Repeat(fmt.Sprintf(`{expression: "object.metadata.name != 'NAME' || %s", message: refused},`, expression), count) + "]"
	}
	lookup := func(expression string) string {
		return fmt.Sprintf(`keys: "object.metadata.name == 'NAME' ? ['listed'] : []", lookup: {mirror: trial, expression: %q}`, expression)
	}
	failures := map[string]struct{ spec, says string }{
		"check-error":  {checks("object.data.absent == 'a'", 1), "no such key: absent"},
		"lookup-error": {lookup("entry.absent == 'a'"), "no such key: absent"},
		"lookup-cost":  {lookup(costlySearch + " && " + costlySearch), "cost limit exceeded"},
		"budget":       {checks(costlySearch, 14), "running out of cost budget"},
	}
	for _, action := range []string{"Warn", "Audit", "Deny"} {
		namespace, rules := strings.ToLower(action), ""
		for name, failure := range failures {
			rules += fmt.Sprintf(`---
{apiVersion: vapmirror.io/v1alpha1, kind: SplitRule, metadata: {name: %s-%s}, spec: {%s,
  match: {resourceRules: [{apiGroups: [""], apiVersions: [v1], resources: [configmaps]}]}}}
`, name, namespace, strings.ReplaceAll(failure.spec, "NAME", name))
		}
		c.namespace(t, namespace)
		c.installRule(t, "--action", action, "--namespaces", namespace, writeFile(t, "rules.yaml", rules))
	}

	for name, failure := range failures {
		t.Run(name, func(t *testing.T) {
			for action, want := range map[string]report.Verdict{"deny": report.Reject, "warn": report.Warn, "audit": report.Admit} {
				manifest := fmt.Sprintf("{apiVersion: v1, kind: ConfigMap, metadata: {namespace: %s, name: %s}, data: {text: %s}}", action, name, strings.Repeat("x", 500_000))
				eventually(t, func() error {
					verdict, said := c.serverVerdict(t, manifest, "--server-side")
					require.Contains(t, []report.Verdict{report.Admit, want}, verdict, said)
					if action == "audit" {
						said = c.auditedFailures(t, name+"-audit")
					}
					return unless(verdict == want && strings.Contains(said, failure.says), "under %s the server says %s: %s", action, verdict, said)
				})
			}
		})
	}
}

// auditedFailures returns what the audit log says of the requests that failed a rule.
func (c cluster) auditedFailures(t *testing.T, rule string) (failures string) {
	for line := range strings.Lines(readFile(t, c.AuditLog)) {
		var event auditv1.Event
		if strings.Contains(line, rule) && json.Unmarshal([]byte(line), &event) == nil { // The last line may be half written.
			failures += event.Annotations["validation.policy.admission.k8s.io/validation_failure"]
		}
	}
	return failures
}
