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
	authenticationv1 "k8s.io/api/authentication/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	clientgoscheme "k8s.io/client-go/kubernetes/scheme"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/healthz"
	ctrlmanager "sigs.k8s.io/controller-runtime/pkg/manager"
	metricsserver "sigs.k8s.io/controller-runtime/pkg/metrics/server"
	"sigs.k8s.io/controller-runtime/pkg/predicate"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
	"sigs.k8s.io/controller-runtime/pkg/source"

	"github.com/vapmirror/vapmirror/api/v1alpha1"
	"github.com/vapmirror/vapmirror/internal/input/cluster/serverclock"
	"github.com/vapmirror/vapmirror/internal/inventory"
	"github.com/vapmirror/vapmirror/internal/inventory/auth"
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
	// Namespace holds the lists' heads, shards and timers, the Secrets that mirrors name, and the leader election's Lease.
	Namespace      string
	LeaderElection bool
	// LeaderLease is how long a dead leader is waited for.
	LeaderLease time.Duration
	// ConfigMapNamespaces are those in which a mirror may have its spec.configMap. "*" stands for all.
	ConfigMapNamespaces []string
	// Identities are the tokens of its service account that mirrors may use.
	Identities auth.Identities
	// ReportMetrics counts the violations in the Reports that scan has published.
	ReportMetrics bool
	// MemoryLimit is the process's limit in bytes, which decides how much memory polls may use. Zero means none.
	MemoryLimit int64
	// MetricsAddress and HealthAddress are addresses to listen on, or "0" for none.
	MetricsAddress, HealthAddress string
	// ReceiverAddress is where inventories call to ask for a poll. "0" and "" stand for nowhere.
	ReceiverAddress string
}

func newScheme() (*runtime.Scheme, error) {
	scheme := runtime.NewScheme()
	kinds := runtime.NewSchemeBuilder(corev1.AddToScheme, batchv1.AddToScheme, admissionv1.AddToScheme, authenticationv1.AddToScheme, v1alpha1.AddToScheme)
	return scheme, kinds.AddToScheme(scheme)
}

// newManager returns a manager that is ready to start, and fills in the fields of polls that depend on it.
func newManager(ctx context.Context, config *rest.Config, options Options, registry prometheus.Registerer, polls *pollers) (ctrlmanager.Manager, error) {
	scheme, err := newScheme()
	if err != nil {
		return nil, err
	}
	timers, err := labels.Parse(v1alpha1.TimerLabel)
	if err != nil {
		return nil, err
	}
	polls.clock, polls.interner, polls.budget = &serverclock.Clock{}, &interner{}, inventory.NewBudget(options.MemoryLimit)
	config = rest.CopyConfig(config)
	config.Wrap(polls.clock.Wrap)
	manager, err := ctrlmanager.New(config, ctrlmanager.Options{
		Scheme: scheme,
		Cache: cache.Options{
			DefaultTransform: polls.interner.transform,
			ByObject: map[client.Object]cache.ByObject{
				&corev1.Secret{}:    {Namespaces: map[string]cache.Config{options.Namespace: {}}},
				&corev1.ConfigMap{}: configMapCache(options),
				&batchv1.Job{}:      {Namespaces: map[string]cache.Config{options.Namespace: {}}, Label: timers},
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

func register(ctx context.Context, manager ctrlmanager.Manager, options Options, registry prometheus.Registerer, polls *pollers) error {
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
		if err := registry.Register(&reportMetrics{reader: manager.GetAPIReader(), namespace: options.Namespace, elected: manager.Elected()}); err != nil {
			return err
		}
	}
	if err := manager.Add(&rewindCheck{cache: manager.GetClient(), live: manager.GetAPIReader()}); err != nil {
		return err
	}
	cluster, err := sourceClient(manager)
	if err != nil {
		return err
	}
	secrets := &secrets{reader: manager.GetClient(), namespace: options.Namespace}
	secrets.identities, secrets.reviews = options.Identities, manager.GetClient()
	if err := addReceiver(ctx, manager, registry, &receiverMirrors{client: manager.GetClient(), secrets: secrets, clock: clock}, options.ReceiverAddress); err != nil {
		return err
	}
	polls.secrets, polls.cluster, polls.metrics = secrets, cluster, metrics
	historian, err := addHistorian(manager, clock, options.Namespace)
	if err != nil {
		return err
	}
	r := &reconciler{
		historian:           historian,
		client:              manager.GetClient(),
		live:                manager.GetAPIReader(),
		events:              manager.GetEventRecorder(name),
		clock:               clock,
		observer:            polls,
		divider:             newDivision,
		interner:            polls.interner,
		probe:               &timerProbe{client: manager.GetClient(), live: manager.GetAPIReader(), key: client.ObjectKey{Namespace: options.Namespace, Name: probeName}},
		namespace:           options.Namespace,
		configMapNamespaces: options.ConfigMapNamespaces,
	}
	// Any policy or binding may be the one that takes a list.
	everyList := handler.EnqueueRequestsFromMapFunc(func(context.Context, client.Object) []reconcile.Request { return r.memos.requests() })
	sameName, changed := &handler.EnqueueRequestForObject{}, builder.WithPredicates(predicate.ResourceVersionChangedPredicate{})
	mirrors := builder.ControllerManagedBy(manager).
		For(&v1alpha1.InventoryMirror{}, changed).
		Watches(&v1alpha1.Allowlist{}, sameName).
		Watches(&v1alpha1.Denylist{}, sameName).
		Watches(&v1alpha1.InventoryCheckpoint{}, sameName).
		Watches(&corev1.Secret{}, handler.EnqueueRequestsFromMapFunc(polls.secretChanged), changed).
		Watches(&admissionv1.ValidatingAdmissionPolicy{}, everyList, changed).
		Watches(&admissionv1.ValidatingAdmissionPolicyBinding{}, everyList, changed).
		Watches(&corev1.ConfigMap{}, handler.EnqueueRequestsFromMapFunc(r.listsOf)).
		Watches(&batchv1.Job{}, handler.EnqueueRequestsFromMapFunc(r.listsOf)).
		WatchesRawSource(source.Func(polls.start)).
		WatchesRawSource(source.Func(r.startProbe)).
		WithOptions(controllerOptions())
	return errors.Join(
		mirrors.Complete(r),
		builder.ControllerManagedBy(manager).For(&corev1.ConfigMap{}).WithOptions(controllerOptions()).Complete(reconcile.Func(r.narrowAbandoned)),
	)
}

// startProbe is a source of requests, so only the leader starts it.
func (r *reconciler) startProbe(ctx context.Context, queue workqueue.TypedRateLimitingInterface[reconcile.Request]) error {
	go r.probe.run(ctx, func() {
		for _, request := range r.memos.requests() {
			queue.Add(request)
		}
	})
	return nil
}

// sourceClient reads the sources inside the cluster. It has no time limit of its own, which would end every watch.
func sourceClient(manager ctrlmanager.Manager) (rest.Interface, error) {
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
