package node

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/vapmirror/vapmirror/api/v1alpha1"
	"github.com/vapmirror/vapmirror/test/harness"
	"github.com/vapmirror/vapmirror/test/story"
)

func (c *cluster) tellStory(t *testing.T) {
	require.NoError(t, story.Tell(t.Context(), story.Setting{
		Cluster: c.Cluster, Inventory: c.inventory, InventoryURL: "http://" + inventoryAddress,
		// Longer than the demo's, because an emulated CPU stalls while it starts a Pod.
		Interval: 5 * time.Second, MaxStaleness: 30 * time.Second,
		StartController: func() error { return nil }, // The chart has started it.
		KillController:  func() { c.killController(t) },
	}))
}

// killController suspends the replicas first. Otherwise scaling down would let them stop in good order,
// and killing them would have the kubelet start them again.
func (c *cluster) killController(t *testing.T) {
	var processes string
	for _, pod := range c.controllerPods(t, replicas) {
		processes += " " + c.processOf(t, pod)
	}
	c.sh(t, "kill -STOP"+processes)
	c.scaleController(t, 0)
	c.sh(t, "kill -KILL"+processes)
}

func (c *cluster) scaleController(t *testing.T, count int) {
	c.kubectl(t, "scale", "deployment/vapmirror-controller", "--namespace", harness.OperatorNamespace, fmt.Sprint("--replicas=", count))
	c.controllerPods(t, count)
}

func (c *cluster) healDuringFreeze(t *testing.T) {
	require.ErrorContains(t, c.tryDeployment(t, nodeClass), "its lease ended")
	first := c.servingPod(t)

	c.sh(t, "kill -KILL "+c.processOf(t, first))
	eventually(t, func() error {
		restarts := c.webPod(t).Status.ContainerStatuses[0].RestartCount
		return unlessf(restarts > 0, "the kubelet has not restarted the container")
	})
	require.Equal(t, first.Name, c.servingPod(t).Name)

	require.NoError(t, c.evict(t, first))
	require.NotEqual(t, first.Name, c.servingPod(t).Name)
	require.ErrorContains(t, c.tryDeployment(t, nodeClass), "its lease ended")
}

// endFreeze shows that the freeze doesn't hold back the controller's own Pods.
func (c *cluster) endFreeze(t *testing.T) {
	c.scaleController(t, replicas)
	eventually(t, func() error { return c.tryDeployment(t, nodeClass) })
}

// checkTimer shows that a node gets nothing to run from a timer, although its Job has finished.
func (c *cluster) checkTimer(t *testing.T) {
	timers := []string{"jobs", "--namespace", harness.OperatorNamespace, "--selector", v1alpha1.TimerLabel + "=" + story.MirrorName}
	c.kubectl(t, append([]string{"wait", "--for=condition=Complete", "--timeout", patience.String()}, timers...)...)
	c.kubectl(t, "wait", "--for=condition=FailClosed", "--timeout", patience.String(), "inventorymirror/"+story.MirrorName)
	require.Empty(t, c.kubectl(t, "get", "pods", "--namespace", harness.OperatorNamespace, "--selector", batchv1.JobNameLabel, "-o", "name"))
}

func (c *cluster) tryDeployment(t *testing.T, class string) error {
	return c.Create(t.Context(), harness.Deployment(story.Namespace, "probe", class, 1), client.DryRunAll)
}

func (c *cluster) webPod(t *testing.T) corev1.Pod {
	return c.readyPods(t, story.Namespace, client.MatchingLabels{"app": "web"}, 1)[0]
}

// servingPod waits until the Pod of the story's Deployment web answers a request with its own name.
func (c *cluster) servingPod(t *testing.T) corev1.Pod {
	pod := c.webPod(t)
	eventually(t, func() error {
		answer, err := c.try("wget -qO- http://" + pod.Status.PodIP + ":8080/hostname")
		if err != nil {
			return err
		}
		return unlessf(answer == pod.Name, "%s answered %q", pod.Name, answer)
	})
	return pod
}
