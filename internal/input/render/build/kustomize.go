package build

import (
	"cmp"
	"errors"
	"path/filepath"
	"slices"
	"strings"

	"sigs.k8s.io/kustomize/api/konfig"
	"sigs.k8s.io/kustomize/api/krusty"
	"sigs.k8s.io/kustomize/api/resource"
	"sigs.k8s.io/kustomize/api/types"
	"sigs.k8s.io/kustomize/kyaml/filesys"
	"sigs.k8s.io/kustomize/kyaml/openapi"
	"sigs.k8s.io/yaml"
)

func (w *workspace) kustomize(request KustomizeRequest) ([]Object, error) {
	if err := w.open(request.Root, request.Source); err != nil {
		return nil, err
	}
	objects, err := w.buildOverlay(request, false)
	if errors.Is(err, errOriginUnclear) {
		return w.buildOverlay(request, true)
	}
	return objects, err
}

func (w *workspace) buildOverlay(request KustomizeRequest, tracksOrigins bool) ([]Object, error) {
	dir, err := w.resolve(request.Dir)
	if err != nil {
		return nil, err
	}
	o := &overlay{
		FileSystem: filesys.MakeFsInMemory(), workspace: w, request: request, top: dir, tracksOrigins: tracksOrigins,
		virtual: map[string]Object{}, inherited: map[string][]string{}, resources: map[string]bool{}, written: map[string][]written{},
	}
	defer func() {
		if o.ownSchema {
			openapi.ResetOpenAPI()
		}
	}()
	file := o.kustomizationIn(dir)
	if request.Flux != nil {
		text, err := o.generate(file)
		if err != nil {
			return nil, at(err, w.local(file))
		}
		generated := Object{YAML: text, File: w.local(file), Source: w.describe(file)}
		file = cmp.Or(file, filepath.Join(dir, konfig.DefaultKustomizationFileName()))
		o.virtual[file] = generated
	}
	restrictions := types.LoadRestrictionsNone
	if request.Restricted {
		restrictions = types.LoadRestrictionsRootOnly
	}
	objects, err := runKustomize(o, dir, restrictions, func(built *resource.Resource) (Object, error) { return o.originOf(built, file) })
	if err = cmp.Or(o.failure, err); err != nil && !errors.Is(err, errOriginUnclear) {
		return nil, at(err, o.fileAtFault(err))
	}
	return objects, err
}

// originOf says where an object of the output came from. top is the kustomization that was built.
func (o *overlay) originOf(built *resource.Resource, top string) (_ Object, err error) {
	var path string
	if !o.tracksOrigins {
		path, err = o.fileOf(built)
	} else {
		path, err = trackedOrigin(built, o.keepOrigins)
	}
	path = join(o.top, cmp.Or(path, top)) // There is none if a patch replaced all of the object's annotations.
	if object, ok := o.virtual[path]; ok {
		return object, err
	}
	return Object{File: o.local(path), Source: o.describe(path)}, err
}

// runKustomize builds a folder with only the built-in plugins. from says where each object came from.
func runKustomize(files filesys.FileSystem, dir string, restrictions types.LoadRestrictions, from func(*resource.Resource) (Object, error)) ([]Object, error) {
	built, err := krusty.MakeKustomizer(&krusty.Options{
		Reorder: krusty.ReorderOptionUnspecified, LoadRestrictions: restrictions, PluginConfig: types.DisabledPluginConfig(),
	}).Run(files, dir)
	if err != nil {
		return nil, err
	}
	var objects []Object
	for _, resource := range built.Resources() {
		object, err := from(resource)
		if err != nil {
			return nil, err
		}
		if object.YAML, err = resource.MarshalJSON(); err != nil {
			return nil, at(err, object.File)
		}
		object.IsJSON = true
		objects = append(objects, object)
	}
	return objects, nil
}

// fileAtFault returns the file that an error is most likely about: the last one read, if the message names it, and
// otherwise the last kustomization whose folder the message names, or the first of all.
func (o *overlay) fileAtFault(err error) string {
	files := o.read.Files
	if len(files) == 0 {
		return ""
	}
	if last := files[len(files)-1]; !isKustomization(last) && strings.Contains(err.Error(), filepath.Base(last)) {
		return last
	}
	for _, file := range slices.Backward(o.kustomizations) {
		if local := o.local(file); local != "" && strings.Contains(err.Error(), "path '"+filepath.Dir(file)+"'") {
			return local
		}
	}
	if len(o.kustomizations) == 0 {
		return ""
	}
	return o.local(o.kustomizations[0])
}

func isKustomization(path string) bool {
	return slices.Contains(konfig.RecognizedKustomizationFileNames(), filepath.Base(path))
}

// rewrite returns a kustomization as Kustomize is to see it: with the request's edits if it is the top one, and with
// files in the place of remote bases and charts, for which Kustomize would run git and helm.
func (o *overlay) rewrite(file string, text []byte) ([]byte, error) {
	dir := filepath.Dir(file)
	o.record(&o.read.Dirs, dir)
	var k types.Kustomization
	if err := k.Unmarshal(text); err != nil {
		return nil, err
	}
	k.FixKustomization()
	if len(k.OpenAPI) > 0 && !o.ownSchema {
		o.ownSchema = true
		openapi.ResetOpenAPI() // Kustomize keeps the schema of an earlier build.
		if o.request.Flux != nil {
			openapi.Schema() // Flux loads the built-in schemas first, so that the kustomization's are added to them.
		}
	}
	changed := false
	if dir == o.top {
		changed = true
		if err := o.editTop(&k); err != nil {
			return nil, err
		}
	}

	namespace := cmp.Or(k.Namespace, o.popNamespace(dir))
	var failure error
	for _, list := range [][]string{k.Resources, k.Components, k.Generators, k.Transformers, k.Validators} {
		for i, entry := range list {
			local, err := o.localize(dir, entry)
			failure = cmp.Or(failure, err) // The others are still tried, so that they are all fetched at once.
			list[i], changed = local, changed || local != entry
		}
	}
	for _, entry := range slices.Concat(k.Resources, k.Components) {
		o.pushNamespace(join(dir, entry), namespace)
	}
	hadCharts, err := o.inflateAll(dir, &k, namespace)
	failure, changed = cmp.Or(failure, err), changed || hadCharts
	o.noteResources(file, dir, &k)
	if failure != nil || !changed {
		return text, failure
	}
	k.MetaData = &types.ObjectMeta{Name: "rewritten"} // Kustomize refuses a kustomization that has become empty.
	return yaml.Marshal(k)
}

func (o *overlay) editTop(k *types.Kustomization) error {
	if !o.request.MayBeEmpty && o.request.Flux == nil { // Flux accepts an empty kustomization.
		if err := k.CheckEmpty(); err != nil {
			return err
		}
	}
	edits := o.request.Edits
	edits.edit(k)
	if err := edits.Commands.run(k); err != nil {
		return err
	}
	for _, component := range edits.Components {
		if !slices.Contains(k.Components, component) {
			k.Components = append(k.Components, component)
		}
	}
	o.keepOrigins = slices.Contains(k.BuildMetadata, types.OriginAnnotations)
	if o.tracksOrigins {
		k.BuildMetadata = append(k.BuildMetadata, types.OriginAnnotations)
	}
	return nil
}

// join returns a path that a file in dir wrote, which may be absolute.
func join(dir, path string) string {
	if filepath.IsAbs(path) {
		return filepath.Clean(path)
	}
	return filepath.Join(dir, path)
}
