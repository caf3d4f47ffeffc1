package build

import (
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestEqualsHelmTemplate(t *testing.T) {
	root := repository(t)
	ours, err := filepath.Abs("../../../../config/chart")
	require.NoError(t, err)
	// Helm needs the dependency copied in, which we must not.
	prepared := repository(t)
	run(t, prepared, "helm", "dependency", "build", "--skip-refresh", "web")
	run(t, prepared, "helm", "package", "web")
	web, prod := Chart{Root: root, Path: filepath.Join(root, "web")}, filepath.Join(root, "web", "values-prod.yaml")

	for name, c := range map[string]struct {
		request HelmRequest
		args    []string
	}{
		"defaults": {HelmRequest{Chart: web, SkipCRDs: true}, []string{"web"}},
		"archive":  {HelmRequest{Chart: Chart{Root: prepared, Path: filepath.Join(prepared, "web-1.2.3.tgz")}}, []string{"web-1.2.3.tgz", "--include-crds"}},
		"values": {
			HelmRequest{Chart: web, ReleaseName: "shop", Namespace: "prod", Capabilities: Capabilities{APIVersions: []string{"example.com/v1/Widget"}}, Values: []Values{
				{Root: root, File: prod}, {Set: "sessions.size=3,list[1]=true"}, {SetString: "image.tag=007"}, {SetLiteral: "raw=a,b"},
			}},
			[]string{
				"shop", "web", "-n", "prod", "--include-crds", "-a", "example.com/v1/Widget", "-f", prod,
				"--set", "sessions.size=3,list[1]=true", "--set-string", "image.tag=007", "--set-literal", "raw=a,b",
			},
		},
		"our own chart": {HelmRequest{Chart: Chart{Root: ours, Path: ours}, Namespace: "vapmirror-system"}, []string{ours, "-n", "vapmirror-system", "--include-crds"}},
	} {
		t.Run(name, func(t *testing.T) {
			c.request.Capabilities.KubeVersion = "1.33"
			got, err := offline.Helm(t.Context(), c.request)
			require.NoError(t, err)
			want := parse(t, run(t, prepared, "helm", slices.Concat([]string{"template", "--kube-version", "1.33.0"}, c.args)...))
			require.NotEmpty(t, want)
			assert.Equal(t, want, objectsOf(t, got))
		})
	}
}

func TestHelmObjectsKnowTheirOrigin(t *testing.T) {
	root := repository(t)
	request := HelmRequest{
		Chart: Chart{Root: root, Path: filepath.Join(root, "web")}, Capabilities: Capabilities{KubeVersion: "1.33"},
		PostRenderers: []Edits{
			{Images: []Image{{Name: "good.example/web", NewName: "other.example/web"}}},
			{Patches: []Patch{{Target: &Selector{Kind: "ConfigMap"}, Patch: "{$patch: delete, apiVersion: v1, kind: ConfigMap, metadata: {name: any}}"}}},
		},
	}
	got, err := offline.Helm(t.Context(), request)
	require.NoError(t, err)
	byName := map[string]Object{}
	for i, name := range namesOf(t, got) {
		byName[name] = got.Objects[i]
	}
	assert.Contains(t, string(byName["release-name-web"].YAML), "other.example/web:1")
	assert.Contains(t, string(byName["migrate"].YAML), "other.example/web")
	for name, object := range byName {
		assert.NotContains(t, string(object.YAML), "config.kubernetes.io")
		object.YAML, object.IsJSON, object.Events = nil, false, nil
		byName[name] = object
	}
	crd := Object{File: filepath.Join(root, "web/crds/widgets.yaml"), Source: "web/crds/widgets.yaml", CRD: true}
	assert.Equal(t, map[string]Object{
		"widgets.example.com": crd, "gadgets.example.com": crd,
		"sessions":         {File: filepath.Join(root, "web/charts/cache/templates/service.yaml"), Source: "web/charts/sessions/templates/service.yaml"},
		"release-name-web": {File: filepath.Join(root, "web/templates/app.yaml"), Source: "web/templates/app.yaml"},
		"migrate":          {File: filepath.Join(root, "web/templates/hooks.yaml"), Source: "web/templates/hooks.yaml", Hook: true},
		"probe":            {File: filepath.Join(root, "web/templates/hooks.yaml"), Source: "web/templates/hooks.yaml", Hook: true, Test: true},
	}, byName)
	assert.Equal(t, below(root, "web", "web/charts/cache", "helpers"), got.Dirs)

	request.PostRenderNoHooks = true
	got, err = offline.Helm(t.Context(), request)
	require.NoError(t, err)
	assert.Contains(t, string(got.Objects[slices.Index(namesOf(t, got), "migrate")].YAML), "good.example/web")
}

func TestValuesOfTheChartItself(t *testing.T) {
	root := smallChart("a", "1.0.0").with(files{
		"values.yaml": "{first: lost, second: lost}", "other.yaml": "second: kept",
		"templates/map.yaml": configMap("x{{ .Values.first }}-{{ .Values.second }}-{{ .Values.third }}"),
	}).write(t)
	request := HelmRequest{
		Chart:         Chart{Root: root, Path: root},
		DefaultValues: []Values{{ChartFile: "./other.yaml"}, {ChartFile: "missing.yaml", Optional: true}},
		Values:        []Values{{Set: "third=early"}, {YAML: "third: late"}, {Root: root, File: filepath.Join(root, "missing.yaml"), Optional: true}},
	}
	got, err := offline.Helm(t.Context(), request)
	require.NoError(t, err)
	assert.Equal(t, []string{"x-kept-late"}, namesOf(t, got))

	request.DefaultValues[1].Optional = false
	_, err = offline.Helm(t.Context(), request)
	_ = failure[*Error](t, err, "missing.yaml")
}

func TestChartsThatDontBuild(t *testing.T) {
	const metadata = "apiVersion: v2\nname: a\nversion: 1.0.0\n"
	for name, c := range map[string]struct {
		files      files
		says, file string
		line       int
	}{
		"required":    {files{"templates/b.yaml": "\n\n{{ required \"give a host\" .Values.host }}"}, "give a host", "templates/b.yaml", 3},
		"nil pointer": {files{"templates/b.yaml": "\n{{ .Values.a.b }}"}, "nil pointer", "templates/b.yaml", 2},
		"no YAML":     {files{"templates/b.yaml": "a: [b"}, "YAML parse error", "templates/b.yaml", 0},
		"environment": {files{"templates/b.yaml": `{{ env "HOME" }}`}, `function "env" not defined`, "templates/b.yaml", 1},
		"values":      {files{"values.yaml": "a: [b"}, "cannot load values.yaml", "values.yaml", 0},
		"version":     {files{"Chart.yaml": "name: a"}, "version is required", "Chart.yaml", 0},
		"schema":      {files{"values.schema.json": `{"required": ["host"]}`}, "missing property 'host'", "", 0},
		"schema file": {files{"values.schema.json": `{"$ref": "file:///other.json"}`}, "can refer only to itself", "", 0},
		"too old":     {files{"Chart.yaml": metadata + "kubeVersion: <1.10.0"}, "requires kubeVersion", "", 0},
		"no subchart": {files{"Chart.yaml": metadata + "dependencies: [{name: b, version: 1.0.0}]"}, "not in the charts folder", "", 0},
		"cycle":       {files{"Chart.yaml": metadata + "dependencies: [{name: a, repository: 'file://.'}]"}, "depends on itself", "Chart.yaml", 0},
		"dot dot":     {files{"Chart.yaml": metadata + "dependencies: [{name: b, repository: 'file://..'}]"}, "outside the repository", "Chart.yaml", 0},
	} {
		t.Run(name, func(t *testing.T) {
			root := smallChart("a", "1.0.0").with(c.files).write(t)
			_, err := offline.Helm(t.Context(), HelmRequest{Chart: Chart{Root: root, Path: root}})
			got := failure[*Error](t, err, c.says)
			if c.file != "" {
				assert.Equal(t, filepath.Join(root, c.file), got.File)
			}
			assert.Equal(t, c.line, got.Line)
			assert.Contains(t, got.Dirs, root)
		})
	}
}

func TestLinksInAChart(t *testing.T) {
	outside := files{"map.yaml": configMap("outside")}.write(t)
	for target, says := range map[string]string{
		"../../shared/map.yaml": "", "../../shared": "", "..": "a link to a folder that holds it",
		"../../.git/config": "outside the repository", outside: "outside the repository", filepath.Join(outside, "map.yaml"): "outside the repository",
	} {
		root := files{"shared/map.yaml": configMap("shared"), ".git/config": configMap("token")}.write(t)
		chart := smallChart("a", "1.0.0").writeTo(t, filepath.Join(root, "a"))
		require.NoError(t, os.Symlink(target, filepath.Join(chart, "templates", "link")))
		got, err := offline.Helm(t.Context(), HelmRequest{Chart: Chart{Root: root, Path: chart}})
		if says != "" {
			_ = failure[*Error](t, err, says)
			continue
		}
		require.NoError(t, err)
		assert.Equal(t, []string{"shared", "a-1.0.0"}, namesOf(t, got))
	}
}
