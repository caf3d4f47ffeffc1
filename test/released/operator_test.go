package released

import (
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/vapmirror/vapmirror/api/v1alpha1"
	"github.com/vapmirror/vapmirror/internal/list/param"
	"github.com/vapmirror/vapmirror/test/harness"
)

// The files in mirrors are kubectl's output for a mirror, its checkpoint and its Allowlist, in that order.
// The mirror "frozen" had narrowed, and was then given a longer maxStaleness and a longer keep.
// The files in policies are what render printed for the rules in config/samples.
const operatorFixtures = "testdata/72b9d85"

// sampleRule is one of the samples, with three keys: one that stays, one that is withdrawn, and one never listed.
type sampleRule struct {
	name, mirror              string
	stays, withdrawn, unknown string
	// kept is empty if the mirror keeps nothing.
	kept string
	// answer is the inventory's answer after the withdrawal.
	answer string
	object func(key string) client.Object
}

var sampleRules = []sampleRule{{
	name: "node-class", mirror: "node-classes", stays: "gen5", withdrawn: "gen6", unknown: "gen7", kept: "general",
	answer: `{"count":2,"next":null,"results":[{"name":"general","status":"available","teams":["*"]},{"name":"gen5","status":"available","teams":["shop"]}]}`,
	object: func(class string) client.Object { return harness.Deployment("shop", "probe", class, 0) },
}, {
	name: "image-registry", mirror: "image-registries", stays: "a.example.com", withdrawn: "b.example.com", unknown: "c.example.com", kept: "registry.example.com",
	answer: `[{"host":"registry.example.com","trusted":true},{"host":"a.example.com","trusted":true}]`,
	object: func(registry string) client.Object {
		deployment := harness.Deployment("shop", "probe", "general", 0)
		deployment.Spec.Template.Spec.Containers[0].Image = registry + "/app:1.0"
		return deployment
	},
}, {
	name: "ingress-host", mirror: "ingress-hosts", stays: "a.example.com", withdrawn: "b.example.com", unknown: "c.example.com",
	answer: `[{"fqdn":"a.example.com","teams":["shop"]}]`,
	object: func(host string) client.Object {
		return &networkingv1.Ingress{
			ObjectMeta: metav1.ObjectMeta{Namespace: "shop", Name: "probe"},
			Spec:       networkingv1.IngressSpec{Rules: []networkingv1.IngressRule{{Host: host}}},
		}
	},
}}

// upgradedCluster holds what the old release stored, under today's CRDs.
type upgradedCluster struct {
	*harness.Cluster
	// answers maps a mirror's name to its inventory's answer. An inventory with none is down.
	answers sync.Map
	proxy   string
}

func TestOperatorUpgrade(t *testing.T) {
	t.Parallel()
	ctx := t.Context()
	cluster, err := harness.Start(ctx, harness.Options{})
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, cluster.Stop()) })
	require.NoError(t, cluster.Create(ctx, harness.TokenSecret()))
	require.NoError(t, cluster.CreateNamespace(ctx, "shop"))
	c := &upgradedCluster{Cluster: cluster}
	proxy := httptest.NewServer(http.HandlerFunc(c.serveInventories))
	t.Cleanup(proxy.Close)
	c.proxy = proxy.URL

	stored := map[string]v1alpha1.AllowlistSpec{"frozen": c.restore(t, "frozen")}
	for _, rule := range sampleRules {
		stored[rule.mirror] = c.restore(t, rule.mirror)
		require.NoError(t, c.ApplyManifests(ctx, readOperatorFixture(t, "policies", rule.name)))
	}
	_, err = c.StartController()
	require.NoError(t, err)

	t.Run("each checkpoint gives the same Allowlist while the inventory is down", func(t *testing.T) {
		for name, want := range stored {
			require.NoError(t, c.Delete(ctx, &v1alpha1.Allowlist{ObjectMeta: metav1.ObjectMeta{Name: name}}))
			await(t, func() error { return c.Get(ctx, client.ObjectKey{Name: name}, &v1alpha1.Allowlist{}) })
			require.Equal(t, want, c.allowlist(t, name), name)
		}
	})
	t.Run("and a head and shards with the same lease and entries", func(t *testing.T) {
		for name, want := range stored {
			var heads []*corev1.ConfigMap
			await(t, func() (err error) {
				heads, err = c.Params(ctx, name, param.RoleHead)
				if len(heads) != 1 {
					return errors.Join(err, fmt.Errorf("%s has %d heads", name, len(heads)))
				}
				return nil
			})
			head, err := param.ReadHead(heads[0])
			require.NoError(t, err)
			require.True(t, want.ValidUntil.Equal(&head.ValidUntil), name)
			require.Equal(t, want.Narrowed, head.Narrowed, name)

			// Shards hold the whole confirmed list, even when the Allowlist is narrowed.
			var checkpoint v1alpha1.InventoryCheckpoint
			require.NoError(t, c.Get(ctx, client.ObjectKey{Name: name}, &checkpoint))
			shards, err := c.Params(ctx, name, param.RoleShard)
			require.NoError(t, err)
			entries, err := param.ReadEntries(shards...)
			require.NoError(t, err)
			require.Equal(t, checkpoint.Spec.Entries, entries, name)
			require.Subset(t, entries, want.Entries, name)
		}
	})
	t.Run("the stored lists are enforced", func(t *testing.T) {
		for _, rule := range sampleRules {
			c.awaitVerdict(t, rule.object(rule.unknown), "not in the inventory "+rule.mirror)
			c.awaitVerdict(t, rule.object(rule.withdrawn), "")
		}
	})
	t.Run("an override restores the whole of a frozen list", func(t *testing.T) {
		// An override is refused unless the stored digest of the source is what the controller computes today.
		c.patchMirror(t, "frozen", fmt.Sprintf(`{"override":{"until":%q,"reason":"test"}}`, time.Now().Add(time.Hour).UTC().Format(time.RFC3339)))
		_, err := c.WaitForState(ctx, "frozen", v1alpha1.StateOverridden)
		require.NoError(t, err)
		require.Equal(t, []string{"gen5", "gen6", "general"}, slices.Sorted(maps.Keys(c.allowlist(t, "frozen").Entries)))
	})
	t.Run("a withdrawal is enforced", func(t *testing.T) {
		for _, rule := range sampleRules {
			c.answers.Store(rule.mirror, rule.answer)
			c.patchMirror(t, rule.mirror, `{"interval":"250ms"}`)
			m, err := c.WaitForState(ctx, rule.mirror, v1alpha1.StateConfirmed)
			require.NoError(t, err)
			require.True(t, meta.IsStatusConditionTrue(m.Status.Conditions, v1alpha1.ConditionFailClosed), "%+v", m.Status.Conditions)
			c.awaitVerdict(t, rule.object(rule.withdrawn), "not in the inventory "+rule.mirror)
			c.awaitVerdict(t, rule.object(rule.stays), "")
		}
	})
	t.Run("a freeze leaves only what is kept", func(t *testing.T) {
		c.answers.Clear()
		for _, rule := range sampleRules {
			c.patchMirror(t, rule.mirror, `{"maxStaleness":"2s"}`)
		}
		for _, rule := range sampleRules {
			_, err := c.WaitForState(ctx, rule.mirror, v1alpha1.StateNarrowed)
			require.NoError(t, err)
			c.awaitVerdict(t, rule.object(rule.stays), "lease ended")
			if rule.kept != "" {
				c.awaitVerdict(t, rule.object(rule.kept), "")
			}
		}
	})
}

func (c *upgradedCluster) serveInventories(w http.ResponseWriter, r *http.Request) {
	if answer, up := c.answers.Load(strings.TrimPrefix(r.URL.Path, "/")); up {
		fmt.Fprint(w, answer)
		return
	}
	harness.Unavailable(w, r)
}

// restore creates a mirror's three objects, and returns its Allowlist's spec. It changes only what ties
// them to the day and the cluster on which they were written. The mirror's URL is part of the checkpoint's
// digest and its proxy isn't, so the test's inventories answer as a proxy.
func (c *upgradedCluster) restore(t *testing.T, name string) v1alpha1.AllowlistSpec {
	objects, err := harness.Objects(moveToPresent(t, readOperatorFixture(t, "mirrors", name)))
	require.NoError(t, err)
	require.Len(t, objects, 3)
	for _, object := range objects {
		object.SetUID("")
		object.SetResourceVersion("")
	}
	strict := client.FieldValidation(metav1.FieldValidationStrict) // A field that a CRD has lost is an error.
	m, checkpoint, list := objects[0], objects[1], objects[2]
	status := m.Object["status"]
	require.NoError(t, unstructured.SetNestedField(m.Object, c.proxy, "spec", "source", "proxy", "url"))
	require.NoError(t, c.Create(t.Context(), m, strict))
	m.Object["status"] = status
	require.NoError(t, c.Status().Update(t.Context(), m, strict))
	require.Contains(t, checkpoint.GetAnnotations(), "vapmirror.io/mirror-uid")
	checkpoint.SetAnnotations(map[string]string{"vapmirror.io/mirror-uid": string(m.GetUID())})
	require.NoError(t, c.Create(t.Context(), checkpoint, strict))
	require.NoError(t, c.Create(t.Context(), list, strict))
	return c.allowlist(t, name)
}

// moveToPresent shifts every time in a text by the same amount, so that the first one was a minute ago.
func moveToPresent(t *testing.T, text string) string {
	const layout = "2006-01-02T15:04:05"
	times := regexp.MustCompile(`\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d`)
	parse := func(text string) time.Time {
		at, err := time.Parse(layout, text)
		require.NoError(t, err)
		return at
	}
	shift := (time.Since(parse(times.FindString(text))) - time.Minute).Truncate(time.Second)
	return times.ReplaceAllStringFunc(text, func(at string) string { return parse(at).Add(shift).Format(layout) })
}

func readOperatorFixture(t *testing.T, folder, name string) string {
	content, err := os.ReadFile(filepath.Join(operatorFixtures, folder, name+".yaml"))
	require.NoError(t, err)
	return string(content)
}

func (c *upgradedCluster) allowlist(t *testing.T, name string) v1alpha1.AllowlistSpec {
	var list v1alpha1.Allowlist
	require.NoError(t, c.Get(t.Context(), client.ObjectKey{Name: name}, &list))
	return list.Spec
}

func (c *upgradedCluster) patchMirror(t *testing.T, name, spec string) {
	m := &v1alpha1.InventoryMirror{ObjectMeta: metav1.ObjectMeta{Name: name}}
	require.NoError(t, c.Patch(t.Context(), m, client.RawPatch(types.MergePatchType, []byte(`{"spec":`+spec+`}`))))
}

// awaitVerdict waits until a dry run of the create is refused with that text or, for "", admitted.
func (c *upgradedCluster) awaitVerdict(t *testing.T, object client.Object, refusal string) {
	t.Helper()
	await(t, func() error {
		err := c.Create(t.Context(), object.DeepCopyObject().(client.Object), client.DryRunAll)
		switch {
		case refusal == "":
			return err
		case err == nil || !strings.Contains(err.Error(), refusal):
			return fmt.Errorf("want a refusal with %q, got: %w", refusal, err)
		}
		return nil
	})
}

func await(t *testing.T, check func() error) {
	t.Helper()
	require.NoError(t, harness.Eventually(t.Context(), check))
}
