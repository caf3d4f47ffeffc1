package patterns

import (
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/util/retry"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/vapmirror/vapmirror/api/v1alpha1"
	vaplist "github.com/vapmirror/vapmirror/internal/list"
	"github.com/vapmirror/vapmirror/internal/operator/mirror"
	"github.com/vapmirror/vapmirror/test/harness"
)

func startCluster(t *testing.T) *harness.Cluster {
	cluster, err := harness.Start(t.Context(), harness.Options{WithoutCRDs: true})
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, cluster.Stop()) })
	return cluster
}

type server struct {
	*harness.Cluster
	lookup lookup
}

func newServer(t *testing.T, cluster *harness.Cluster, l lookup) server {
	version, err := discovery.NewDiscoveryClientForConfigOrDie(cluster.Config).ServerVersion()
	require.NoError(t, err)
	if l.match == v1alpha1.MatchCIDR && version.Minor == "30" {
		t.Skip("the function cidr came in Kubernetes 1.31")
	}
	return server{cluster, l}
}

// install returns once every list is in force.
func (s server) install(t *testing.T, lists []*list) {
	const sentinel = "a key of no list"
	// The server learns of lists and of bindings in the order of their creation.
	last := &list{lookup: s.lookup, name: s.lookup.String() + "-last", published: mirror.RefuseAll(s.lookup.kind, &vaplist.Spec{Match: s.lookup.match})}
	for _, l := range append(lists, last) {
		policy, params, bindings := l.render(t)
		if l == lists[0] {
			params = append(params, policy)
		}
		for _, object := range slices.Concat(params, bindings) {
			require.NoError(t, s.Create(t.Context(), object))
		}
	}
	require.NoError(t, harness.Eventually(t.Context(), func() error {
		if message := s.refusal(t, last, &object{name: "probe"}, sentinel); !strings.Contains(message, sentinel) {
			return errors.New("not in force yet: " + message)
		}
		return nil
	}))
}

// refusal returns the message with which the server refuses an object with those keys, or "".
func (s server) refusal(t *testing.T, l *list, o *object, keys ...string) string {
	// The costliest requests take seconds of CPU time, which a busy machine may not find before the server gives up.
	err := retry.OnError(retry.DefaultRetry, apierrors.IsTimeout, func() error {
		return s.Create(t.Context(), o.configMap(l.name, keys...), client.DryRunAll)
	})
	if err == nil {
		return ""
	}
	if _, message, found := strings.Cut(err.Error(), " denied request: "); found {
		return message
	}
	return err.Error()
}
