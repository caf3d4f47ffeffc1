package fluxoperator

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const gitSync = `sync: {kind: GitRepository, url: "https://git.example/a", ref: refs/heads/main, path: live, pullSecret: login}, `

func planInstance(t *testing.T, spec string) outcome {
	object := objectsOf(t, "{apiVersion: fluxcd.controlplane.io/v1, kind: FluxInstance, metadata: {name: flux, namespace: ops}, spec: {"+spec+"}}")[0]
	return outcomeOf(t, PlanInstance(cluster{}, object))
}

func TestSync(t *testing.T) {
	got := planInstance(t, gitSync+"cluster: {multitenant: true}, commonMetadata: {labels: {team: pay}}")
	require.Equal(t, []string{"ops", "ops"}, got.names)
	source, kustomization := got.objects[0], got.objects[1]
	assert.Equal(t, map[string]any{
		"interval": "1m0s", "url": "https://git.example/a", "ref": map[string]any{"name": "refs/heads/main"}, "secretRef": map[string]any{"name": "login"},
	}, field(t, source, "spec"))
	assert.Equal(t, "live", field(t, kustomization, "spec", "path"))
	assert.Equal(t, "kustomize-controller", field(t, kustomization, "spec", "serviceAccountName"))
	assert.Equal(t, "pay", field(t, kustomization, "metadata", "labels", "team"))
	assert.Equal(t, "flux", field(t, kustomization, "metadata", "labels", group+"/name"))

	got = planInstance(t, `distribution: {version: 2.5.x}, sync: {kind: OCIRepository, name: fleet, url: "oci://a/b", ref: "1.10", path: live}`)
	require.Equal(t, []string{"fleet", "fleet"}, got.names)
	assert.Equal(t, "source.toolkit.fluxcd.io/v1beta2", got.objects[0].APIVersion)
	assert.InDelta(t, 1.1, field(t, got.objects[0], "spec", "ref", "tag"), 0)

	got = planInstance(t, "")
	assert.Empty(t, got.objects)
	assert.Contains(t, got.LeftOut[0], "controllers")
}

func TestPatches(t *testing.T) {
	const (
		move       = `patch: '[{"op": "replace", "path": "/spec/path", "value": "moved"}]'`
		merge      = `apiVersion: kustomize.toolkit.fluxcd.io/v1\nkind: Kustomization\nmetadata: {name: ops, namespace: ops}\nspec: {path: moved}`
		controller = `apiVersion: apps/v1\nkind: Deployment\nmetadata: {name: helm-controller}\nspec: {replicas: 2}`
	)
	for patch, want := range map[string]struct{ path, notChecked, fault string }{
		`target: {kind: (Kustomization|Deployment), name: ops}, ` + move:                   {path: "moved"},
		`target: {kind: Kustomization, name: other}, ` + move:                              {path: "live"},
		`target: {kind: Kustomization, labelSelector: app.kubernetes.io/part-of}, ` + move: {path: "live"},
		`target: {kind: Deployment}, patch: vapmirror-unknown`:                             {path: "live"},
		`patch: "` + controller + `\n---\n` + merge + `"`:                                  {path: "moved"},
		`target: {kind: GitRepository}, patch: '[{"op": "remove", "path": "/spec/lost"}]'`: {fault: "lost"},
		`target: {kind: Kustomization, name: vapmirror-unknown}, ` + move:                  {notChecked: "a variable"},
		`target: {kind: Kustomization}, patch: vapmirror-unknown`:                          {notChecked: "a variable"},
		`patch: vapmirror-unknown`:                                                         {notChecked: "a variable"},
	} {
		t.Run(patch, func(t *testing.T) {
			got := planInstance(t, gitSync+"kustomize: {patches: [{"+patch+"}]}")
			says(t, want.notChecked, got.notChecked)
			says(t, want.fault, got.fault)
			if want.path != "" {
				require.Len(t, got.objects, 2)
				assert.Equal(t, want.path, field(t, got.objects[1], "spec", "path"))
			}
		})
	}
}
