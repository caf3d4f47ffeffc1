// Package references finds references to objects that are neither in the input nor in the state.
package references

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"sync"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	autoscalingv1 "k8s.io/api/autoscaling/v1"
	autoscalingv2 "k8s.io/api/autoscaling/v2"
	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/vapmirror/vapmirror/internal/apiserver/cache"
	"github.com/vapmirror/vapmirror/internal/input/kinds"
	"github.com/vapmirror/vapmirror/internal/input/manifest"
	"github.com/vapmirror/vapmirror/internal/input/workload"
	"github.com/vapmirror/vapmirror/internal/report"
	"github.com/vapmirror/vapmirror/internal/util/memo"
	"github.com/vapmirror/vapmirror/internal/util/parallel"
)

// Object is one document of the input.
type Object struct {
	Document *manifest.Document
	// Namespace is the one that it would be stored in.
	Namespace string
	Links     Links
}

// targets is what a reference may point at: the input's objects first, and then those of the state.
type targets struct {
	cache     *cache.Cache
	workloads workload.Catalog
	// input holds nil for an object whose content isn't known or isn't needed.
	input map[kinds.Identity]cache.Object
	// partlyUnknown are those of the input's objects whose name or namespace has an unknown part.
	partlyUnknown []kinds.Identity
	// templates holds the input's Pods and Pod templates by namespace.
	templates map[string]*podIndex
	// partlyUnknownNamespaces are the keys of templates that have unknown parts.
	partlyUnknownNamespaces []string
	stored                  memo.Map[storedKey, *podIndex]

	mu         sync.Mutex
	unreadable map[string]error
}

// follower follows one object's references.
type follower struct {
	*targets
	ctx      context.Context //nolint:containedctx // It lasts for one object.
	object   Object
	findings *[]report.Finding
}

// Check returns, for each object, a finding without a severity for each dangling reference. It also
// returns the kinds of target that couldn't be read, with the cause.
func Check(ctx context.Context, c *cache.Cache, workloads workload.Catalog, objects []Object) (findings [][]report.Finding, unreadable map[string]error) {
	t := &targets{cache: c, workloads: workloads, input: map[kinds.Identity]cache.Object{}, templates: map[string]*podIndex{}, unreadable: map[string]error{}}
	for _, object := range objects {
		t.index(object)
	}
	for id := range t.input {
		if hasUnknownPart(id.Namespace) || hasUnknownPart(id.Name) {
			t.partlyUnknown = append(t.partlyUnknown, id)
		}
	}
	return parallel.Map(objects, func(object Object) (own []report.Finding) {
		follower{t, ctx, object, &own}.follow()
		return own
	}), t.unreadable
}

func (t *targets) index(object Object) {
	id := kinds.Identity{Kind: object.Document.GroupVersionKind().GroupKind(), Namespace: object.Namespace, Name: object.Document.Name}
	t.input[id] = object.Links.object
	if hasUnknownIn(object.Document, "spec.ports") || hasUnknownIn(object.Document, "spec.type") {
		t.input[id] = nil
	}
	if t.templates[id.Namespace] == nil {
		t.templates[id.Namespace] = newPodIndex()
		if hasUnknownPart(id.Namespace) {
			t.partlyUnknownNamespaces = append(t.partlyUnknownNamespaces, id.Namespace)
		}
	}
	t.templates[id.Namespace].add(object.Links.pods...)
	if kinds.IsBuiltinGroup(id.Kind.Group) {
		return
	}
	// Operators make Secrets from kinds such as ExternalSecret, SealedSecret and Certificate.
	var custom unstructured.Unstructured
	if object.Document.Decode(&custom) != nil {
		return
	}
	secretName, _, _ := unstructured.NestedString(custom.Object, "spec", "secretName")
	promised := []string{secretName}
	if strings.HasSuffix(id.Kind.Kind, "Secret") {
		targetName, _, _ := unstructured.NestedString(custom.Object, "spec", "target", "name")
		promised = append(promised, targetName, id.Name)
	}
	for _, name := range promised {
		t.input[kinds.Identity{Kind: kinds.Secrets.GroupKind(), Namespace: id.Namespace, Name: name}] = nil
	}
}

func (r follower) follow() {
	namespace := r.object.Namespace
	for _, wanted := range r.object.Links.needs {
		if wanted.namespace == "" || !r.providedByCluster(wanted.namespace) {
			r.need(wanted.path, *wanted.resource, cmp.Or(wanted.namespace, namespace), wanted.name)
		}
	}
	switch object := r.object.Links.object.(type) {
	case *corev1.Service:
		r.followService(object)
	case *networkingv1.Ingress:
		r.followIngress(object)
	case *autoscalingv1.HorizontalPodAutoscaler:
		r.followScaleTarget(autoscalingv2.CrossVersionObjectReference(object.Spec.ScaleTargetRef))
	case *autoscalingv2.HorizontalPodAutoscaler:
		r.followScaleTarget(object.Spec.ScaleTargetRef)
	case *rbacv1.RoleBinding:
		r.followRoleBinding(object.RoleRef, object.Subjects, namespace)
	case *rbacv1.ClusterRoleBinding:
		r.followRoleBinding(object.RoleRef, object.Subjects, "")
	case *admissionv1.ValidatingAdmissionPolicyBinding:
		r.need("spec.policyName", kinds.Policies, "", object.Spec.PolicyName)
	}
}

func (r follower) followScaleTarget(target autoscalingv2.CrossVersionObjectReference) {
	kind := schema.FromAPIVersionAndKind(target.APIVersion, target.Kind).GroupKind()
	for _, resource := range r.cache.Catalog.All() {
		if resource.GroupKind() == kind {
			r.need("spec.scaleTargetRef", resource, r.object.Namespace, target.Name)
			return
		}
	}
	if _, given := r.input[kinds.Identity{Kind: kind, Namespace: r.object.Namespace, Name: target.Name}]; !given {
		r.dangling("spec.scaleTargetRef", "the kind %s is not served", kind)
	}
}

func (r follower) followRoleBinding(role rbacv1.RoleRef, subjects []rbacv1.Subject, namespace string) {
	if role.Kind == kinds.Roles.Kind {
		r.need("roleRef", kinds.Roles, namespace, role.Name)
	} else {
		r.need("roleRef", kinds.ClusterRoles, "", role.Name)
	}
	for n, subject := range subjects {
		if subject.Namespace != "" {
			namespace = subject.Namespace
		} else {
			namespace = r.object.Namespace
		}
		if subject.Kind == rbacv1.ServiceAccountKind && !r.providedByCluster(namespace) {
			r.need(fmt.Sprintf("subjects[%d]", n), kinds.ServiceAccounts, namespace, subject.Name)
		}
	}
}

// providedByCluster reports whether a namespace is filled by Kubernetes itself, so that a state of manifests can't be
// expected to have its objects.
func (r follower) providedByCluster(namespace string) bool {
	return namespace == "kube-system" && !r.cache.Complete()
}

// need reports a missing target. It returns the target if its content is known.
func (r follower) need(path string, resource kinds.Resource, namespace, name string) cache.Object {
	if object, given := r.input[kinds.Identity{Kind: resource.GroupKind(), Namespace: namespace, Name: name}]; given {
		return object
	}
	if hasUnknownPart(namespace) || hasUnknownPart(name) || r.mayHold(kinds.Identity{Kind: resource.GroupKind(), Namespace: namespace, Name: name}) {
		return nil
	}
	object, err := r.cache.Get(r.ctx, resource, namespace, name)
	if r.readable(resource, err) && object == nil {
		where := ""
		if namespace != r.object.Namespace && namespace != "" {
			where = " in the namespace " + namespace
		}
		r.dangling(path, "the %s %q%s is neither in the input nor in the state", resource.Kind, name, where)
	}
	return object
}

func (r follower) readable(resource kinds.Resource, err error) bool {
	if err != nil {
		r.mu.Lock()
		defer r.mu.Unlock()
		r.unreadable[resource.String()] = err
	}
	return err == nil
}

// dangling adds a finding for a reference whose target is missing. It adds none if the reference depends on an unknown
// value, since the run's coverage already names each of those.
func (r follower) dangling(path, format string, args ...any) {
	if hasUnknownPart(fmt.Sprintf(format, args...)) || hasUnknownPart(r.object.Namespace) || strings.HasSuffix(path, ".port") && hasUnknownIn(r.object.Document, path) {
		return
	}
	*r.findings = report.AppendNew(*r.findings, report.Finding{Stage: report.StageReference, Path: path, Message: fmt.Sprintf(format, args...)})
}
