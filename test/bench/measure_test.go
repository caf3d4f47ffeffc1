// Package bench measures the built programs. Run it with make bench.
package bench

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime/debug"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/vapmirror/vapmirror/test/harness"
)

// figures are the medians of a tool's runs, but for its memory, which is the highest.
type figures struct {
	seconds, cpu, mib float64
}

func build(b *testing.B, name string) string {
	path := filepath.Join(b.TempDir(), name)
	output, err := exec.CommandContext(b.Context(), "go", "build", "-o", path, "./"+name).CombinedOutput()
	require.NoError(b, err, string(output))
	return path
}

// race runs the tools in turn, round after round, so that a busy spell of the machine slows them alike.
// It prints and returns the figures of those that are installed. Each must find what the first one does.
func race(b *testing.B, title, kubeconfig string, rounds, wantViolations int, tools ...tool) map[string]figures {
	fmt.Printf("\n%s\n", title)
	tools = slices.DeleteFunc(tools, func(t tool) bool {
		_, err := exec.LookPath(t.program)
		if err != nil {
			fmt.Printf("  %-30s is not on PATH\n", t.name)
		}
		return err != nil
	})
	meter, file := build(b, "meter"), filepath.Join(b.TempDir(), "figures")
	runs := map[string][]figures{}
	var first violations
	for round := range rounds {
		for _, t := range tools {
			if t.slow && round > 0 {
				continue
			}
			debug.FreeOSMemory() // So that this process is idle meanwhile.
			outcome, err := harness.Command(b.Context(), kubeconfig, "", meter, append([]string{file, t.program}, t.args...)...)
			require.NoError(b, err)
			if t.read == nil {
				require.Equal(b, t.code, outcome.Code, "%s: %.500s%s", t.name, outcome.Stdout, outcome.Stderr)
			} else if found := t.read(b, []byte(outcome.Stdout)); first == nil {
				first = found
			} else {
				require.Equal(b, first, found, "%s disagrees with %s", t.name, tools[0].name)
			}
			runs[t.name] = append(runs[t.name], readFigures(b, file))
		}
	}
	for _, count := range first {
		wantViolations -= count
	}
	require.Zero(b, wantViolations, "found %v", first)

	all := map[string]figures{}
	for _, t := range tools {
		seconds := sorted(runs[t.name], func(f figures) float64 { return f.seconds })
		cpu, mib := sorted(runs[t.name], func(f figures) float64 { return f.cpu }), sorted(runs[t.name], func(f figures) float64 { return f.mib })
		f := figures{seconds[len(seconds)/2], cpu[len(cpu)/2], slices.Max(mib)}
		fmt.Printf("  %-30s %7.3f s  (%.2f to %.2f in %d runs)  %7.2f s CPU  %5.0f MiB\n", t.name, f.seconds, seconds[0], slices.Max(seconds), len(seconds), f.cpu, f.mib)
		all[t.name] = f
	}
	return all
}

func readFigures(b *testing.B, file string) (f figures) {
	text, err := os.ReadFile(file)
	require.NoError(b, err)
	_, err = fmt.Sscan(string(text), &f.seconds, &f.cpu, &f.mib)
	require.NoError(b, err)
	return f
}

func sorted(runs []figures, of func(figures) float64) (values []float64) {
	for _, run := range runs {
		values = append(values, of(run))
	}
	slices.Sort(values)
	return values
}

// ratio reports a over b, unless one of them wasn't measured.
func ratio(b *testing.B, unit string, over, under float64) {
	if b.ReportMetric(0, "ns/op"); over > 0 && under > 0 {
		b.ReportMetric(over/under, unit)
	}
}
