package build

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestEqualsKustomizeBuild(t *testing.T) {
	root, prepared := repository(t), repository(t)
	run(t, prepared, "helm", "dependency", "build", "--skip-refresh", "web")
	// The build with its own schema must not change those after it, in either worker.
	for _, dir := range []string{"base", "prod", "schema", "schema", "prod", "prod", "named", "traced", "inflated", "edited"} {
		t.Run(dir, func(t *testing.T) {
			got, err := offline.Kustomize(t.Context(), KustomizeRequest{Root: root, Dir: filepath.Join(root, dir)})
			require.NoError(t, err)
			want := parse(t, run(t, prepared, "kustomize", "build", "--enable-helm", "--load-restrictor", "LoadRestrictionsNone", dir))
			require.NotEmpty(t, want)
			assert.Equal(t, want, objectsOf(t, got))
		})
	}
}

func TestKustomizeObjectsKnowTheirOrigin(t *testing.T) {
	root := filepath.Join(t.TempDir(), "link")
	require.NoError(t, os.Symlink(repository(t), root))
	origins := func(dir string) (*Result, []string) {
		got, err := offline.Kustomize(t.Context(), KustomizeRequest{Root: root, Dir: filepath.Join(root, dir)})
		require.NoError(t, err)
		var files []string
		for _, object := range got.Objects {
			files = append(files, object.File)
		}
		return got, files
	}
	got, files := origins("prod")
	assert.Equal(t, below(root, "prod/namespace.yaml", "base/kustomization.yaml", "prod/kustomization.yaml", "base/app.yaml", "base/app.yaml"), files)
	assert.Equal(t, below(root, "prod", "base", "debug"), got.Dirs)
	assert.ElementsMatch(t, below(root, "prod/kustomization.yaml", "prod/namespace.yaml", "prod/limits.yaml",
		"base/kustomization.yaml", "base/app.yaml", "base/settings.env", "debug/kustomization.yaml"), got.Files)

	got, files = origins("inflated")
	assert.Contains(t, files, filepath.Join(root, "web/templates/app.yaml"))
	assert.Contains(t, got.Dirs, filepath.Join(root, "web"))
}

func TestEdits(t *testing.T) {
	root := repository(t)
	want, err := offline.Kustomize(t.Context(), KustomizeRequest{Root: root, Dir: filepath.Join(root, "edited")})
	require.NoError(t, err)
	got, err := offline.Kustomize(t.Context(), KustomizeRequest{Root: root, Dir: filepath.Join(root, "base"), Edits: Edits{
		Namespace: "shop", NamePrefix: "a-", NameSuffix: "-z", Components: []string{"../debug"},
		Images: []Image{{Name: "web", NewName: "good.example/web", NewTag: "1"}, {Name: "web", NewTag: "2"}},
		Commands: Commands{
			Replicas: map[string]int64{"web": 7}, Labels: map[string]string{"team": "shop"}, WithoutSelector: true, IncludeTemplates: true,
			Annotations: map[string]string{"note": "edited"},
		},
		Patches: []Patch{{Target: &Selector{Kind: "Service"}, Patch: "- {op: add, path: /spec/type, value: NodePort}"}},
	}})
	require.NoError(t, err)
	assert.Equal(t, objectsOf(t, want), objectsOf(t, got))
}

func TestChartsInheritANamespace(t *testing.T) {
	root := files{
		"kustomization.yaml":      "{namespace: outer, resources: [base]}",
		"base/kustomization.yaml": "helmCharts: [{name: a}]",
	}.write(t)
	smallChart("a", "1.0.0").with(files{"templates/map.yaml": configMap("in-{{ .Release.Namespace }}")}).writeTo(t, filepath.Join(root, "base/charts/a"))
	got, err := offline.Kustomize(t.Context(), KustomizeRequest{Root: root, Dir: root})
	require.NoError(t, err)
	assert.Equal(t, []string{"in-outer"}, namesOf(t, got))
}

func TestGeneratedKustomization(t *testing.T) {
	root := files{
		".sourceignore": "drafts/\n", "apps/.sourceignore": "/local.yaml\n",
		"apps/a.yaml": configMap("a"), "apps/deep/er/b.yml": configMap("b"), "apps/c.json": "{}", "apps/local.yaml": configMap("local"),
		"apps/drafts/d.yaml": configMap("d"), "apps/by-spec.yaml": configMap("by-spec"), "empty/README.md": "",
		"apps/own/kustomization.yaml": "resources: [e.yaml]", "apps/own/e.yaml": configMap("e"), "apps/own/unlisted.yaml": configMap("unlisted"),
	}.write(t)
	request := KustomizeRequest{Root: root, Dir: filepath.Join(root, "apps"), Flux: &FluxKustomization{}}
	request.Source = &FluxSource{Ignore: "by-*", IgnoreFiles: []string{filepath.Join(root, ".sourceignore"), filepath.Join(root, "apps/.sourceignore")}}
	got, err := offline.Kustomize(t.Context(), request)
	require.NoError(t, err)
	assert.Equal(t, []string{"a", "b", "e"}, namesOf(t, got))
	assert.NoFileExists(t, filepath.Join(root, "apps", "kustomization.yaml"))

	request.Dir = filepath.Join(root, "empty")
	got, err = offline.Kustomize(t.Context(), request)
	require.NoError(t, err)
	assert.Empty(t, got.Objects)

	other := files{"a.yaml": configMap("a"), ".sops.yaml": "creation_rules: []", ".github/ci.yml": "on: push"}.write(t)
	got, err = offline.Kustomize(t.Context(), KustomizeRequest{Root: other, Dir: other, Flux: &FluxKustomization{}, Source: &FluxSource{}})
	require.NoError(t, err)
	assert.Equal(t, []string{"a"}, namesOf(t, got))

	request.Flux = nil
	_, err = offline.Kustomize(t.Context(), request)
	_ = failure[*Error](t, err, "unable to find one of")
}

func TestOverlaysThatDontBuild(t *testing.T) {
	outside := files{"map.yaml": configMap("outside"), "kustomization.yaml": "resources: [map.yaml]"}.write(t)
	const top, plugin = "a/kustomization.yaml", "{apiVersion: example.com/v1, kind: Plugin, metadata: {name: p, annotations: {config.kubernetes.io/function: 'exec: {path: ./run}'}}}"
	for name, c := range map[string]struct {
		files      files
		says, file string
	}{
		"unknown field": {files{top: "resources: [../b]", "b/kustomization.yaml": "resource: []"}, `unknown field "resource"`, "b/kustomization.yaml"},
		"missing file":  {files{top: "resources: [../b]", "b/kustomization.yaml": "resources: [c.yaml]"}, "b/c.yaml: no such file", "b/kustomization.yaml"},
		"no YAML":       {files{top: "resources: [c.yaml]", "a/c.yaml": "a: [b"}, "MalformedYAMLError", "a/c.yaml"},
		"empty":         {files{top: ""}, "is empty", top},
		"cycle":         {files{top: "resources: [../b]", "b/kustomization.yaml": "resources: [../a]"}, "cycle detected", "b/kustomization.yaml"},
		"function":      {files{top: "generators: [p.yaml]", "a/p.yaml": plugin}, "external plugins disabled", top},
		"missing chart": {files{top: "generators: ['{apiVersion: builtin, kind: HelmChartInflationGenerator, metadata: {name: h}, name: web}']"}, "the chart web", top},
		"dot dot":       {files{top: "resources: [../../" + filepath.Base(outside) + "]"}, "outside the repository", top},
		"absolute":      {files{top: "secretGenerator: [{name: s, files: [" + outside + "/map.yaml]}]"}, "outside the repository", top},
		"linked folder": {files{top: "resources: [../link]"}, "outside the repository", top},
		"linked file":   {files{top: "resources: [../link/map.yaml]"}, "outside the repository", top},
		"chart home":    {files{top: "{helmGlobals: {chartHome: ../..}, helmCharts: [{name: c}]}"}, "outside the repository", top},
	} {
		t.Run(name, func(t *testing.T) {
			root := c.files.writeTo(t, filepath.Join(filepath.Dir(outside), name))
			require.NoError(t, os.Symlink(outside, filepath.Join(root, "link")))
			_, err := offline.Kustomize(t.Context(), KustomizeRequest{Root: root, Dir: filepath.Join(root, "a")})
			got := failure[*Error](t, err, c.says)
			assert.Equal(t, filepath.Join(root, c.file), got.File)
			assert.NotContains(t, got.Message, root+"/")
		})
	}
}

func TestParseBase(t *testing.T) {
	for address, want := range map[string][3]string{
		"github.com/acme/apps/base/web?ref=v1":              {"https://github.com/acme/apps", "base/web", "v1"},
		"https://git.example/group/sub/apps//web?version=2": {"https://git.example/group/sub/apps", "web", "2"},
		"git::https://git.example/a/b/apps.git/web":         {"https://git.example/a/b/apps.git", "web", ""},
		"git@git.example:acme/apps.git":                     {"git@git.example:acme/apps.git", "", ""},
		"ssh://git@git.example:2222/acme/apps/web":          {"ssh://git@git.example:2222/acme/apps", "web", ""},
		"https://git.example/acme/project/_git/apps/web":    {"https://git.example/acme/project/_git/apps", "web", ""},
		"../base":    {},
		"apps/web@2": {},
	} {
		got, isRemote := parseBase(address)
		assert.Equal(t, want[0] != "", isRemote, address)
		assert.Equal(t, want, [3]string{got.git.URL, got.folder, got.git.Ref}, address)
	}
}
