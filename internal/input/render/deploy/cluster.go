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
	// Secrets returns the Secrets of a namespace that have a label, from the root, the repository and the state. Their
	// values must not reach a report. One name appears twice if the repository has two versions that fit equally well.
	// complete says that the cluster has no others.
	Secrets(namespace, label, value string) (secrets []*Object, complete bool)
	// Search returns the text of each of the repository's YAML files that holds one of the words, by its path.
	Search(words ...string) map[string][]byte
	// Root returns the top folder of the repository that is being checked.
	Root() string
	// IsOwn reports whether a URL names that repository.
	IsOwn(url string) bool
	// Checkout returns a folder with the files of another repository.
	Checkout(source build.GitSource) (string, error)
	// Run does a build.Task under the limits of a build. Its input and output pass through JSON.
	Run(task string, input, output any) error
	// Share is for Once.
	Share(key string, compute func() any) any
}

// Once works out a value that is the same for every unit of the repository, the first time that it is asked for.
func Once[T any](cluster Cluster, key string, compute func() T) T {
	value, _ := cluster.Share(key, func() any { return compute() }).(T)
	return value
}
