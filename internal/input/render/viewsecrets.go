package render

import (
	"cmp"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/vapmirror/vapmirror/internal/input/kinds"
	"github.com/vapmirror/vapmirror/internal/input/manifest"
	"github.com/vapmirror/vapmirror/internal/input/render/deploy"
)

// secretQuery picks Secrets by their namespace and by one label.
type secretQuery struct{ namespace, label, value string }

func (q secretQuery) String() string { return q.namespace + " " + q.label + "=" + q.value }

// covers reports whether an object is a Secret that may be in the namespace.
func (q secretQuery) covers(object *deploy.Object) bool {
	return object.Kind == kinds.Secrets.Kind && object.APIVersion == kinds.Secrets.APIVersion() && cmp.Or(object.Namespace, q.namespace) == q.namespace
}

func (q secretQuery) matches(object *deploy.Object) bool {
	var secret metav1.PartialObjectMetadata
	return q.covers(object) && object.Decode(&secret) == nil && secret.Labels[q.label] == q.value
}

// Secrets implements deploy.Cluster. What the root deploys takes the place of a manifest of the same name, and that of
// the state's copy.
func (v *view) Secrets(namespace, label, value string) (secrets []*deploy.Object, complete bool) {
	query := secretQuery{namespace, label, value}
	v.listed = append(v.listed, query.matches)
	own := map[string][]*deploy.Object{}
	rootHasSome := false
	for _, layer := range []deployed{v.earlier, v.known} {
		for id, object := range layer {
			if query.covers(object) {
				own[id.Name] = []*deploy.Object{object}
			}
			if query.matches(object) {
				v.remember(id, object)
				rootHasSome = true
			}
		}
	}
	stored := deploy.Once(v, "stored Secrets "+query.String(), func() storedSecrets { return v.storedSecrets(query) })
	byName := map[string][]*deploy.Object{}
	for _, object := range stored.objects {
		byName[object.Name] = []*deploy.Object{object}
	}
	maps.Copy(byName, v.writtenSecrets(query, rootHasSome))
	maps.Copy(byName, own)
	for _, name := range slices.Sorted(maps.Keys(byName)) {
		for _, object := range byName[name] {
			if query.matches(object) {
				v.remember(kinds.Identity{Kind: kinds.Secrets.GroupKind(), Namespace: namespace, Name: name}, object)
				secrets = append(secrets, object)
			}
		}
	}
	return secrets, stored.complete
}

// writtenSecrets returns, for each name, the different manifests that are nearest to the deployer. A Secret that is part
// of a kustomization belongs to whichever root builds that, so it only stands in while this root deploys none.
func (v *view) writtenSecrets(query secretQuery, rootHasSome bool) map[string][]*deploy.Object {
	all := deploy.Once(v, "written Secrets "+query.String(), func() (all []*deploy.Object) {
		for _, file := range slices.Sorted(maps.Keys(v.raw)) {
			for _, object := range v.raw[file] {
				if query.matches(object) {
					all = append(all, object)
				}
			}
		}
		return all
	})
	included := v.included()
	nearest, depths := map[string][]*deploy.Object{}, map[string]int{}
	for _, object := range all {
		if included[object.Origin] && (rootHasSome || object.Namespace == "") {
			continue
		}
		name := object.Name
		switch depth := sharedDepth(v.from, object.Origin); {
		case depth > depths[name]:
			nearest[name], depths[name] = []*deploy.Object{object}, depth
		case depth == depths[name] && !nearest[name][0].Equal(object.Document):
			nearest[name] = append(nearest[name], object)
		}
	}
	return nearest
}

type storedSecrets struct {
	objects  []*deploy.Object
	complete bool
}

func (v *view) storedSecrets(query secretQuery) (stored storedSecrets) {
	about := v.State.About()
	err := v.State.List(v.ctx, kinds.Secrets, query.namespace, func(page []runtime.Object) error {
		for _, object := range page {
			secret, isSecret := object.(*corev1.Secret)
			if !isSecret || secret.Labels[query.label] != query.value {
				continue
			}
			if about.Redacts(kinds.Secrets) {
				standInForBlanks(secret)
			}
			stored.objects = append(stored.objects, fromState(secret))
		}
		return nil
	})
	// A pipeline need not have the right to list Secrets, so a failure only means that there may be others.
	stored.complete = err == nil && about.Complete()
	return stored
}

// standInForBlanks marks the values that a snapshot has emptied as unknown.
func standInForBlanks(secret *corev1.Secret) {
	for key, value := range secret.Data {
		if len(value) == 0 {
			secret.Data[key] = []byte(manifest.StandIn)
		}
	}
	for key, value := range secret.Annotations {
		secret.Annotations[key] = cmp.Or(value, manifest.StandIn)
	}
}
