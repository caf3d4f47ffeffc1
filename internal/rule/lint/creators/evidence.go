package creators

import (
	"context"
	"fmt"
	"regexp"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/vapmirror/vapmirror/internal/input/cluster"
	"github.com/vapmirror/vapmirror/internal/input/kinds"
	"github.com/vapmirror/vapmirror/internal/input/workload"
)

// source stands for whoever creates the Pods of one kind of owner, as one lookup sees them.
type source struct {
	lookup *podLookup
	owner  schema.GroupKind
	// builtIn says that they come from one of Kubernetes' own controllers.
	builtIn bool
}

// sample counts a source's Pods, and keeps the first by name.
type sample struct {
	count int
	name  string
	// program is the field manager of that Pod. A client chooses that name itself, so it is only a hint at who the
	// client is.
	program string
}

func (s sample) String() string {
	text := s.name
	if s.program != "" {
		text += ", written by " + s.program
	}
	if s.count > 1 {
		text += fmt.Sprintf(", and %d more", s.count-1)
	}
	return text
}

// each visits the objects of a resource page by page, so that a large cluster's Pods are never all in memory.
func each[T runtime.Object](ctx context.Context, state cluster.State, resource kinds.Resource, visit func(T)) error {
	err := state.List(ctx, resource, "", func(page []runtime.Object) error {
		for _, object := range page {
			if typed, ok := object.(T); ok {
				visit(typed)
			}
		}
		return nil
	})
	if err != nil {
		return fmt.Errorf("listing %s: %w", resource.Plural, err)
	}
	return nil
}

// readPods sorts the owned Pods that each lookup applies to by their source.
func readPods(ctx context.Context, state cluster.State, lookups []*podLookup) (map[source]sample, error) {
	namespaces := map[string]labels.Set{}
	if err := each(ctx, state, kinds.Namespaces, func(n *corev1.Namespace) { namespaces[n.Name] = n.Labels }); err != nil {
		return nil, err
	}
	samples := map[source]sample{}
	err := each(ctx, state, kinds.Pods, func(pod *corev1.Pod) {
		owner, builtIn, owned := ownerOf(pod)
		// A namespace that is newer than the listing has at least this label.
		namespace := labels.Merge(namespaces[pod.Namespace], labels.Set{corev1.LabelMetadataName: pod.Namespace})
		for _, l := range lookups {
			if !owned || !l.applies(namespace, pod.Labels) {
				continue
			}
			key := source{l, owner, builtIn}
			s := samples[key]
			s.count++
			if name := pod.Namespace + "/" + pod.Name; s.name == "" || name < s.name {
				s.name, s.program = name, programOf(pod)
			}
			samples[key] = s
		}
	})
	return samples, err
}

// ownerOf returns the kind that a Pod was created for. A mirror Pod has none, since no lookup judges it.
func ownerOf(pod *corev1.Pod) (owner schema.GroupKind, builtIn, owned bool) {
	if _, isMirror := pod.Annotations[corev1.MirrorPodAnnotationKey]; isMirror || len(pod.OwnerReferences) == 0 {
		return owner, false, false
	}
	// Some operators don't mark their reference as the controller. Kubernetes' own controllers always do.
	reference, controls := pod.OwnerReferences[0], false
	if controller := metav1.GetControllerOf(pod); controller != nil {
		reference, controls = *controller, true
	}
	owner = schema.FromAPIVersionAndKind(reference.APIVersion, reference.Kind).GroupKind()
	kind, _ := workload.Find(owner)
	return owner, controls && kind.Creates == "Pod", true
}

func programOf(pod *corev1.Pod) string {
	for _, entry := range pod.ManagedFields {
		if entry.Subresource == "" {
			return entry.Manager
		}
	}
	return ""
}

// propagation is how long an API server may go on using a policy's earlier version.
const propagation = 3 * time.Second

var denial = regexp.MustCompile(`ValidatingAdmissionPolicy '([^']+)' with binding '[^']+' denied request: (.*)`)

// serversOwn starts the reasons that the API server gives itself, for a missing param or an expression that failed. An exempt user can get those too.
var serversOwn = regexp.MustCompile(`^\[?(failed to configure |failed messageExpression: |expression '|compilation (error|failed)|validation failed due to )`)

// readRefusals returns, for each built-in controller that a lookup has refused although it names it as exempt,
// one of the objects that the controller was working for. An exempt user never reaches the lookup's own messages.
func readRefusals(ctx context.Context, state cluster.State, lookups []*podLookup) (map[source]string, error) {
	refused := map[source]string{}
	err := each(ctx, state, kinds.V1("", "Event"), func(event *corev1.Event) {
		about, parts := event.InvolvedObject, denial.FindStringSubmatch(event.Message)
		kind, builtIn := workload.Find(about.GroupVersionKind().GroupKind())
		if !builtIn || parts == nil || serversOwn.MatchString(parts[2]) {
			return
		}
		for _, l := range lookups {
			// An earlier version of the policy may have had other exemptions.
			if l.Name == parts[1] && slices.Contains(l.exempt, kind.Username()) && event.LastTimestamp.After(l.lastWritten().Add(propagation)) {
				refused[source{l, kind.GroupKind(), true}] = about.Namespace + "/" + about.Name
			}
		}
	})
	return refused, err
}
