package rule

import (
	"reflect"
	"slices"
	"strings"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes/scheme"

	"github.com/vapmirror/vapmirror/api/v1alpha1"
	"github.com/vapmirror/vapmirror/internal/input/kinds"
	"github.com/vapmirror/vapmirror/internal/input/workload"
	"github.com/vapmirror/vapmirror/internal/rule/typecheck"
)

// templateTypes gives the type checker the real types of podSpec and podMetadata, since their expressions have the type
// dyn.
var templateTypes = map[string]reflect.Type{"podSpec": reflect.TypeFor[corev1.PodSpec](), "podMetadata": reflect.TypeFor[metav1.ObjectMeta]()}

// wellKnownKind lets the type checker accept the fields that Argo's Rollout and OpenShift's DeploymentConfig have and a
// Deployment lacks, or has with another type.
type wellKnownKind struct {
	Spec   wellKnownSpec `json:"spec"`
	Status any           `json:"status"`
}

type wellKnownSpec struct {
	Analysis              any `json:"analysis"`
	ProgressDeadlineAbort any `json:"progressDeadlineAbort"`
	RestartAt             any `json:"restartAt"`
	RollbackWindow        any `json:"rollbackWindow"`
	Selector              any `json:"selector"`
	Strategy              any `json:"strategy"`
	Test                  any `json:"test"`
	Triggers              any `json:"triggers"`
	WorkloadRef           any `json:"workloadRef"`
}

// subject says what the rule's expressions are evaluated on.
func (r *Rule) subject() (subject typecheck.Subject) {
	subject.ExtendsPodSpec = slices.ContainsFunc(r.CustomKinds(), func(kind v1alpha1.WorkloadKind) bool { return !slices.Contains(workload.WellKnown, kind) })
	for _, rule := range r.resourceRules() {
		for _, resource := range rule.Resources {
			subject.Kinds = append(subject.Kinds, r.goTypes(rule.Rule, resource)...)
		}
	}
	return subject
}

// wholeObject are the subresources whose request holds the object itself, and not one such as a Scale.
var wholeObject = []string{"", "approval", "ephemeralcontainers", "finalize", "resize", "status"}

// goTypes returns the Go types that the object may have in a request for one of a rule's resources. The resource need not
// exist in every group that the rule lists: the groups apps and batch with the resources deployments and jobs make four
// pairs, of which only two are kinds.
func (r *Rule) goTypes(rule admissionv1.Rule, resource string) (found []reflect.Type) {
	plural, subresource, _ := strings.Cut(resource, "/")
	isNamed := func(kind v1alpha1.WorkloadKind) bool {
		return slices.Contains(rule.APIGroups, kind.Group) && kind.Resource == plural
	}
	if r.Spec.Match.Workloads && slices.ContainsFunc(workload.WellKnown, isNamed) {
		return []reflect.Type{reflect.TypeFor[wellKnownKind]()}
	}
	anyVersion := slices.Contains(rule.APIVersions, "*")
	for gvk, goType := range scheme.Scheme.AllKnownTypes() {
		if !slices.Contains(rule.APIGroups, gvk.Group) || !anyVersion && !slices.Contains(rule.APIVersions, gvk.Version) {
			continue
		}
		if builtin, _, known := kinds.History(gvk); known && (plural == builtin.Plural || plural == "*") {
			found = append(found, goType)
		}
	}
	mayBeCustom := slices.ContainsFunc(rule.APIGroups, func(group string) bool { return !scheme.Scheme.IsGroupRegistered(group) })
	if len(found) == 0 || mayBeCustom || !slices.Contains(wholeObject, subresource) {
		return []reflect.Type{reflect.TypeFor[metav1.PartialObjectMetadata]()}
	}
	return found
}
