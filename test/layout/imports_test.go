package layout

import (
	"go/parser"
	"go/token"
	"io/fs"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// layers are the packages of docs/architecture.md, the lowest first. A name also stands for the packages below it that
// aren't named themselves. A package may import those of its own name and of lower layers, and none beside it.
var layers = [][]string{
	{"api", "internal/util"},
	{"internal/list", "internal/rule/expr"},
	{"internal/input", "internal/celfile", "internal/inventory", "internal/operator/mirror"},
	{"internal/report", "internal/excuse", "internal/rule/typecheck", "internal/rule/bundle", "internal/starter"},
	{"internal/apiserver", "internal/input/render", "internal/lookup", "internal/config", "internal/history"},
	{"internal/rule"},
	{"internal/explain", "internal/oncall", "internal/operator"},
	{"internal/preflight"},
	{"internal/claims"},
	{"internal/check", "internal/scan", "internal/ruletest", "internal/rulerender", "internal/lintreport"},
	{"internal/oncall/keyreport", "internal/change", "internal/importer"},
	{"internal/cli"},
	{"cmd"},
}

const module = "github.com/vapmirror/vapmirror/"

func isWithin(path, parent string) bool { return path == parent || strings.HasPrefix(path, parent+"/") }

// placeOf returns the longest name that stands for a package, and its layer.
func placeOf(path string) (name string, layer int) {
	for i, names := range layers {
		for _, candidate := range names {
			if isWithin(path, candidate) && len(candidate) > len(name) {
				name, layer = candidate, i
			}
		}
	}
	return name, layer
}

// productImports returns what each of the product's packages imports, for any platform. Its own packages lack the module's name.
func productImports(t *testing.T) map[string][]string {
	imports := map[string][]string{}
	for _, top := range []string{"api", "cmd", "internal"} {
		require.NoError(t, filepath.WalkDir(filepath.Join("../..", top), func(path string, _ fs.DirEntry, err error) error {
			if err != nil || !strings.HasSuffix(path, ".go") || strings.HasSuffix(path, "_test.go") {
				return err
			}
			file, err := parser.ParseFile(token.NewFileSet(), path, nil, parser.ImportsOnly)
			if err != nil {
				return err
			}
			own := strings.TrimPrefix(filepath.ToSlash(filepath.Dir(path)), "../../")
			imports[own] = append(imports[own], "") // A package that imports nothing counts too.
			for _, spec := range file.Imports {
				imported, _ := strconv.Unquote(spec.Path.Value)
				imports[own] = append(imports[own], strings.TrimPrefix(imported, module))
			}
			return nil
		}))
	}
	return imports
}

func TestImportsPointDown(t *testing.T) {
	imports := productImports(t)
	for _, name := range slices.Concat(layers...) {
		assert.DirExists(t, filepath.Join("../..", name))
	}
	for own, all := range imports {
		name, layer := placeOf(own)
		if !assert.NotEmpty(t, name, "%s has no layer", own) {
			continue
		}
		for _, imported := range all {
			otherName, otherLayer := placeOf(imported)
			if otherName != "" && otherName != name {
				assert.Less(t, otherLayer, layer, "%s imports %s", own, imported)
			}
			assert.False(t, isWithin(imported, "test") || isWithin(imported, "hack"), "%s imports %s", own, imported)
			if isWithin(imported, "k8s.io/kubernetes") {
				assert.Equal(t, "internal/apiserver", name, "%s imports %s", own, imported)
			}
		}
	}
}

// The controller runs in every cluster, so its image holds neither the API server's code nor Helm and Kustomize.
func TestTheControllerLinksNoEvaluator(t *testing.T) {
	imports := productImports(t)
	linked := map[string]bool{}
	var link func(string)
	link = func(own string) {
		for _, imported := range imports[own] {
			if !linked[imported] {
				linked[imported] = true
				assert.False(t, isWithin(imported, "internal/apiserver") || isWithin(imported, "internal/input/render"), "%s imports %s", own, imported)
				link(imported)
			}
		}
	}
	link("cmd/vapmirror-controller")
	assert.True(t, linked["internal/operator/mirror"])
}
