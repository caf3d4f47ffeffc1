package build

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"

	"github.com/fluxcd/pkg/sourceignore/gitignore"
	"sigs.k8s.io/kustomize/api/konfig"
	"sigs.k8s.io/kustomize/kyaml/filesys"
)

// overlay is the file system that Kustomize sees during one build: the workspace, with kustomizations rewritten as
// they are read, and with files that exist only in memory.
type overlay struct {
	// FileSystem is an empty one in memory. It serves the methods that a build has no use for, such as writing.
	filesys.FileSystem
	*workspace
	request KustomizeRequest
	// top is the real path of the folder that is built.
	top string
	// virtual holds the files that exist only in memory, and where each came from.
	virtual map[string]Object
	// inherited holds, for each base that is yet to be read, the namespaces of the kustomizations that include it.
	inherited   map[string][]string
	ignoreRules map[string][]gitignore.Pattern

	kustomizations []string
	// entering is the folder whose kustomization Kustomize reads next. It is needed because a file named like a
	// kustomization may also be read as a plain resource, and must not be rewritten then.
	entering string
	// keepOrigins says that the top kustomization itself asks for origin annotations.
	keepOrigins bool
	// ownSchema says that a kustomization has set Kustomize's OpenAPI schema, which is global.
	ownSchema bool
	// failure is the first reason that a kustomization couldn't be read. Kustomize would only say that there is none.
	failure error
}

func (o *overlay) ReadFile(path string) ([]byte, error) {
	path = filepath.Clean(path)
	virtual, isVirtual := o.virtual[path]
	text, err := virtual.YAML, error(nil)
	if !isVirtual {
		if _, err = o.visible(path); err == nil {
			text, err = o.readFile(path)
		}
	}
	if filepath.Dir(path) != o.entering || !isKustomization(path) || errors.Is(err, fs.ErrNotExist) {
		return text, err
	}
	o.entering = ""
	if err == nil {
		text, err = o.rewrite(path, text)
	}
	if !isVirtual {
		o.kustomizations = append(o.kustomizations, path)
		err = at(err, o.local(path))
	}
	o.failure = cmp.Or(o.failure, err)
	return text, err
}

func (o *overlay) CleanedAbs(path string) (filesys.ConfirmedDir, string, error) {
	if _, isVirtual := o.virtual[filepath.Clean(path)]; isVirtual {
		return filesys.ConfirmedDir(filepath.Dir(path)), filepath.Base(path), nil
	}
	info, err := o.visible(path)
	if err != nil {
		return "", "", err
	}
	resolved, err := o.resolve(path)
	if info.IsDir() {
		o.entering = resolved
		return filesys.ConfirmedDir(resolved), "", err
	}
	return filesys.ConfirmedDir(filepath.Dir(resolved)), filepath.Base(resolved), err
}

func (o *overlay) Exists(path string) bool {
	_, err := o.visible(path)
	return err == nil
}

func (o *overlay) IsDir(path string) bool {
	info, err := o.visible(path)
	return err == nil && info.IsDir()
}

// visible describes a file of the workspace, unless Flux would have left it out of the source.
func (o *overlay) visible(path string) (fs.FileInfo, error) {
	info, err := o.stat(path)
	if err == nil && !info.IsDir() && o.ignored(path) {
		return nil, fmt.Errorf("%s is ignored by the source: %w", path, fs.ErrNotExist)
	}
	return info, err
}

// kustomizationIn returns the path of a folder's kustomization file, or "" if it has none.
func (o *overlay) kustomizationIn(dir string) string {
	for _, name := range konfig.RecognizedKustomizationFileNames() {
		if info, err := o.visible(filepath.Join(dir, name)); errors.Is(err, errOutside) || err == nil && !info.IsDir() {
			return filepath.Join(dir, name)
		}
	}
	return ""
}

// pushNamespace records the namespace that a base inherits from the kustomization that includes it. The base's charts
// get it if they name none.
func (o *overlay) pushNamespace(base, namespace string) {
	if resolved, err := o.resolve(base); err == nil {
		o.inherited[resolved] = append(o.inherited[resolved], namespace)
	}
}

// popNamespace returns the namespace that a base inherits. Kustomize reads depth first, so a base is being read for its
// latest includer.
func (o *overlay) popNamespace(base string) string {
	stack := o.inherited[base]
	if len(stack) == 0 {
		return ""
	}
	o.inherited[base] = stack[:len(stack)-1]
	return stack[len(stack)-1]
}
