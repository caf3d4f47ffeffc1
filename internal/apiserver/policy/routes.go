package policy

import (
	"context"
	"slices"
	"sync"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apiserver/pkg/admission"
	"k8s.io/apiserver/pkg/admission/plugin/policy/validating"

	"github.com/vapmirror/vapmirror/internal/apiserver/cache"
	"github.com/vapmirror/vapmirror/internal/input/kinds"
	"github.com/vapmirror/vapmirror/internal/report"
)

// Routes remembers how the dispatcher led a request to a policy's expressions: through which bindings, with which
// params and in which version. Unless the policy selects objects by their labels or names, that is the same for all
// requests of one kind and operation in one namespace, so the others follow the first. The zero value is ready for use.
type Routes struct {
	mu       sync.Mutex
	byOrigin map[origin]*routesFrom
}

// maxOrigins keeps memory from growing with the number of namespaces. A namespace's objects mostly come together.
const maxOrigins = 256

// origin is all that a route depends on, beside the policy.
type origin struct {
	cache                  *cache.Cache
	kind                   schema.GroupVersionKind
	resource               schema.GroupVersionResource
	operation              admission.Operation
	subresource, namespace string
}

func (r *Request) origin() origin {
	a := r.Attributes
	return origin{r.View.Cache, a.GetKind(), a.GetResource(), a.GetOperation(), a.GetSubresource(), a.GetNamespace()}
}

// route holds the evaluations that the dispatcher asked for. It is empty if the policy doesn't apply.
type route []stop

// stop is what the dispatcher gave one evaluation, but for the object.
type stop struct {
	binding   *admissionv1.ValidatingAdmissionPolicyBinding
	resource  schema.GroupVersionResource
	kind      schema.GroupVersionKind
	params    runtime.Object
	namespace *corev1.Namespace
	budget    int64
}

// from returns the routes from an origin, which later requests go on adding to.
func (r *Routes) from(o origin) *routesFrom {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.byOrigin[o] == nil {
		if r.byOrigin == nil || len(r.byOrigin) >= maxOrigins {
			r.byOrigin = map[origin]*routesFrom{}
		}
		r.byOrigin[o] = &routesFrom{}
	}
	return r.byOrigin[o]
}

// routesFrom holds a route for each policy.
type routesFrom struct{ byPolicy sync.Map }

func (r *routesFrom) get(p *Policy) (route, bool) {
	found, _ := r.byPolicy.Load(p)
	known, ok := found.(route)
	return known, ok
}

func (r *routesFrom) put(p *Policy, taken route) { r.byPolicy.Store(p, taken) }

// sharesRoute reports whether a request's route depends on nothing but its origin. A namespace selector is compared with
// the labels that a Namespace itself brings, and an unknown value needs to know how far each binding came.
func (p *Policy) sharesRoute(request *Request) bool {
	return request.Routes != nil && !p.selectsLabels && !p.selectsNames && len(request.Unknown) == 0 &&
		request.Attributes.GetResource().GroupResource() != kinds.Namespaces.Storage()
}

// follow evaluates the request at each stop. It returns false for what only the dispatcher can put into words: an object
// that doesn't convert, or a broken audit annotation.
func (r *recorder) follow(ctx context.Context, known route) (findings []report.Finding, ok bool) {
	for _, at := range known {
		versioned, err := r.request.inVersion(at.kind)
		if err != nil {
			return nil, false
		}
		r.findings = nil
		result := r.evaluate(ctx, at, versioned, r.request.authorizer())
		if slices.ContainsFunc(result.AuditAnnotations, func(a validating.PolicyAuditAnnotation) bool {
			return a.Action == validating.AuditAnnotationActionError
		}) {
			return nil, false
		}
		findings = report.AppendNew(findings, r.findings...)
	}
	return findings, true
}

// conversionWatch notes that the dispatcher converted the object. Under failurePolicy Ignore it skips a policy in
// silence if that fails, which says nothing of the next object.
type conversionWatch struct {
	admission.ObjectInterfaces
	converted bool
}

func (w *conversionWatch) GetObjectCreater() runtime.ObjectCreater {
	w.converted = true
	return w.ObjectInterfaces.GetObjectCreater()
}

func selectsObjects(match *admissionv1.MatchResources) bool {
	return match != nil && match.ObjectSelector != nil && len(match.ObjectSelector.MatchLabels)+len(match.ObjectSelector.MatchExpressions) > 0
}

func namesObjects(match *admissionv1.MatchResources) bool {
	return match != nil && slices.ContainsFunc(slices.Concat(match.ResourceRules, match.ExcludeResourceRules), func(rule admissionv1.NamedRuleWithOperations) bool {
		return len(rule.ResourceNames) > 0
	})
}
