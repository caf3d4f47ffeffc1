package released

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

// The release aad9472 rendered policies.yaml from rule.yaml, and wrote both reports under those policies. They say
// nothing of themselves in annotations.
func TestBaselinesUnderEarlierPolicies(t *testing.T) {
	run := func(code int, command string) string {
		return cliRun(t, code, strings.ReplaceAll(command, "@", "../../aad9472/cli/"))
	}
	for _, policies := range []string{"@policies.yaml", "@rule.yaml"} {
		given := " -p " + policies + " -p @lists.yaml "
		output := run(0, "check"+given+"@web.yaml --baseline @check.json")
		assert.Contains(t, output, "0 new, 4 unchanged, 0 fixed")
		assert.Contains(t, run(0, "scan"+given+"--state @web.yaml --baseline @scan.json"), "0 new, 4 unchanged, 0 fixed")

		// The API server's message is the same with one key more, since it names only the first.
		output = run(1, "check"+given+"@web-with-a-new-key.yaml --baseline @check.json")
		assert.Contains(t, output, `"third:1" is not in the inventory`)
		assert.Contains(t, output, "1 new, 4 unchanged, 0 fixed")
	}
	assert.Contains(t, run(1, "check -p @policies.yaml -p @lists.yaml @web.yaml"), "waived until 2999-01-01T00:00:00Z, owner shop")
}

// The release aad9472 rendered policies.yaml from a rule that says packed, fetched shards.yaml, and wrote check.json
// under those two. Only the leases were then moved far ahead.
func TestPackedListsOfAnEarlierRelease(t *testing.T) {
	run := func(code int, command string) string {
		return cliRun(t, code, strings.ReplaceAll(command, "@", "../../aad9472/packed/"))
	}
	for _, given := range []string{"-p @policies.yaml -p @shards.yaml", "-p @rule.yaml -p @shards.yaml", "-p @rule.yaml --state @shards.yaml"} {
		assert.Contains(t, run(0, "check "+given+" @web.yaml --baseline @check.json"), "0 new, 4 unchanged, 0 fixed", given)
		assert.Contains(t, run(1, "check "+given+" @web.yaml"), `nearest approved: "shop-1.example.com", "shop-2.example.com", "shop-3.example.com"`, given)
	}

	// A what-if reaches a rule that is rendered again, and not the shards that an earlier policy reads.
	const outage = " --state @shards.yaml --state @web.yaml --assume-outage"
	assert.Contains(t, run(1, "scan -p @rule.yaml"+outage), "the inventory hosts is unconfirmed")
	assert.Contains(t, run(2, "scan -p @policies.yaml"+outage), "NOT CHECKED the packed shards of hosts: they were left as they are")

	assert.Contains(t, run(1, "check -p @policies.yaml @web.yaml"), "the shard is missing, so its binding refuses every request")
}
