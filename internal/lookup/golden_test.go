package lookup_test

import (
	"bytes"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/vapmirror/vapmirror/internal/input/kinds"
	"github.com/vapmirror/vapmirror/internal/input/manifest"
	"github.com/vapmirror/vapmirror/internal/rule"
	"github.com/vapmirror/vapmirror/internal/rule/waiver"
	"github.com/vapmirror/vapmirror/internal/util/yamlout"
)

var update = flag.Bool("update", false, "rewrite the golden policies")

// smallRule keeps what isn't about the list short, so that a review of a golden shows the list's reader.
const smallRule = `
apiVersion: vapmirror.io/v1alpha1
kind: SplitRule
metadata: {name: r}
spec:
  match: {resourceRules: [{apiGroups: [""], apiVersions: [v1], resources: [configmaps]}]}
  keys: object.data.keys.split(',')
  lookup: {mirror: inventory, list: %s, match: %s, message: ask the platform team, %s}
`

const approval = `expression: request.namespace in entry.namespaces, messageExpression: "'it belongs to ' + entry.owner"`

const smallWaivers = `---
apiVersion: vapmirror.io/v1alpha1
kind: Waivers
metadata: {name: r}
spec:
  rule: r
  entries:
  - {kind: ConfigMap, namespace: shop, name: whole, until: 2027-03-01, owner: shop, reason: every key}
  - {kind: ConfigMap, namespace: shop, name: one-key, key: %[1]q, until: 2027-03-01, owner: shop, reason: one key}
  - {kind: ConfigMap, namespace: shop, name: one-cause, check: r-lookup/1, until: 2027-03-01, owner: shop, reason: one cause}
`

// workloadRule has what only workloads bring: templates, injected images, exempt controllers and the ways round them.
const workloadRule = `
apiVersion: vapmirror.io/v1alpha1
kind: SplitRule
metadata: {name: images}
spec:
  match: {workloads: true}
  keys: variables.images
  selfContained:
  - {name: pinned, expression: "variables.images.all(image, image.contains('@'))", message: pin each image}
  - {name: people, expression: "request.userInfo.username != 'guest'"}
  lookup:
    mirror: images
    match: Image
    when: NewKeys
    expression: variables.now < timestamp(entry.supportedUntil) && variables.podMetadata.labels.team == entry.team
    exempt: [{user: "system:serviceaccount:argo:rollouts", group: argoproj.io, kind: Rollout, resource: rollouts}]
`

const workloadWaivers = `---
apiVersion: vapmirror.io/v1alpha1
kind: Waivers
metadata: {name: images}
spec:
  rule: images
  entries:
  - {kind: Deployment, namespace: shop, name: web, check: pinned, until: 2027-03-01, owner: shop, reason: one check}
  - {kind: Rollout, namespace: shop, name: api, key: nginx, until: 2027-03-01, owner: shop, reason: one key}
`

func goldenRules() map[string]string {
	rules := map[string]string{"workloads": workloadRule, "workloads-waived": workloadRule + workloadWaivers}
	keys := map[string]string{"Exact": "a", "Prefix": "a*", "Image": "nginx:1", "Domain": "*.example.com", "CIDR": "10.0.0.0/8"}
	for list, rest := range map[string]string{"Allowlist": approval, "Denylist": "when: Rollout"} {
		for match, key := range keys {
			name := strings.ToLower(list + "-" + match)
			rules[name] = fmt.Sprintf(smallRule, list, match, rest)
			rules[name+"-waived"] = rules[name] + fmt.Sprintf(smallWaivers, key)
		}
	}
	for match, key := range keys {
		rules["restricting-"+strings.ToLower(match)] = fmt.Sprintf(smallRule, "Denylist", match, "onMissing: Allow, "+approval)
		if match == "Domain" {
			rules["restricting-domain-waived"] = rules["restricting-domain"] + fmt.Sprintf(smallWaivers, key)
		}
	}
	rules["restricting-allowlist"] = fmt.Sprintf(smallRule, "Allowlist", "Exact", "onMissing: Allow, "+approval)
	rules["scoped-trial"] = strings.Replace(rules["allowlist-exact"], "  match: {", scopedTrial, 1)
	return rules
}

const scopedTrial = `  actions: [Warn, Audit]
  match: {namespaces: [shop-*, pay], excludeNamespaces: [shop-lab-*, shop-old], namespaceSelector: {matchLabels: {stage: prod}},
    conditions: [{name: not-the-backup, expression: "request.userInfo.username != 'backup'"}], `

// render returns the policies of a rule, with the waivers that follow it in the same text.
func render(t *testing.T, source string) []rule.Bound {
	rules, others, err := rule.Extract(manifest.Parse("rule.yaml", []byte(source)), kinds.Newest)
	require.NoError(t, err)
	files, _, err := waiver.Extract(others)
	require.NoError(t, err)
	waivers, err := waiver.NewSet(files, rules, nil)
	require.NoError(t, err)
	rendered, err := waivers.Render(rules[0], rule.Options{})
	require.NoError(t, err)
	return rendered
}

// TestGoldens shows a review every change to what is installed. Run it with -update to accept one.
func TestGoldens(t *testing.T) {
	for name, source := range goldenRules() {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			var objects []any
			for _, bound := range render(t, source) {
				objects = append(objects, bound.Policy)
				for _, binding := range bound.Bindings {
					objects = append(objects, binding)
				}
			}
			var text bytes.Buffer
			require.NoError(t, yamlout.Write(&text, objects))
			path := filepath.Join("testdata", name+".yaml")
			if *update {
				require.NoError(t, os.WriteFile(path, text.Bytes(), 0o600))
			}
			golden, err := os.ReadFile(path)
			require.NoError(t, err)
			assert.Equal(t, string(golden), text.String())
			for line := range strings.SplitSeq(text.String(), "\n") {
				assert.LessOrEqual(t, len(line), 160, line)
			}
		})
	}
}
