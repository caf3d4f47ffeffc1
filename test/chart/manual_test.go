package chart

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/stretchr/testify/require"

	"github.com/vapmirror/vapmirror/test/harness"
)

// follow runs the one block of commands in the manual's page on installing that has the text, and returns its output.
// The replacements are pairs of a placeholder and what to write for it.
func (i installation) follow(text string, replacements ...string) string {
	i.t.Helper()
	blocks := regexp.MustCompile("(?s)```sh\n(.*?)```").FindAllStringSubmatch(read(i.t, "docs/operate/install.md"), -1)
	blocks = slices.DeleteFunc(blocks, func(block []string) bool { return !strings.Contains(block[1], text) })
	require.Len(i.t, blocks, 1, text)

	folder := i.t.TempDir()
	require.NoError(i.t, os.Symlink(filepath.Join(harness.Root(), "config"), filepath.Join(folder, "config")))
	path := strings.Join([]string{harness.Asset(""), harness.Program(""), os.Getenv("PATH")}, string(filepath.ListSeparator))
	return must(i.t, i.Kubeconfig, "", "env", "PATH="+path, "USER=administrator", "KUBECACHEDIR="+filepath.Join(i.Directory, "cache"),
		"bash", "-e", "-o", "pipefail", "-c", "cd \"$0\"\n"+strings.NewReplacer(replacements...).Replace(blocks[0][1]), folder)
}
