package compare_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/vapmirror/vapmirror/test/harness"
)

// definition is a CRD that stands in for an engine's, whose controllers don't run here.
const definition = `
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: %[1]s.%[2]s, annotations: {api-approved.kubernetes.io: unapproved}}
spec:
  group: %[2]s
  names: {plural: %[1]s, kind: %[4]s}
  scope: %[5]s
  versions: [{name: %[3]s, served: true, storage: true, schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}]
`

const imported = `
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata: {name: %[1]s, annotations: {vapmirror.io/imported-from: %[2]s, vapmirror.io/imported-rule: %[3]q}}
spec:
  matchConstraints: {resourceRules: [{apiGroups: [""], apiVersions: [v1], operations: [CREATE], resources: [configmaps]}], namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: shop}}}
  validations: [{expression: "has(object.metadata.labels)", message: name a team}]
---
{apiVersion: admissionregistration.k8s.io/v1, kind: ValidatingAdmissionPolicyBinding, metadata: {name: %[1]s}, spec: {policyName: %[1]s, validationActions: [Audit]}}
`

const objects = `
{apiVersion: v1, kind: ConfigMap, metadata: {name: good, namespace: shop, labels: {team: a}}}
---
{apiVersion: v1, kind: ConfigMap, metadata: {name: bad, namespace: shop}}
`

const records = `
apiVersion: wgpolicyk8s.io/v1alpha2
kind: PolicyReport
metadata: {name: all, namespace: shop}
results:
- source: kyverno
  policy: labels
  rule: team
  result: pass
  resources: [{apiVersion: v1, kind: ConfigMap, namespace: shop, name: good}, {apiVersion: v1, kind: ConfigMap, namespace: shop, name: bad}]
---
apiVersion: constraints.gatekeeper.sh/v1beta1
kind: Labels
metadata: {name: team}
status: {auditTimestamp: "2999-01-01T00:00:00Z", totalViolations: 1, violations: [{version: v1, kind: ConfigMap, namespace: shop, name: bad}]}
`

func TestOnARealServer(t *testing.T) {
	ctx := t.Context()
	c, err := harness.Start(ctx, harness.Options{WithoutCRDs: true})
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, c.Stop()) })
	apply := func(manifests ...string) {
		require.NoError(t, harness.Eventually(ctx, func() error { return c.ApplyManifests(ctx, strings.Join(manifests, "---")) }))
	}
	scan := func() harness.Outcome {
		outcome, err := harness.Command(ctx, c.Kubeconfig, "", harness.Program("vapmirror"), "scan", "--compare-engine", "-n", "shop")
		require.NoError(t, err)
		return outcome
	}
	require.NoError(t, c.CreateNamespace(ctx, "shop"))
	apply(objects, fmt.Sprintf(imported, "kyverno", "ClusterPolicy.kyverno.io/labels", "team"), fmt.Sprintf(imported, "gatekeeper", "Labels.constraints.gatekeeper.sh/team", ""))

	outcome := scan()
	assert.Equal(t, 2, outcome.Code, outcome)
	assert.Contains(t, outcome.Stdout, "there are no PolicyReports")
	assert.Contains(t, outcome.Stdout, "there is no Constraint of that kind")
	assert.Contains(t, outcome.Stdout, " 0 the same, 0 different")

	apply(fmt.Sprintf(definition, "policyreports", "wgpolicyk8s.io", "v1alpha2", "PolicyReport", "Namespaced"),
		fmt.Sprintf(definition, "labels", "constraints.gatekeeper.sh", "v1beta1", "Labels", "Cluster"))
	apply(records)
	outcome = scan()
	assert.Equal(t, 1, outcome.Code, outcome)
	assert.Contains(t, outcome.Stdout, " 3 the same, 1 different")
	assert.Contains(t, outcome.Stdout, "Differs: ConfigMap shop/bad, under ClusterPolicy.kyverno.io/labels, rule team: it fails here, and the engine says pass")
}
