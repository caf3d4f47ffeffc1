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
