// Package deploy holds the terms that render shares with flux and argo: an object of a repository, what is known of
// its cluster, and the plan of what it deploys.
package deploy

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"path/filepath"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/vapmirror/vapmirror/internal/input/manifest"
	"github.com/vapmirror/vapmirror/internal/input/render/build"
	"github.com/vapmirror/vapmirror/internal/util/memo"
)

// Object is a document with the files that it was made from. Their paths are absolute.
type Object struct {
	*manifest.Document
	// Origin is the template or the manifest, or "" if that was fetched.
	Origin string
	// Edits are the places that may have changed it, the most specific first.
	Edits []Place
	// IsEncrypted says that the document came with the field in which SOPS keeps its keys.
	IsEncrypted bool
}

// Place is a file or, if Line is set, the one document of it that holds that line.
type Place struct {
	File string
	Line int
}

// Plan says how to build what one object deploys.
type Plan struct {
	Steps []Step
	// Destination tells apart the clusters that one root deploys to. It is empty for the controller's own.
	Destination string
	// Namespace is that of the objects that name none.
	Namespace string
	// CreatesNamespace says that Namespace is created if it is missing, with NamespaceLabels and NamespaceAnnotations.
	CreatesNamespace                      bool
	NamespaceLabels, NamespaceAnnotations map[string]string
	// Labels and Annotations go on every object.
	Labels, Annotations map[string]string
	// OnHooks, if set, has the labels and annotations that go on a chart's hooks instead.
	OnHooks *metav1.ObjectMeta
	// Substitute, if set, fills in the variables of one object, which it takes and returns as JSON.
	Substitute func(text []byte, done *Substitutions) ([]byte, []manifest.Unknown, error)
	// SkipTests leaves out a chart's tests, and SkipEvents the hooks that run at no other event, such as "pre-install".
	SkipTests  bool
	SkipEvents []string
	// LastWins says that an object takes the place of an earlier one of its name.
	LastWins bool
	// Apply says how the objects reach the server.
	Apply manifest.Applying
	// Handle, if set, is asked of each object. It may change the object's own Rendered.Applying. It returns the reason
	// for which the deployer doesn't apply the object, if there is one, or the error at which the deployer would stop.
	Handle func(object *Object) (skipped string, err error)
	// Unknown says, for each manifest.StandIn that the plan put into its steps, why the real value isn't known.
	Unknown []string
	// Read are the files of settings that were read in making the plan.
	Read []string
	// Notices say what was assumed, and LeftOut names settings that the cluster may have and that the plan was made
	// without.
	Notices, LeftOut []string
}

// Substitutions remembers what has been filled in, by a digest of the object and the variables that it uses. Clusters
// share most of their objects, and the largest are slow to parse.
type Substitutions = memo.Map[[sha256.Size]byte, []byte]

// Step is one source of a plan. If Err is set, Objects may still hold a part of it.
type Step struct {
	Helm      *build.HelmRequest
	Kustomize *build.KustomizeRequest
	// Objects need no building.
	Objects []build.Object
	// Err is why the source can't be built: a NotChecked, an error of package build, or a fault of the object.
	Err error
	// Dir is the source's folder. If the step fails, the files in that folder aren't checked by themselves either.
	Dir string
	// Instead, if set, is given the error of a step that fails. If it returns steps, they take this one's place.
	Instead func(err error) []Step
}

// Failed returns the plan of an object whose only source can't be built.
func Failed(err error) *Plan { return &Plan{Steps: []Step{{Err: err}}} }

// ErrNoSource is the fault of a deployer that doesn't say what it deploys.
var ErrNoSource = errors.New("it names no source")

// NotChecked says why something that may well deploy can't be rendered here, and what to do about it.
type NotChecked string

func (n NotChecked) Error() string { return string(n) }

// NotCheckedf formats a NotChecked.
func NotCheckedf(format string, args ...any) error { return NotChecked(fmt.Sprintf(format, args...)) }

// Within reports whether a path is a folder or lies below it. Both must be clean.
func Within(folder, path string) bool {
	rest, found := strings.CutPrefix(path, strings.TrimSuffix(folder, string(filepath.Separator)))
	return found && (rest == "" || rest[0] == filepath.Separator)
}

// Resolve returns the real path of a file or folder, which must exist and lie in root.
func Resolve(root, path string) (string, error) {
	relative, _ := filepath.Rel(root, path) // Both are absolute.
	if !Within(root, path) {
		return "", fmt.Errorf("%s lies outside the repository", filepath.ToSlash(relative))
	}
	resolved, err := filepath.EvalSymlinks(path)
	if err != nil {
		return "", fmt.Errorf("the repository has no path %s", filepath.ToSlash(relative))
	}
	if !Within(root, resolved) {
		return "", fmt.Errorf("%s links to a place outside the repository", filepath.ToSlash(relative))
	}
	return resolved, nil
}

// NoteRevision records that the working tree stands in for a revision that is unlikely to be the one checked out.
func (p *Plan) NoteRevision(revision string) {
	switch strings.TrimPrefix(revision, "refs/heads/") {
	case "", "HEAD", "main", "master":
	default:
		p.Notices = append(p.Notices, fmt.Sprintf("the working tree was rendered in place of this repository's revision %s", revision))
	}
}
