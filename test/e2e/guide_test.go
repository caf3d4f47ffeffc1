package e2e

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/vapmirror/vapmirror/test/harness"
)

var fencedBlock = regexp.MustCompile("(?ms)^```(\\w*)\n(.*?)^```$")

// TestGuide follows docs/start/guide.md. A yaml block is the file that its first line names, or after "part of" must be in
// that file. An sh block is run, and each line of a text block must be in the output of the sh block before it.
func TestGuide(t *testing.T) {
	t.Parallel()
	c, inventory, directory := startCluster(t, harness.Options{Controllers: true}), startInventory(t), t.TempDir()
	inventory.Put("gen5", "shop")
	inventory.Put("gpu", "research")
	inventory.Withdraw("gen4")
	c.namespace(t, "shop")
	c.mustKubectl(t, "", "create", "deployment", "legacy", "-n", "shop", "--image", "legacy")
	_, err := c.WaitForPods(t.Context(), "shop", "legacy", 1)
	require.NoError(t, errors.Join(err, c.InstallKeepAlive(t.Context())))
	_, err = c.StartController() // Not startController: the guide makes the Secret itself.
	require.NoError(t, err)

	environment := []string{
		"PATH=" + strings.Join([]string{harness.Program(""), harness.Asset(""), os.Getenv("PATH")}, string(os.PathListSeparator)),
		"HOME=" + t.TempDir(), "KUBECONFIG=" + c.Kubeconfig, "VAPMIRROR_SECRET_INVENTORY_TOKEN=" + harness.InventoryToken,
	}
	guide := strings.ReplaceAll(readFile(t, filepath.Join(harness.Root(), "docs", "start", "guide.md")), "url: https://inventory.example.com", "allowPlainHTTP: true\n    url: "+inventory.URL)
	guide = strings.ReplaceAll(guide, "origins=https://inventory.example.com", "origins="+inventory.URL)
	blocks := fencedBlock.FindAllStringSubmatch(guide, -1)
	require.NotEmpty(t, blocks)
	for i, block := range blocks {
		switch language, body := block[1], block[2]; language {
		case "yaml":
			first, rest, _ := strings.Cut(body, "\n")
			name, named := strings.CutPrefix(first, "# ")
			require.True(t, named, "a yaml block must start with its file's name:\n%s", body)
			if name, isPart := strings.CutPrefix(name, "part of "); isPart {
				require.Contains(t, readFile(t, filepath.Join(directory, name)), rest)
				continue
			}
			path := filepath.Join(directory, name)
			require.NoError(t, os.MkdirAll(filepath.Dir(path), 0o700))
			require.NoError(t, os.WriteFile(path, []byte(body), 0o600))
		case "sh":
			wantCode, wantOutput := 0, ""
			if strings.HasSuffix(body, "# exits 1\n") {
				wantCode = 1
			}
			if i+1 < len(blocks) && blocks[i+1][1] == "text" {
				wantOutput = blocks[i+1][2]
			}
			step := func() error {
				command := exec.CommandContext(t.Context(), "bash", "-euo", "pipefail", "-c", body)
				command.Dir, command.Env = directory, environment
				output, err := command.CombinedOutput()
				if code := command.ProcessState.ExitCode(); code != wantCode {
					return fmt.Errorf("%sexits %d, not %d (%w):\n%s", body, code, wantCode, err, output)
				}
				for line := range strings.Lines(wantOutput) {
					if !strings.Contains(string(output), strings.TrimSpace(line)) {
						return fmt.Errorf("%sdoes not print %q:\n%s", body, line, output)
					}
				}
				return nil
			}
			if strings.Contains(body, "--dry-run=server") {
				eventually(t, step) // A policy takes a moment to come into force.
			} else {
				require.NoError(t, step())
			}
		default:
			require.Equal(t, "text", language, "nothing checks this block:\n%s", body)
		}
	}
}
