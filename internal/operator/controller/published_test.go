package controller

import (
	"context"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/stretchr/testify/require"
	admissionv1 "k8s.io/api/admissionregistration/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/vapmirror/vapmirror/api/v1alpha1"
	"github.com/vapmirror/vapmirror/internal/list/param"
	"github.com/vapmirror/vapmirror/internal/operator/mirror"
)

// Of the harness, only this file knows in which objects a list is published. The invariants see verdicts.

// verdicts are what admission would read from one form of the list. For each of testKeys, they hold the time
// until which the key is admitted: the zero time if the key is refused, and forever if it is kept. A time in the past
// means that only the lease refuses the key, so a policy that ignores the lease still admits it.
type verdicts map[string]time.Time

var forever = time.Date(9999, 1, 1, 0, 0, 0, 0, time.UTC)

func newVerdicts(keys []string, leaseEnd time.Time, admits, keeps func(key string) bool) verdicts {
	p := verdicts{}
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
func (p verdicts) admitted() []string {
	return slices.DeleteFunc(slices.Clone(testKeys), func(key string) bool { return !p[key].After(time.Now()) })
}

// params returns every form of the list that a policy could read.
func (w *world) params(objects snapshot) map[objectID]verdicts {
	params := map[objectID]verdicts{}
	for _, id := range []objectID{lookupID, w.listID(), configMapID} {
		if p := w.param(objects, id); p != nil {
			params[id] = p
		}
	}
	return params
}

func (w *world) listID() objectID { return objectID{string(w.spec.List.OrDefault()), testName} }

func (w *world) isBound(id objectID) bool {
	return slices.ContainsFunc(w.rules, func(rule client.Object) bool { return rule.GetName() == "reads-"+id.kind })
}

// param returns nil if the object is missing, or is none that admission reads.
func (w *world) param(objects snapshot, id objectID) verdicts {
	if id == lookupID {
		return w.lookupParam(objects.published())
	}
	switch object := objects[id].(type) {
	case *v1alpha1.Allowlist:
		// A hand-written policy may only look keys up, so the flag narrowed counts for nothing here.
		list := object.Spec
		return newVerdicts(testKeys, list.ValidUntil.Time, lists(list.Entries), func(key string) bool { return list.Keep[key] })
	case *v1alpha1.Denylist:
		list := object.Spec
		admits := func(key string) bool { return !lists(list.Entries)(key) && (!list.Narrowed || list.Keep[key]) }
		return newVerdicts(testKeys, list.ValidUntil.Time, admits, func(key string) bool { return list.Keep[key] })
	case *corev1.ConfigMap:
		if object.Name == testConfigMap.Name {
			return w.configMapParam(object)
		}
	}
	return nil
}

// published returns the heads and the shards that a binding selects, and the timers.
func (s snapshot) published() (found objects) {
	for _, id := range slices.SortedFunc(maps.Keys(s), func(a, b objectID) int { return strings.Compare(a.name, b.name) }) {
		switch object := s[id]; {
		case isSelected(object, param.RoleHead, testName):
			found.heads = append(found.heads, object.(*corev1.ConfigMap))
		case isSelected(object, param.RoleShard, testName):
			found.shards = append(found.shards, object.(*corev1.ConfigMap))
		case isSelected(object, param.RoleTimer, testName):
			found.timers = append(found.timers, object.(*batchv1.Job))
		}
	}
	return found
}

// lookupParam returns what all the heads and shards admit. It is nil if a binding finds no param, and so refuses everything.
func (w *world) lookupParam(published objects) verdicts {
	if len(published.heads) == 0 || len(published.shards) == 0 {
		return nil
	}
	all := w.headsParam(published)
	for _, shard := range published.shards {
		entries, err := param.ReadEntries(shard)
		require.NoError(w.t, err)
		for _, key := range testKeys {
			if judges(shard, key) && (lists(entries)(key) != (param.KindOf(shard) == v1alpha1.KindAllowlist) || isFrozenOut(shard, key)) {
				all[key] = time.Time{}
			}
		}
	}
	return all
}

func (w *world) headsParam(published objects) verdicts {
	all := newVerdicts(testKeys, forever, func(string) bool { return true }, lists[bool](nil))
	for _, head := range published.heads {
		state, err := param.ReadHead(head)
		require.NoError(w.t, err)
		for key, until := range newVerdicts(testKeys, state.ValidUntil.Time, func(key string) bool { return !state.Narrowed || state.Keep[key] }, lists(state.Keep)) {
			if until.Before(all[key]) {
				all[key] = until
			}
		}
	}
	return all
}

func isFrozenOut(shard *corev1.ConfigMap, key string) bool {
	return shard.Annotations[v1alpha1.NarrowedAnnotation] != "" && !slices.Contains(strings.Split(shard.Annotations[v1alpha1.KeepAnnotation], "\n"), key)
}

// unjudged returns the keys that are admitted without any shard's word.
func (w *world) unjudged(objects snapshot) []string {
	published := objects.published()
	return slices.DeleteFunc(w.lookupParam(published).admitted(), func(key string) bool {
		return slices.ContainsFunc(published.shards, func(shard *corev1.ConfigMap) bool { return judges(shard, key) })
	})
}

// exceptionsOfEveryShard returns the exceptions that all the shards have, if they agree.
func (o objects) exceptionsOfEveryShard() (exceptions string) {
	for i, shard := range o.shards {
		if i > 0 && shard.Annotations[v1alpha1.ExceptionsAnnotation] != exceptions {
			return ""
		}
		exceptions = shard.Annotations[v1alpha1.ExceptionsAnnotation]
	}
	return exceptions
}

// timerEnd returns when Kubernetes will delete the live head.
func (o objects) timerEnd() (end time.Time, runs bool) {
	for _, timer := range o.timers {
		if owns(timer, o.liveHead()) {
			return endOf(timer)
		}
	}
	return end, false
}

// divideFinely gives a list of n entries about n shards, where a real one needs megabytes for two.
func (w *world) divideFinely(content param.Content, previous param.Layout) *division {
	d := newDivision(content, param.Layout{})
	d.previous = previous
	count := len(content.Entries)
	if _, has := content.Entries[keptKey]; has {
		count--
	}
	if count < 2 {
		return d
	}
	d.layout, d.isLong, d.shards, d.digests = param.Layout{Count: count}, w.isLong, nil, nil
	for index := range count {
		own := content
		own.Entries = maps.Clone(content.Entries)
		maps.DeleteFunc(own.Entries, func(key string, _ runtime.RawExtension) bool { return slices.Index(testKeys, key)%count != index })
		shard := newDivision(own, param.Layout{}).shards[0]
		shard.Data["index"], shard.Data["count"] = strconv.Itoa(index), strconv.Itoa(count)
		d.shards, d.digests = append(d.shards, shard), append(d.digests, param.Digest(shard.Data))
	}
	return d
}

// judges follows divideFinely.
func judges(shard *corev1.ConfigMap, key string) bool {
	layout, index, _ := param.PlaceOf(shard)
	return slices.Index(testKeys, key)%layout.Count == index
}

func (w *world) configMapParam(configMap *corev1.ConfigMap) verdicts {
	leaseEnd, err := time.Parse(time.RFC3339, configMap.Annotations[v1alpha1.ValidUntilAnnotation])
	require.NoError(w.t, err)
	kept := strings.Split(configMap.Annotations[v1alpha1.KeepAnnotation], "\n")
	return newVerdicts(testKeys, leaseEnd, lists(configMap.Data), func(key string) bool { return slices.Contains(kept, key) })
}

func lists[V any](entries map[string]V) func(string) bool {
	return func(key string) bool {
		_, listed := entries[key]
		return listed
	}
}

// publishedRevisions returns the digests of the entries that are in force, as each form of the list has them.
func (w *world) publishedRevisions(objects snapshot) (revisions []string) {
	if published := (stored{list: objects[w.listID()]}).published(); published != nil {
		revisions = append(revisions, mirror.Revision(published.Entries))
	}
	published := objects.published()
	entries, err := param.ReadEntries(published.shards...)
	require.NoError(w.t, err)
	if w.spec.List != v1alpha1.KindDenylist {
		inForce := w.lookupParam(published)
		maps.DeleteFunc(entries, func(key string, _ runtime.RawExtension) bool { return inForce[key].IsZero() })
	}
	return append(revisions, mirror.Revision(entries))
}

// ruleReading returns a policy and a binding that take an object as their param. Those of an Allowlist fail closed.
func ruleReading(id objectID) (*policy, *binding) {
	kind := &admissionv1.ParamKind{APIVersion: v1alpha1.GroupVersion.String(), Kind: id.kind}
	ref := &admissionv1.ParamRef{Name: id.name, ParameterNotFoundAction: new(admissionv1.DenyAction)}
	spec := admissionv1.ValidatingAdmissionPolicySpec{ParamKind: kind, FailurePolicy: new(admissionv1.Fail)}
	if id == lookupID {
		kind.Kind, ref.Name, ref.Selector = "ConfigMap", "", &metav1.LabelSelector{MatchLabels: param.RoleShard.Labels(testName)}
	}
	if kind.Kind == "ConfigMap" {
		kind.APIVersion, ref.Namespace = "v1", v1alpha1.DefaultNamespace
	}
	if id.kind == "Allowlist" {
		spec.Validations = []admissionv1.Validation{{Expression: "object.spec.team in params.spec.entries"}}
	}
	metadata := metav1.ObjectMeta{Name: "reads-" + id.kind}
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
		p := &plan{name: testName, objects: s.published(), memo: (&memos{}).of(testName)}
		checkpoint.Entries, _ = (&reconciler{live: s}).readParts(context.Background(), p, checkpoint.Parts)
	}
	return &checkpoint
}
