package build

import (
	"cmp"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/fluxcd/pkg/sourceignore/gitignore"
	"sigs.k8s.io/kustomize/api/konfig"
	"sigs.k8s.io/kustomize/api/krusty"
	"sigs.k8s.io/kustomize/api/types"
	"sigs.k8s.io/kustomize/kyaml/filesys"
	"sigs.k8s.io/kustomize/kyaml/openapi"
	"sigs.k8s.io/yaml"
)

func (w *workspace) kustomize(request KustomizeRequest) ([]Object, error) {
	if _, err := w.allow(request.Root, ""); err != nil {
		return nil, err
	}
	dir, err := w.resolve(request.Dir)
	if err != nil {
		return nil, err
	}
	o := &overlay{
		FileSystem: filesys.MakeFsInMemory(), workspace: w, request: request, top: dir,
		virtual: map[string]Object{}, inherited: map[string][]string{}, ignoreRules: map[string][]gitignore.Pattern{},
	}
	defer func() {
		if o.ownSchema {
			openapi.ResetOpenAPI()
		}
	}()
	file := o.kustomizationIn(dir)
	if file == "" && request.Generate {
		if file, err = o.generate(dir); err != nil {
			return nil, err
		}
	}
	restrictions := types.LoadRestrictionsNone
	if request.Restricted {
		restrictions = types.LoadRestrictionsRootOnly
	}
	objects, err := runKustomize(o, dir, restrictions, &o.keepOrigins, func(origin string) Object {
		path := join(dir, origin)
		if origin == "" { // A patch replaced all of the object's annotations.
			path = file
		}
		if object, ok := o.virtual[path]; ok {
			return object
		}
		return Object{File: w.local(path), Source: w.describe(path)}
	})
	if err = cmp.Or(o.failure, err); err != nil {
		return nil, at(err, o.fileAtFault(err))
	}
	return objects, nil
}

// runKustomize builds a folder with only the built-in plugins. For each object it calls from with the path of the
// object's origin, relative to the folder. It removes Kustomize's origin annotation unless *keepOrigins is true. That
// is a pointer because it is set during the build, when the top kustomization is read.
func runKustomize(files filesys.FileSystem, dir string, restrictions types.LoadRestrictions, keepOrigins *bool, from func(origin string) Object) ([]Object, error) {
	built, err := krusty.MakeKustomizer(&krusty.Options{
		Reorder: krusty.ReorderOptionUnspecified, LoadRestrictions: restrictions, PluginConfig: types.DisabledPluginConfig(),
	}).Run(files, dir)
	if err != nil {
		return nil, err
	}
	var objects []Object
	for _, resource := range built.Resources() {
		var path string
		if origin, err := resource.GetOrigin(); err == nil && origin != nil {
			path = cmp.Or(origin.Path, origin.ConfiguredIn)
		}
		if !*keepOrigins {
			if err := resource.SetOrigin(nil); err != nil {
				return nil, err
			}
		}
		object := from(path)
		if object.YAML, err = resource.AsYAML(); err != nil {
			return nil, at(err, object.File)
		}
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
	}
	changed := len(k.HelmCharts) > 0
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
	for _, chart := range k.HelmCharts {
		chart.Namespace = cmp.Or(chart.Namespace, namespace)
		resources, err := o.inflate(dir, chart, k.HelmGlobals)
		if err != nil {
			failure = cmp.Or(failure, fmt.Errorf("the chart %s: %w", chart.Name, err))
		}
		k.Resources = append(k.Resources, resources...)
	}
	if failure != nil || !changed {
		return text, failure
	}
	k.HelmCharts = nil
	k.MetaData = &types.ObjectMeta{Name: "rewritten"} // Kustomize refuses a kustomization that has become empty.
	return yaml.Marshal(k)
}

func (o *overlay) editTop(k *types.Kustomization) error {
	if !o.request.Generate { // Flux accepts an empty kustomization.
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
		if slices.Contains(k.Components, component) {
			continue
		}
		if _, isRemote := parseBase(component); isRemote || !edits.IgnoreMissingComponents || o.Exists(join(o.top, component)) {
			k.Components = append(k.Components, component)
		}
	}
	o.keepOrigins = slices.Contains(k.BuildMetadata, types.OriginAnnotations)
	k.BuildMetadata = append(k.BuildMetadata, types.OriginAnnotations)
	return nil
}

// join returns a path that a file in dir wrote, which may be absolute.
func join(dir, path string) string {
	if filepath.IsAbs(path) {
		return filepath.Clean(path)
	}
	return filepath.Join(dir, path)
}
