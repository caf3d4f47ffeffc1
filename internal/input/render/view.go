package render

import (
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/vapmirror/vapmirror/internal/input/kinds"
	"github.com/vapmirror/vapmirror/internal/input/manifest"
	"github.com/vapmirror/vapmirror/internal/input/render/build"
	"github.com/vapmirror/vapmirror/internal/input/render/deploy"
	"github.com/vapmirror/vapmirror/internal/input/render/fluxoperator"
)

func identify(object *deploy.Object) kinds.Identity {
	return kinds.Identity{Kind: object.GroupVersionKind().GroupKind(), Namespace: object.Namespace, Name: object.Name}
}

// deployed holds the objects of one root.
type deployed map[kinds.Identity]*deploy.Object

func (d deployed) add(objects []*deploy.Object) {
	for _, object := range objects {
		d[identify(object)] = object
	}
}

// view is the deploy.Cluster of one unit.
type view struct {
	*repository
	// dir is the root's folder, and from is the file of the deployer that looks objects up.
	dir, from string
	// known is what the levels above deploy, and earlier is what the whole root deployed in the previous pass.
	known, earlier deployed
	offline        bool
	// asked records what Find returned for each object, even nil.
	asked deployed
	// listed holds a test for each list that was asked for, which tells whether an object belongs in it.
	listed []func(*deploy.Object) bool
}

// Find implements deploy.Cluster.
func (v *view) Find(kind schema.GroupKind, namespace, name string) *deploy.Object {
	id := kinds.Identity{Kind: kind, Namespace: namespace, Name: name}
	object := cmp.Or(v.known[id], v.earlier[id])
	if object == nil {
		object = cmp.Or(v.written(id), v.stored(id))
	}
	v.remember(id, object)
	return object
}

func (v *view) remember(id kinds.Identity, answer *deploy.Object) {
	if v.asked == nil {
		v.asked = deployed{}
	}
	v.asked[id] = answer
}

// written looks in the repository for an object that the root doesn't deploy, such as one that is applied by hand. It
// returns the manifest nearest to the deployer, or nil if two different ones are equally near. ConfigMaps, Secrets
// and input providers differ from cluster to cluster, so they must lie in the root's folder.
func (v *view) written(id kinds.Identity) (nearest *deploy.Object) {
	best, isLocal := -1, id.Kind.Group == "" || id.Kind == fluxoperator.Providers
	for _, object := range v.byName[id.Name] {
		own := identify(object)
		if own.Kind != id.Kind || cmp.Or(own.Namespace, id.Namespace) != id.Namespace || isLocal && !deploy.Within(v.dir, object.Origin) {
			continue
		}
		switch shared := sharedDepth(v.from, object.Origin); {
		case shared > best:
			nearest, best = object, shared
		case shared == best && nearest != nil && !nearest.Equal(object.Document):
			nearest = nil
		}
	}
	return nearest
}

func sharedDepth(a, b string) (depth int) {
	left, right := strings.Split(a, string(filepath.Separator)), strings.Split(b, string(filepath.Separator))
	for depth < min(len(left), len(right)) && left[depth] == right[depth] {
		depth++
	}
	return depth
}

// stored returns a ConfigMap of the state. Its Secrets aren't read, since findings would quote their values.
func (v *view) stored(id kinds.Identity) *deploy.Object {
	if id.Kind != kinds.ConfigMaps.GroupKind() || v.offline {
		return nil
	}
	return deploy.Once(v, "stored ConfigMap "+id.Namespace+"/"+id.Name, func() *deploy.Object {
		object, err := v.State.Get(v.ctx, kinds.ConfigMaps, id.Namespace, id.Name)
		if err != nil { // What depends on it is then reported as unknown.
			return nil
		}
		return fromState(object)
	})
}

func fromState(object runtime.Object) *deploy.Object {
	data, _ := json.Marshal(object) // An object of a built-in kind always marshals.
	return &deploy.Object{Document: manifest.FromJSON("the state", data)}
}

// List implements deploy.Cluster.
func (v *view) List(kind schema.GroupKind, namespace string) (objects []*deploy.Object) {
	v.listed = append(v.listed, func(o *deploy.Object) bool { return o.Namespace == namespace && identify(o).Kind == kind })
	names := map[string]bool{}
	for _, layer := range []deployed{v.known, v.earlier} {
		for id := range layer {
			names[id.Name] = names[id.Name] || id.Kind == kind
		}
	}
	for name, written := range v.byName {
		names[name] = names[name] || slices.ContainsFunc(written, func(o *deploy.Object) bool { return o.Kind == kind.Kind })
	}
	for _, name := range slices.Sorted(maps.Keys(names)) {
		if !names[name] {
			continue
		}
		if object := v.Find(kind, namespace, name); object != nil {
			objects = append(objects, object)
		}
	}
	return objects
}

// isStale reports whether the root turned out to deploy something other than what the unit was told.
func (v *view) isStale(known deployed) bool {
	for id, answer := range v.asked {
		if actual := known[id]; actual != nil && (answer == nil || !configureAlike(answer, actual)) {
			return true
		}
	}
	for _, belongs := range v.listed {
		for id, actual := range known {
			if v.asked[id] == nil && belongs(actual) {
				return true
			}
		}
	}
	return false
}

// Root implements deploy.Cluster.
func (v *view) Root() string { return v.top }

// IsOwn implements deploy.Cluster.
func (v *view) IsOwn(url string) bool { return slices.Contains(v.remotes, normalizeURL(url)) }

// Checkout implements deploy.Cluster.
func (v *view) Checkout(source build.GitSource) (string, error) {
	if v.offline {
		return "", errors.ErrUnsupported
	}
	dir, err := v.Builder.Checkout(v.ctx, source)
	if _, notFetched := errors.AsType[*build.NotFetchedError](err); notFetched {
		return "", deploy.NotCheckedf("%v; if that is this repository, add it as a Git remote", err)
	} else if err != nil {
		return "", err
	}
	return realPath(dir)
}

// Run implements deploy.Cluster. It does each task once, since a root may be followed several times.
func (v *view) Run(task string, input, output any) error {
	if v.offline {
		return errors.ErrUnsupported
	}
	data, err := json.Marshal(input)
	if err != nil {
		return err
	}
	answer, err := v.shared.Get(fmt.Sprintf("task %s %x", task, sha256.Sum256(data)), func() (any, error) {
		var answer json.RawMessage
		err := v.Builder.Run(v.ctx, task, json.RawMessage(data), &answer)
		return answer, err
	})
	if err != nil {
		return err
	}
	data, _ = answer.(json.RawMessage)
	return json.Unmarshal(data, output)
}

// Share implements deploy.Cluster.
func (v *view) Share(key string, compute func() any) any {
	value, _ := v.shared.Get(key, func() (any, error) { return compute(), nil })
	return value
}
