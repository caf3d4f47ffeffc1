package build

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"errors"
	"slices"
	"strings"

	"sigs.k8s.io/kustomize/api/resource"
	"sigs.k8s.io/kustomize/api/types"
	"sigs.k8s.io/kustomize/kyaml/kio"
)

// Kustomize can say which file each object came from, but then it also rewrites a history on every object at every step,
// which doubles the time of a build. So an object's file is first looked for by the object's kind and name.

var errOriginUnclear = errors.New("the file of an object can't be told by its name")

// written is an object as a file or a generator gives it to Kustomize.
type written struct {
	kind, namespace, name, file string
}

// heads remembers the objects in each text that a worker has read, by the text's digest.
type heads map[[sha256.Size]byte][]written

func (h heads) of(text []byte) []written {
	digest := sha256.Sum256(text)
	objects, isKnown := h[digest]
	if !isKnown {
		nodes, _ := (&kio.ByteReader{Reader: bytes.NewReader(text), OmitReaderAnnotations: true}).Read() // The build reports it.
		for _, node := range nodes {
			objects = append(objects, written{kind: node.GetKind(), namespace: node.GetNamespace(), name: node.GetName()})
		}
		h[digest] = objects
	}
	return objects
}

// noteResources remembers the files that a kustomization lists, and the objects that it generates.
func (o *overlay) noteResources(file, dir string, k *types.Kustomization) {
	o.renames = o.renames || k.NamePrefix != "" || k.NameSuffix != ""
	for _, entry := range k.Resources {
		o.resources[join(dir, entry)] = true
	}
	generated := func(kind string, args types.GeneratorArgs) {
		if args.Behavior == "" || args.Behavior == types.BehaviorCreate.String() {
			o.written[kind] = append(o.written[kind], written{kind, args.Namespace, args.Name, file})
		}
	}
	for _, generator := range k.ConfigMapGenerator {
		generated("ConfigMap", generator.GeneratorArgs)
	}
	for _, generator := range k.SecretGenerator {
		generated("Secret", generator.GeneratorArgs)
	}
}

// noteObjects remembers the objects in a file that Kustomize reads, if that is one of its resources.
func (o *overlay) noteObjects(file string, text []byte) {
	if !o.resources[file] || o.tracksOrigins {
		return
	}
	for _, object := range o.heads.of(text) {
		object.file = file
		o.written[object.kind] = append(o.written[object.kind], object)
	}
}

// fileOf returns the file that an object of the output fits best, unless another may fit too.
func (o *overlay) fileOf(built *resource.Resource) (string, error) {
	namespace, name := built.GetNamespace(), built.GetName()
	fit := func(w written) int {
		switch {
		case !strings.Contains(name, w.name): // It was renamed, as a Namespace is by the field namespace.
			return 0
		case w.namespace == namespace:
			return 3*len(w.name) + 2
		case w.namespace == "":
			return 3*len(w.name) + 1
		default:
			return 3 * len(w.name)
		}
	}
	candidates := o.written[built.GetKind()]
	if len(candidates) == 0 {
		return "", errOriginUnclear
	}
	best := slices.MaxFunc(candidates, func(a, b written) int { return fit(a) - fit(b) })
	if slices.ContainsFunc(candidates, func(other written) bool {
		return other.file != best.file && (fit(other) == fit(best) || o.renames && fit(other) > 0)
	}) {
		return "", errOriginUnclear
	}
	return best.file, nil
}

// trackedOrigin returns the path that Kustomize has recorded for an object, relative to the top folder. It takes the
// record away, unless that is to be kept.
func trackedOrigin(built *resource.Resource, keep bool) (path string, err error) {
	if origin, err := built.GetOrigin(); err == nil && origin != nil {
		path = cmp.Or(origin.Path, origin.ConfiguredIn)
	}
	if !keep {
		err = built.SetOrigin(nil)
	}
	return path, err
}
