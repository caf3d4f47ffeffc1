package e2e

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/vapmirror/vapmirror/test/harness"
)

// TestBadSpecs holds the server and the CLI to the same words.
func TestBadSpecs(t *testing.T) {
	t.Parallel()
	c := startCluster(t, harness.Options{})
	const source = `source: {url: "http://127.0.0.1:1/"}`
	for spec, message := range map[string]string{
		source:                        "spec.maxStaleness: Required value",
		source + `, maxStaleness: 1s`: "maxStaleness must be a duration from 2s",
		source + `, maxStaleness: 1d`: "maxStaleness must be a duration from 2s",
		source + `, maxStaleness: 1m, interval: 31s`:  "interval must be at most half of maxStaleness",
		source + `, maxStaleness: 1m, interval: 0s`:   "interval must be a duration of at least 100ms",
		source + `, maxStaleness: 1m, intervall: 10s`: `unknown field "spec.intervall"`,

		source + `, maxStaleness: 1m, match: Glob`:                                        `Unsupported value: "Glob"`,
		source + `, maxStaleness: 1m, guards: {maxShrinkPercent: 10}`:                     "maxShrinkPercent is for a Denylist",
		source + `, maxStaleness: 1m, list: Denylist, guards: {maxGrowthPercent: 10}`:     "maxGrowthPercent is for an Allowlist",
		source + `, maxStaleness: 1m, list: Denylist, configMap: {namespace: a, name: b}`: "a Denylist can't be published in a ConfigMap",

		`maxStaleness: 1m, source: {url: "http://127.0.0.1:1/", paging: {single: true, nextURL: body.next}}`: "single can't stand beside",

		source + `, maxStaleness: 1m, onUnconfirmed: {action: Ignore}`:             `Unsupported value: "Ignore"`,
		`maxStaleness: 1m, source: {url: "http://127.0.0.1:1/", timeout: 1h}`:      "timeout must be a duration from 100ms to 10m",
		`maxStaleness: 1m, source: {url: "https://me:pw@127.0.0.1:1/"}`:            "url must not hold credentials",
		`maxStaleness: 1m, source: {url: "https://127.0.0.1:1/?a=b&API_KEY=1234"}`: "url must not hold credentials",
		`maxStaleness: 1m, source: {url: "ftp://127.0.0.1:1/"}`:                    "url must be an absolute http or https URL",
		`maxStaleness: 1m, source: {url: "/classes"}`:                              "url must be an absolute http or https URL",
	} {
		mirror := "apiVersion: vapmirror.io/v1alpha1\nkind: InventoryMirror\nmetadata: {name: bad}\nspec: {" + spec + "}"
		require.Contains(t, c.kubectl(t, mirror, "create", "-f", "-").Stderr, message, spec)
		fetched := vapmirror(t, "", mirror, "fetch", "-")
		require.Equal(t, 2, fetched.Code, spec)
		require.Contains(t, fetched.Stderr, message, spec)
	}

	c.apply(t, sample(t, "node-class/mirror.yaml"))
	require.Contains(t, c.kubectl(t, "", "patch", "mirror", "node-classes", "--type=merge", "-p", `{"spec":{"list":"Denylist"}}`).Stderr, "list can't be changed")
	require.Regexp(t, `NAME +STATE +ENTRIES +CONFIRMED +NARROWS AT +FAIL CLOSED +REASON`, c.mustKubectl(t, "", "get", "mirrors"))
	eventually(t, func() error {
		return unless(c.kubectl(t, "", "explain", "inventorymirror.spec.maxStaleness").Code == 0, "not published yet")
	})
	require.Contains(t, c.mustKubectl(t, "", "explain", "inventorymirror.spec.maxStaleness"), "There is no default")
}
