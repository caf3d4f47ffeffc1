package policy

import (
	"reflect"
	"slices"
	"sync"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apiserver/pkg/admission"
	"k8s.io/apiserver/pkg/admission/plugin/cel"
	"k8s.io/apiserver/pkg/admission/plugin/policy/validating"

	"github.com/vapmirror/vapmirror/internal/rule/expr"
)

// maxPasses bounds what one policy remembers. A small cache is enough, since similar objects are mostly listed together.
const maxPasses = 1024

// passCache remembers the creates that passed a policy. Another create passes without being evaluated if it agrees with
// one of them in all that the policy can read. A failure is never reused, since its message may quote other parts of
// the object.
type passCache struct {
	// reads is nil if no pass may be reused, because the policy may read something that a key doesn't cover.
	reads *expr.ReadSet

	mu     sync.RWMutex
	passed map[passKey]struct{}
}

type passKey struct {
	// Match conditions are given the resource that was requested, and the other expressions the kind that matched.
	requested schema.GroupVersionResource
	kind      schema.GroupVersionKind
	// params is compared by identity, which works because the cluster's cache keeps each object and never changes one.
	params runtime.Object
	digest digest
}

// coveredNames are the identifiers whose value is the same for two creates with one key. Any other, such as
// authorizer or a global that a later Kubernetes adds, turns reuse off for the policy.
var coveredNames = []string{
	// These are in the key. On a create, oldObject is always null.
	cel.ObjectVarName, cel.RequestVarName, cel.NamespaceVarName, cel.ParamsVarName, cel.OldObjectVarName,
	// These are types.
	"bool", "bytes", "double", "int", "list", "map", "null_type", "string", "type", "uint",
	// These start the names of functions, as in sets.contains.
	"format", "ip", "lists", "optional", "sets", "strings",
}

func newPassCache(variables []admissionv1.Variable, expressions []string) *passCache {
	reads := expr.NewScope(variables).ReadsOnCreate(expressions...)
	if reads.Whole || slices.ContainsFunc(reads.Fields, func(global expr.Field) bool { return !slices.Contains(coveredNames, global.Name) }) {
		return &passCache{}
	}
	return &passCache{reads: reads, passed: map[passKey]struct{}{}}
}

// keyOf returns a key that as yet lacks its params. It returns false for a request that must be evaluated whatever came
// before it.
func (p *passCache) keyOf(resource schema.GroupVersionResource, request *admission.VersionedAttributes, namespace *corev1.Namespace) (passKey, bool) {
	if p.reads == nil {
		return passKey{}, false
	}
	read, ok := digestOfCreate(p.reads, resource, request, namespace)
	return passKey{requested: request.GetResource(), kind: request.VersionedKind, digest: read}, ok
}

// digestOfCreate returns the digest of what is read of a request. It returns false for any other request than a create,
// and if too much is read.
func digestOfCreate(reads *expr.ReadSet, resource schema.GroupVersionResource, request *admission.VersionedAttributes, namespace *corev1.Namespace) (digest, bool) {
	if request.GetOperation() != admission.Create {
		return digest{}, false
	}
	read := newDigester()
	defer read.release()
	for _, global := range reads.Fields {
		ok := true
		switch global.Name {
		case cel.ObjectVarName:
			ok = read.addObject(&request.VersionedObject, global.ReadSet)
		case cel.RequestVarName:
			asked := cel.CreateAdmissionRequest(request.Attributes, metav1.GroupVersionResource(resource), metav1.GroupVersionKind(request.VersionedKind))
			ok = read.addTyped(reflect.ValueOf(asked), global.ReadSet)
		case cel.NamespaceVarName:
			ok = read.addTyped(reflect.ValueOf(namespace), global.ReadSet)
		}
		if !ok {
			return digest{}, false
		}
	}
	return read.sum(), true
}

func (p *passCache) has(key passKey) bool {
	p.mu.RLock()
	defer p.mu.RUnlock()
	_, found := p.passed[key]
	return found
}

// isClean reports whether a result has no failure and no error, not even one that is ignored.
func isClean(result validating.ValidateResult) bool {
	return !slices.ContainsFunc(result.Decisions, func(d validating.PolicyDecision) bool { return d.Evaluation != validating.EvalAdmit }) &&
		!slices.ContainsFunc(result.AuditAnnotations, func(a validating.PolicyAuditAnnotation) bool { return a.Error != "" })
}

func (p *passCache) record(key passKey) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if len(p.passed) >= maxPasses {
		clear(p.passed)
	}
	p.passed[key] = struct{}{}
}
