package importer

import (
	"bytes"
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/vapmirror/vapmirror/internal/importer"
	"github.com/vapmirror/vapmirror/internal/importer/converted"
	"github.com/vapmirror/vapmirror/internal/input/cluster"
	"github.com/vapmirror/vapmirror/internal/input/kinds"
	"github.com/vapmirror/vapmirror/test/harness"
)

// definition stands in for an engine's CRD, with two versions of one kind.
func definition(group, kind, plural string) string {
	const schema = "schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}"
	return fmt.Sprintf(`---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: %[3]s.%[1]s}
spec:
  group: %[1]s
  scope: Cluster
  names: {kind: %[2]s, plural: %[3]s}
  versions: [{name: v1, served: true, storage: true, %[4]s}, {name: v1beta1, served: true, storage: false, %[4]s}]
`, group, kind, plural, schema)
}

const installed = `---
apiVersion: templates.gatekeeper.sh/v1
kind: ConstraintTemplate
metadata: {name: needslabel}
spec:
  crd: {spec: {names: {kind: NeedsLabel}}}
  targets:
  - target: admission.k8s.gatekeeper.sh
    code:
    - engine: K8sNativeValidation
      source:
        validations: [{expression: "variables.params.label in variables.anyObject.metadata.?labels.orValue({})", message: a label is missing}]
---
apiVersion: constraints.gatekeeper.sh/v1beta1
kind: NeedsLabel
metadata: {name: owner}
spec:
  match: {kinds: [{apiGroups: [""], kinds: [ConfigMap, Namespace]}], namespaces: [shop-*]}
  parameters: {label: owner}
status: {totalViolations: 3}
---
apiVersion: kyverno.io/v1
kind: ClusterPolicy
metadata: {name: signed}
spec:
  rules:
  - {name: first, match: {any: [{resources: {kinds: [Pod]}}]}, verifyImages: [{imageReferences: ["*"]}]}
`

func TestWhatIsInstalledIsConvertedAndEnforced(t *testing.T) {
	ctx, c := t.Context(), startCluster(t, harness.Options{WithoutCRDs: true})
	require.NoError(t, errors.Join(c.CreateNamespace(ctx, "shop-1"), c.CreateNamespace(ctx, "lab")))
	require.NoError(t, c.ApplyManifests(ctx, definition("templates.gatekeeper.sh", "ConstraintTemplate", "constrainttemplates")+
		definition("constraints.gatekeeper.sh", "NeedsLabel", "needslabel")+definition("kyverno.io", "ClusterPolicy", "clusterpolicies")+installed))

	live, err := cluster.Connect(ctx, c.Config, cluster.DefaultLimits)
	require.NoError(t, err)
	documents, err := importer.FromCluster(ctx, live)
	require.NoError(t, err)
	result := importer.Convert(ctx, documents, converted.Options{}, kinds.Newest)
	require.Len(t, result.Converted(), 1)
	require.Len(t, result.Left(), 1)
	assert.Regexp(t, `^clusterpolicies.kyverno.io/signed:\d+.*verifyImages`, result.Left()[0].Faults[0].Error())

	var text bytes.Buffer
	require.NoError(t, result.Write(&text))
	require.NoError(t, c.ApplyManifests(ctx, text.String()))
	configMap := func(namespace string, labels map[string]string) error {
		return c.Create(ctx, &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: "a", Labels: labels}}, client.DryRunAll)
	}
	namespace := func(name string) error {
		return c.Create(ctx, &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: name}}, client.DryRunAll)
	}
	require.NoError(t, harness.Eventually(ctx, func() error {
		if err := configMap("shop-1", nil); !strings.Contains(fmt.Sprint(err), "a label is missing") {
			return errors.Join(errors.New("not in force"), err)
		}
		return nil
	}))
	assert.NoError(t, configMap("shop-1", map[string]string{"owner": "a"}))
	assert.NoError(t, configMap("lab", nil))
	assert.ErrorContains(t, namespace("shop-2"), "a label is missing")
	assert.NoError(t, namespace("lab-2"))
}
