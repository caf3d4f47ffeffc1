package kinds

import (
	"sync"

	"k8s.io/apimachinery/pkg/runtime/schema"
)

var builtinByKind = sync.OnceValue(func() map[string]Resource {
	byKind := map[string]Resource{}
	for _, resource := range Builtin(Newest) {
		if _, known := byKind[resource.Kind]; !known || resource.Group == "" { // Event is in two groups.
			byKind[resource.Kind] = resource
		}
	}
	return byKind
})

// BuiltinByKind returns the built-in kind of a name, such as Deployment.
func BuiltinByKind(kind string) (Resource, bool) {
	resource, found := builtinByKind()[kind]
	return resource, found
}

// MayName reports whether a kind as the user wrote it, perhaps without its group, can refer to the given kind. The bare
// name of a built-in kind never refers to a custom kind of the same name.
func MayName(written, kind schema.GroupKind) bool {
	if written.Group != "" || written.Kind != kind.Kind {
		return written == kind
	}
	_, builtIn := BuiltinByKind(written.Kind)
	return !builtIn || IsBuiltinGroup(kind.Group)
}
