package build

import (
	"bytes"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"

	"github.com/fluxcd/pkg/sourceignore"
	"github.com/fluxcd/pkg/sourceignore/gitignore"
	"sigs.k8s.io/kustomize/api/konfig"
	"sigs.k8s.io/kustomize/api/types"
	"sigs.k8s.io/yaml"
)

// generate makes up a kustomization for a folder, as Flux does. It lists every YAML file below the folder, except that
// a folder with a kustomization of its own is listed in place of its files. Flux's own generator would link
// controller-runtime.
func (o *overlay) generate(dir string) (string, error) {
	var k types.Kustomization
	err := filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || path == dir {
			return err
		}
		// The dot keeps a folder named like a host from being taken for a remote base.
		relative := "." + filepath.ToSlash(strings.TrimPrefix(path, dir))
		switch extension := filepath.Ext(path); {
		case entry.IsDir() && entry.Name() == ".git":
			return filepath.SkipDir
		case entry.IsDir() && o.kustomizationIn(path) != "":
			k.Resources = append(k.Resources, relative)
			return filepath.SkipDir
		case !entry.IsDir() && (extension == ".yaml" || extension == ".yml") && !o.ignored(path):
			k.Resources = append(k.Resources, relative)
		}
		return nil
	})
	if err != nil {
		return "", err
	}
	text, err := yaml.Marshal(k)
	file := filepath.Join(dir, konfig.DefaultKustomizationFileName())
	o.virtual[file] = Object{YAML: text}
	return file, err
}

// ignored reports whether Flux would leave a file of the repository out of its source.
func (o *overlay) ignored(path string) bool {
	t, rest, ok := o.treeOf(path)
	if !o.request.SourceIgnore || !ok || t.name != "" {
		return false
	}
	names := strings.Split(filepath.ToSlash(rest), "/")
	var rules []gitignore.Pattern
	for depth := range names {
		rules = append(rules, o.ignoreRulesIn(t.real, names[:depth])...)
	}
	rules = append(rules, sourceignore.ReadPatterns(strings.NewReader(o.request.Ignore), nil)...)
	if len(rules) == 0 { // A source's own patterns replace Flux's, except those for Git's files.
		rules = sourceignore.DefaultPatterns(nil)
	}
	return sourceignore.NewMatcher(append(sourceignore.VCSPatterns(nil), rules...)).Match(names, false)
}

func (o *overlay) ignoreRulesIn(root string, folder []string) []gitignore.Pattern {
	file := filepath.Join(root, filepath.Join(folder...), sourceignore.IgnoreFile)
	rules, known := o.ignoreRules[file]
	if !known {
		text, _ := o.readFile(file) // Most folders have none, and one that can't be read hides nothing.
		rules = sourceignore.ReadPatterns(bytes.NewReader(text), slices.Clone(folder))
		o.ignoreRules[file] = rules
	}
	return rules
}
