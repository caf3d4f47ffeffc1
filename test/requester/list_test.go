package requester

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/vapmirror/vapmirror/api/v1alpha1"
	"github.com/vapmirror/vapmirror/internal/input/workload"
	vaplist "github.com/vapmirror/vapmirror/internal/list"
	"github.com/vapmirror/vapmirror/test/harness"
)

// list is one tenant's list and waivers. Each change waits for admission to follow, so the test knows when a key is withdrawn.
type list struct {
	*cluster
	name string
	// inventory is set if a controller publishes the list. Otherwise the test writes it.
	inventory *harness.Inventory
	// keys are the episode's, and listed those of them that haven't been withdrawn.
	keys, listed []string
	frozen       bool
	// started is when the first waiver ended. Another ends after each period.
	started time.Time
	period  time.Duration
	writes  int
}

const (
	neverListed  = "never-listed.test"
	workloadName = "app"
	waivedKeys   = 40
)

const rule = `
apiVersion: vapmirror.io/v1alpha1
kind: SplitRule
metadata: {name: NAME}
spec:
  match: {workloads: true}
  keys: variables.images.map(image, image.split('/')[0])
  lookup: {mirror: NAME}
---
apiVersion: vapmirror.io/v1alpha1
kind: Waivers
metadata: {name: NAME}
spec:
  rule: NAME
  entries:
`

func waivedKey(i int) string { return fmt.Sprintf("waived-%d.test", i) }

func newList(t *testing.T, c *cluster, namespace string) *list {
	// A move takes about a twentieth of a second, so the waivers go on ending throughout the run.
	period := max(3*time.Second, time.Duration(*steps)*time.Second/20/waivedKeys)
	l := &list{cluster: c, name: namespace, started: time.Now().Truncate(time.Second), period: period.Truncate(time.Second)}
	files := strings.ReplaceAll(rule, "NAME", namespace)
	for i := range waivedKeys {
		for _, kind := range workload.Kinds {
			files += fmt.Sprintf("  - {kind: %s, namespace: %s, name: %s, key: %s, until: %q, owner: tenant, reason: test}\n",
				kind.Kind, namespace, workloadName, waivedKey(i), l.end(i).UTC().Format(time.RFC3339))
		}
	}
	rendered, err := harness.Command(t.Context(), "", files, *program, "render", "-", "--namespaces", namespace)
	require.NoError(t, err)
	require.Zero(t, rendered.Code, rendered.Stderr)
	require.NoError(t, c.ApplyManifests(t.Context(), rendered.Stdout))
	return l
}

func (l *list) end(waiver int) time.Time { return l.started.Add(time.Duration(waiver) * l.period) }

// waivers returns the key whose waiver ended last, and the one whose waiver ends next.
func (l *list) waivers() (ended, next string) {
	i := min(int(time.Since(l.started)/l.period), waivedKeys-1)
	return waivedKey(i), waivedKey(i + 1)
}

func (l *list) allows(key string) bool {
	for i := range waivedKeys {
		if key == waivedKey(i) {
			return time.Now().Before(l.end(i))
		}
	}
	return !l.frozen && slices.Contains(l.listed, key)
}

func (l *list) renew(ctx context.Context) error {
	l.keys, l.frozen = nil, false
	for i := range 12 {
		l.keys = append(l.keys, fmt.Sprintf("key-%d-%d.test", l.writes, i))
	}
	l.listed = slices.Clone(l.keys)
	return l.publish(ctx)
}

// publish returns once admission goes by the new list.
func (l *list) publish(ctx context.Context) error {
	l.writes++
	marker := fmt.Sprintf("write-%d.test", l.writes)
	keys := append(slices.Clone(l.listed), marker)
	if l.inventory != nil {
		l.serve(keys)
	} else if err := l.write(ctx, keys, marker); err != nil {
		return err
	}
	return harness.Eventually(ctx, func() error {
		if l.probe(ctx, neverListed) == nil {
			return errors.New("the rule isn't in force")
		}
		return l.probe(ctx, marker)
	})
}

func (l *list) write(ctx context.Context, keys []string, kept string) error {
	spec := &vaplist.Spec{
		Entries: v1alpha1.Entries{}, Keep: map[string]bool{kept: true}, Narrowed: l.frozen,
		ConfirmedAt: &metav1.Time{Time: l.started.Add(-time.Hour)}, ValidUntil: metav1.NewTime(time.Now().Add(time.Hour)),
	}
	for _, key := range keys {
		spec.Entries[key] = runtime.RawExtension{Raw: json.RawMessage(`{}`)}
	}
	// The Allowlist is for the policies of an earlier release.
	return l.PublishList(ctx, vaplist.NewObject(v1alpha1.KindAllowlist, vaplist.Metadata(l.name), spec))
}

// isLapsed reports whether the lease has ended with the controller dead, so that nothing can change the list.
func (l *list) isLapsed() bool { return l.inventory != nil && l.frozen }

func (l *list) probe(ctx context.Context, key string) error {
	pod := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: l.name, Name: "probe"}, Spec: harness.PodSpec("")}
	pod.Spec.Containers[0].Image = key + "/app:1"
	return l.Create(ctx, pod, client.DryRunAll)
}
