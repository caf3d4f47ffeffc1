// Package node runs the image and the chart on a real kubelet, in a QEMU guest.
package node

import (
	"flag"
	"os/exec"
	"testing"

	"github.com/stretchr/testify/require"
)

var enabled = flag.Bool("node", false, "run the test that boots a node in QEMU")

func TestOnANode(t *testing.T) {
	if !*enabled {
		t.Skip("boots a virtual machine: run make test-node")
	}
	for _, program := range []string{qemu, "helm", "apt-get", "dpkg-deb", mke2fs} {
		_, err := exec.LookPath(program)
		require.NoError(t, err, "see CONTRIBUTING.md for what this test needs")
	}
	c := startCluster(t)
	// Each step starts from what the last one left.
	for _, step := range []struct {
		name string
		run  func(*testing.T)
	}{
		{"the node joins", c.join},
		{"the chart's Pods become Ready", c.install},
		{"the kernel confines the controller", c.checkConfinement},
		{"the demo's story, to where a timer ends a dead controller's lease", c.tellStory},
		{"a workload heals during the freeze", c.healDuringFreeze},
		{"the controller returns during the freeze", c.endFreeze},
		{"the new lease has a timer, which starts no Pod", c.checkTimer},
		{"the scan's Job publishes a Report", c.scan},
		{"an upgrade replaces the Pods", c.upgrade},
		{"the disruption budget keeps a replica", c.evictReplicas},
		{"the Pods used their own credentials", c.checkCredentials},
	} {
		if !t.Run(step.name, step.run) {
			return
		}
	}
}
