package chart

import (
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/vapmirror/vapmirror/test/harness"
)

const readsAConfigMap = `apiVersion: kyverno.io/v1
kind: ClusterPolicy
metadata: {name: images}
spec:
  validationFailureAction: Enforce
  rules:
  - name: listed
    match: {resources: {kinds: [Pod], namespaces: [shop]}}
    context: [{name: allowed, configMap: {name: images, namespace: ops}}]
    validate:
      message: the image is not listed
      foreach:
      - list: request.object.spec.containers[]
        deny: {conditions: {any: [{key: "{{ element.image }}", operator: AnyNotIn, value: "{{ allowed.data.images }}"}]}}
`

// TestAnImportedLookupFollowsItsConfigMap takes the steps of docs/start/migrate.md.
func TestAnImportedLookupFollowsItsConfigMap(t *testing.T) {
	t.Parallel()
	ctx, i := t.Context(), newInstallation(t, harness.Options{Controllers: true})
	require.NoError(t, i.CreateNamespace(ctx, "ops"))
	require.NoError(t, i.CreateNamespace(ctx, "shop"))
	i.mustKubectl("create", "configmap", "images", "-n", "ops", `--from-literal=images=["shop/a:1", "shop/b:1"]`)
	i.helm("install", "vapmirror", chartPath, "--set-json", `sourceKinds=[{"apiGroup": "", "resource": "configmaps", "namespace": "ops"}]`)
	i.startReplica()

	folder, program := t.TempDir(), harness.Program("vapmirror")
	must(t, i.Kubeconfig, readsAConfigMap, program, "import", "-", "--max-staleness", "5m", "-o", folder)
	i.mustKubectl("apply", "-f", filepath.Join(folder, "policies", "images.mirror.yaml"))
	i.mustKubectl("wait", "--timeout=2m", "--for=condition=Ready", "inventorymirror/images")
	require.NoError(t, i.ApplyManifests(ctx, must(t, i.Kubeconfig, "", program, "render", filepath.Join(folder, "policies"))))

	deploy := func(image string) []string {
		return []string{"create", "deployment", "web", "-n", "shop", "--dry-run=server", "--image", image}
	}
	i.refuses("shop/c:1", deploy("shop/c:1")...)
	eventually(t, "a listed image is admitted", func() bool { return i.kubectl(deploy("shop/b:1")...).Code == 0 })
	i.mustKubectl("patch", "configmap/images", "-n", "ops", "-p", `{"data": {"images": "[\"shop/a:1\"]"}}`)
	i.refuses("shop/b:1", deploy("shop/b:1")...)
}
