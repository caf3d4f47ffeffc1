package argo

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/gobwas/glob"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/yaml"

	"github.com/vapmirror/vapmirror/internal/input/render/build"
	"github.com/vapmirror/vapmirror/internal/input/render/deploy"
)

type directory struct {
	Recurse bool   `json:"recurse,omitempty"`
	Include string `json:"include,omitempty"`
	Exclude string `json:"exclude,omitempty"`
	// DisableExtensionFilter is newer than Argo CD 3.5. Whoever sets it has a version that deploys those files.
	DisableExtensionFilter bool    `json:"disableExtensionFilter,omitempty"`
	Jsonnet                jsonnet `json:"jsonnet,omitzero"`
}

// jsonnet is only read to see whether it is set.
type jsonnet struct {
	ExtVars []json.RawMessage `json:"extVars,omitempty"`
	TLAs    []json.RawMessage `json:"tlas,omitempty"`
	Libs    []string          `json:"libs,omitempty"`
}

// IsZero is for omitzero.
func (j jsonnet) IsZero() bool { return len(j.ExtVars)+len(j.TLAs)+len(j.Libs) == 0 }

// read gathers the manifests of a plain folder. A file that is at fault doesn't hide the others.
func (d *directory) read(root string, step *deploy.Step) error {
	included, excluded := matcher(cmp.Or(d.Include, "*")), matcher(d.Exclude)
	var fault, unchecked error
	err := filepath.WalkDir(step.Dir, func(path string, entry fs.DirEntry, err error) error {
		relative, _ := filepath.Rel(step.Dir, path) // Both are absolute.
		relative, extension := filepath.ToSlash(relative), filepath.Ext(path)
		switch {
		case err != nil:
			return err
		case entry.IsDir() && path != step.Dir && (!d.Recurse || entry.Name() == ".git"):
			return filepath.SkipDir
		case !d.DisableExtensionFilter && !slices.Contains([]string{".yaml", ".yml", ".json", ".jsonnet"}, extension):
		case entry.IsDir() || !included(relative) || excluded(relative) || !isRegular(path):
		default:
			text, err := readText(root, path)
			switch {
			case err != nil:
				fault = cmp.Or(fault, err)
			case bytes.Contains(text, []byte("+argocd:skip-file-rendering")):
			case extension == ".jsonnet":
				unchecked = deploy.NotCheckedf("%s is Jsonnet, which isn't evaluated; pipe the output of jsonnet to vapmirror check", relative)
			case extension == ".json" && json.Unmarshal(text, &struct{}{}) != nil:
				fault = cmp.Or(fault, fmt.Errorf("%s must hold exactly one JSON object", relative))
			case isManifest(text):
				step.Objects = append(step.Objects, build.Object{YAML: text, File: path})
			}
		}
		return nil
	})
	return cmp.Or(err, fault, unchecked)
}

// matcher returns the test of a pattern in which a * also matches a slash. In Argo CD a bad pattern matches nothing.
func matcher(pattern string) func(string) bool {
	compiled, err := glob.Compile(pattern)
	return func(name string) bool { return err == nil && pattern != "" && compiled.Match(name) }
}

// isRegular is false for the links that Argo CD passes over: those to a folder, or to nothing.
func isRegular(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.Mode().IsRegular()
}

// readText returns a file as UTF-8, also if a byte order mark says that it is UTF-16.
func readText(root, path string) ([]byte, error) {
	content, err := readFile(root, path)
	if err != nil {
		return nil, err
	}
	content, _, err = transform.Bytes(unicode.BOMOverride(unicode.UTF8.NewDecoder()), content)
	return content, err
}

// isManifest reports whether Argo CD takes a text for manifests, good or bad: it has their three keys, or it starts with
// an object that has a kind.
func isManifest(text []byte) bool {
	has := func(word string) bool { return bytes.Contains(text, []byte(word)) }
	if has("apiVersion:") && has("kind:") && has("metadata:") {
		return true
	}
	for decoder := yaml.NewYAMLOrJSONDecoder(bytes.NewReader(text), 4096); ; {
		object := &unstructured.Unstructured{}
		if decoder.Decode(&object) != nil {
			return false
		}
		if object != nil && object.Object != nil {
			return true
		}
	}
}
