package render

import (
	"bytes"
	"encoding/json"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/vapmirror/vapmirror/internal/input/kinds"
	"github.com/vapmirror/vapmirror/internal/input/render/build"
	"github.com/vapmirror/vapmirror/internal/input/render/deploy"
)

// mention says what a build may give, as far as the text of its files shows.
type mention struct {
	// deployer is any but a HelmRelease, and ground is an object of one of groundKinds.
	deployer, release, ground bool
	// more says that it may read a changed file, or give anything, through files that it doesn't name.
	more bool
}

func (m mention) or(other mention) mention {
	return mention{m.deployer || other.deployer, m.release || other.release, m.ground || other.ground, m.more || other.more}
}

// text is a file of a build, or its settings.
type text struct {
	content []byte
	// kinds are those that it names.
	kinds sets.Set[string]
	mention
}

// anyKind stands for a kind that a template computes.
const anyKind = "{"

var (
	kindField = regexp.MustCompile(`kind[\\"' ]*:[\\"' ]*(\w+|\$?\{)`)
	// deployingChart matches the name or the values of a remote chart that is there to make deployers.
	deployingChart = regexp.MustCompile(`(?i)argo|flux|repoURL|sourceRef`)
)

// textOf also takes the objects that the content is known to hold, however it spells them.
func textOf(content []byte, objects []*deploy.Object) text {
	t := text{content: content, kinds: sets.New[string]()}
	has := func(word string) bool { return bytes.Contains(content, []byte(word)) }
	for _, match := range kindField.FindAllSubmatch(content, -1) {
		t.kinds.Insert(strings.TrimPrefix(string(match[1]), "$"))
	}
	for generator, kind := range map[string]string{"configMapGenerator": kinds.ConfigMaps.Kind, "secretGenerator": kinds.Secrets.Kind} {
		if has(generator) {
			t.kinds.Insert(kind)
		}
	}
	t.deployer = has("argoproj.io/v") || has("kustomize.toolkit.fluxcd.io/v") || has("fluxcd.controlplane.io/v") ||
		t.kinds.HasAny("Application", "ApplicationSet", "ResourceSet") && has("{{")
	t.release = has("helm.toolkit.fluxcd.io/v") || t.kinds.Has("HelmRelease")
	for _, object := range objects {
		t.kinds.Insert(object.Kind)
		t.deployer = t.deployer || plannerOf(object) != nil && object.Kind != "HelmRelease"
		t.release = t.release || object.Kind == "HelmRelease"
	}
	t.deployer = t.deployer || has("{{") && t.kinds.Has("Kustomization")
	t.ground = t.kinds.HasAny(groundKinds...) || t.kinds.Has(anyKind)
	return t
}

// textsOf returns the files and the settings of a step.
func (u *unit) textsOf(step deploy.Step) (texts []text) {
	for _, object := range step.Objects {
		texts = append(texts, textOf(object.YAML, u.raw[object.File]))
	}
	if step.Helm == nil && step.Kustomize == nil {
		return texts
	}
	files, folders := u.inputsOf(step)
	if step.Helm != nil {
		request, _ := json.Marshal(step.Helm) // It holds only plain data.
		settings := textOf(request, nil)
		if step.Helm.Chart.Root != u.top && u.Builder.Fetches() {
			settings.kinds.Insert(anyKind)
			settings.ground, settings.deployer = true, deployingChart.Match(request)
		}
		texts = append(texts, settings)
		for _, values := range valuesFiles(step.Helm) {
			files = append(files, values.File)
		}
	}
	for _, path := range slices.Concat(folders, slices.DeleteFunc(files, func(path string) bool { return u.overlayAt(path) != nil })) {
		texts = append(texts, u.textsIn(path)...)
	}
	return texts
}

func (u *unit) mentionsOf(step deploy.Step) (found mention) {
	for _, t := range u.textsOf(step) {
		found = found.or(t.mention)
	}
	if step.Kustomize == nil {
		return found
	}
	found.more = found.more || step.Kustomize.Root != u.top || slices.ContainsFunc(step.Kustomize.Edits.Patches, func(patch build.Patch) bool { return patch.Path != "" })
	files, _ := u.inputsOf(step)
	for _, path := range files {
		if o := u.overlayAt(path); o != nil {
			found.more = found.more || o.isRemote && u.Builder.Fetches() || o.readsMore && u.pluginsMayMatter(o)
			found.ground = found.ground || o.readsMore
		}
	}
	return found
}

// pluginsMayMatter reports whether a kustomization's charts and plugins may read a changed file, or give a deployer.
func (r *repository) pluginsMayMatter(o *overlay) bool {
	return r.reach.isInChart || slices.ContainsFunc(append([]string{o.file}, o.inputs...), func(file string) bool {
		return r.overlayAt(file) != nil || slices.ContainsFunc(r.reach.names, func(name string) bool { return r.namesFile(file, name) }) ||
			r.Builder.Fetches() && slices.ContainsFunc(r.lines(file), deployingChart.MatchString)
	})
}

// namesFile reports whether a file has a name in it that isn't merely the start of a longer word.
func (r *repository) namesFile(file, name string) bool {
	return r.mentions(file, name) && slices.ContainsFunc(r.lines(file), regexp.MustCompile(regexp.QuoteMeta(name)+`(\W|$)`).MatchString)
}

// textsIn reads a file, or all the files below a folder.
func (r *repository) textsIn(path string) []text {
	texts, _ := r.reach.texts.Get(path, func() (texts []text, _ error) {
		_ = filepath.WalkDir(path, func(file string, entry fs.DirEntry, _ error) error {
			switch {
			case entry == nil: // The build would fail, and give nothing.
			case entry.IsDir() && entry.Name() == ".git":
				return filepath.SkipDir
			case entry.IsDir():
			case !entry.Type().IsRegular() || filepath.Ext(file) == ".tgz":
				texts = append(texts, text{mention: mention{more: true}})
			default:
				content, _ := os.ReadFile(file) //nolint:gosec // Nothing of it is shown.
				t := textOf(content, r.raw[file])
				t.more = (entry.Name() == chartFile || entry.Name() == "requirements.yaml") && bytes.Contains(content, []byte("file://"))
				// Any cluster may borrow a CRD, and only building shows one that is in a template.
				t.deployer = t.deployer || t.kinds.Has(kinds.CRDs.Kind) && r.isChartPart(file) && len(r.raw[file]) == 0
				texts = append(texts, t)
			}
			return nil
		})
		return texts, nil
	})
	return texts
}
