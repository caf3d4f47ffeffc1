package render

import (
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"sigs.k8s.io/yaml"

	"github.com/vapmirror/vapmirror/internal/input/render/deploy"
)

var kustomizationFiles = []string{"kustomization.yaml", "kustomization.yml", "Kustomization"}

// overlay is what a kustomization file names. It is read without building, so it is known even if the build fails.
type overlay struct {
	file        string
	isComponent bool
	namespace   string
	// resources hold objects, and inputs are the patches, values and other files that change or generate them.
	resources, components, inputs []string
	// readsMore says that it has charts or plugins, which may read files that it doesn't name.
	readsMore bool
	// isRemote says that it lists something that isn't in the repository.
	isRemote bool
}

// inputFields are the fields of a kustomization that name files other than resources, and the fields within them that do.
var (
	inputFields = []string{
		"patches", "patchesStrategicMerge", "patchesJson6902", "replacements", "configMapGenerator", "secretGenerator",
		"generators", "transformers", "validators", "configurations", "crds", "openapi", "helmCharts",
	}
	pluginFields = []string{"helmCharts", "helmChartInflationGenerator", "generators", "transformers", "validators"}
	pathFields   = []string{"path", "files", "envs", "env", "valuesFile", "additionalValuesFiles"}
)

// overlayAt returns the kustomization of a folder, or nil.
func (r *repository) overlayAt(dir string) *overlay {
	o, _ := r.overlays.Get(dir, func() (o *overlay, _ error) {
		for _, name := range kustomizationFiles {
			if o != nil || !exists(filepath.Join(dir, name)) {
				continue
			}
			if file, err := deploy.Resolve(r.top, filepath.Join(dir, name)); err == nil {
				o = r.readOverlay(dir, file)
			}
		}
		return o, nil
	})
	return o
}

func (r *repository) readOverlay(dir, file string) *overlay {
	var fields map[string]any
	_ = yaml.Unmarshal([]byte(strings.Join(r.lines(file), "\n")), &fields) // The build reports a file that doesn't parse.
	// Kustomize reads the names of fields in any case.
	for key, value := range maps.Clone(fields) {
		fields[strings.ToLower(key)] = value
	}
	paths := func(keys ...string) (all []string) {
		for _, key := range keys {
			for _, name := range namedPaths(fields[strings.ToLower(key)]) {
				// A path that is missing counts too, so that the overlay is found when it is deleted.
				if path, err := r.realPath(filepath.Join(dir, name)); err == nil && deploy.Within(r.top, path) {
					all = append(all, path)
				}
			}
		}
		return all
	}
	o := &overlay{
		file: file, isComponent: fields["kind"] == "Component",
		resources: paths("resources", "bases"), components: paths("components"), inputs: paths(inputFields...),
	}
	o.namespace, _ = fields["namespace"].(string)
	o.readsMore = slices.ContainsFunc(pluginFields, func(key string) bool { return fields[strings.ToLower(key)] != nil })
	o.isRemote = slices.ContainsFunc(slices.Concat(o.resources, o.components), func(path string) bool { return !exists(path) })
	return o
}

// realPath looks at each folder only once, since kustomizations name thousands of files in few of them.
func (r *repository) realPath(path string) (string, error) {
	if info, err := os.Lstat(path); err != nil || info.Mode()&os.ModeSymlink != 0 || path == filepath.Dir(path) {
		return realPath(path)
	}
	dir, err := r.realPaths.Get(filepath.Dir(path), func() (string, error) { return r.realPath(filepath.Dir(path)) })
	return filepath.Join(dir, filepath.Base(path)), err
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}

func namedPaths(value any) (names []string) {
	switch typed := value.(type) {
	case string:
		if strings.Contains(typed, "\n") { // It is a patch or a generator itself.
			return nil
		} else if _, file, keyed := strings.Cut(typed, "="); keyed {
			return []string{typed, file}
		} else if typed != "" {
			return []string{typed}
		}
	case []any:
		for _, item := range typed {
			names = append(names, namedPaths(item)...)
		}
	case map[string]any:
		for _, key := range slices.Sorted(maps.Keys(typed)) {
			if slices.ContainsFunc(pathFields, func(field string) bool { return strings.EqualFold(field, key) }) {
				names = append(names, namedPaths(typed[key])...)
			}
		}
	}
	return names
}

func (o *overlay) named() []string { return slices.Concat(o.resources, o.components, o.inputs) }

// closure returns a folder with every file and folder that its kustomization leads to.
func (r *repository) closure(dir string) map[string]bool {
	all, _ := r.closures.Get(dir, func() (map[string]bool, error) {
		all := map[string]bool{}
		for queue := []string{dir}; len(queue) > 0; queue = queue[1:] {
			if all[queue[0]] {
				continue
			}
			all[queue[0]] = true
			if o := r.overlayAt(queue[0]); o != nil {
				all[o.file] = true
				queue = append(queue, o.named()...)
			}
		}
		return all, nil
	})
	return all
}

// editsByOrigin returns, for each resource file and kustomization below some folders, the files that may change its
// objects. The outermost come first, since their changes are made last.
func (r *repository) editsByOrigin(dirs []string) map[string][]deploy.Place {
	edits := map[string][]deploy.Place{}
	var visit func(path string, above []deploy.Place)
	visit = func(path string, above []deploy.Place) {
		if _, seen := edits[path]; seen {
			return
		}
		edits[path] = above
		if o := r.overlayAt(path); o != nil {
			above = slices.Concat(above, r.ownEdits(o))
			edits[o.file] = above
			for _, next := range slices.Concat(o.resources, o.components) {
				visit(next, above)
			}
		}
	}
	for _, dir := range dirs {
		visit(dir, nil)
	}
	return edits
}

func (r *repository) ownEdits(o *overlay) (places []deploy.Place) {
	layers := []*overlay{o}
	for _, dir := range slices.Backward(o.components) {
		if component := r.overlayAt(dir); component != nil {
			layers = append(layers, component)
		}
	}
	for _, layer := range layers {
		places = append(places, deploy.Place{File: layer.file})
		for _, input := range slices.Backward(layer.inputs) {
			places = append(places, deploy.Place{File: input})
		}
	}
	return places
}

// maxSearched is the size of the largest file that is searched for a value.
const maxSearched = 8 << 20

// lines returns the text of a regular file, or nothing.
func (r *repository) lines(file string) []string {
	lines, _ := r.texts.Get(file, func() ([]string, error) {
		if info, err := os.Stat(file); err != nil || !info.Mode().IsRegular() || info.Size() > maxSearched {
			return nil, err
		}
		text, err := os.ReadFile(file)
		return strings.Split(string(text), "\n"), err
	})
	return lines
}
