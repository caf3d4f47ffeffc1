package importer

import (
	"encoding/json"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/vapmirror/vapmirror/internal/importer/enginetest"
	"github.com/vapmirror/vapmirror/internal/input/manifest"
)

// filesOf returns the YAML files of a library that IMPORT_ONLY selects, outside its hidden folders.
func filesOf(t *testing.T, variable string) (root string, files []string) {
	root = os.Getenv(variable)
	if root == "" {
		t.Skipf("set %s to a checkout of the library", variable)
	}
	only := regexp.MustCompile(os.Getenv("IMPORT_ONLY"))
	require.NoError(t, fs.WalkDir(os.DirFS(root), ".", func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.IsDir() && path != "." && strings.HasPrefix(entry.Name(), ".") {
			return fs.SkipDir
		}
		if (filepath.Ext(path) == ".yaml" || filepath.Ext(path) == ".yml") && only.MatchString(path) {
			files = append(files, path)
		}
		return err
	}))
	return root, files
}

func parse(t *testing.T, path string) []*manifest.Document {
	content, err := os.ReadFile(path)
	require.NoError(t, err)
	return slices.DeleteFunc(manifest.Parse(path, content), func(d *manifest.Document) bool { return d.Err != nil })
}

// dialectOf sorts Kyverno's validating policies, and returns "" for any other document. A policy counts if it has a rule that
// validates, whatever its other rules do.
func dialectOf(document *manifest.Document) string {
	if !strings.HasSuffix(document.GroupVersionKind().Group, "kyverno.io") {
		return ""
	}
	if document.Kind == "ValidatingPolicy" || document.Kind == "NamespacedValidatingPolicy" {
		return "ValidatingPolicy"
	}
	var policy struct {
		Spec struct {
			Rules []struct {
				Validate map[string]json.RawMessage `json:"validate"`
			} `json:"rules"`
		} `json:"spec"`
	}
	if document.Decode(&policy) != nil {
		return ""
	}
	dialect := ""
	for _, rule := range policy.Spec.Rules {
		switch v := rule.Validate; {
		case v["deny"] != nil || v["foreach"] != nil:
			return "deny or foreach"
		case v["cel"] != nil:
			dialect = "validate.cel"
		case v["pattern"] != nil || v["anyPattern"] != nil:
			dialect = "pattern"
		case v != nil && dialect == "":
			dialect = "other"
		}
	}
	return dialect
}

// Each policy is converted alone, since the library has the same one in several dialects under one name.
func TestKyvernoLibrary(t *testing.T) {
	root, files := filesOf(t, "KYVERNO_POLICIES")
	m := newMeasurement(t)
	for _, file := range files {
		for _, document := range parse(t, filepath.Join(root, file)) {
			if dialect := dialectOf(document); dialect != "" {
				tests, _, err := enginetest.Find([]string{filepath.Dir(document.File)})
				require.NoError(t, err)
				m.add(dialect, file, []*manifest.Document{document}, tests)
			}
		}
	}
	m.finish()
}

// Each Constraint that a suite names is converted alone, since a template's samples share names.
func TestGatekeeperLibrary(t *testing.T) {
	root, files := filesOf(t, "GATEKEEPER_LIBRARY")
	m, templates := newMeasurement(t), 0
	for _, file := range files {
		if !strings.HasPrefix(file, "library/") || filepath.Base(file) != "template.yaml" {
			continue
		}
		template := parse(t, filepath.Join(root, file))[0]
		if text, _ := template.JSON(); !strings.Contains(string(text), `"K8sNativeValidation"`) {
			continue
		}
		templates++
		suite := filepath.Join(filepath.Dir(template.File), "suite.yaml")
		tests, err := enginetest.Read(suite)
		require.NoError(t, err)
		var seen []*manifest.Document
		for _, test := range tests {
			for _, result := range test.Results {
				if !slices.ContainsFunc(seen, result.Policy.Equal) {
					seen = append(seen, result.Policy)
					name, err := filepath.Rel(root, result.Policy.File)
					require.NoError(t, err)
					m.add("Constraints", name, []*manifest.Document{template, result.Policy}, []string{suite})
				}
			}
		}
	}
	t.Logf("%d templates have CEL", templates)
	m.finish()
}
