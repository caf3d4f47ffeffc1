// Package harness runs a real control plane, the controller and an inventory on loopback, for the
// end-to-end tests and the demo.
package harness

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"sync"
	"time"

	"github.com/go-logr/logr"
	"k8s.io/apimachinery/pkg/runtime"
	clientgoscheme "k8s.io/client-go/kubernetes/scheme"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/envtest"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/vapmirror/vapmirror/api/v1alpha1"
)

// OperatorNamespace is where the controller looks for Secrets.
const OperatorNamespace = "vapmirror-system"

// Options say what a cluster runs beside etcd and kube-apiserver.
type Options struct {
	// Controllers starts kube-controller-manager, each controller under its own service account.
	Controllers bool
	// TypeChecks is Controllers, and also the one that writes type warnings into each policy's status. That one takes
	// seconds of CPU time for each rule, so only tests that read the status ask for it.
	TypeChecks bool
	// WithoutTimers leaves out the controller that deletes finished Jobs, so that no lease's timer ends.
	WithoutTimers bool
	// Nodes lets kubelets join, and starts kube-scheduler and kube-controller-manager for them.
	Nodes bool
	// Audit has every request's metadata written to AuditLog.
	Audit bool
	// Compacts has etcd forget old revisions within a minute, so that a long run of large writes stays within its quota.
	Compacts bool
	// WithoutCRDs leaves vapmirror's CRDs out.
	WithoutCRDs bool
	// AdmissionConfig is the path of a file that configures the admission plugins.
	AdmissionConfig string
}

// Cluster is a control plane, with no nodes until one joins. Its client is an administrator's.
type Cluster struct {
	client.Client
	Config     *rest.Config
	Kubeconfig string
	AuditLog   string
	// Directory holds the logs and the kubeconfigs until Stop.
	Directory string

	environment       *envtest.Environment
	controllerManager controllerManager
	// mu guards processes, since a test may start several at once.
	mu        sync.Mutex
	processes []*Process
}

// Root returns the repository's root.
func Root() string {
	directory, _ := os.Getwd()
	for ; directory != filepath.Dir(directory); directory = filepath.Dir(directory) {
		if _, err := os.Stat(filepath.Join(directory, "go.mod")); err == nil {
			break
		}
	}
	return directory
}

// Asset returns the path of one of Kubernetes' programs.
func Asset(name string) string {
	return filepath.Join(cmp.Or(os.Getenv("KUBEBUILDER_ASSETS"), filepath.Join(Root(), "bin", "servers")), name)
}

// Program returns the path of one of vapmirror's programs, which make build writes.
func Program(name string) string { return filepath.Join(Root(), "bin", name) }

// Start starts a cluster. It never uses an existing one.
func Start(ctx context.Context, options Options) (_ *Cluster, err error) {
	log.SetLogger(logr.Discard())
	for _, name := range []string{"etcd", "kube-apiserver", "kube-controller-manager"} {
		if _, err := os.Stat(Asset(name)); err != nil {
			return nil, fmt.Errorf("%w; run this through make, or point KUBEBUILDER_ASSETS at a folder that has it", err)
		}
	}
	c := &Cluster{}
	if c.Directory, err = os.MkdirTemp("", "vapmirror-"); err != nil {
		return nil, err
	}
	defer func() {
		if err != nil {
			err = errors.Join(err, c.Stop())
		}
	}()
	if err := c.startServer(options); err != nil {
		return nil, err
	}
	c.controllerManager.controllers = controllersFor(options)
	switch {
	case options.Nodes:
		err = c.startNodeControllers()
	case options.Controllers, options.TypeChecks:
		err = c.StartControllerManager()
	}
	if err != nil {
		return nil, err
	}
	return c, c.CreateNamespace(ctx, OperatorNamespace)
}

func (c *Cluster) startServer(options Options) (err error) {
	c.environment = &envtest.Environment{
		UseExistingCluster: new(false), BinaryAssetsDirectory: Asset(""),
		ControlPlaneStartTimeout: 2 * time.Minute, ControlPlaneStopTimeout: time.Minute,
	}
	if !options.WithoutCRDs {
		c.environment.CRDDirectoryPaths = []string{filepath.Join(Root(), "config", "crd")}
	}
	// envtest would empty a folder of its own choosing whenever etcd stops.
	c.environment.ControlPlane.Etcd = &envtest.Etcd{DataDir: filepath.Join(c.Directory, "etcd")}
	server := c.environment.ControlPlane.GetAPIServer()
	// In a folder of envtest's choosing, a restart would bring a new CA that no client trusts.
	if server.CertDir, err = os.MkdirTemp(c.Directory, "certs-"); err != nil {
		return err
	}
	flags := server.Configure()
	flags.Disable("disable-admission-plugins") // envtest turns ServiceAccount off; real clusters don't.
	flags.Set("service-cluster-ip-range", "10.0.0.0/16")
	// The server would otherwise advertise this machine's outside address.
	flags.Set("advertise-address", "127.0.0.1").Set("endpoint-reconciler-type", "none")
	flags.Set("shutdown-send-retry-after", "true") // Otherwise an open watch delays a stop by a minute.
	if options.Compacts {
		flags.Set("etcd-compaction-interval", "30s")
	}
	if options.AdmissionConfig != "" {
		flags.Set("admission-control-config-file", options.AdmissionConfig)
	}
	if options.Nodes {
		if err := c.admitNodes(); err != nil {
			return err
		}
	}
	if options.Audit {
		c.AuditLog = filepath.Join(c.Directory, "audit.log")
		policy := filepath.Join(c.Directory, "audit-policy.yaml")
		content := "apiVersion: audit.k8s.io/v1\nkind: Policy\nomitStages: [RequestReceived]\nrules: [{level: Metadata}]"
		if err := os.WriteFile(policy, []byte(content), 0o600); err != nil {
			return err
		}
		flags.Set("audit-policy-file", policy).Set("audit-log-path", c.AuditLog)
	}
	if c.Config, err = c.environment.Start(); err != nil {
		return err
	}
	c.Config.WarningHandlerWithContext = rest.NoWarnings{}
	c.Kubeconfig = filepath.Join(c.Directory, "kubeconfig")
	if err := os.WriteFile(c.Kubeconfig, c.environment.KubeConfig, 0o600); err != nil {
		return err
	}
	c.Client, err = NewClient(c.Config)
	return err
}

// NewClient returns a client that knows the built-in kinds and vapmirror's.
func NewClient(config *rest.Config) (client.Client, error) {
	scheme := runtime.NewScheme()
	if err := errors.Join(clientgoscheme.AddToScheme(scheme), v1alpha1.AddToScheme(scheme)); err != nil {
		return nil, err
	}
	return client.New(config, client.Options{Scheme: scheme})
}

// StartController starts vapmirror-controller as an administrator.
func (c *Cluster) StartController(args ...string) (*Process, error) {
	return c.Run(Program("vapmirror-controller"), args...)
}

// RestartAPIServer stops kube-apiserver and starts it again on the same port.
func (c *Cluster) RestartAPIServer() error {
	server := c.environment.ControlPlane.GetAPIServer()
	if err := server.Stop(); err != nil {
		return err
	}
	return server.Start()
}

// AddUser returns the path of a kubeconfig for a user who has no rights yet.
func (c *Cluster) AddUser(name string) (string, error) {
	user, err := c.environment.AddUser(envtest.User{Name: name}, nil)
	if err != nil {
		return "", err
	}
	content, err := user.KubeConfig()
	if err != nil {
		return "", err
	}
	path := filepath.Join(c.Directory, "kubeconfig-"+name)
	return path, os.WriteFile(path, content, 0o600)
}

// Stop ends every process and removes every file.
func (c *Cluster) Stop() error {
	for _, process := range c.processes {
		process.Kill()
	}
	var err error
	if c.environment != nil {
		err = c.environment.Stop()
	}
	return errors.Join(err, os.RemoveAll(c.Directory))
}
