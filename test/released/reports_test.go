package released

import (
	"bytes"
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/vapmirror/vapmirror/internal/report"
	"github.com/vapmirror/vapmirror/test/harness"
)

// laterCLI holds the reports of the second release, which ran on the files of cliFixtures. It is relative to those.
const laterCLI = "../../aad9472/reports/"

// reopened returns a stored report's JSON, and the JSON that it has after it was read and written again.
func reopened(t *testing.T, file string) (stored, written []byte) {
	path := filepath.Join(harness.Root(), cliFixtures, file)
	stored, err := os.ReadFile(path)
	require.NoError(t, err)
	r, err := report.ReadFile(path)
	require.NoError(t, err)
	var out bytes.Buffer
	require.NoError(t, report.WriteJSON(&out, r))
	return stored, out.Bytes()
}

func TestCLIReportsOpenWhole(t *testing.T) {
	for _, file := range []string{
		"check.json", "check-snapshot.json", "scan.json", "shard-0.json", "shard-1.json", "merged.json", "two-keys.json",
		laterCLI + "check.json", laterCLI + "check-half.json", laterCLI + "eu.json", laterCLI + "us-0.json", laterCLI + "us-1.json",
		laterCLI + "us-incomplete.json", laterCLI + "fleet.json",
	} {
		t.Run(strings.ReplaceAll(file, laterCLI, "aad9472-"), func(t *testing.T) {
			stored, written := reopened(t, file)
			var old, current any
			require.NoError(t, json.Unmarshal(stored, &old))
			require.NoError(t, json.Unmarshal(written, &current))
			cliAssertKept(t, "", old, current)

			var lists struct {
				NotChecked   []report.Gap
				LeftOut      []report.Check
				SkippedFiles []string
			}
			var account struct{ Coverage report.Coverage }
			require.NoError(t, json.Unmarshal(stored, &lists))
			require.NoError(t, json.Unmarshal(written, &account))
			assert.ElementsMatch(t, lists.NotChecked, account.Coverage.BeyondResults())
			var checks []report.Check
			var files []string
			for _, gap := range account.Coverage.LeftOut {
				switch gap.About {
				case report.AboutValidation:
					checks = append(checks, gap.Check)
				case report.AboutFile:
					files = append(files, gap.What)
				}
			}
			assert.ElementsMatch(t, lists.LeftOut, checks)
			assert.ElementsMatch(t, lists.SkippedFiles, files)
		})
	}
}

func TestCLIUsesTheLaterReports(t *testing.T) {
	later := func(files ...string) string { return " " + laterCLI + strings.Join(files, " "+laterCLI) }

	assert.Contains(t, cliRun(t, 0, cliCheck+" --baseline"+later("check.json")), "0 new, 6 unchanged, 0 fixed")
	assert.Contains(t, cliRun(t, 0, cliScan+" --cluster-name eu --baseline"+later("eu.json")), "0 new, 5 unchanged, 0 fixed")
	assert.Contains(t, cliRun(t, 0, "merge"+later("eu.json", "us-0.json", "us-1.json")+" --baseline"+later("fleet.json")), "0 new, 10 unchanged, 0 fixed")
	assert.Contains(t, cliRun(t, 2, "merge"+later("eu.json", "us-incomplete.json")), "NOT CHECKED shard 1/2 in cluster us: its report was not given")
}
