package e2e

import (
	"fmt"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/vapmirror/vapmirror/test/harness"
)

// clockRule admits a workload only if it knows the time. It refuses the Pod named probe, to show that it is in force.
const clockRule = `
apiVersion: vapmirror.io/v1alpha1
kind: SplitRule
metadata: {name: now}
spec:
  match: {workloads: true}
  selfContained: [{expression: "size(variables.images) > 0 && variables.now < timestamp('%s') && object.metadata.name != 'probe'", message: refused}]
`

var advice = regexp.MustCompile(`; (run|first reset the managedFields|run the same kubectl command with this at its end): (.*)\n`)

// testAdvice does what each refusal for want of the time says, with the real kubectl.
func testAdvice(t *testing.T, c cluster) {
	at := func(later time.Duration) string { return time.Now().Add(later).UTC().Format(time.RFC3339) }
	require.NoError(t, c.PublishManifests(t.Context(), fmt.Sprintf(`{apiVersion: vapmirror.io/v1alpha1, kind: Allowlist, metadata: {name: ending},
  spec: {validUntil: %q, keep: {}, entries: {a.example: {vapmirror.io/expires: %q}}}}`, at(2*time.Hour), at(time.Hour))))
	c.installRegistryRule(t, "ending", "")
	c.installRule(t, "--namespaces", "now", writeFile(t, "rule.yaml", fmt.Sprintf(clockRule, at(time.Hour))))

	home := t.TempDir()
	shell := func(t *testing.T, command string) harness.Outcome {
		return run(t, c.Kubeconfig, "", "env", "HOME="+home, "PATH="+harness.Asset(""), "/bin/sh", "-ec", command)
	}
	commands := []struct {
		name, command string
		hasWorked     func(*appsv1.Deployment) bool
	}{
		{"resume", "rollout resume %s", func(d *appsv1.Deployment) bool { return !d.Spec.Paused }},
		{"unset", "set env %s A-", func(d *appsv1.Deployment) bool { return len(d.Spec.Template.Spec.Containers[0].Env) == 0 }},
		{"image", "set image %s app=a.example/app:2", func(d *appsv1.Deployment) bool { return d.Spec.Template.Spec.Containers[0].Image == "a.example/app:2" }},
	}
	for _, namespace := range []string{"now", "ending"} {
		c.namespace(t, namespace)
		c.waitForRefusal(t, podFrom(namespace, "probe", "other.example"), "ValidatingAdmissionPolicy")
		for history, entries := range map[string]int{"plain": -1, "cleared": 0, "ten": 10} {
			for _, each := range commands {
				if each.name == "image" && history == "plain" {
					continue // It shows its time.
				}
				name := history + "-" + each.name
				t.Run(namespace+"/"+name, func(t *testing.T) {
					deployment := c.createPaused(t, deploymentFrom(namespace, name, "a.example"))
					if entries >= 0 {
						forged := harness.ForgedEntries("apps/v1", entries, time.Now().Add(-time.Minute))
						require.NoError(t, c.Patch(t.Context(), deployment, merge(`{"metadata":{"managedFields":`+toJSON(t, forged)+`}}`)))
					}
					command := "kubectl -n " + namespace + " " + fmt.Sprintf(each.command, "deployment/"+name)
					outcome := shell(t, command)
					require.NotZero(t, outcome.Code, "it needed no advice")
					// After a reset, an update that sets no field needs the advice for that.
					for steps := 0; outcome.Code != 0; steps++ {
						told := advice.FindStringSubmatch(outcome.Stderr)
						require.True(t, told != nil && steps < 2, outcome.Stderr)
						switch {
						case strings.HasPrefix(told[1], "first"):
							outcome = shell(t, told[2]+"\n"+command)
						case strings.HasSuffix(told[1], "end"):
							outcome = shell(t, command+" "+told[2])
						default:
							outcome = shell(t, told[2])
						}
					}
					stored := &appsv1.Deployment{}
					require.NoError(t, c.Get(t.Context(), client.ObjectKeyFromObject(deployment), stored))
					require.True(t, each.hasWorked(stored), toJSON(t, stored))
				})
			}
		}
	}
}
