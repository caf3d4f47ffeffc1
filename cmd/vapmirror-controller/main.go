// Command vapmirror-controller mirrors inventories into the params that admission policies read.
package main

import (
	"cmp"
	"flag"
	"fmt"
	"log/slog"
	"os"
	"runtime/debug"
	"strings"
	"time"

	"github.com/go-logr/logr"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/klog/v2"
	ctrl "sigs.k8s.io/controller-runtime"

	"github.com/vapmirror/vapmirror/api/v1alpha1"
	"github.com/vapmirror/vapmirror/internal/inventory/auth"
	"github.com/vapmirror/vapmirror/internal/operator/controller"
	"github.com/vapmirror/vapmirror/internal/util/spool"
	"github.com/vapmirror/vapmirror/internal/util/version"
)

// leastMemoryLimit catches a forgotten unit, with which no page would fit.
const leastMemoryLimit = 1 << 20

func main() {
	var options controller.Options
	flag.StringVar(&options.Namespace, "namespace", cmp.Or(os.Getenv("POD_NAMESPACE"), v1alpha1.DefaultNamespace),
		"the namespace of the lists' heads, shards and timers, of the Secrets that mirrors name, and of the leader election (default from $POD_NAMESPACE)")
	flag.BoolVar(&options.LeaderElection, "leader-elect", false, "let only one of several replicas poll and write")
	flag.DurationVar(&options.LeaderLease, "leader-elect-lease-duration", 12*time.Second, "how long a dead leader is waited for")
	flag.StringVar(&options.MetricsAddress, "metrics-bind-address", "0", "where to serve /metrics, such as :8080; 0 for nowhere")
	flag.StringVar(&options.HealthAddress, "health-probe-bind-address", "0", "where to serve /healthz and /readyz, such as :8081; 0 for nowhere")
	flag.StringVar(&options.ReceiverAddress, "receiver-bind-address", "0", "where inventories may call to ask for a poll, such as :8082; 0 for nowhere")
	configMapNamespaces := flag.String("configmap-namespaces", "*", "the namespaces in which a mirror may have its spec.configMap, parted by commas; * for all, empty for none")
	flag.BoolVar(&options.ReportMetrics, "report-metrics", false, "export the violations in the Reports that vapmirror scan --publish writes")
	memoryLimit := flag.String("memory-limit", cmp.Or(os.Getenv("MEMORY_LIMIT"), "0"),
		"the memory within which polls must keep the controller, such as 512Mi; 0 for no limit (default from $MEMORY_LIMIT)")
	flag.Func("identities", "the tokens that mirrors may use, as a JSON list of {audience, tokenFile, role, origins}", func(text string) (err error) {
		options.Identities, err = auth.ParseIdentities(text)
		return err
	})
	var level slog.Level
	flag.TextVar(&level, "log-level", slog.LevelInfo, "debug, info, warn or error")
	printVersion := flag.Bool("version", false, "print the version and exit")
	flag.Parse()
	if *printVersion {
		fmt.Println("vapmirror-controller", version.String())
		return
	}
	options.ConfigMapNamespaces = strings.FieldsFunc(*configMapNamespaces, func(r rune) bool { return r == ',' || r == ' ' })
	limit, err := resource.ParseQuantity(*memoryLimit)
	options.MemoryLimit = limit.Value()
	if err != nil || options.MemoryLimit != 0 && options.MemoryLimit < leastMemoryLimit {
		fmt.Fprintf(os.Stderr, "invalid value %q for --memory-limit or $MEMORY_LIMIT: give 0, or a size with its unit, such as 512Mi\n", *memoryLimit)
		os.Exit(2)
	}

	if os.Getenv("GOGC") == "" {
		debug.SetGCPercent(50) // The controller is mostly idle, so it can spare time for memory.
	}
	if options.MemoryLimit > 0 && os.Getenv("GOMEMLIMIT") == "" {
		debug.SetMemoryLimit(options.MemoryLimit / 4 * 3) // The rest is for the program's own file, which Go doesn't count.
	}
	logger := logr.FromSlogHandler(slog.NewJSONHandler(os.Stderr, &slog.HandlerOptions{Level: level}))
	ctrl.SetLogger(logger)
	klog.SetLogger(logger)

	if err := spool.CheckTempDir(); err != nil {
		logger.Error(err, "large pages will wait in memory, outside --memory-limit; mount a writable directory at $TMPDIR or /tmp")
	}
	if err := run(options); err != nil {
		logger.Error(err, "stopped")
		os.Exit(1)
	}
}

func run(options controller.Options) error {
	config, err := ctrl.GetConfig()
	if err != nil {
		return fmt.Errorf("finding the cluster: %w", err)
	}
	return controller.Run(ctrl.SetupSignalHandler(), config, options)
}
