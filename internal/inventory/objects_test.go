package inventory

import (
	"context"
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/vapmirror/vapmirror/api/v1alpha1"
	"github.com/vapmirror/vapmirror/internal/inventory/pollerr"
)

type fixedObjects []Object

func (f fixedObjects) List(_ context.Context, visit func(Object) error) error {
	for _, object := range f {
		if err := visit(object); err != nil {
			return err
		}
	}
	return nil
}

func (f fixedObjects) HasNamespace(context.Context) (bool, error) { return true, nil }

func node(name, fields string) Object {
	return Object{Name: name, JSON: fmt.Appendf(nil, `{"metadata":{"name":%q},%s}`, name, fields)}
}

func readNodes(t *testing.T, objects ...Object) (*Reader, error) {
	reader, err := NewReader(&spec{
		MaxStaleness: metav1.Duration{Duration: time.Hour},
		Source:       v1alpha1.Source{Kubernetes: &v1alpha1.KubernetesSource{APIVersion: "v1", Kind: "Node"}},
		Select:       v1alpha1.Selection{Where: "item.ready", Attributes: "{'zone': item.zone}"},
	}, nil)
	require.NoError(t, err)
	reader.UseObjects(fixedObjects(objects))
	_, err = reader.Read(t.Context())
	return reader, err
}

func TestOnlyChangesThatBearOnTheListNeedAPoll(t *testing.T) {
	reader, err := readNodes(t, node("a", `"ready":true,"zone":"x"`), node("b", `"ready":false`))
	require.NoError(t, err)
	for name, test := range map[string]struct {
		object     Object
		gone, want bool
	}{
		"a heartbeat":             {node("a", `"ready":true,"zone":"x","beat":2`), false, false},
		"another attribute":       {node("a", `"ready":true,"zone":"y"`), false, true},
		"no longer selected":      {node("a", `"ready":false`), false, true},
		"an entry is gone":        {node("a", `"ready":true,"zone":"x"`), true, true},
		"newly selected":          {node("b", `"ready":true,"zone":"x"`), false, true},
		"what was no entry, gone": {node("b", `"ready":false`), true, false},
		"new, and no entry":       {node("c", `"ready":false`), false, false},
		"new, and unreadable":     {node("c", `"ready":"yes"`), false, true},
	} {
		require.Equal(t, test.want, reader.Affects(t.Context(), test.object, test.gone), name)
	}
}

func TestMendingTheObjectThatFailedAPollNeedsAnother(t *testing.T) {
	broken := node("b", `"ready":"yes"`)
	reader, err := readNodes(t, node("a", `"ready":true,"zone":"x"`), broken, node("c", `"ready":true,"zone":"x"`))
	require.ErrorContains(t, err, "Node b: ")
	require.True(t, reader.Affects(t.Context(), broken, true))
	require.True(t, reader.Affects(t.Context(), node("b", `"ready":false`), false))
	require.False(t, reader.Affects(t.Context(), node("c", `"ready":false`), false))
}

func TestNoObjectsConfirmNothing(t *testing.T) {
	_, err := readNodes(t)
	require.Equal(t, pollerr.TooFewEntries, pollerr.ReasonOf(err))
}

// unreadableNamespace is a source whose objects can be listed, while their namespace can't be got.
type unreadableNamespace struct {
	fixedObjects
	reason pollerr.Reason
}

func (u unreadableNamespace) HasNamespace(context.Context) (bool, error) {
	return false, pollerr.Errorf(u.reason, "can't get it")
}

func TestOnlyAnEmptySourceNeedsTheRightToItsNamespace(t *testing.T) {
	reader, err := NewReader(&spec{
		MaxStaleness: metav1.Duration{Duration: time.Hour},
		Source:       v1alpha1.Source{Kubernetes: &v1alpha1.KubernetesSource{APIVersion: "v1", Kind: "ConfigMap", Namespace: "bans"}},
		Guards:       v1alpha1.Guards{MinEntries: new(int32(0))},
	}, nil)
	require.NoError(t, err)
	reader.UseObjects(unreadableNamespace{fixedObjects{node("a", `"data":{}`)}, pollerr.Forbidden})
	require.Equal(t, "a", read(t, reader))

	reader.UseObjects(unreadableNamespace{fixedObjects{node("a", `"data":{}`)}, pollerr.BadStatus})
	require.Equal(t, "BadStatus: can't get it", read(t, reader))

	reader.UseObjects(unreadableNamespace{reason: pollerr.Forbidden})
	answer, err := reader.Read(t.Context())
	require.Equal(t, pollerr.Forbidden, pollerr.ReasonOf(err))
	require.True(t, answer.Withdraws)
}
