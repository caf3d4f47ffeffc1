package e2e

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/vapmirror/vapmirror/internal/report"
	"github.com/vapmirror/vapmirror/internal/util/parallel"
	"github.com/vapmirror/vapmirror/test/harness"
)

// corpus returns a file of the corpus of public policies and cluster generators, which isn't part of the repository.
func corpus(t testing.TB, path string) string {
	t.Helper()
	root := os.Getenv("VAPMIRROR_CORPUS")
	if root == "" {
		t.Skip("VAPMIRROR_CORPUS is not set")
	}
	return filepath.Join(root, path)
}

// load creates the objects, namespaces first.
func (c cluster) load(t testing.TB, manifests string) []*unstructured.Unstructured {
	t.Helper()
	objects, err := harness.Objects(manifests)
	require.NoError(t, err)
	for _, object := range objects {
		if object.GetKind() == "Namespace" {
			c.namespace(t, object.GetName())
		}
	}
	for _, err := range parallel.Map(objects, func(object *unstructured.Unstructured) error { return c.Create(t.Context(), object.DeepCopy()) }) {
		require.NoError(t, client.IgnoreAlreadyExists(err))
	}
	return objects
}

func TestScanCorpus(t *testing.T) {
	t.Parallel()
	workloads := 500
	if testing.Short() {
		workloads = 50 // The generator has four faults, and puts one in every tenth workload.
	}
	generated := run(t, "", "", "python3", corpus(t, "bench/make-cluster"), fmt.Sprint(workloads), "2")
	c := startCluster(t, harness.Options{})
	objects := c.load(t, generated.Stdout)
	reader := c.reader(t, "reader", "*")

	t.Run("every tenth Deployment", func(t *testing.T) {
		var want []string
		for i := 0; i < workloads; i += 10 {
			want = append(want, fmt.Sprintf("Deployment team-%d/app-%d", i/50, i))
		}
		result, code := runReport(t, reader, "", "scan", "-p", corpus(t, "bench/policies.yaml"))
		require.Equal(t, 1, code)
		require.Len(t, result.Results, workloads/10)
		require.ElementsMatch(t, want, withVerdict(result, report.Reject))
	})

	// The server names only its first denial, so it is given the bindings as Warn and names every failure.
	t.Run("public policies agree with the server's dry run", func(t *testing.T) {
		path := corpus(t, "conformance/kubescape/policies.yaml")
		result, code := runReport(t, reader, "", "scan", "-p", path)
		require.Equal(t, 1, code)
		ours := map[string]bool{}
		for _, r := range result.Results {
			for _, finding := range r.Findings {
				for kind := range finding.Objects {
					ours[fmt.Sprintf("%s %s %s", kind, r.Name, finding.Policy)] = true
				}
			}
		}

		var sampled []*unstructured.Unstructured
		for i, object := range objects {
			if i%7 == 0 && object.GetKind() != "Namespace" {
				sampled = append(sampled, object)
			}
		}
		c.apply(t, strings.ReplaceAll(readFile(t, path), "- Deny", "- Warn")+
			policy("zz-ready", "configmaps", `validations: [{expression: "object.metadata.name != 'probe'", message: ready}]`)+binding("zz-ready", "validationActions: [Deny]"))
		probe, err := harness.Objects(`{apiVersion: v1, kind: ConfigMap, metadata: {name: probe, namespace: default}}`)
		require.NoError(t, err)
		c.waitForRefusal(t, probe[0], "request: ready")

		failures, policies := 0, regexp.MustCompile(`(?m)^  name: (kubescape-\S+)$`).FindAllStringSubmatch(readFile(t, path), -1)
		for _, object := range sampled {
			theirs := c.failingPolicies(t, object)
			failures += len(theirs)
			for _, name := range policies {
				key := fmt.Sprintf("%s %s %s", object.GetKind(), object.GetLabels()["app"], name[1])
				require.Equal(t, theirs[name[1]], ours[key], key)
			}
		}
		require.GreaterOrEqual(t, len(policies), 60)
		require.Positive(t, failures)
		t.Logf("%d objects agree on every policy, with %d failures among them", len(sampled), failures)
	})
}

type warnings struct {
	mu    sync.Mutex
	texts []string
}

func (w *warnings) HandleWarningHeaderWithContext(_ context.Context, _ int, _, text string) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.texts = append(w.texts, text)
}

// clientAs returns a client that acts as a user, or for "" as an administrator, and keeps the server's warnings.
func (c cluster) clientAs(t testing.TB, username string) (client.Client, *warnings) {
	t.Helper()
	config, heard := rest.CopyConfig(c.Config), &warnings{}
	config.WarningHandlerWithContext, config.Impersonate.UserName = heard, username
	as, err := client.New(config, client.Options{Scheme: c.Scheme(), Mapper: c.RESTMapper()})
	require.NoError(t, err)
	return as, heard
}

var policyWarning = regexp.MustCompile(`^Validation failed for ValidatingAdmissionPolicy '([^']+)'`)

func (c cluster) failingPolicies(t *testing.T, object *unstructured.Unstructured) map[string]bool {
	t.Helper()
	admin, heard := c.clientAs(t, "")
	again := object.DeepCopy()
	again.SetName(object.GetName() + "-again")
	eventually(t, func() error {
		heard.texts = nil
		return admin.Create(t.Context(), again.DeepCopy(), client.DryRunAll)
	})
	failing := map[string]bool{}
	for _, text := range heard.texts {
		if match := policyWarning.FindStringSubmatch(text); match != nil {
			failing[match[1]] = true
		}
	}
	return failing
}
