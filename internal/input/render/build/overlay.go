package build

import (
	"bytes"
	"cmp"
	"errors"
	"io/fs"
	"path/filepath"
	"slices"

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
	inherited map[string][]string

	kustomizations []string
	// entering is the folder whose kustomization Kustomize reads next. It is needed because a file named like a
	// kustomization may also be read as a plain resource, and must not be rewritten then.
	entering string
	// resources are the paths that kustomizations list, and written holds the objects in them by kind.
	resources map[string]bool
	written   map[string][]written
	// renames says that a kustomization adds to names, so that one object may get what another is called.
	renames bool
	// tracksOrigins has Kustomize record where each object comes from.
	tracksOrigins bool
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
		text, err = o.readFile(path)
	}
	if filepath.Dir(path) != o.entering || !isKustomization(path) || errors.Is(err, fs.ErrNotExist) {
		if o.request.SkipCRDs && o.resources[path] {
			text = withoutCRDs(text)
		}
		o.noteObjects(path, text)
		return text, err
	}
	o.entering = ""
	if err == nil {
		text, err = o.rewrite(path, text)
	}
	if !isVirtual || virtual.File != "" {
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
	info, err := o.stat(path)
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
	_, err := o.stat(path)
	return err == nil
}

func (o *overlay) IsDir(path string) bool {
	info, err := o.stat(path)
	return err == nil && info.IsDir()
}

// kustomizationIn returns the path of a folder's kustomization file, or "" if it has none.
func (o *overlay) kustomizationIn(dir string) string {
	for _, name := range konfig.RecognizedKustomizationFileNames() {
		if info, err := o.stat(filepath.Join(dir, name)); errors.Is(err, errOutside) || err == nil && !info.IsDir() {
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

// withoutCRDs drops the documents that are plainly CRDs, without parsing any.
func withoutCRDs(text []byte) []byte {
	separator, kind := []byte("\n---"), []byte("\nkind: CustomResourceDefinition\n")
	documents := bytes.Split(append([]byte("\n"), text...), separator)
	return bytes.Join(slices.DeleteFunc(documents, func(document []byte) bool { return bytes.Contains(document, kind) }), separator)
}
