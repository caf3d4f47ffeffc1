package e2e

import (
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"errors"
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/vapmirror/vapmirror/api/v1alpha1"
	"github.com/vapmirror/vapmirror/test/harness"
)

// TestAStoredDenylistIsFolded starts the controller, with the inventory down, on a checkpoint in parts that names
// registries as an earlier release did.
func TestAStoredDenylistIsFolded(t *testing.T) {
	t.Parallel()
	const name = "denied"
	c, inventory := startCluster(t, harness.Options{}), startInventory(t, "r.io/other")
	c.namespace(t, "shop")
	controller := c.startController(t)
	c.createMirror(t, name, inventory.URL, time.Minute, time.Hour, func(spec *v1alpha1.InventoryMirrorSpec) {
		spec.List, spec.Match = v1alpha1.KindDenylist, v1alpha1.MatchImage
	})
	c.waitForState(t, name, v1alpha1.StateConfirmed)
	c.installRule(t, writeFile(t, "rule.yaml", `
apiVersion: vapmirror.io/v1alpha1
kind: SplitRule
metadata: {name: denied}
spec: {match: {workloads: true}, keys: variables.images, lookup: {mirror: denied, list: Denylist, match: Image}}`))
	controller.Kill()
	inventory.SetFault(harness.Unavailable)

	part := checkpointPart(t, name, `{"ghcr.io:443/evil/x:1":{},"registry-1.docker.io/evil/*":{}}`)
	require.NoError(t, c.Create(t.Context(), part))
	checkpoint := named[v1alpha1.InventoryCheckpoint](name)
	require.NoError(t, c.Get(t.Context(), client.ObjectKeyFromObject(checkpoint), checkpoint))
	checkpoint.Spec.Parts = []string{part.Name}
	require.NoError(t, c.Update(t.Context(), checkpoint))
	c.startController(t)

	for _, image := range []string{"ghcr.io/evil/x:1", "ghcr.io:0443/evil/x:1", "evil/y"} {
		c.waitForRefusal(t, podOfImage(t, "shop", "web", image), "is denied by")
	}
	pod := podOfImage(t, "shop", "web", "ghcr.io/evil/x:2")
	c.waitForAdmission(t, pod)
	pod.SetAnnotations(map[string]string{"sidecar.istio.io/userVolume": `{"data": {"image": {"reference": "evil/y"}}}`})
	c.waitForRefusal(t, pod, `"evil/y" is denied by`)
}

func checkpointPart(t *testing.T, mirror, entries string) *corev1.ConfigMap {
	var zipped bytes.Buffer
	writer := gzip.NewWriter(&zipped)
	_, err := writer.Write([]byte(entries))
	require.NoError(t, errors.Join(err, writer.Close()))
	return &corev1.ConfigMap{
		ObjectMeta: metav1.ObjectMeta{
			Namespace: harness.OperatorNamespace, Name: fmt.Sprintf("%s.checkpoint.%.16x", mirror, sha256.Sum256([]byte(entries))),
			Labels: map[string]string{v1alpha1.ManagedByLabel: v1alpha1.ManagedByValue},
		},
		BinaryData: map[string][]byte{"entries.json.gz": zipped.Bytes()},
	}
}
