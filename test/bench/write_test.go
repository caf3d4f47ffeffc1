package bench

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/vapmirror/vapmirror/api/v1alpha1"
	"github.com/vapmirror/vapmirror/internal/list"
	"github.com/vapmirror/vapmirror/internal/list/param"
	"github.com/vapmirror/vapmirror/test/harness"
)

// BenchmarkWriteUnderLists compares a write under a long list with the same write, and the same rule, under a list of ten
// entries. It compares that one with the same rule as the release aad9472 rendered it, which reads an Allowlist.
func BenchmarkWriteUnderLists(b *testing.B) {
	cluster, err := harness.Start(b.Context(), harness.Options{})
	require.NoError(b, err)
	b.Cleanup(func() { require.NoError(b, cluster.Stop()) })
	lists := []struct {
		of   subject
		size int
	}{
		{nodeClasses, 10}, {nodeClasses, 3000}, {nodeClasses, 50_000}, {nodeClasses, 1_000_000},
		{digests, 10}, {digests, 200_000},
		{addresses, 10}, {addresses, 500_000},
	}
	writes := []client.Object{installReleasedRule(b, cluster)}
	for _, list := range lists {
		writes = append(writes, installList(b, cluster, list.of, list.size))
	}
	seconds := timeWrites(b, cluster, 500, writes)
	ratio(b, "10-classes/released", seconds[1], seconds[0])
	var short float64
	for i, list := range lists {
		name := writes[i+1].GetNamespace()
		if list.size == 10 {
			short = seconds[i+1]
			b.ReportMetric(short*1000, "ms/"+name)
		} else {
			ratio(b, name+"/10", seconds[i+1], short)
		}
	}
}

// installReleasedRule is installList for ten node classes, with the policy in testdata.
func installReleasedRule(b *testing.B, cluster *harness.Cluster) client.Object {
	const name = "released"
	policy, err := os.ReadFile("testdata/aad9472-lookup.yaml")
	require.NoError(b, err)
	require.NoError(b, cluster.CreateNamespace(b.Context(), name))
	require.NoError(b, cluster.Create(b.Context(), list.NewObject(v1alpha1.KindAllowlist, list.Metadata(name), nodeClasses.list(10))))
	require.NoError(b, cluster.ApplyManifests(b.Context(), string(policy)))
	admitted := nodeClasses.workload(name, listedKey(5))
	awaitVerdicts(b, cluster, admitted, nodeClasses.workload(name, listedKey(10)))
	return admitted
}

// BenchmarkWriteUnderImages compares a Deployment whose images have digests, under the lookups of the starters
// image-repositories and denied-digests, with the same write under no rule.
func BenchmarkWriteUnderImages(b *testing.B) {
	ctx := b.Context()
	cluster, err := harness.Start(ctx, harness.Options{})
	require.NoError(b, err)
	b.Cleanup(func() { require.NoError(b, cluster.Stop()) })
	repositories := subject{match: v1alpha1.MatchImage, entry: func(i int) string { return fmt.Sprintf("registry.example/team-%d/app-%d", i%100, i) }}
	allowed, denied := repositories.list(3000), digests.list(20_000)
	for i := range len(allowed.Entries) {
		allowed.Entries[repositories.entry(i)] = runtime.RawExtension{Raw: fmt.Appendf(nil, `{"teams":["team-%d","platform"]}`, i%100)}
	}
	require.NoError(b, cluster.Publish(ctx, param.Publication{Mirror: "image-repositories", Spec: allowed}))
	require.NoError(b, cluster.Publish(ctx, param.Publication{Mirror: "denied-digests", Kind: v1alpha1.KindDenylist, Spec: denied}))
	for _, name := range []string{"ruled", "free"} {
		require.NoError(b, cluster.Create(ctx, &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: name, Labels: map[string]string{"example.com/team": "platform"}}}))
	}
	for _, starter := range []string{"image-repositories", "denied-digests"} {
		require.NoError(b, cluster.InstallRule(ctx, "config/starters/"+starter+"/rule.yaml", "--half", "lookup", "--namespaces", "ruled"))
	}
	write := func(namespace string, images, firstRepository, firstDigest int) client.Object {
		deployment := harness.Deployment(namespace, "web", "", 0)
		deployment.Spec.Template.Spec.Containers = make([]corev1.Container, images)
		for i := range images {
			image := repositories.entry(firstRepository+i*7) + ":1.2.3@" + digests.entry(firstDigest+i)
			deployment.Spec.Template.Spec.Containers[i] = corev1.Container{Name: fmt.Sprint("c", i), Image: image}
		}
		return deployment
	}
	const unlisted = 50_000
	awaitVerdicts(b, cluster, write("ruled", 1, 0, unlisted), write("ruled", 1, unlisted, unlisted))
	awaitVerdicts(b, cluster, write("ruled", 1, 0, unlisted), write("ruled", 1, 0, 0))
	seconds := timeWrites(b, cluster, 500, []client.Object{
		write("free", 2, 0, unlisted), write("ruled", 2, 0, unlisted), write("free", 12, 0, unlisted), write("ruled", 12, 0, unlisted),
	})
	b.ReportMetric(seconds[0]*1000, "ms/2-free")
	b.ReportMetric(seconds[2]*1000, "ms/12-free")
	ratio(b, "2-images/free", seconds[1], seconds[0])
	ratio(b, "12-images/free", seconds[3], seconds[2])
}

// subject is what a list holds, with the lookup that reads it.
type subject struct {
	name  string
	match v1alpha1.Match
	// keys and expression are the rule's, and attributes are every entry's.
	keys, expression, attributes string
	entry                        func(number int) string
	// workload returns a Deployment that uses an entry.
	workload func(namespace, entry string) *appsv1.Deployment
}

// nodeClasses has the lookup of config/samples/node-class.
var nodeClasses = subject{
	name: "classes", match: v1alpha1.MatchExact, entry: listedKey, attributes: `{"teams":["*"]}`,
	keys:       "[variables.podSpec.?nodeSelector[?'" + harness.NodeClassLabel + "'].orValue('')].filter(class, class != '')",
	expression: "entry.?teams.orValue([]).exists(team, team == '*' || team == request.namespace)",
	workload: func(namespace, class string) *appsv1.Deployment {
		return harness.Deployment(namespace, "web", class, 0)
	},
}

var digests = subject{
	name: "digests", match: v1alpha1.MatchImage, attributes: "{}", keys: "variables.podSpec.containers.map(c, c.image)",
	entry: func(number int) string { return fmt.Sprintf("sha256:%x", sha256.Sum256(fmt.Append(nil, number))) },
	workload: func(namespace, digest string) *appsv1.Deployment {
		deployment := harness.Deployment(namespace, "web", "", 0)
		deployment.Spec.Template.Spec.Containers[0].Image = "registry.example/shop/web@" + digest
		return deployment
	},
}

var addresses = subject{
	name: "addresses", match: v1alpha1.MatchCIDR, attributes: "{}", keys: "variables.podSpec.?hostAliases.orValue([]).map(a, a.ip)",
	entry: func(number int) string { return fmt.Sprintf("10.%d.%d.%d/32", number>>16, number>>8&255, number&255) },
	workload: func(namespace, block string) *appsv1.Deployment {
		deployment := harness.Deployment(namespace, "web", "", 0)
		deployment.Spec.Template.Spec.HostAliases = []corev1.HostAlias{{IP: strings.TrimSuffix(block, "/32"), Hostnames: []string{"db"}}}
		return deployment
	},
}

// rule returns a SplitRule that reads the mirror of the same name.
func (s subject) rule(name string) string {
	return fmt.Sprintf(`
apiVersion: vapmirror.io/v1alpha1
kind: SplitRule
metadata: {name: %[1]s}
spec:
  match: {workloads: true}
  keys: %[2]q
  lookup:
    mirror: %[1]s
    match: %[3]s
    expression: %[4]q
`, name, s.keys, s.match, s.expression)
}

func (s subject) list(size int) *list.Spec {
	spec := &list.Spec{Entries: v1alpha1.Entries{}, Match: s.match, ValidUntil: metav1.NewTime(time.Now().Add(time.Hour))}
	for i := range size {
		spec.Entries[s.entry(i)] = runtime.RawExtension{Raw: []byte(s.attributes)}
	}
	return spec
}

// installList enforces an Allowlist in a namespace of its own, and returns a write that it admits.
func installList(b *testing.B, cluster *harness.Cluster, of subject, size int) client.Object {
	name := fmt.Sprint(size, "-", of.name)
	require.NoError(b, cluster.Publish(b.Context(), param.Publication{Mirror: name, Spec: of.list(size)}))
	installRule(b, cluster, name, of.rule(name))
	admitted := of.workload(name, of.entry(size/2))
	awaitVerdicts(b, cluster, admitted, of.workload(name, of.entry(size)))
	return admitted
}

// patternShapes give the i-th entry of a list, and a key that only this entry covers.
var patternShapes = []struct {
	match v1alpha1.Match
	at    func(i int) (entry, key string)
}{
	{v1alpha1.MatchExact, func(i int) (string, string) {
		return fmt.Sprint("cost-centre-", i), fmt.Sprint("cost-centre-", i)
	}},
	{v1alpha1.MatchPrefix, func(i int) (string, string) {
		stem := fmt.Sprintf("role/team-%d/%s-", i, strings.Repeat("x", 1+i%12))
		return stem + "*", stem + "reader"
	}},
	{v1alpha1.MatchImage, func(i int) (string, string) {
		return fmt.Sprintf("registry.example/team-%d/*", i), fmt.Sprintf("registry.example/team-%d/web:1.2.3", i)
	}},
	{v1alpha1.MatchDomain, func(i int) (string, string) {
		return fmt.Sprintf("*.team-%d.shop.example", i), fmt.Sprintf("www.team-%d.shop.example", i)
	}},
	{v1alpha1.MatchCIDR, func(i int) (string, string) {
		return fmt.Sprintf("10.%d.%d.0/%d", i/16, i%16*16, 20+i%9), fmt.Sprintf("10.%d.%d.7", i/16, i%16*16)
	}},
}

// BenchmarkWriteUnderPatterns compares a write with ten keys under 1,000 patterns with the same write under 1,000
// exact entries of an Allowlist.
func BenchmarkWriteUnderPatterns(b *testing.B) {
	cluster, err := harness.Start(b.Context(), harness.Options{})
	require.NoError(b, err)
	b.Cleanup(func() { require.NoError(b, cluster.Stop()) })
	var writes []client.Object
	for _, kind := range []v1alpha1.ListKind{v1alpha1.KindAllowlist, v1alpha1.KindDenylist} {
		for _, shape := range patternShapes {
			writes = append(writes, installPatterns(b, cluster, kind, shape.match, shape.at))
		}
	}
	seconds := timeWrites(b, cluster, 200, writes)
	b.ReportMetric(seconds[0]*1000, "ms/exact-allowlist")
	for i := 1; i < len(writes); i++ {
		ratio(b, writes[i].GetNamespace()+"/exact", seconds[i], seconds[0])
	}
}

// timeWrites returns the median seconds of each dry-run create. The writes take turns, so that a busy spell of
// the machine slows them alike.
func timeWrites(b *testing.B, cluster *harness.Cluster, rounds int, writes []client.Object) (medians []float64) {
	seconds := make([][]float64, len(writes))
	random := rand.New(rand.NewPCG(1, 0))
	for b.Loop() {
		for range rounds {
			// In a fixed order, one write would always pay for the garbage of the same other.
			for _, i := range random.Perm(len(writes)) {
				write, _ := writes[i].DeepCopyObject().(client.Object)
				start := time.Now()
				require.NoError(b, cluster.Create(b.Context(), write, client.DryRunAll))
				seconds[i] = append(seconds[i], time.Since(start).Seconds())
			}
		}
	}
	for _, times := range seconds {
		slices.Sort(times)
		medians = append(medians, times[len(times)/2])
	}
	return medians
}

// awaitVerdicts waits until the server refuses one write and admits another.
func awaitVerdicts(b *testing.B, cluster *harness.Cluster, admitted, refused client.Object) {
	try := func(write client.Object) error {
		write, _ = write.DeepCopyObject().(client.Object)
		return cluster.Create(b.Context(), write, client.DryRunAll)
	}
	require.NoError(b, harness.Eventually(b.Context(), func() error {
		if try(refused) == nil {
			return errors.New("not enforced yet")
		}
		return try(admitted)
	}))
}

// installRule renders a rule's lookup, and binds it to a new namespace.
func installRule(b *testing.B, cluster *harness.Cluster, namespace, rule string) {
	path := filepath.Join(b.TempDir(), "rule.yaml")
	require.NoError(b, os.WriteFile(path, []byte(rule), 0o600))
	require.NoError(b, cluster.CreateNamespace(b.Context(), namespace))
	require.NoError(b, cluster.InstallRule(b.Context(), path, "--half", "lookup", "--namespaces", namespace))
}

// installPatterns enforces a list in a namespace of its own, and returns a write that it admits.
func installPatterns(b *testing.B, cluster *harness.Cluster, kind v1alpha1.ListKind, match v1alpha1.Match, at func(int) (entry, key string)) *corev1.ConfigMap {
	const size = 1000
	ctx, name := b.Context(), strings.ToLower(string(match)+"-"+string(kind))
	spec := &list.Spec{Entries: v1alpha1.Entries{}, Match: match, ValidUntil: metav1.NewTime(time.Now().Add(time.Hour))}
	for i := range size {
		entry, _ := at(i)
		spec.Entries[entry] = runtime.RawExtension{Raw: []byte("{}")}
	}
	require.NoError(b, cluster.Publish(ctx, param.Publication{Mirror: name, Kind: kind, Spec: spec}))
	installRule(b, cluster, name, fmt.Sprintf(`
apiVersion: vapmirror.io/v1alpha1
kind: SplitRule
metadata: {name: %[1]s}
spec:
  match: {resourceRules: [{apiGroups: [""], apiVersions: [v1], resources: [configmaps]}]}
  keys: object.data.map(name, object.data[name])
  lookup: {mirror: %[1]s, list: %[2]s, match: %[3]s}`, name, kind, match))

	tenKeysFrom := func(first int) *corev1.ConfigMap {
		write := &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: name, Name: "write"}, Data: map[string]string{}}
		for i := range 10 {
			_, write.Data[fmt.Sprint(i)] = at(first + i*97)
		}
		return write
	}
	admitted, refused := tenKeysFrom(0), tenKeysFrom(size)
	if kind == v1alpha1.KindDenylist {
		admitted, refused = refused, admitted
	}
	awaitVerdicts(b, cluster, admitted, refused)
	return admitted
}
