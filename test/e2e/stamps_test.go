package e2e

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/vapmirror/vapmirror/test/harness"
)

// Each namespace has a rule that refuses every rollout at present, or in the namespace open admits it.
const stampRules = `
apiVersion: vapmirror.io/v1alpha1
kind: SplitRule
metadata: {name: freeze}
spec:
  match: {workloads: true}
  selfContained:
  - expression: >-
      !(request.namespace in ['frozen', 'open']) ||
      (request.namespace == 'open') == (variables.now > timestamp('EARLIER') && variables.now < timestamp('LATER'))
    message: refused at present
---
apiVersion: vapmirror.io/v1alpha1
kind: SplitRule
metadata: {name: waived}
spec:
  match: {workloads: true}
  selfContained:
  - {expression: "!(request.namespace in ['ended', 'waived']) || size(variables.images) == 0", message: refused at present}
---
apiVersion: vapmirror.io/v1alpha1
kind: Waivers
metadata: {name: waived}
spec:
  rule: waived
  entries:
  - {kind: Deployment, namespace: ended, name: web, until: "EARLIER", owner: shop, reason: test}
  - {kind: Deployment, namespace: waived, name: web, until: "LATER", owner: shop, reason: test}
`

func TestNoStampMovesADeadline(t *testing.T) {
	t.Parallel()
	c, ctx := startCluster(t, harness.Options{}), t.Context()
	for _, namespace := range []string{"frozen", "open", "ended", "waived"} {
		c.namespace(t, namespace)
		require.NoError(t, c.Create(ctx, objectOf(t, `{apiVersion: apps/v1, kind: Deployment, metadata: {namespace: %s, name: web},
    spec: {selector: {matchLabels: {app: web}}, template: {metadata: {labels: {app: web}}, spec: {nodeSelector: {a: b}, containers: [
      {name: app, image: app, args: [a], env: [{name: A, value: a}, {name: B, value: b}], ports: [{containerPort: 80}]}, {name: side, image: other}]}}}}`, namespace)))
	}
	past, future := time.Now().Add(-2*time.Hour), time.Now().Add(2*time.Hour)
	c.installRule(t, writeFile(t, "rules.yaml", strings.NewReplacer(
		"EARLIER", time.Now().Add(-time.Hour).UTC().Format(time.RFC3339), "LATER", time.Now().Add(time.Hour).UTC().Format(time.RFC3339)).Replace(stampRules)))
	c.waitForRefusal(t, podFrom("ended", "probe", "a.example"), "refused at present")
	c.waitForRefusal(t, podFrom("frozen", "probe", "a.example"), "refused at present")

	send := func(namespace, manager, operations string, options ...client.PatchOption) error {
		body := "[" + strings.ReplaceAll(operations, "APP", "/spec/template/spec/containers/0") + "]"
		return c.Patch(ctx, deploymentFrom(namespace, "web", ""), client.RawPatch(types.JSONPatchType, []byte(body)), append(options, client.FieldOwner(manager))...)
	}
	sets := map[string]string{
		"an image":          `{"op":"replace","path":"APP/image","value":"other"}`,
		"a variable":        `{"op":"replace","path":"APP/env/0/value","value":"x"}`,
		"a new variable":    `{"op":"add","path":"APP/env/-","value":{"name":"C"}}`,
		"an argument":       `{"op":"replace","path":"APP/args/0","value":"x"}`,
		"a limit":           `{"op":"add","path":"APP/resources/limits","value":{"cpu":"1"}}`,
		"a new container":   `{"op":"add","path":"/spec/template/spec/containers/-","value":{"name":"new","image":"app"}}`,
		"an annotation too": `{"op":"remove","path":"APP/env/0"},{"op":"add","path":"/metadata/annotations","value":{"a":"b"}}`,
	}
	setsNothing := map[string]string{
		"a removal":      `{"op":"remove","path":"APP/env/0"}`,
		"a deep removal": `{"op":"remove","path":"APP/env/0/value"}`,
		"a new order":    `{"op":"move","from":"APP/env/0","path":"APP/env/1"}`,
		"a selfLink too": `{"op":"remove","path":"APP/env/0"},{"op":"add","path":"/metadata/selfLink","value":"x"}`,
	}

	t.Run("an honest update that sets a field shows its time", func(t *testing.T) {
		for name, operation := range sets {
			for _, namespace := range []string{"open", "waived"} {
				require.NoError(t, send(namespace, "editor", operation, client.DryRunAll), "%s in %s", name, namespace)
			}
			require.ErrorContains(t, send("frozen", "editor", operation, client.DryRunAll), "refused at present", name)
			require.ErrorContains(t, send("ended", "editor", operation, client.DryRunAll), "refused at present", name)
		}
		require.ErrorContains(t, send("open", "editor", setsNothing["a removal"], client.DryRunAll), "the rule needs the time")
	})

	// A forged entry also claims the fields that the update sets, and fields below them.
	const claims = `{"f:spec":{".":{},"f:template":{"f:spec":{"f:containers":{"k:{\"name\":\"app\"}":{"f:image":{".":{},"f:x":{}},"f:args":{},"f:env":{}}}}}}}`
	forge := func(count int, stamp time.Time) []metav1.ManagedFieldsEntry {
		entries := harness.ForgedEntries("apps/v1", count, stamp)
		if count > 0 {
			entries[count-1].FieldsV1 = metav1.NewFieldsV1(claims)
		}
		return entries
	}
	write := func(entries []metav1.ManagedFieldsEntry) string {
		return `,{"op":"add","path":"/metadata/managedFields","value":` + toJSON(t, entries) + "}"
	}

	t.Run("forged stamps", func(t *testing.T) {
		for _, updates := range []map[string]string{sets, setsNothing} {
			for name, operation := range updates {
				for _, manager := range []string{"editor", "ancient-changes", "forged-0"} {
					for _, count := range []int{0, 1, 9, 10, 12} {
						for i, stamp := range []time.Time{past, past, future} {
							namespace := []string{"ended", "frozen", "frozen"}[i]
							err := send(namespace, manager, operation+write(forge(count, stamp)), client.DryRunAll)
							require.ErrorContains(t, err, "ValidatingAdmissionPolicy", "%s by %s with %d entries of %s in %s", name, manager, count, stamp, namespace)
						}
					}
				}
			}
		}
	})

	t.Run("an entry that can't be converted brings back stamps that were planted", func(t *testing.T) {
		for namespace, stamp := range map[string]time.Time{"ended": past, "frozen": past} {
			require.NoError(t, send(namespace, "editor", strings.TrimPrefix(write(forge(1, stamp)), ",")))
			broken := write(harness.ForgedEntries("a/b/c", 1, stamp))
			require.ErrorContains(t, send(namespace, "editor", sets["an image"]+broken, client.DryRunAll), "ValidatingAdmissionPolicy")
		}
	})

	t.Run("the server's stamp hides behind one of the same second", func(t *testing.T) {
		for i := range 5 {
			require.NoError(t, send("frozen", "editor", fmt.Sprintf(`{"op":"add","path":"/metadata/annotations","value":{"n":"%d"}}`, i)))
			require.ErrorContains(t, send("frozen", "editor", sets["an image"]+write(forge(1, future)), client.DryRunAll), "ValidatingAdmissionPolicy")
		}
	})
}

func TestUpdatesThatHideTheirTime(t *testing.T) {
	t.Parallel()
	c := startCluster(t, harness.Options{})
	t.Run("what has ended stays ended", func(t *testing.T) { testBackdating(t, c) })
	t.Run("a refusal's command works", func(t *testing.T) { testAdvice(t, c) })
}

func testBackdating(t *testing.T, c cluster) {
	ctx := t.Context()
	c.namespace(t, "shop")
	require.NoError(t, c.Create(ctx, deploymentFrom("shop", "web", "listed.example")))
	at := func(hours int) string {
		return time.Now().Add(time.Duration(hours) * time.Hour).UTC().Format(time.RFC3339)
	}
	require.NoError(t, c.PublishManifests(ctx, fmt.Sprintf(`{apiVersion: vapmirror.io/v1alpha1, kind: Allowlist, metadata: {name: shop}, spec: {confirmedAt: %q, validUntil: %q, keep: {},
    entries: {listed.example: {}, ended.example: {vapmirror.io/expires: %[3]q}},
    exceptions: [{key: excepted.example, kind: Deployment, namespace: shop, name: web, until: %[3]q, reason: test}]}}`, at(-1), at(1), at(-2))))
	c.installRegistryRule(t, "shop", waiversOf("shop", "web", "waived.example", time.Now().Add(-time.Minute)))
	c.waitForRefusal(t, podFrom("shop", "probe", "ended.example"), "is not in the inventory")

	for _, manager := range []string{"editor", "ancient-changes", "forged-0"} {
		for _, count := range []int{0, 1, 9, 10, 12} {
			backdate := func(registry string) error {
				body := fmt.Sprintf(`[{"op":"replace","path":"/spec/template/spec/containers/0/image","value":"%s/app:2"},{"op":"add","path":"/metadata/managedFields","value":%s}]`,
					registry, toJSON(t, harness.ForgedEntries("apps/v1", count, time.Now().Add(-3*time.Hour))))
				return c.Patch(ctx, deploymentFrom("shop", "web", ""), client.RawPatch(types.JSONPatchType, []byte(body)), client.DryRunAll, client.FieldOwner(manager))
			}
			require.NoError(t, backdate("listed.example"))
			for _, ended := range []string{"ended.example", "excepted.example", "waived.example"} {
				require.NoError(t, wantRefusal(backdate(ended), needsTheTime, "is not in the inventory"), "%s by %s with %d entries", ended, manager, count)
			}
		}
	}
}
