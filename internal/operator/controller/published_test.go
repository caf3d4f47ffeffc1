package controller

import (
	"slices"
	"strings"
	"time"

	"github.com/stretchr/testify/require"
	admissionv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/vapmirror/vapmirror/api/v1alpha1"
	"github.com/vapmirror/vapmirror/internal/list/packed"
	"github.com/vapmirror/vapmirror/internal/operator/mirror"
)

// Of the harness, only this file knows in which objects a list is published. The invariants see a param.

// param is what admission would read from one object. For each of testKeys that the object judges, it holds the time
// until which the key is admitted: the zero time if the key is refused, and forever if it is kept. A time in the past
// means that only the lease refuses the key, so a policy that ignores the lease still admits it.
type param map[string]time.Time

var forever = time.Date(9999, 1, 1, 0, 0, 0, 0, time.UTC)

func newParam(keys []string, leaseEnd time.Time, admits, keeps func(key string) bool) param {
	p := param{}
	for _, key := range keys {
		switch {
		case !admits(key):
			p[key] = time.Time{}
		case keeps(key):
			p[key] = forever
		default:
			p[key] = leaseEnd.UTC()
		}
	}
	return p
}

// admitted returns the keys that a policy which checks the lease admits at present.
func (p param) admitted() []string {
	return slices.DeleteFunc(slices.Clone(testKeys), func(key string) bool { return !p[key].After(time.Now()) })
}

// params returns every object of the snapshot that a policy could take as its param.
func (w *world) params(objects snapshot) map[objectID]param {
	params := map[objectID]param{}
	for id := range objects {
		if p := w.param(objects, id); p != nil {
			params[id] = p
		}
	}
	return params
}

// param returns nil if the object is missing, or is none that admission reads.
func (w *world) param(objects snapshot, id objectID) param {
	switch object := objects[id].(type) {
	case *v1alpha1.Allowlist:
		// A hand-written policy may only look keys up, so the flag narrowed counts for nothing here.
		list := object.Spec
		return newParam(testKeys, list.ValidUntil.Time, lists(list.Entries), func(key string) bool { return list.Keep[key] })
	case *v1alpha1.Denylist:
		list := object.Spec
		admits := func(key string) bool { return !lists(list.Entries)(key) && (!list.Narrowed || list.Keep[key]) }
		return newParam(testKeys, list.ValidUntil.Time, admits, func(key string) bool { return list.Keep[key] })
	case *corev1.ConfigMap:
		if ref, isShard := packed.ParseName(object.Name); isShard {
			return w.shardParam(ref, object)
		}
		if object.Name == testConfigMap.Name {
			return w.configMapParam(object)
		}
	}
	return nil
}

func (w *world) shardParam(ref packed.Ref, shard *corev1.ConfigMap) param {
	list, err := packed.Decode(shard)
	require.NoError(w.t, err)
	judged := slices.DeleteFunc(slices.Clone(testKeys), func(key string) bool {
		home, _ := ref.Shape.HomeOfKey(v1alpha1.MatchExact, key)
		return home != ref.Index
	})
	admits := func(key string) bool {
		return lists(list.Entries)(key) == (ref.Shape.Kind == v1alpha1.KindAllowlist) && (!list.Narrowed || list.Keep[key])
	}
	return newParam(judged, list.ValidUntil.Time, admits, func(key string) bool { return list.Keep[key] })
}

func (w *world) configMapParam(configMap *corev1.ConfigMap) param {
	leaseEnd, err := time.Parse(time.RFC3339, configMap.Annotations[v1alpha1.ValidUntilAnnotation])
	require.NoError(w.t, err)
	kept := strings.Split(configMap.Annotations[v1alpha1.KeepAnnotation], "\n")
	return newParam(testKeys, leaseEnd, lists(configMap.Data), func(key string) bool { return slices.Contains(kept, key) })
}

func lists[V any](entries map[string]V) func(string) bool {
	return func(key string) bool {
		_, listed := entries[key]
		return listed
	}
}

// listObjects returns the objects that hold a mirror's list, apart from spec.configMap.
func listObjects(spec *v1alpha1.InventoryMirrorSpec) (ids []objectID) {
	shape := packed.ShapeOf(spec.List.OrDefault(), spec.Packed)
	if shape.IsPlain() {
		return []objectID{{string(shape.Kind), testName}}
	}
	for index := range shape.Shards {
		ids = append(ids, objectID{"ConfigMap", shape.Name(testName, index)})
	}
	return ids
}

// publishedRevision returns the digest of the entries in the mirror's listObjects, or "" if there are none.
func (w *world) publishedRevision(objects snapshot) string {
	var shards []*corev1.ConfigMap
	for _, id := range listObjects(&w.spec) {
		switch object := objects[id].(type) {
		case *v1alpha1.Allowlist:
			return mirror.Revision(object.Spec.Entries)
		case *v1alpha1.Denylist:
			return mirror.Revision(object.Spec.Entries)
		case *corev1.ConfigMap:
			shards = append(shards, object)
		}
	}
	list, err := packed.Join(shards)
	require.NoError(w.t, err)
	if list == nil {
		return ""
	}
	return mirror.Revision(list.Entries)
}

// ruleReading returns a policy and a binding that take an object as their param. Those of an Allowlist fail closed.
func ruleReading(id objectID) (*policy, *binding) {
	kind := &admissionv1.ParamKind{APIVersion: v1alpha1.GroupVersion.String(), Kind: id.kind}
	ref := &admissionv1.ParamRef{Name: id.name, ParameterNotFoundAction: new(admissionv1.DenyAction)}
	spec := admissionv1.ValidatingAdmissionPolicySpec{ParamKind: kind, FailurePolicy: new(admissionv1.Fail)}
	if id.kind == "ConfigMap" {
		kind.APIVersion, ref.Namespace = "v1", v1alpha1.DefaultNamespace
	}
	if id.kind == "Allowlist" {
		spec.Validations = []admissionv1.Validation{{Expression: "object.spec.team in params.spec.entries"}}
	}
	metadata := metav1.ObjectMeta{Name: "reads-" + id.name}
	return &policy{ObjectMeta: metadata, Spec: spec},
		&binding{ObjectMeta: metadata, Spec: admissionv1.ValidatingAdmissionPolicyBindingSpec{
			PolicyName: metadata.Name, ParamRef: ref, ValidationActions: []admissionv1.ValidationAction{admissionv1.Deny},
		}}
}

// checkpoint returns the stored checkpoint, or nil. Its entries are nil if one of its parts is missing.
func (s snapshot) checkpoint() *v1alpha1.Checkpoint {
	object, found := s[checkpointID].(*v1alpha1.InventoryCheckpoint)
	if !found {
		return nil
	}
	checkpoint := object.Spec
	if len(checkpoint.Parts) > 0 {
		reader := &plan{name: testName, packedObjects: packedObjects{parts: map[string]*corev1.ConfigMap{}}}
		for _, name := range checkpoint.Parts {
			reader.parts[name], _ = s[objectID{"ConfigMap", name}].(*corev1.ConfigMap)
		}
		checkpoint.Entries = reader.joinParts(checkpoint.Parts)
	}
	return &checkpoint
}
