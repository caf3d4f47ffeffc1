// Package enginetest reads the tests of Kyverno's CLI and of gator, as cases for RuleTests.
package enginetest

import (
	"bufio"
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	utilyaml "k8s.io/apimachinery/pkg/util/yaml"
	"sigs.k8s.io/yaml"

	"github.com/vapmirror/vapmirror/api/v1alpha1"
	"github.com/vapmirror/vapmirror/internal/input/kinds"
	"github.com/vapmirror/vapmirror/internal/input/manifest"
)

// Test holds expected results that share a state.
type Test struct {
	Results []Result
	// State holds the namespaces of the objects, and the params.
	State []Object
	// Needs are the documents beside the policies that the results rest on, such as exceptions.
	Needs []*manifest.Document
}

// Object is a manifest as it was written.
type Object = *unstructured.Unstructured

// Result is what a test expects of one policy, for one object.
type Result struct {
	// Policy is nil only if there is a Fault.
	Policy *manifest.Document
	// Rule is the rule's name, or "" for the whole policy.
	Rule string
	Case v1alpha1.TestCase
	// Fault says why it can't be run. Case then has only its name.
	Fault string
}

// IsAbout reports whether the result concerns a rule of its policy. Kyverno's tests may name a rule, or its copy for Pods' controllers.
func (r Result) IsAbout(rule string) bool {
	return r.Rule == "" || rule == "" || r.Rule == rule || authored(r.Rule) == authored(rule)
}

func authored(rule string) string {
	if name, found := strings.CutPrefix(rule, "autogen-cronjob-"); found {
		return name
	}
	return strings.TrimPrefix(rule, "autogen-")
}

// Find returns the files of tests that are among the paths or below them, and the paths that aren't such files.
func Find(paths []string) (tests, others []string, err error) {
	for _, root := range paths {
		info, err := os.Stat(root)
		if root == manifest.Stdin || err != nil { // The loader will report it.
			others = append(others, root)
			continue
		}
		if !info.IsDir() {
			if info.Mode().IsRegular() && readerOf(root) != nil {
				tests = append(tests, filepath.Clean(root))
			} else {
				others = append(others, root)
			}
			continue
		}
		others = append(others, root)
		err = fs.WalkDir(os.DirFS(root), ".", func(below string, entry fs.DirEntry, err error) error {
			path := filepath.Join(root, below)
			switch {
			case err != nil:
				return err
			case entry.IsDir() && entry.Name() == ".git":
				return fs.SkipDir
			case !entry.IsDir() && readerOf(path) != nil:
				tests = append(tests, path)
			}
			return nil
		})
		if err != nil {
			return nil, nil, err
		}
	}
	slices.Sort(tests)
	return slices.Compact(tests), others, nil
}

// readerOf returns the reader for a file of tests, or nil for any other file. Kyverno's needn't have an apiVersion, and gator's
// may have any name.
func readerOf(path string) func(path string, text []byte) ([]Test, error) {
	extension := filepath.Ext(path)
	if extension != ".yaml" && extension != ".yml" {
		return nil
	}
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() || info.Size() > manifest.MaxDocumentBytes {
		return nil
	}
	if filepath.Base(path) == "kyverno-test"+extension {
		return readKyverno
	}
	content, err := os.ReadFile(path)
	if err != nil || !strings.Contains(string(content), gatorGroup) {
		return nil
	}
	if slices.ContainsFunc(manifest.Parse(path, content), isSuite) {
		return readGator
	}
	return nil
}

func isSuite(d *manifest.Document) bool {
	return d.Kind == "Suite" && d.GroupVersionKind().Group == gatorGroup
}

// Read reads each document of a file that Find has returned.
func Read(path string) (tests []Test, err error) {
	read := readerOf(path)
	if read == nil {
		return nil, errors.New("it is no test of Kyverno or of gator")
	}
	content, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	for documents := utilyaml.NewYAMLReader(bufio.NewReader(bytes.NewReader(content))); ; {
		text, err := documents.Read()
		if errors.Is(err, io.EOF) {
			return tests, nil
		} else if err != nil {
			return nil, err
		}
		if data, _ := yaml.YAMLToJSON(text); string(data) == "null" { // It holds only comments.
			continue
		}
		found, err := read(path, text)
		if err != nil {
			return nil, err
		}
		tests = append(tests, found...)
	}
}

// Fixtures returns the files of the exceptions that lie beside a test, in a folder that holds none of its policies.
// They are there for the test, and would weaken the real policy.
func Fixtures(path string) (files []string) {
	tests, _ := Read(path) // Running the test reports it.
	isBeside := func(d *manifest.Document) bool {
		below, err := filepath.Rel(filepath.Dir(path), d.File)
		return err == nil && filepath.IsLocal(below)
	}
	for _, test := range tests {
		if slices.ContainsFunc(test.Results, func(r Result) bool { return r.Policy != nil && isBeside(r.Policy) }) {
			continue
		}
		for _, d := range test.Needs {
			if d.Kind == "PolicyException" && isBeside(d) {
				files = append(files, d.File)
			}
		}
	}
	return files
}

// decodeFile reads a file of settings, which needn't be a Kubernetes object.
func decodeFile(path string, into any) error {
	content, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	return yaml.Unmarshal(content, into)
}

// beside returns the path of a file that a test names.
func beside(test, name string) string {
	if filepath.IsAbs(name) {
		return name
	}
	return filepath.Join(filepath.Dir(test), name)
}

func load(test string, names ...string) (documents []*manifest.Document, err error) {
	for _, name := range names {
		found, err := (&manifest.Loader{}).LoadValid(beside(test, name))
		if err != nil {
			return nil, err
		}
		documents = append(documents, found...)
	}
	return documents, nil
}

func loadObjects(test string, names ...string) (objects []Object, err error) {
	documents, err := load(test, names...)
	if err != nil {
		return nil, err
	}
	for _, document := range documents {
		object := &unstructured.Unstructured{}
		if err := document.Decode(object); err != nil {
			return nil, document.Errorf("", "%w", err)
		}
		objects = append(objects, object)
	}
	return objects, nil
}

func raw(object Object) runtime.RawExtension {
	data, _ := json.Marshal(object.Object) // It was decoded from JSON.
	return runtime.RawExtension{Raw: data}
}

func isNamespace(object Object) bool { return object.GroupVersionKind() == kinds.Namespaces.GVK() }

// addNamespace adds a Namespace to the state, unless that has one of the name. Without it, a policy that reads labels can't be judged.
func (t *Test) addNamespace(name string, labels, annotations map[string]string) {
	name = cmp.Or(name, "default")
	if slices.ContainsFunc(t.State, func(o Object) bool { return isNamespace(o) && o.GetName() == name }) {
		return
	}
	namespace := &unstructured.Unstructured{}
	namespace.SetGroupVersionKind(kinds.Namespaces.GVK())
	namespace.SetName(name)
	namespace.SetLabels(labels)
	namespace.SetAnnotations(annotations)
	t.State = append(t.State, namespace)
}
