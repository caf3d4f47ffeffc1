package cli_test

import (
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/vapmirror/vapmirror/internal/cli"
)

// exclusive lists the pairs of scan's flags that are refused, in either order. Every other pair is accepted.
var exclusive = map[string][]string{
	"shard":          {"namespace", "owner"},
	"publish":        {"state", "half", "withdraw", "assume-outage", "at", "plan", "owner"},
	"plan":           {"half", "withdraw", "assume-outage", "at", "usage", "output", "baseline", "shard", "owner"},
	"waive":          {"half", "withdraw", "assume-outage", "at", "usage", "output", "baseline", "shard", "owner", "plan", "publish"},
	"compare-engine": {"half", "withdraw", "assume-outage", "at", "shard", "owner", "plan", "publish", "waive", "contexts"},
	"in-place":       {"shard", "publish", "plan", "compare-engine", "contexts"},
	"contexts":       {"state", "context", "cluster", "server", "cluster-name", "shard", "plan", "publish", "waive"},
}

func TestEveryPairOfScanFlags(t *testing.T) {
	command, _, err := cli.NewRoot().Find([]string{"scan"})
	require.NoError(t, err)
	var flags []*pflag.Flag
	command.Flags().VisitAll(func(flag *pflag.Flag) { flags = append(flags, flag) })

	refusals := 0
	for i, a := range flags {
		for _, b := range flags[:i] {
			a.Changed, b.Changed = true, true
			ours, cobras := command.ValidateArgs(nil), command.ValidateFlagGroups()
			a.Changed, b.Changed = false, false

			if !slices.Contains(exclusive[a.Name], b.Name) && !slices.Contains(exclusive[b.Name], a.Name) {
				assert.NoError(t, errors.Join(ours, cobras), "--%s with --%s", a.Name, b.Name)
				continue
			}
			refusals++
			require.Error(t, ours, "--%s with --%s", a.Name, b.Name)
			assert.Regexp(t, fmt.Sprintf("^--(%s can't be used with --%s|%[2]s can't be used with --%[1]s), which .", a.Name, b.Name), ours.Error())
		}
	}
	assert.Equal(t, len(slices.Concat(slices.Collect(maps.Values(exclusive))...)), refusals, "the table names a flag that scan lacks")
}

func TestAShellIsOfferedOnlyTheFlagsOfTheMode(t *testing.T) {
	var offered strings.Builder
	root := cli.NewRoot()
	root.SetOut(&offered)
	root.SetErr(io.Discard)
	root.SetArgs([]string{cobra.ShellCompNoDescRequestCmd, "scan", "--plan", "--"})
	require.NoError(t, root.Execute())
	assert.Contains(t, strings.Fields(offered.String()), "--state")
	assert.NotContains(t, strings.Fields(offered.String()), "--half")
}
