// Package controller keeps each InventoryMirror's list current. It reads from the cluster, lets
// package inventory poll and package mirror decide, and writes the result.
//
// Polls run in goroutines of their own and a reconcile never waits for one, so neither a hung request
// nor a slow neighbour can delay a deadline.
package controller

import (
	"context"
	"errors"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	admissionv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/discovery"
	clientgoscheme "k8s.io/client-go/kubernetes/scheme"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/util/workqueue"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/healthz"
	metricsserver "sigs.k8s.io/controller-runtime/pkg/metrics/server"
	"sigs.k8s.io/controller-runtime/pkg/predicate"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
	"sigs.k8s.io/controller-runtime/pkg/source"

	"github.com/vapmirror/vapmirror/api/v1alpha1"
	"github.com/vapmirror/vapmirror/internal/input/cluster/serverclock"
	"github.com/vapmirror/vapmirror/internal/inventory"
)

const (
	name = "vapmirror-controller"

	workers          = 16
	reconcileTimeout = 45 * time.Second
	// A failed reconcile may have a deadline to meet, so its back-off stays short.
	minBackoff, maxBackoff = 10 * time.Millisecond, time.Second
)

// Options are the controller's settings.
type Options struct {
	// Namespace holds the Secrets that mirrors name, and the leader election's Lease.
	Namespace      string
	LeaderElection bool
	// LeaderLease is how long a dead leader is waited for.
	LeaderLease time.Duration
	// ConfigMapNamespaces are those in which a mirror may write a ConfigMap. "*" stands for all.
	// A packed mirror needs Namespace among them.
	ConfigMapNamespaces []string
	// ReportMetrics counts the violations in the Reports that scan has published.
	ReportMetrics bool
	// MemoryLimit is the process's limit in bytes, which decides how much memory polls may use. Zero means none.
	MemoryLimit int64
	// MetricsAddress and HealthAddress are addresses to listen on, or "0" for none.
	MetricsAddress, HealthAddress string
	// ReceiverAddress is where inventories call to ask for a poll. "0" and "" stand for nowhere.
	ReceiverAddress string
}

// newManager returns a manager that is ready to start, and fills in the fields of polls that depend on it.
func newManager(ctx context.Context, config *rest.Config, options Options, registry prometheus.Registerer, polls *pollers) (ctrl.Manager, error) {
	scheme := runtime.NewScheme()
	kinds := runtime.NewSchemeBuilder(corev1.AddToScheme, admissionv1.AddToScheme, v1alpha1.AddToScheme)
	if err := kinds.AddToScheme(scheme); err != nil {
		return nil, err
	}
	polls.clock, polls.interner, polls.budget = &serverclock.Clock{}, &interner{}, inventory.NewBudget(options.MemoryLimit)
	config = rest.CopyConfig(config)
	config.Wrap(polls.clock.Wrap)
	manager, err := ctrl.NewManager(config, ctrl.Options{
		Scheme: scheme,
		Cache: cache.Options{
			DefaultTransform: polls.interner.transform,
			ByObject: map[client.Object]cache.ByObject{
				&corev1.Secret{}:    {Namespaces: map[string]cache.Config{options.Namespace: {}}},
				&corev1.ConfigMap{}: configMapCache(options),
			},
		},
		Client:                        client.Options{FieldOwner: name},
		LeaderElection:                options.LeaderElection,
		LeaderElectionID:              name,
		LeaderElectionNamespace:       options.Namespace,
		LeaderElectionReleaseOnCancel: true,
		LeaseDuration:                 &options.LeaderLease,
		RenewDeadline:                 new(options.LeaderLease * 2 / 3),
		RetryPeriod:                   new(options.LeaderLease / 15),
		Metrics:                       metricsserver.Options{BindAddress: options.MetricsAddress},
		HealthProbeBindAddress:        options.HealthAddress,
	})
	if err != nil {
		return nil, err
	}
	return manager, register(ctx, manager, options, registry, polls)
}

func register(ctx context.Context, manager ctrl.Manager, options Options, registry prometheus.Registerer, polls *pollers) error {
	clock := polls.clock
	if err := manager.AddHealthzCheck("ping", healthz.Ping); err != nil {
		return err
	}
	if err := manager.AddReadyzCheck("ping", healthz.Ping); err != nil {
		return err
	}
	metrics := newMetrics(manager.GetClient(), manager.Elected(), clock)
	if err := registry.Register(metrics); err != nil {
		return err
	}
	if options.ReportMetrics {
		if err := registry.Register(&reportMetrics{reader: manager.GetAPIReader(), elected: manager.Elected()}); err != nil {
			return err
		}
	}
	versions, err := discovery.NewDiscoveryClientForConfigAndClient(manager.GetConfig(), manager.GetHTTPClient())
	if err != nil {
		return err
	}
	version := &serverVersion{client: versions}
	if err := manager.Add(version); err != nil {
		return err
	}
	if err := manager.Add(&rewindCheck{cache: manager.GetClient(), live: manager.GetAPIReader()}); err != nil {
		return err
	}
	cluster, err := sourceClient(manager)
	if err != nil {
		return err
	}
	secrets := &secrets{reader: manager.GetClient(), namespace: options.Namespace}
	if err := addReceiver(ctx, manager, registry, &receiverMirrors{client: manager.GetClient(), secrets: secrets, clock: clock}, options.ReceiverAddress); err != nil {
		return err
	}
	polls.secrets, polls.cluster, polls.metrics = secrets, cluster, metrics
	r := &reconciler{
		version:             version,
		client:              manager.GetClient(),
		live:                manager.GetAPIReader(),
		events:              manager.GetEventRecorder(name),
		clock:               clock,
		pollers:             polls,
		namespace:           options.Namespace,
		configMapNamespaces: options.ConfigMapNamespaces,
	}
	r.pollers.mayPack = r.mayPack()
	sameName, changed := &handler.EnqueueRequestForObject{}, builder.WithPredicates(predicate.ResourceVersionChangedPredicate{})
	mirrors := ctrl.NewControllerManagedBy(manager).
		For(&v1alpha1.InventoryMirror{}, changed).
		Watches(&v1alpha1.Allowlist{}, sameName).
		Watches(&v1alpha1.Denylist{}, sameName).
		Watches(&v1alpha1.InventoryCheckpoint{}, sameName).
		Watches(&corev1.Secret{}, handler.EnqueueRequestsFromMapFunc(r.pollers.secretChanged), changed).
		Watches(&admissionv1.ValidatingAdmissionPolicy{}, handler.EnqueueRequestsFromMapFunc(r.allMirrors), changed).
		Watches(&admissionv1.ValidatingAdmissionPolicyBinding{}, handler.EnqueueRequestsFromMapFunc(r.allMirrors), changed).
		WatchesRawSource(source.Func(r.pollers.start)).
		WithOptions(controllerOptions())
	if len(options.ConfigMapNamespaces) == 0 {
		return mirrors.Complete(r) // Without the right to list them, a watch of ConfigMaps would never start.
	}
	return errors.Join(
		mirrors.Watches(&corev1.ConfigMap{}, handler.EnqueueRequestsFromMapFunc(r.mirrorOfConfigMap)).Complete(r),
		ctrl.NewControllerManagedBy(manager).For(&corev1.ConfigMap{}).WithOptions(controllerOptions()).Complete(reconcile.Func(r.narrowAbandoned)),
	)
}

// sourceClient reads the sources inside the cluster. It has no time limit of its own, which would end every watch.
func sourceClient(manager ctrl.Manager) (rest.Interface, error) {
	config := rest.CopyConfig(manager.GetConfig())
	config.NegotiatedSerializer = clientgoscheme.Codecs.WithoutConversion()
	config.WarningHandlerWithContext = rest.NoWarnings{} // A deprecated version would be logged at every poll.
	return rest.UnversionedRESTClientForConfigAndClient(config, manager.GetHTTPClient())
}

func controllerOptions() controller.Options {
	return controller.Options{
		SkipNameValidation:      new(true), // A manager that starts afresh uses the names again.
		MaxConcurrentReconciles: workers,
		ReconciliationTimeout:   reconcileTimeout,
		RateLimiter:             workqueue.NewTypedItemExponentialFailureRateLimiter[reconcile.Request](minBackoff, maxBackoff),
	}
}
