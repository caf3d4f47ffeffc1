package references

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/vapmirror/vapmirror/internal/input/kinds"
	"github.com/vapmirror/vapmirror/internal/input/workload"
)

// controllerLabels are the labels that controllers add to Pods, so a Pod template doesn't show them.
var controllerLabels = []string{
	appsv1.StatefulSetPodNameLabel, appsv1.PodIndexLabel, appsv1.DefaultDeploymentUniqueLabelKey,
	appsv1.ControllerRevisionHashLabelKey, batchv1.JobNameLabel, batchv1.JobCompletionIndexAnnotation, "job-name",
	workload.RolloutHashLabel,
}

func (r follower) followService(service *corev1.Service) {
	if len(service.Spec.Selector) == 0 || service.Spec.Type == corev1.ServiceTypeExternalName || r.providedByCluster(service.Namespace) {
		return
	}
	selected, known := r.selectedBy(service)
	if len(selected) == 0 && known {
		r.dangling("spec.selector", "the selector %s matches no Pod or workload in the input or the state", labels.Set(service.Spec.Selector))
	}
	for n, port := range service.Spec.Ports {
		hasPort := func(pod *podView) bool {
			return slices.ContainsFunc(pod.portNames, func(name string) bool { return mayBe(name, port.TargetPort.StrVal) })
		}
		// Only a named port has to be declared by the Pod. A number works without.
		if len(selected) > 0 && port.TargetPort.Type == intstr.String && !slices.ContainsFunc(selected, hasPort) {
			r.dangling(fmt.Sprintf("spec.ports[%d].targetPort", n), "no selected Pod has a port named %q", port.TargetPort.StrVal)
		}
	}
}

// selectedBy returns the Pods and templates that a Service selects. It looks in the input first, which is about to
// replace what the state holds. known is false if a part of the state couldn't be read.
func (r follower) selectedBy(service *corev1.Service) (selected []*podView, known bool) {
	wanted := maps.Clone(service.Spec.Selector)
	maps.DeleteFunc(wanted, func(key, _ string) bool { return slices.Contains(controllerLabels, key) })
	selected = r.templates[service.Namespace].selected(wanted)
	for _, namespace := range r.partlyUnknownNamespaces {
		if mayBe(namespace, service.Namespace) {
			selected = append(selected, r.templates[namespace].selected(wanted)...)
		}
	}
	if len(selected) > 0 {
		return selected, true
	}
	resources := []kinds.Resource{kinds.Pods}
	for _, kind := range workload.Kinds {
		resources = append(resources, kinds.V1(kind.Group, kind.Kind))
	}
	selected, known = r.storedPods(resources, service.Namespace, wanted)
	if len(selected) > 0 {
		return selected, known
	}
	// Custom kinds come last, since fewer users have the right to list them.
	selected, customKnown := r.storedPods(r.workloads.Served(r.cache.Catalog), service.Namespace, wanted)
	return selected, known && customKnown
}

type storedKey struct {
	resource  kinds.Resource
	namespace string
}

func (r follower) storedPods(resources []kinds.Resource, namespace string, wanted map[string]string) (selected []*podView, known bool) {
	known = true
	for _, resource := range resources {
		pods, err := r.stored.Get(storedKey{resource, namespace}, func() (*podIndex, error) {
			stored, err := r.cache.List(r.ctx, resource, namespace)
			pods := newPodIndex()
			for _, object := range stored {
				for _, template := range templatesOf(object, r.workloads) {
					pods.add(viewOf(template.PodTemplateSpec))
				}
			}
			return pods, err
		})
		known = r.readable(resource, err) && known
		selected = append(selected, pods.selected(wanted)...)
	}
	return selected, known
}

func (r follower) followIngress(ingress *networkingv1.Ingress) {
	if backend := ingress.Spec.DefaultBackend; backend != nil {
		r.followBackend(backend.Service, "spec.defaultBackend.service")
	}
	for n, rule := range ingress.Spec.Rules {
		if rule.HTTP == nil {
			continue
		}
		for m, path := range rule.HTTP.Paths {
			r.followBackend(path.Backend.Service, fmt.Sprintf("spec.rules[%d].http.paths[%d].backend.service", n, m))
		}
	}
	for key := range ingress.Annotations {
		if strings.HasPrefix(key, "cert-manager.io/") || key == "kubernetes.io/tls-acme" {
			return // The certificate's Secret is made later.
		}
	}
	for n, tls := range ingress.Spec.TLS {
		if tls.SecretName != "" {
			r.need(fmt.Sprintf("spec.tls[%d].secretName", n), kinds.Secrets, r.object.Namespace, tls.SecretName)
		}
	}
}

func (r follower) followBackend(backend *networkingv1.IngressServiceBackend, path string) {
	// AWS's load balancer controller takes this port name to mean an action, not a Service.
	if backend == nil || backend.Port.Name == "use-annotation" {
		return
	}
	service, ok := r.need(path+".name", kinds.Services, r.object.Namespace, backend.Name).(*corev1.Service)
	if !ok || service.Spec.Type == corev1.ServiceTypeExternalName {
		return
	}
	wanted := intstr.FromInt32(backend.Port.Number)
	if backend.Port.Name != "" {
		wanted = intstr.FromString(backend.Port.Name)
	}
	has := func(p corev1.ServicePort) bool {
		return wanted == intstr.FromInt32(p.Port) || wanted == intstr.FromString(p.Name)
	}
	if !slices.ContainsFunc(service.Spec.Ports, has) {
		r.dangling(path+".port", "the Service %q has no port %s", backend.Name, wanted.String())
	}
}
