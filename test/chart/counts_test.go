package chart

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/vapmirror/vapmirror/test/harness"
)

// These steps of TestShardsPublishWhatOneScanWould follow a key from its inventory to the metrics that alerts read.

const retiredRule = "test/chart/testdata/retired-classes.yaml"

// runOnRefusedKeys starts workloads in the namespace shop, and then withdraws the key of two and denies that of a third.
// It returns the inventory of the Allowlist.
func (i installation) runOnRefusedKeys() *harness.Inventory {
	t, ctx := i.t, i.t.Context()
	require.NoError(t, i.CreateNamespace(ctx, "shop"))
	for name, class := range map[string]string{"withdrawn": "gen4", "half-moved": "gen4", "denied": "gen5", "fine": "gen6"} {
		require.NoError(t, i.Create(ctx, harness.Deployment("shop", name, class, 1)))
		_, err := i.WaitForPods(ctx, "shop", name, 1)
		require.NoError(t, err)
	}
	// No Pod becomes ready here, so the old one stays, and only it has the key.
	i.mustKubectl("patch", "deployment/half-moved", "-n", "shop", "-p", `{"spec":{"template":{"spec":{"nodeSelector":{"`+harness.NodeClassLabel+`":"gen6"}}}}}`)

	allowed, retired := harness.StartInventory("general", "gen4", "gen5", "gen6"), harness.StartInventory("gen1")
	t.Cleanup(allowed.Close)
	t.Cleanup(retired.Close)
	allowlist, err := harness.SampleMirror(allowed.URL, 500*time.Millisecond, 10*time.Minute)
	require.NoError(t, err)
	denylist := allowlist.DeepCopy()
	denylist.Name, denylist.Spec.List, denylist.Spec.Source.URL = "retired-classes", "Denylist", retired.URL
	require.NoError(t, i.Create(ctx, harness.TokenSecret()))
	eventually(t, "the CRDs are served", func() bool { return i.Create(ctx, allowlist) == nil })
	require.NoError(t, i.Create(ctx, denylist))
	i.mustKubectl("wait", "--timeout=2m", "--for=condition=Ready", "inventorymirrors", "--all")
	require.NoError(t, i.InstallRule(ctx, "config/samples/node-class/rule.yaml", retiredRule))

	allowed.Withdraw("gen4")
	retired.Put("gen5", "*")
	i.waitFor("gen4", "is not in the inventory")
	i.waitFor("gen5", "is denied by the inventory")
	return allowed
}

func (i installation) waitForMetric(leader replica, line string) {
	i.t.Helper()
	eventually(i.t, "the leader exports "+line, func() bool { return strings.Contains(i.fetch(leader.metrics), "\n"+line+"\n") })
}

func (i installation) requireRefusedKeysCounted(leader replica) {
	require.Equal(i.t, []string{
		`vapmirror_violations{cause="",policy="node-class-self-contained",result="fail"} 8`,
		`vapmirror_violations{cause="denied",policy="retired-lookup",result="fail"} 1`,
		`vapmirror_violations{cause="missing",policy="node-class-lookup",result="fail"} 2`,
	}, regexp.MustCompile(`(?m)^vapmirror_violations.*`).FindAllString(i.fetch(leader.metrics), -1))
}

// testUnansweredLookups shows that a scan whose lookups give no answer says so.
// It reads the Reports, since the leader keeps its counts for a minute.
func (i installation) testUnansweredLookups(allowed *harness.Inventory) {
	allowed.SetFault(harness.Unavailable)
	i.setLease("4s")
	i.waitFor("gen6", "is unconfirmed")
	unlisted := filepath.Join(i.t.TempDir(), "rule.yaml") // Its mirror doesn't exist.
	require.NoError(i.t, os.WriteFile(unlisted, []byte(strings.ReplaceAll(read(i.t, retiredRule), "retired", "unlisted")), 0o600))
	require.NoError(i.t, i.InstallRule(i.t.Context(), unlisted))
	try(i.t, i.Kubeconfig, "", harness.Program("vapmirror"), "scan", "--publish", "-n", "shop")
	causes := i.mustKubectl("get", "reports", "-n", "shop", "-o", `jsonpath={range .items[*].results[*]}{.policy} {.properties.cause}{"\n"}{end}`)
	require.Contains(i.t, causes, "node-class-lookup unconfirmed\n")
	require.Contains(i.t, causes, "unlisted-lookup failed\n")
}
