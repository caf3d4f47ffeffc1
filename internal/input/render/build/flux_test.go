package build

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	fluxkustomize "github.com/fluxcd/pkg/kustomize"
	"github.com/fluxcd/pkg/sourceignore"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

// Flux's generator can't be shown a source without the files that it leaves out, so a folder is listed by our code. Here the
// generator gets a copy that really lacks them.
func TestFoldersAreListedAsByFlux(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	pick := func(from ...string) string { return from[random.IntN(len(from))] }
	folder := func() string {
		return path.Join(pick("", "apps", "apps", "other"), pick("", "a", "b", ".github"), pick("", "", "a"))
	}
	for range 60 {
		tree := files{"apps/README.md": ""}
		for n := range 12 {
			tree[path.Join(folder(), pick("x.yaml", "y.yml", "z.json", "cloudbuild.yaml", "X.YAML"))] = configMap(fmt.Sprint("n", n))
		}
		for n := range random.IntN(3) {
			dir := path.Join("apps", pick("a", "b"))
			tree[dir+"/"+"kustomization.yaml"] = fmt.Sprintf("configMapGenerator: [{name: own%d-%s, options: {disableNameSuffixHash: true}}]", n, path.Base(dir))
		}
		var ignoreFiles []string
		for range random.IntN(3) {
			name := path.Join(folder(), sourceignore.IgnoreFile)
			tree[name], ignoreFiles = pick("a/", "/x.yaml", "*.yml\n!a/y.yml", "kustomization.yaml", "# nothing", "**/b/*"), append(ignoreFiles, name)
		}
		root := tree.write(t)
		slices.SortFunc(ignoreFiles, func(a, b string) int { return len(a) - len(b) })
		got, err := offline.Kustomize(t.Context(), KustomizeRequest{
			Root: root, Dir: filepath.Join(root, "apps"), Flux: &FluxKustomization{}, Source: &FluxSource{IgnoreFiles: below(root, ignoreFiles...)},
		})
		require.NoError(t, err, tree)

		patterns, err := sourceignore.LoadIgnorePatterns(root, nil)
		require.NoError(t, err)
		matcher := sourceignore.NewDefaultMatcher(nil, nil)
		if len(patterns) > 0 {
			matcher = sourceignore.NewMatcher(patterns)
		}
		for name := range tree {
			if matcher.Match(strings.Split(name, "/"), false) {
				require.NoError(t, os.Remove(filepath.Join(root, name)))
			}
		}
		_, err = fluxkustomize.NewGenerator(root, unstructured.Unstructured{}).WriteFile(filepath.Join(root, "apps"))
		require.NoError(t, err)
		built, err := fluxkustomize.SecureBuild(root, filepath.Join(root, "apps"), false)
		require.NoError(t, err)
		var want []string
		for _, resource := range built.Resources() {
			want = append(want, resource.GetName())
		}
		require.ElementsMatch(t, want, namesOf(t, got), tree)
	}
}

func TestObjectsOfOneNameKnowTheirFiles(t *testing.T) {
	root := files{
		"kustomization.yaml":   "resources: [a, b]",
		"a/kustomization.yaml": "{namePrefix: a-, resources: [map.yaml]}", "a/map.yaml": configMap("same"),
		"b/kustomization.yaml": "{namePrefix: b-, resources: [map.yaml]}", "b/map.yaml": configMap("same"),
	}.write(t)
	got, err := offline.Kustomize(t.Context(), KustomizeRequest{Root: root, Dir: root})
	require.NoError(t, err)
	require.Equal(t, []string{"a-same", "b-same"}, namesOf(t, got))
	require.Equal(t, below(root, "a/map.yaml", "b/map.yaml"), []string{got.Objects[0].File, got.Objects[1].File})
}
