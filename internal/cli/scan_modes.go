package cli

import (
	"fmt"
	"maps"
	"slices"

	"github.com/spf13/cobra"
)

// scanMode is a flag that changes what scan does, with the other flags that still make sense then.
type scanMode struct {
	flag string
	// does completes "--flag ...", in the message that refuses another flag.
	does string
	// takes names those flags. A flag that no mode names is one that every mode takes.
	takes []string
}

// The groups of flags that only some modes take.
var (
	// clusterFlags choose or name one live cluster.
	clusterFlags = []string{"context", "cluster", "server", "cluster-name"}
	// hypotheticalFlags give verdicts other than those that the whole policies would give now.
	hypotheticalFlags = []string{"half", "withdraw", "assume-outage", "at"}
	// reportFlags say what a report holds, and where it goes.
	reportFlags = []string{"usage", "output", "baseline"}
)

// restrictFlags makes the command refuse any flag that one of the modes in use doesn't take, and any argument.
func restrictFlags(command *cobra.Command, modes ...scanMode) {
	restricted := map[string]bool{}
	for _, mode := range modes {
		for _, name := range append([]string{mode.flag}, mode.takes...) {
			restricted[name] = true
		}
	}
	refused := func(mode scanMode) []string {
		return slices.DeleteFunc(slices.Sorted(maps.Keys(restricted)), func(name string) bool { return name == mode.flag || slices.Contains(mode.takes, name) })
	}
	command.Args = cobra.MatchAll(cobra.NoArgs, func(command *cobra.Command, _ []string) error {
		for _, mode := range modes {
			for _, name := range refused(mode) {
				if command.Flags().Changed(mode.flag) && command.Flags().Changed(name) {
					return fmt.Errorf("--%s can't be used with --%s, which %s", name, mode.flag, mode.does)
				}
			}
		}
		return nil
	})
	// Cobra's own check comes after Args, and so never speaks. The marks keep a shell from offering a refused flag.
	for _, mode := range modes {
		for _, name := range refused(mode) {
			command.MarkFlagsMutuallyExclusive(mode.flag, name)
		}
	}
}
