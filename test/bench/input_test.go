package bench

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"text/template"

	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/vapmirror/vapmirror/internal/input/manifest"
	"github.com/vapmirror/vapmirror/internal/util/parallel"
	"github.com/vapmirror/vapmirror/test/harness"
)

// corpus names a folder whose generator and policies are used in place of those here.
var corpus = os.Getenv("VAPMIRROR_CORPUS")

const workloadsPerNamespace = 50

var workloadTemplate = template.Must(template.ParseFiles("testdata/cluster.yaml.tmpl"))

type workload struct {
	Number, Replicas int
}

func (w workload) Name() string      { return fmt.Sprint("service-", w.Number) }
func (w workload) Namespace() string { return fmt.Sprint("group-", w.Number/workloadsPerNamespace) }
func (w workload) Roles() []string   { return []string{"server", "sidecar"} }
func (w workload) Vary(ways int) int { return w.Number % ways }

func (w workload) Fault() string {
	return map[int]string{0: "pool", 10: "network", 20: "tag", 30: "root"}[w.Number%40]
}

func (w workload) Pod(indent int) (string, error) {
	var spec strings.Builder
	err := workloadTemplate.ExecuteTemplate(&spec, "pod", w)
	blanks := strings.Repeat(" ", indent)
	return blanks + strings.ReplaceAll(spec.String(), "\n", "\n"+blanks), err
}

// generate returns a cluster of Deployments, each with a ReplicaSet and that many Pods if there are any. One in ten breaks one policy.
func generate(b *testing.B, workloads, replicas int) []byte {
	if corpus != "" {
		text, err := exec.CommandContext(b.Context(), "python3", filepath.Join(corpus, "bench/make-cluster"), fmt.Sprint(workloads), fmt.Sprint(replicas)).Output()
		require.NoError(b, err)
		return text
	}
	var text bytes.Buffer
	for number := range workloads {
		w := workload{number, replicas}
		if number%workloadsPerNamespace == 0 {
			fmt.Fprintf(&text, "---\napiVersion: v1\nkind: Namespace\nmetadata: {name: %s}\n", w.Namespace())
		}
		require.NoError(b, workloadTemplate.Execute(&text, w))
	}
	return text.Bytes()
}

var rules = []string{
	"has(variables.pod.nodeSelector) && 'example.com/pool' in variables.pod.nodeSelector",
	"variables.pod.nodeSelector['example.com/pool'].matches('^pool-[0-9]$')",
	"!has(variables.pod.hostNetwork) || !variables.pod.hostNetwork",
	"variables.pod.containers.all(c, c.image.contains(':'))",
	"variables.pod.containers.all(c, c.image.startsWith('images.example.com/'))",
	"variables.pod.containers.all(c, c.securityContext.runAsUser != 0)",
	"variables.pod.containers.all(c, has(c.livenessProbe))",
	"variables.pod.containers.all(c, 'cpu' in c.resources.requests)",
	"variables.pod.volumes.all(v, has(v.emptyDir) || has(v.projected))",
	"object.metadata.labels.service.startsWith('service-')",
}

func policies(b *testing.B) []byte {
	if corpus != "" {
		text, err := os.ReadFile(filepath.Join(corpus, "bench/policies.yaml"))
		require.NoError(b, err)
		return text
	}
	var text []byte
	for number, expression := range rules {
		text = fmt.Appendf(text, `---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata: {name: rule-%[1]d}
spec:
  matchConstraints:
    resourceRules:
    - {apiGroups: [""], apiVersions: [v1], operations: [CREATE], resources: [pods]}
    - {apiGroups: [apps], apiVersions: [v1], operations: [CREATE], resources: [deployments, replicasets]}
  variables: [{name: pod, expression: "has(object.spec.template) ? object.spec.template.spec : object.spec"}]
  validations: [{expression: %[2]q}]
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata: {name: rule-%[1]d}
spec: {policyName: rule-%[1]d, validationActions: [Deny]}
`, number, expression)
	}
	return text
}

var separator = []byte("---\n")

// only returns the documents of one kind.
func only(kind string, text []byte) (kept []byte) {
	for document := range bytes.SplitSeq(text, separator) {
		if bytes.Contains(document, []byte("\nkind: "+kind+"\n")) {
			kept = append(append(kept, separator...), document...)
		}
	}
	return kept
}

// withoutServices spares a large cluster what no scan here lists. The API server goes through all its addresses for each
// new Service, which would be most of the time that it takes to fill.
func withoutServices(text []byte) []byte {
	return bytes.Join(slices.DeleteFunc(bytes.Split(text, separator), func(document []byte) bool {
		return bytes.Contains(document, []byte("\nkind: Service\n"))
	}), separator)
}

// asList returns documents as kubectl get -o yaml prints them.
func asList(text []byte) []byte {
	list := []byte("apiVersion: v1\nitems:\n")
	for document := range bytes.SplitSeq(text, separator) {
		prefix := "- "
		for line := range bytes.Lines(document) {
			list, prefix = append(append(list, prefix...), line...), "  "
		}
	}
	return append(list, "kind: List\n"...)
}

func save(b *testing.B, name string, text []byte) string {
	path := filepath.Join(b.TempDir(), name)
	require.NoError(b, os.WriteFile(path, text, 0o600))
	return path
}

// server is an API server that can be given more and more objects.
type server struct {
	*harness.Cluster
	holds map[[3]string]bool
}

func startServer(b *testing.B) *server {
	cluster, err := harness.Start(b.Context(), harness.Options{})
	require.NoError(b, err)
	b.Cleanup(func() { require.NoError(b, cluster.Stop()) })
	return &server{cluster, map[[3]string]bool{}}
}

func (s *server) load(b *testing.B, text []byte) {
	var missing []*manifest.Document
	for _, document := range manifest.Parse("cluster", text) {
		id := [3]string{document.Kind, document.Namespace, document.Name}
		switch {
		case s.holds[id]:
		case document.Kind == "Namespace":
			require.NoError(b, s.CreateNamespace(b.Context(), document.Name))
		default:
			missing = append(missing, document)
		}
		s.holds[id] = true
	}
	_, err := parallel.TryWith(8, missing, func(document *manifest.Document) (struct{}, error) {
		object := &unstructured.Unstructured{}
		if err := document.Decode(object); err != nil {
			return struct{}{}, err
		}
		return struct{}{}, s.Create(b.Context(), object)
	})
	require.NoError(b, err)
}
