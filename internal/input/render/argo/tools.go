package argo

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	jsonpatch "github.com/evanphx/json-patch/v5"
	"sigs.k8s.io/kustomize/api/konfig"
	"sigs.k8s.io/yaml"

	"github.com/vapmirror/vapmirror/internal/input/render/deploy"
	"github.com/vapmirror/vapmirror/internal/util/jsonerr"
)

// The tools that can build a source, by the names of their settings.
const (
	helmTool      = "helm"
	kustomizeTool = "kustomize"
	directoryTool = "directory"
	pluginTool    = "plugin"
)

const errPlugin = deploy.NotChecked("a plugin renders it, and none is run; pipe the plugin's output to vapmirror check")

// tools holds a source's settings, which files in its folder can override.
type tools struct {
	Helm      *helm      `json:"helm,omitempty"`
	Kustomize *kustomize `json:"kustomize,omitempty"`
	Directory *directory `json:"directory,omitempty"`
	Plugin    *struct{}  `json:"plugin,omitempty"`
}

// dropEmpty removes the settings that say nothing, as Argo CD does, so that they don't choose a tool.
func (t *tools) dropEmpty() {
	if isEmpty(t.Helm) {
		t.Helm = nil
	}
	if t.Kustomize != nil {
		settings := *t.Kustomize
		settings.switches = switches{}
		if isEmpty(&settings) {
			t.Kustomize = nil
		}
	}
	if isEmpty(t.Directory) {
		t.Directory = nil
	}
}

// isEmpty reports whether no field is set, of a struct whose fields are all omitted when empty.
func isEmpty[T any](settings *T) bool {
	text, _ := json.Marshal(settings) // They came from JSON.
	return settings == nil || string(text) == "{}"
}

// choose returns the tool that the settings name, or else the one that the folder's files call for.
func (t *tools) choose(dir string) (string, error) {
	var named []string
	for tool, isSet := range map[string]bool{helmTool: t.Helm != nil, kustomizeTool: t.Kustomize != nil, directoryTool: t.Directory != nil, pluginTool: t.Plugin != nil} {
		if isSet {
			named = append(named, tool)
		}
	}
	slices.Sort(named)
	if len(named) > 1 {
		return "", fmt.Errorf("a source may have the settings of only one tool, and this has %s", strings.Join(named, " and "))
	}
	if len(named) == 1 {
		return named[0], nil
	}
	entries, err := os.ReadDir(dir)
	for _, entry := range slices.Backward(entries) { // Of several such files, the last by name decides.
		switch {
		case entry.IsDir():
		case strings.HasSuffix(entry.Name(), "Chart.yaml"):
			return helmTool, nil
		case slices.Contains(konfig.RecognizedKustomizationFileNames(), entry.Name()):
			return kustomizeTool, nil
		}
	}
	return directoryTool, err
}

// readOverrides applies the files in which Argo CD Image Updater, among others, keeps a source's parameters.
func (s *source) readOverrides() error {
	files := []string{filepath.Join(s.step.Dir, ".argocd-source.yaml")}
	// Few folders have a file for one Application, and only those depend on where Argo CD runs.
	if isFile(s.overrideFile(s.object.Name)) || isFile(s.overrideFile(s.qualifiedName())) {
		files = append(files, s.overrideFile(s.instanceName()))
	}
	for _, file := range files {
		if !isFile(file) {
			continue
		}
		s.Read = append(s.Read, file)
		if err := s.override(file); err != nil {
			return fmt.Errorf("%s: %w", filepath.Base(file), err)
		}
	}
	return nil
}

func (s *source) override(file string) error {
	patch, err := readFile(s.root, file)
	if err != nil {
		return err
	}
	if patch, err = yaml.YAMLToJSON(patch); err != nil {
		return err
	}
	if patch[0] != '{' {
		return errors.New("it must hold a map of settings, and Argo CD refuses even an empty file")
	}
	settings, _ := json.Marshal(s.tools) // They came from JSON.
	if settings, err = jsonpatch.MergePatch(settings, patch); err != nil {
		return err
	}
	// Argo CD decodes over the settings that it has, so a null in the file removes none of them.
	return jsonerr.Unmarshal(settings, &s.tools)
}

func (s *source) overrideFile(instance string) string {
	return filepath.Join(s.step.Dir, ".argocd-source-"+instance+".yaml")
}

func (p *planner) qualifiedName() string { return p.object.Namespace + "_" + p.object.Name }

// instanceName returns Argo CD's name for the Application, which includes the namespace unless Argo CD runs there.
// Where nothing shows Argo CD's namespace, the name of the source's override file does.
func (s *source) instanceName() string {
	installed := installationOf(s.cluster, s.object.Namespace)
	if installed.runsIn(s.object.Namespace) {
		return s.object.Name
	}
	name := s.object.Name
	if len(installed.namespaces) > 0 || s.step.Dir != "" && isFile(s.overrideFile(s.qualifiedName())) {
		name = s.qualifiedName()
	}
	s.Read = append(s.Read, installed.files...)
	assumed := fmt.Sprintf("an argocd-cm in the namespace %s, so Argo CD was taken to call it %s", s.object.Namespace, name)
	if !slices.Contains(s.LeftOut, assumed) {
		s.LeftOut = append(s.LeftOut, assumed)
	}
	return name
}
