// Package seeded makes a package's property tests repeatable. To explore, pass -rapid.seed=0 -rapid.checks=10000.
package seeded

import (
	"flag"
	"os"
	"strconv"
	"testing"
)

// Run is the body of a TestMain. It sets defaults, which the command line or RAPID_SEED overrides.
func Run(m *testing.M, checks int) {
	for name, value := range map[string]string{"rapid.seed": "1", "rapid.checks": strconv.Itoa(checks), "rapid.nofailfile": "true"} {
		if option := flag.Lookup(name); option.Value.String() != option.DefValue || os.Getenv("RAPID_SEED") != "" {
			continue
		}
		if err := flag.Set(name, value); err != nil {
			panic(err)
		}
	}
	m.Run()
}

// Expected scales a count that a property should reach over all its checks. Under -short, rapid makes a fifth of them.
func Expected(count int) int {
	if testing.Short() {
		return count / 5
	}
	return count
}
