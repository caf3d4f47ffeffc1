package policy

import (
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apiserver/pkg/admission"
	admissionauthorizer "k8s.io/apiserver/pkg/admission/plugin/authorizer"
	"k8s.io/apiserver/pkg/admission/plugin/policy/generic"
	"k8s.io/apiserver/pkg/admission/plugin/policy/matching"
	"k8s.io/apiserver/pkg/admission/plugin/policy/validating"
	"k8s.io/apiserver/pkg/authorization/authorizer"
	corelisters "k8s.io/client-go/listers/core/v1"

	"github.com/vapmirror/vapmirror/internal/apiserver/cache"
	"github.com/vapmirror/vapmirror/internal/input/kinds"
	"github.com/vapmirror/vapmirror/internal/input/secrets"
	"github.com/vapmirror/vapmirror/internal/report"
	"github.com/vapmirror/vapmirror/internal/rule/expr"
)

// Request is one request on its way past the policies. It is not safe for concurrent use.
type Request struct {
	View       *cache.View
	Attributes admission.Attributes
	Interfaces admission.ObjectInterfaces
	// Routes, if set, lets the request go the way of an earlier one, past the dispatcher.
	Routes *Routes
	// Unknown are the values that the request holds stand-ins for.
	Unknown []Unknown
	// FindFields is set if each finding's Field should be worked out.
	FindFields bool
	// Traces gains one for each policy that has TracePass and no finding.
	Traces []report.Trace
	// Secrets, if set, gives the values of the input's Secrets. Only a trace asks for them.
	Secrets func() secrets.Values

	// content is the object in its unstructured form. It is filled in when a finding first needs it.
	content field
	// carried is filled in by secretPaths.
	carried *[]expr.Path
	// versioned holds the object in each version that a policy has seen. CEL converts a field when it
	// first reads it, so sharing these converts each field once, as one dispatch in the server does.
	versioned []*admission.VersionedAttributes
	// withNamespaces is the dispatcher for policies that read the request's Namespace, and withNames for those that
	// need only its name. Each is made on first use.
	withNamespaces, withNames generic.Dispatcher[validating.PolicyHook]
	// authz and routes are set on first use too.
	authz  authorizer.UnconditionalAuthorizer
	routes *routesFrom
}

func (r *Request) root() field {
	if r.content.value == nil {
		r.content = rootOf(r.Attributes.GetObject())
	}
	return r.content
}

func (r *Request) facts() expr.Facts {
	resource := r.Attributes.GetResource()
	return expr.Facts{Create: r.Attributes.GetOperation() == admission.Create, Group: resource.Group, Resource: resource.Resource}
}

func (r *Request) shared(own *admission.VersionedAttributes) *admission.VersionedAttributes {
	for _, earlier := range r.versioned {
		if earlier.VersionedKind == own.VersionedKind {
			return earlier
		}
	}
	r.versioned = append(r.versioned, own)
	return own
}

// inVersion returns the request as a policy that matches it in that version sees it.
func (r *Request) inVersion(kind schema.GroupVersionKind) (*admission.VersionedAttributes, error) {
	for _, earlier := range r.versioned {
		if earlier.VersionedKind == kind {
			return earlier, nil
		}
	}
	own, err := admission.NewVersionedAttributes(r.Attributes, kind, r.Interfaces)
	if err != nil {
		return nil, err
	}
	return r.shared(own), nil
}

// authorizer returns one that remembers its answers, as that of the dispatcher does.
func (r *Request) authorizer() authorizer.UnconditionalAuthorizer {
	if r.authz == nil {
		r.authz = admissionauthorizer.NewCachingAuthorizer(r.View)
	}
	return r.authz
}

func (r *Request) dispatcher(readsNamespace bool) generic.Dispatcher[validating.PolicyHook] {
	if readsNamespace {
		if r.withNamespaces == nil {
			r.withNamespaces = validating.NewDispatcher(r.View, generic.NewPolicyMatcher(newMatcher(r.View)))
		}
		return r.withNamespaces
	}
	if r.withNames == nil {
		names := namesOnly{namespace: cache.BareNamespace(r.Attributes.GetNamespace())}
		r.withNames = validating.NewDispatcher(r.View, generic.NewPolicyMatcher(matching.NewMatcher(names, nil)))
	}
	return r.withNames
}

func newMatcher(view *cache.View) *matching.Matcher {
	return matching.NewMatcher(corelisters.NewNamespaceLister(cache.Indexer(view, kinds.Namespaces)), view.Cache.Client())
}

// namesOnly is a lister that answers with a Namespace that has only its name. A policy that reads no more than that can
// then be judged without the right to read namespaces.
type namesOnly struct {
	corelisters.NamespaceLister
	namespace *corev1.Namespace
}

func (n namesOnly) Get(string) (*corev1.Namespace, error) { return n.namespace, nil }
