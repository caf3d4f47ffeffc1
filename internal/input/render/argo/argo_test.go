package argo

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"
	"testing/fstest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"
	"sigs.k8s.io/yaml"

	"github.com/vapmirror/vapmirror/internal/input/render/deploy"
)

func folderWith(t *testing.T, files map[string]string) string {
	dir, err := filepath.EvalSymlinks(t.TempDir())
	require.NoError(t, err)
	for name, text := range files {
		require.NoError(t, os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600))
	}
	return dir
}

func TestChoiceOfTool(t *testing.T) {
	dir := folderWith(t, map[string]string{"Chart.yaml": "", "kustomization.yaml": ""})
	for settings, want := range map[string]string{
		"{}":                            kustomizeTool,
		"helm: {valueFiles: []}":        kustomizeTool,
		"helm: {passCredentials: true}": helmTool,
		"directory: {recurse: false, jsonnet: {libs: []}}":                kustomizeTool,
		"directory: {include: a}":                                         directoryTool,
		"{helm: {skipTests: true}, kustomize: {forceCommonLabels: true}}": helmTool,
		"plugin: {}": pluginTool,
	} {
		var given tools
		require.NoError(t, yaml.Unmarshal([]byte(settings), &given))
		given.dropEmpty()
		got, err := given.choose(dir)
		require.NoError(t, err)
		assert.Equal(t, want, got, settings)
	}
}

func TestFilesOfAFolder(t *testing.T) {
	const manifest = "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: a}\n"
	wide, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(manifest)
	require.NoError(t, err)
	dir := folderWith(t, map[string]string{
		"wide.yaml": wide, "nameless.yaml": "{apiVersion: v1, kind: ConfigMap}", "values.yaml": "kind: ''", "upper.YAML": manifest,
		"skipped.jsonnet": "// +argocd:skip-file-rendering",
	})
	require.NoError(t, os.Symlink("nowhere", filepath.Join(dir, "broken.yaml")))
	step := deploy.Step{Dir: dir}
	require.NoError(t, (&directory{Exclude: "[bad"}).read(dir, &step))
	require.Len(t, step.Objects, 2)
	assert.Equal(t, filepath.Join(dir, "nameless.yaml"), step.Objects[0].File)
	assert.Equal(t, manifest, string(step.Objects[1].YAML))
}

func TestFilesThatArgoCDRefuses(t *testing.T) {
	dir := folderWith(t, map[string]string{"list.json": "[1]", ".argocd-source.yaml": ""})
	s := &source{root: dir, step: deploy.Step{Dir: dir}}
	require.ErrorContains(t, (&directory{}).read(dir, &s.step), "list.json must hold exactly one JSON object")
	require.ErrorContains(t, s.override(filepath.Join(dir, ".argocd-source.yaml")), "must hold a map")
}

func TestMapsThatDontMerge(t *testing.T) {
	err := mergeInto(parameters{"values": map[string]string{"a": "1"}}, parameters{"values": fields{"b": "2"}})
	require.ErrorContains(t, err, "can't merge")
}

func TestPathspecs(t *testing.T) {
	for pattern, want := range map[string]bool{
		"a/*.json": true, "a/**/c.json": true, "a/b/**/c.json": false, "./a/b": true, "a/b/c": false, "": true,
		"a/{b,x}/c.json": false, "a/[!x]/c.jso?": true, "a/[x-z]/*": false, "a/[": false,
	} {
		assert.Equal(t, want, pathspecMatcher(pattern)("a/b/c.json"), pattern)
	}
}

func expanded(t *testing.T, spec string) generated {
	var set applicationSet
	require.NoError(t, yaml.Unmarshal([]byte(spec), &set))
	result, err := expand(expansionRequest{Set: set})
	require.NoError(t, err)
	require.Nil(t, result.Generators[0].Failure)
	return result.Generators[0]
}

func TestTemplateOfAnApplication(t *testing.T) {
	got := expanded(t, `
generators:
- list:
    elements: [{id: a}]
    template: {spec: {project: "", source: {helm: {valueFiles: [], valuesObject: {own: "{{id}} {{other}}", dropped: null}}}}}
template:
  metadata: {name: "{{ id }}"}
  spec: {project: ours, source: {helm: {valueFiles: [a.yaml], valuesObject: {lost: true}}}}
templatePatch: "{metadata: {labels: {id: '{{id}}'}, finalizers: [a/b]}, spec: {project: theirs}}"`)
	assert.JSONEq(t, `{
		"apiVersion": "argoproj.io/v1alpha1", "kind": "Application",
		"metadata": {"name": "a", "labels": {"id": "a"}, "finalizers": ["a/b", "resources-finalizer.argocd.argoproj.io"]},
		"spec": {"project": "ours", "source": {"helm": {"valueFiles": ["a.yaml"], "valuesObject": {"own": "a {{other}}"}}}}
	}`, string(got.Applications[0]))
}

func TestOneTaskExpandsALargeSet(t *testing.T) {
	const list = `{list: {elementsYaml: "[{{ range until %d }}{%s: {{ . }}},{{ end }}]"}}`
	inner := fmt.Sprintf(`{matrix: {generators: [`+list+`, {list: {elements: [{b: x}, {b: z}]}}]}}`, 500, "a")
	got := expanded(t, `{goTemplate: true, template: {metadata: {name: "{{.a}}-{{.b}}"}}, generators: [{matrix: {generators: [{list: {elements: [{c: c}]}}, `+inner+`]}}]}`)
	assert.Len(t, got.Applications, 1000)
}

func TestAFileStandsForAMatchedFolder(t *testing.T) {
	root := t.TempDir()
	require.NoError(t, os.CopyFS(root, fstest.MapFS{"teams/a/OWNERS": {}, "teams/b/pod.yaml": {}}))
	request := expansionRequest{Repositories: []repository{{Root: root}}}
	require.NoError(t, yaml.Unmarshal([]byte(`
generators: [{git: {directories: [{path: "teams/*"}]}}]
template: {metadata: {name: "{{path.basename}}"}, spec: {source: {path: teams/b}}}`), &request.Set))
	result, err := expand(request)
	require.NoError(t, err)
	assert.Equal(t, []string{filepath.Join(root, "teams/a/OWNERS")}, result.Read)
}

func TestSlugify(t *testing.T) {
	for want, arguments := range map[string][]any{
		"feat-my-branch": {"Feat/My..branch_"}, "feature-a": {12, "feature/a-very-long"}, "feature-a-ve": {12, false, "feature/a-very-long"}, "abc": {3, "abcdef"},
	} {
		got, err := slugify(arguments...)
		require.NoError(t, err)
		assert.Equal(t, want, got)
	}
	_, err := slugify("a", "b")
	assert.Error(t, err)
}
