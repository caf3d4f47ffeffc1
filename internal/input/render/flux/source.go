package flux

import (
	"cmp"
	"errors"
	"fmt"
	"path"
	"path/filepath"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/vapmirror/vapmirror/internal/input/render/build"
	"github.com/vapmirror/vapmirror/internal/input/render/deploy"
)

const sourceGroup = "source.toolkit.fluxcd.io"

// bootstrapSource is the name that `flux bootstrap` and Flux Operator give to the source that holds the cluster's own files.
const bootstrapSource = "flux-system"

var artifactGenerators = schema.GroupKind{Group: "source.extensions.fluxcd.io", Kind: "ArtifactGenerator"}

type reference struct {
	Kind      string `json:"kind"`
	Name      string `json:"name"`
	Namespace string `json:"namespace"`
}

func (r reference) String() string {
	return r.Kind + " " + strings.TrimPrefix(r.Namespace+"/"+r.Name, "/")
}

// source holds the fields of a GitRepository, an OCIRepository and a HelmRepository.
type source struct {
	URL      string `json:"url"`
	Ignore   string `json:"ignore"`
	Insecure bool   `json:"insecure"`
	Ref      struct {
		Branch       string `json:"branch"`
		Tag          string `json:"tag"`
		SemVer       string `json:"semver"`
		SemVerFilter string `json:"semverFilter"`
		Name         string `json:"name"`
		Commit       string `json:"commit"`
		Digest       string `json:"digest"`
	} `json:"ref"`
	Include []struct{} `json:"include"`
}

// folder is where a source's files are: paths start at base, and nothing outside root is read.
type folder struct {
	root, base, ignore string
}

// archive says which files the source lacks. That isn't known of a part of the repository, which something else packs.
func (f folder) archive() *build.FluxSource {
	if f.base != f.root {
		return nil
	}
	return &build.FluxSource{Ignore: f.ignore}
}

func (p *planner) qualified(ref reference) reference {
	ref.Namespace = cmp.Or(ref.Namespace, p.object.Namespace)
	return ref
}

// source returns the spec of a source, or the error missingSource.
func (p *planner) source(ref reference) (source, error) {
	object := p.cluster.Find(schema.GroupKind{Group: sourceGroup, Kind: ref.Kind}, ref.Namespace, ref.Name)
	if object == nil {
		return source{}, missingSource(ref)
	}
	spec, err := specOf[source](object)
	return spec, cmp.Or(err, object.RequireKnown("source", spec.URL, fmt.Sprint(spec.Ref)))
}

func missingSource(ref reference) error {
	return deploy.NotCheckedf("its source, the %s, isn't in the repository; add it", ref)
}

// folder finds the files of a source. wanted is the path that the caller needs in it, which helps to recognise this
// repository.
func (p *planner) folder(ref reference, wanted string) (folder, error) {
	if ref.Name == "" {
		return folder{}, deploy.ErrNoSource
	}
	ref = p.qualified(ref)
	if ref.Kind == "ExternalArtifact" {
		return p.artifact(ref, wanted)
	}
	root, isGit := p.cluster.Root(), ref.Kind == "GitRepository"
	spec, err := p.source(ref)
	missing := errors.Is(err, missingSource(ref))
	revision := cmp.Or(spec.Ref.Commit, spec.Ref.Name, spec.Ref.SemVer, spec.Ref.Tag, spec.Ref.Branch)
	switch {
	case len(spec.Include) > 0:
		return folder{}, deploy.NotCheckedf("its source, the %s, includes other repositories; check what `flux build` prints for it", ref)
	case isGit && p.cluster.IsOwn(spec.URL):
		p.NoteRevision(revision)
		return folder{root, root, spec.Ignore}, nil
	case ref.Name == bootstrapSource || missing && isGit && path.Clean("/"+wanted) != "/":
		base, found := p.baseOf(wanted)
		if !found && (!isGit || ref.Name != bootstrapSource) {
			break
		}
		if !isGit || ref.Name != bootstrapSource {
			p.Notices = append(p.Notices, fmt.Sprintf("the %s was taken to hold this repository's files", ref))
		}
		return folder{root, base, spec.Ignore}, nil
	}
	if err != nil {
		return folder{}, err
	}
	if !isGit {
		return folder{}, deploy.NotCheckedf("its manifests come from the %s, which can't be fetched; check them in the repository that publishes them", ref)
	}
	git := build.GitSource{URL: spec.URL, Ref: cmp.Or(revision, "master")}
	if revision != "" && revision == spec.Ref.SemVer {
		git.Ref, git.SemVer = "", revision
	}
	root, err = p.cluster.Checkout(git)
	return folder{root, root, spec.Ignore}, err
}

// baseOf returns the highest folder above the object's file in which the wanted path exists. That is the repository's
// top, unless only a part of it is published as an artifact, or the files aren't in Git.
func (p *planner) baseOf(wanted string) (base string, found bool) {
	root := p.cluster.Root()
	base = root
	for dir := filepath.Dir(cmp.Or(p.object.Origin, filepath.Join(root, "fetched"))); deploy.Within(root, dir); dir = filepath.Dir(dir) {
		if _, err := deploy.Resolve(root, filepath.Join(dir, wanted)); err == nil {
			base, found = dir, true
		}
		if dir == root {
			break
		}
	}
	return base, found
}

type artifactGenerator struct {
	Sources []struct {
		reference
		Alias string `json:"alias"`
	} `json:"sources"`
	Artifacts []struct {
		Name string         `json:"name"`
		Copy []artifactCopy `json:"copy"`
	} `json:"artifacts"`
}

type artifactCopy struct {
	From     string `json:"from"`
	To       string `json:"to"`
	Strategy string `json:"strategy"`
}

// artifact finds the folder that an ArtifactGenerator makes an artifact of.
func (p *planner) artifact(ref reference, wanted string) (folder, error) {
	for _, object := range p.cluster.List(artifactGenerators, ref.Namespace) {
		spec, _ := specOf[artifactGenerator](object) // The check of that object reports what is wrong with it.
		for _, artifact := range spec.Artifacts {
			if artifact.Name != ref.Name {
				continue
			}
			alias, dir, _ := strings.Cut(commonFolder(artifact.Copy), "/")
			for _, from := range spec.Sources {
				if "@"+from.Alias == alias && from.Kind != ref.Kind {
					from.Namespace = cmp.Or(from.Namespace, ref.Namespace)
					whole, err := p.folder(from.reference, path.Join(dir, wanted))
					return folder{root: whole.root, base: filepath.Join(whole.base, dir)}, err
				}
			}
			return folder{}, deploy.NotCheckedf("its source, the %s, rearranges files; check what `flux build` prints for it", ref)
		}
	}
	return folder{}, missingSource(ref)
}

// commonFolder returns the folder, such as "@repo/apps/", whose layout all copies keep, or "" if there is none.
func commonFolder(copies []artifactCopy) (common string) {
	for _, c := range copies {
		from, isTree := strings.CutSuffix(c.From, "**")
		to := strings.TrimPrefix(c.To, "@artifact/")
		if name := path.Base(from); !isTree && path.Base(to) != name { // As with cp, a folder goes into its destination.
			to += name + "/"
		}
		dir, keepsLayout := strings.CutSuffix(from, to)
		if !keepsLayout || strings.Contains(from, "*") || !strings.HasSuffix(dir, "/") || c.Strategy == "Merge" || common != "" && common != dir {
			return ""
		}
		common = dir
	}
	return common
}
