package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	_ "k8s.io/client-go/plugin/pkg/client/auth" // The credential plugins that kubectl has.
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/vapmirror/vapmirror/internal/input/cluster"
)

// kubeFlags are kubectl's connection flags. They come straight from clientcmd, not from k8s.io/cli-runtime.
// That module links Kustomize's plugin loader, so the linker would keep every symbol, at a cost of 30 MiB at run time.
type kubeFlags struct {
	rules     *clientcmd.ClientConfigLoadingRules
	overrides clientcmd.ConfigOverrides
	limits    cluster.Limits
}

// addKubeFlags adds the flags. A command that uses --as or --cluster for something else must define that flag first.
func addKubeFlags(command *cobra.Command) *kubeFlags {
	f := &kubeFlags{rules: clientcmd.NewDefaultClientConfigLoadingRules()}
	flags, names := command.Flags(), clientcmd.RecommendedConfigOverrideFlags("")
	flags.StringVar(&f.rules.ExplicitPath, clientcmd.RecommendedConfigPathFlag, "", "Path to the kubeconfig file")

	names.ClusterOverrideFlags.APIServer.ShortName = "s"
	names.Timeout.Default = cluster.DefaultTimeout.String()
	names.Timeout.Description = "how long to wait for one answer of the API server before giving up on the server, such as 20s or 5m; 0 waits for ever"
	auth := &names.AuthOverrideFlags
	auth.Username, auth.Password = clientcmd.FlagInfo{}, clientcmd.FlagInfo{}
	if flags.Lookup(auth.Impersonate.LongName) != nil {
		auth.Impersonate, auth.ImpersonateUID, auth.ImpersonateGroups = clientcmd.FlagInfo{}, clientcmd.FlagInfo{}, clientcmd.FlagInfo{}
	}
	if flags.Lookup(names.ContextOverrideFlags.ClusterName.LongName) != nil {
		names.ContextOverrideFlags.ClusterName = clientcmd.FlagInfo{}
	}
	if flags.Lookup("namespaces") != nil {
		names.ContextOverrideFlags.Namespace = clientcmd.FlagInfo{}
	}
	clientcmd.BindOverrideFlags(&f.overrides, flags, names)

	f.limits = cluster.DefaultLimits
	flags.Var(&number{&f.limits.Requests, 1, 64}, "max-requests", "the most requests to the API server at a time")
	flags.Var(&number{&f.limits.Retries, 0, 1000}, "retries", "how often to repeat a read that the API server turns away with 429, after the wait that it asks for")
	flags.Var(&number{&f.limits.PageSize, 1, 10_000}, "chunk-size", "the most objects to list in one request")
	return f
}

// connectionFlags names the flags by which check reaches a cluster.
func connectionFlags() (names []string) {
	command := &cobra.Command{}
	addKubeFlags(command)
	command.Flags().VisitAll(func(flag *pflag.Flag) {
		// In check, these three describe the requests that are judged, and not the connection.
		if !slices.Contains([]string{"namespace", "as", "as-group"}, flag.Name) {
			names = append(names, flag.Name)
		}
	})
	return names
}

// namespace returns the value of -n.
func (f *kubeFlags) namespace() string { return f.overrides.Context.Namespace }

// contextName returns the name of the context in use, or "" if there is none or --server or --cluster leads elsewhere.
func (f *kubeFlags) contextName() string {
	config, err := f.loader().RawConfig()
	if err != nil || f.overrides.ClusterInfo.Server != "" || f.overrides.Context.Cluster != "" {
		return ""
	}
	return cmp.Or(f.overrides.CurrentContext, config.CurrentContext)
}

func (f *kubeFlags) inContext(name string) *kubeFlags {
	other := *f
	other.overrides.CurrentContext = name
	return &other
}

func addClusterName(command *cobra.Command, name *string) {
	command.Flags().StringVar(name, "cluster-name", "", "what to call the cluster; by default the name of the kubeconfig's context, or the one in a snapshot")
}

// files returns the kubeconfig files that may be read.
func (f *kubeFlags) files() []string { return f.rules.GetLoadingPrecedence() }

func (f *kubeFlags) loader() clientcmd.ClientConfig {
	return clientcmd.NewNonInteractiveDeferredLoadingClientConfig(f.rules, &f.overrides)
}

func (f *kubeFlags) config() (*rest.Config, error) {
	// The flag is parsed here because clientcmd ignores it when it uses a Pod's service account.
	timeout, err := clientcmd.ParseTimeout(f.overrides.Timeout)
	if err != nil || timeout < 0 {
		return nil, fmt.Errorf("--request-timeout %q: must be a duration such as 20s or 5m, or 0 for no limit", f.overrides.Timeout)
	}
	config, err := f.loader().ClientConfig()
	if clientcmd.IsEmptyConfig(err) {
		return nil, errors.New("no cluster is configured: set KUBECONFIG, or read a snapshot or an export with --state")
	}
	if err != nil {
		return nil, fmt.Errorf("finding the cluster: %w", err)
	}
	config.UserAgent = "vapmirror"
	cluster.SetTimeout(config, timeout)
	return config, nil
}

func (f *kubeFlags) connect(ctx context.Context) (*cluster.Live, error) {
	config, err := f.config()
	if err != nil {
		return nil, err
	}
	return cluster.Connect(ctx, config, f.limits)
}
