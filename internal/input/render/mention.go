package render

import (
	"bytes"
	"encoding/json"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"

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

var (
	// kindLine also matches a kind that a template computes.
	kindLine = regexp.MustCompile(`kind\\?["']?: *\\?["']?(\w+|\{\{|\$\{)`)
	// deployingChart matches the name or the values of a remote chart that is there to make deployers.
	deployingChart = regexp.MustCompile(`(?i)argo|flux|repoURL|sourceRef`)
)

func mentionIn(text []byte) mention {
	has := func(word string) bool { return bytes.Contains(text, []byte(word)) }
	return mention{
		deployer: has("argoproj.io/v") || has("kustomize.toolkit.fluxcd.io/v") || has("fluxcd.controlplane.io/v"),
		release:  has("helm.toolkit.fluxcd.io/v"),
		ground: slices.ContainsFunc(kindLine.FindAllSubmatch(text, -1), func(match [][]byte) bool {
			return bytes.HasSuffix(match[1], []byte("{")) || slices.Contains(groundKinds, string(match[1]))
		}),
	}
}

func (u *unit) mentionsOf(step deploy.Step) (found mention) {
	for _, object := range step.Objects {
		found = found.or(mentionIn(object.YAML))
	}
	if step.Helm == nil && step.Kustomize == nil {
		return found
	}
	if step.Helm != nil {
		request, _ := json.Marshal(step.Helm) // It holds only plain data.
		found = found.or(mentionIn(request))
		if step.Helm.Chart.Root != u.top && u.Builder.Fetches() {
			found = found.or(mention{deployer: deployingChart.Match(request), ground: true})
		}
		for _, values := range valuesFiles(step.Helm) {
			found = found.or(u.mentionsIn(values.File))
		}
	} else {
		found.more = step.Kustomize.Root != u.top || slices.ContainsFunc(step.Kustomize.Edits.Patches, func(patch build.Patch) bool { return patch.Path != "" })
	}
	files, folders := u.inputsOf(step)
	for _, path := range folders {
		found = found.or(u.mentionsIn(path))
	}
	for _, path := range files {
		if o := u.overlayAt(path); o != nil {
			found.more = found.more || o.isRemote && u.Builder.Fetches() || o.readsMore && u.pluginsMayMatter(o)
			found.ground = found.ground || o.readsMore
		} else {
			found = found.or(u.mentionsIn(path))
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

// mentionsIn searches a file, or all the files below a folder.
func (r *repository) mentionsIn(path string) mention {
	found, _ := r.reach.mentions.Get(path, func() (found mention, _ error) {
		_ = filepath.WalkDir(path, func(file string, entry fs.DirEntry, err error) error {
			switch {
			case err != nil: // The build would fail, and give nothing.
			case entry.IsDir() && entry.Name() == ".git":
				return filepath.SkipDir
			case entry.IsDir():
			case !entry.Type().IsRegular() || filepath.Ext(file) == ".tgz":
				found.more = true
			default:
				text, _ := os.ReadFile(file)
				found = found.or(mentionIn(text))
				found.more = found.more || entry.Name() == chartFile && bytes.Contains(text, []byte("file://"))
			}
			return nil
		})
		return found, nil
	})
	return found
}
