package requester

import (
	"context"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/informers"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/tools/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/vapmirror/vapmirror/test/harness"
)

type cluster struct {
	*harness.Cluster
	pods cache.SharedIndexInformer
}

// A DaemonSet needs a node. No Pod is ever bound to it, so a deleted Pod goes at once.
const fixtures = `
{apiVersion: v1, kind: Node, metadata: {name: node}}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: all-of-apps}
rules: [{apiGroups: [apps], resources: ["*"], verbs: ["*"]}]
`

func startCluster(t *testing.T) *cluster {
	started, err := harness.Start(t.Context(), harness.Options{Controllers: true})
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, started.Stop()) })
	require.NoError(t, started.ApplyManifests(t.Context(), fixtures))
	node := &corev1.Node{}
	node.Name = "node"
	require.NoError(t, started.Patch(t.Context(), node, client.RawPatch(types.MergePatchType, []byte(`{"spec":{"taints":null}}`))))

	factory := informers.NewSharedInformerFactory(kubernetes.NewForConfigOrDie(started.Config), 0)
	c := &cluster{started, factory.Core().V1().Pods().Informer()}
	_, err = c.pods.AddEventHandler(cache.ResourceEventHandlerFuncs{AddFunc: func(pod any) { c.run(t.Context(), pod.(*corev1.Pod)) }})
	require.NoError(t, err)
	factory.Start(t.Context().Done())
	return c
}

// run does a kubelet's part, so that rollouts go on. A Pod whose image has the tag stuck never gets ready.
func (c *cluster) run(ctx context.Context, pod *corev1.Pod) {
	if !strings.HasSuffix(pod.Spec.Containers[0].Image, ":stuck") {
		ready := `{"status":{"phase":"Running","conditions":[{"type":"Ready","status":"True","lastTransitionTime":"2020-01-01T00:00:00Z"}]}}`
		_ = c.Status().Patch(ctx, pod.DeepCopy(), client.RawPatch(types.MergePatchType, []byte(ready))) // It may be gone already.
	}
}

// refusedControllers returns the Events in which a controller says that a policy refused its Pod or its ReplicaSet.
func refusedControllers(t *testing.T, c *cluster) (messages []string) {
	var events corev1.EventList
	require.NoError(t, c.List(t.Context(), &events))
	for _, event := range events.Items {
		if strings.Contains(event.Reason, "Create") && strings.Contains(event.Message, "ValidatingAdmissionPolicy") {
			messages = append(messages, event.Message)
		}
	}
	return messages
}
