package e2e

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/vapmirror/vapmirror/api/v1alpha1"
	"github.com/vapmirror/vapmirror/test/harness"
)

// TestTimersThatDoNotWork gives a cluster the controllers that a timer needs, one after another.
func TestTimersThatDoNotWork(t *testing.T) {
	t.Parallel()
	const name = "node-classes"
	c, inventory := startShop(t, harness.Options{WithoutTimers: true}, classes(0, 1))
	c.createMirror(t, name, inventory.URL, time.Second, time.Hour)
	c.installRule(t, nodeClassRule)
	c.startController(t)

	t.Log("with no controller manager")
	c.waitForCondition(t, name, v1alpha1.ConditionFailClosed, metav1.ConditionFalse, "timer")
	c.waitForRefusal(t, uses("other"), "is not in the inventory")
	c.waitForAdmission(t, uses(class(0)))

	t.Log("with no TTL controller")
	require.NoError(t, c.StartControllerManager())
	c.waitForTimer(t, name)
	c.waitForCondition(t, name, v1alpha1.ConditionFailClosed, metav1.ConditionFalse, "ttl-after-finished")

	t.Log("with all of them")
	_, err := c.Run(harness.Asset("kube-controller-manager"), "--kubeconfig="+c.Kubeconfig, "--secure-port=0", "--leader-elect=false", "--controllers=ttl-after-finished")
	require.NoError(t, err)
	c.waitForReason(t, name, v1alpha1.ConditionFailClosed, "BindingsRefuse")
}
