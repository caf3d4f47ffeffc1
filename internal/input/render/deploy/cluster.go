package deploy

import (
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/vapmirror/vapmirror/internal/input/render/build"
)

// Cluster is what a controller can see while it deploys one object.
type Cluster interface {
	// Find returns an object that the cluster would hold, or nil.
	Find(kind schema.GroupKind, namespace, name string) *Object
	// List returns the objects of a kind that the cluster would hold in a namespace.
	List(kind schema.GroupKind, namespace string) []*Object
	// Root returns the top folder of the repository that is being checked.
	Root() string
	// IsOwn reports whether a URL names that repository.
	IsOwn(url string) bool
	// Checkout returns a folder with the files of another repository.
	Checkout(source build.GitSource) (string, error)
	// Run does a build.Task under the limits of a build. Its input and output pass through JSON.
	Run(task string, input, output any) error
}
