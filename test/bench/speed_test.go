package bench

import (
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/vapmirror/vapmirror/test/harness"
)

var largest = flag.Bool("largest", false, "also scan 150,000 Pods")

const (
	workloads = 2000
	rounds    = 7
	// One workload in ten has a fault, which its ReplicaSet and its Pods share.
	faulty = workloads / 10
)

// noCluster keeps every tool away from the user's own kubeconfig.
var noCluster = os.DevNull

func BenchmarkOneFile(b *testing.B) {
	version := vapmirror("start only")
	version.args, version.read = []string{"version"}, nil
	check := vapmirror("check", "check", filepath.Join("test", "e2e", "testdata", "check-applied.yaml"))
	check.read = nil
	got := race(b, "One file", noCluster, 21, 0, check, version)
	ratio(b, "x-start", got["check"].seconds, got["start only"].seconds)
}

func BenchmarkCheck(b *testing.B) {
	rules := save(b, "policies.yaml", policies(b))
	check := func(name string, count int) (tool, string) {
		file := save(b, "deployments.yaml", only("Deployment", generate(b, count, 0)))
		return vapmirror(name, "check", "--server-only", "-p", rules, file), file
	}
	ours, file := check("vapmirror", workloads)
	tenfold, _ := check("vapmirror, 10x the input", 10*workloads)
	tenfold.read = scaledDown(tenfold.read)
	got := race(b, fmt.Sprint("check of ", workloads, " Deployments"), noCluster, rounds, faulty,
		ours, kubeconform(b, file), kubeapt(b, "-r", file), tenfold, kyverno(rules, file))

	ratio(b, "x-faster-than-kubeapt", got["kubeapt"].seconds, got[ours.name].seconds)
	ratio(b, "x-faster-than-kubeconform", got["kubeconform"].seconds, got[ours.name].seconds)
	ratio(b, "x-time-at-10x", got[tenfold.name].seconds, got[ours.name].seconds)
	ratio(b, "x-memory-at-10x", got[tenfold.name].mib, got[ours.name].mib)
}

// scaledDown lets ten times the input be compared with the others.
func scaledDown(read func(*testing.B, []byte) violations) func(*testing.B, []byte) violations {
	return func(b *testing.B, output []byte) violations {
		found := read(b, output)
		for policy, count := range found {
			if found[policy] = count / 10; count%10 != 0 {
				b.Fatalf("%s has %d violations", policy, count)
			}
		}
		return found
	}
}

func BenchmarkScan(b *testing.B) {
	const replicas = 2
	s, ours, least := startServer(b), vapmirror("vapmirror", "scan", "-p", save(b, "policies.yaml", policies(b))), floor(b, "floor")
	s.load(b, generate(b, workloads, replicas))
	export, managed := s.export(b, ours, "an export"), s.export(b, ours, "with managed fields", "--show-managed-fields")
	peer := kubeapt(b)
	peer.slow = true
	got := race(b, fmt.Sprint("scan of ", workloads*(2+replicas), " objects"), s.Kubeconfig, rounds, faulty*(2+replicas), ours, least, export, managed, peer)
	ratio(b, "x-export-over-live", got[export.name].seconds, got[ours.name].seconds)
	ratio(b, "x-managed-export-over-live", got[managed.name].seconds, got[ours.name].seconds)
	ratio(b, "x-faster-than-kubeapt", got["kubeapt"].seconds, got[ours.name].seconds)
	ratio(b, "x-floor", got[ours.name].seconds, got[least.name].seconds)

	s.load(b, withoutServices(generate(b, 10*workloads, replicas)))
	tenfold := race(b, fmt.Sprint("scan of ", 10*workloads*(2+replicas), " objects"), s.Kubeconfig, rounds, 10*faulty*(2+replicas), ours, least)
	ratio(b, "x-time-at-10x", tenfold[ours.name].seconds, got[ours.name].seconds)
	ratio(b, "x-memory-at-10x", tenfold[ours.name].mib, got[ours.name].mib)
}

// export returns a live scan that reads what kubectl prints of the server's objects, as JSON, in place of the server.
func (s *server) export(b *testing.B, live tool, name string, flags ...string) tool {
	args := append([]string{"get", "namespaces,deployments,replicasets,pods", "--all-namespaces", "-o", "json"}, flags...)
	outcome, err := harness.Command(b.Context(), s.Kubeconfig, "", harness.Asset("kubectl"), args...)
	require.NoError(b, err)
	require.Zero(b, outcome.Code, outcome.Stderr)
	live.name = fmt.Sprintf("%s, %d MiB", name, len(outcome.Stdout)>>20)
	live.args = slices.Concat(live.args, []string{"--state", save(b, "export.json", []byte(outcome.Stdout))})
	return live
}

// BenchmarkLargest scans as many Pods as Kubernetes supports in one cluster.
func BenchmarkLargest(b *testing.B) {
	if !*largest {
		b.Skip("it runs with TESTFLAGS=-largest")
	}
	const pods = 150_000
	rules := save(b, "policies.yaml", policies(b))
	for _, replicas := range []int{10, 2} {
		b.Run(fmt.Sprint("files-", replicas, "-replicas"), func(b *testing.B) {
			text := generate(b, pods/replicas, replicas)
			got := race(b, fmt.Sprintf("scan of %d Pods of %d workloads, from %d MiB", pods, pods/replicas, len(text)>>20), noCluster, 1, pods/replicas/10*(2+replicas),
				vapmirror("documents", "scan", "-p", rules, "--state", save(b, "state.yaml", text)),
				vapmirror("one List", "scan", "-p", rules, "--state", save(b, "list.yaml", asList(text))))
			ratio(b, "peak-MiB", max(got["documents"].mib, got["one List"].mib), 1)
		})
	}
	b.Run("live", func(b *testing.B) {
		const replicas = 10
		s := startServer(b)
		s.load(b, withoutServices(generate(b, pods/replicas, replicas)))
		got := race(b, fmt.Sprintf("scan of %d Pods of %d workloads, live", pods, pods/replicas), s.Kubeconfig, 3, pods/replicas/10*(2+replicas),
			vapmirror("vapmirror", "scan", "-p", rules), floor(b, "floor"))
		ratio(b, "x-floor", got["vapmirror"].seconds, got["floor"].seconds)
		ratio(b, "peak-MiB", got["vapmirror"].mib, 1)
	})
}
