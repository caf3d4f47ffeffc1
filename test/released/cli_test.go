package released

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/vapmirror/vapmirror/test/harness"
)

const (
	cliFixtures = "test/released/testdata/72b9d85/cli"
	cliPolicies = " -p rule.yaml -p policies.yaml "
	cliCheck    = "check" + cliPolicies + "workloads.yaml unknown-field.yaml"
	cliScan     = "scan" + cliPolicies + "--state workloads.yaml"
)

// cliReports has, for each file that the release wrote with -o json, the command that wrote it.
var cliReports = map[string]string{
	"check.json":          cliCheck,
	"check-snapshot.json": "check --state snapshot.json --max-age 0 workloads.yaml",
	"scan.json":           cliScan + " --usage",
	"shard-0.json":        cliScan + " --half self-contained --shard 0/2",
	"shard-1.json":        cliScan + " --half self-contained --shard 1/2",
	"merged.json":         "merge shard-0.json shard-1.json",
	"rule-test.json":      "test rule-test.yaml",
}

// cliVarying are the fields that must stay, but whose values depend on the time or are free text.
var cliVarying = map[string]bool{
	".basis.time": true, ".basis.snapshotAgeSeconds": true, ".notices": true, ".cases.findings.message": true,
	".part.question": true, ".part.commonNotices": true,
}

// cliMoved are the fields whose content is in .coverage. TestCLIReportsOpenWhole shows that they are still read.
var cliMoved = map[string]bool{".notChecked": true, ".leftOut": true, ".skippedFiles": true, ".part.lists": true}

func TestCLIKeepsItsJSON(t *testing.T) {
	t.Parallel()
	for file, command := range cliReports {
		t.Run(file, func(t *testing.T) {
			content, err := os.ReadFile(filepath.Join(harness.Root(), cliFixtures, file))
			require.NoError(t, err)
			code := 1
			if strings.HasPrefix(command, "test ") {
				code = 0
			}
			var old, current any
			require.NoError(t, json.Unmarshal(content, &old))
			require.NoError(t, json.Unmarshal([]byte(cliRun(t, code, command+" -o json")), &current))
			cliAssertKept(t, "", old, current)
		})
	}
}

// cliAssertKept allows new fields, and no other difference.
func cliAssertKept(t *testing.T, path string, old, current any) {
	if cliMoved[path] {
		assert.Nil(t, current, path)
		return
	}
	if cliVarying[path] {
		// A report has always gone without notices when there are none.
		assert.True(t, current != nil || path == ".notices", "%s is gone", path)
		return
	}
	if path == ".results.findings.line" { // The release gave the object's first line; a field's line is below it.
		assert.GreaterOrEqual(t, current, old, path)
		return
	}
	switch old := old.(type) {
	case map[string]any:
		fields, _ := current.(map[string]any)
		for name, value := range old {
			cliAssertKept(t, path+"."+name, value, fields[name])
		}
	case []any:
		items, isList := current.([]any)
		require.True(t, isList, "%s is no longer a list", path)
		require.Len(t, items, len(old), path)
		for i := range old {
			cliAssertKept(t, path, old[i], items[i])
		}
	default:
		if text, isText := current.(string); isText && strings.HasSuffix(path, ".file") {
			current = filepath.Base(text)
		}
		assert.Equal(t, old, current, path)
	}
}

func TestCLIBaselines(t *testing.T) {
	t.Parallel()
	assert.Contains(t, cliRun(t, 0, cliCheck+" --baseline check.json"), "0 new, 6 unchanged, 0 fixed")
	assert.Contains(t, cliRun(t, 0, cliScan+" --baseline scan.json"), "0 new, 5 unchanged, 0 fixed")
	assert.Contains(t, cliRun(t, 0, "merge shard-0.json shard-1.json --baseline merged.json"), "0 new, 3 unchanged, 0 fixed")

	// The release named only the first refused key of an object, so that is all its baseline holds.
	output := cliRun(t, 1, "check"+cliPolicies+"two-keys.yaml --baseline two-keys.json")
	assert.Contains(t, output, `"second:1" is not in the inventory`)
	assert.Contains(t, output, "1 new, 1 unchanged, 0 fixed")
}

func TestCLIShardsKeepWhatTheyLeftOut(t *testing.T) {
	t.Parallel()
	output := cliRun(t, 1, "merge shard-0.json shard-1.json")
	assert.Contains(t, output, "Left out: billing, search, shop: policies read namespaces' labels")
	assert.Contains(t, output, "Left out: cronjobs.batch, daemonsets.apps")
	assert.Contains(t, output, "Left out: policy images-lookup, validation 1")
	assert.Contains(t, cliRun(t, 2, "merge shard-0.json"), "its report was not given")
}

// cliRun runs a command on the fixtures, requires its exit code, and returns what it printed.
func cliRun(t *testing.T, code int, command string) string {
	args := strings.Fields(command)
	for i, arg := range args {
		if filepath.Ext(arg) != "" {
			args[i] = filepath.Join(cliFixtures, arg)
		}
	}
	outcome, err := harness.Command(t.Context(), os.DevNull, "", harness.Program("vapmirror"), args...)
	require.NoError(t, err)
	require.Equal(t, code, outcome.Code, "%s\n%s%s", command, outcome.Stdout, outcome.Stderr)
	return outcome.Stdout
}
