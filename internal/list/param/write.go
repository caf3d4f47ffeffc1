package param

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/vapmirror/vapmirror/api/v1alpha1"
	"github.com/vapmirror/vapmirror/internal/list"
	"github.com/vapmirror/vapmirror/internal/list/pattern"
)

// StateAnnotations are all the annotations that change with a list's state. A writer removes those that the wanted
// object lacks.
var StateAnnotations = []string{
	v1alpha1.ValidUntilAnnotation, v1alpha1.ConfirmedAtAnnotation, v1alpha1.NarrowedAnnotation, v1alpha1.KeepAnnotation,
	v1alpha1.ExceptionsAnnotation, v1alpha1.NotAfterAnnotation, v1alpha1.KeepEndsAnnotation,
}

// Publication is a mirror's list, to be written in the operator's namespace.
type Publication struct {
	Mirror, Namespace string
	Kind              v1alpha1.ListKind
	Spec              *list.Spec
}

// TimerEnd returns when Kubernetes must delete the list's head, which is when its lease ends. A frozen list has a timer
// only until its first exception ends, so that the head can show that none has.
func TimerEnd(spec *list.Spec) (end time.Time, hasTimer bool) {
	if !spec.Narrowed {
		return spec.ValidUntil.Time, true
	}
	for _, exception := range spec.Exceptions {
		if !hasTimer || exception.Until.Time.Before(end) {
			end, hasTimer = exception.Until.Time, true
		}
	}
	return end, hasTimer
}

// Head returns the list's head, with no name and no owner.
func (p Publication) Head() *corev1.ConfigMap {
	head := p.configMap(RoleHead, Content{Kind: p.Kind, Match: p.Spec.Match}.identity())
	p.writeLease(head.Annotations)
	if end, hasTimer := TimerEnd(p.Spec); hasTimer {
		head.Annotations[v1alpha1.NotAfterAnnotation] = timestamp(end)
	}
	if p.keepEnds() {
		head.Annotations[v1alpha1.KeepEndsAnnotation] = "true"
	}
	return head
}

// Shard returns one of the list's shards, with no name. It shares its data with the content, which may hold more than
// a narrowed Spec does. A renewal changes a shard only if the lease comes to outlast one of its entries.
func (p Publication) Shard(content Shard) *corev1.ConfigMap {
	shard := p.configMap(RoleShard, content.Data)
	shard.GenerateName += content.Data[indexKey] + "-"
	shard.Immutable = new(true)
	if p.Spec.Narrowed { // Then each shard refuses by itself, and names the freeze as the cause.
		p.writeLease(shard.Annotations)
	}
	if end, hasTimer := TimerEnd(p.Spec); hasTimer {
		if i, _ := slices.BinarySearchFunc(content.ends, end, time.Time.Compare); i < len(content.ends) {
			shard.Annotations[v1alpha1.NotAfterAnnotation] = timestamp(content.ends[i])
		}
	}
	return shard
}

// Objects returns the list's shards and then its head, named for a caller that has no API server to name them.
func (p Publication) Objects() ([]*corev1.ConfigMap, error) {
	_, contents, err := Content{p.Kind, p.Spec.Match, p.Spec.Entries}.Divide(Layout{})
	if err != nil {
		return nil, err
	}
	var objects []*corev1.ConfigMap
	for _, content := range contents {
		objects = append(objects, p.Shard(content))
	}
	objects = append(objects, p.Head())
	for _, object := range objects {
		object.Name, object.GenerateName = fmt.Sprintf("%s%08x", object.GenerateName, hash(p.Mirror)), ""
	}
	return objects, nil
}

func (p Publication) configMap(role Role, data map[string]string) *corev1.ConfigMap {
	object := &corev1.ConfigMap{TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: "ConfigMap"}, ObjectMeta: role.Metadata(p.Mirror, p.Namespace), Data: data}
	var lines []string
	for _, e := range p.Spec.Exceptions {
		// Rendered policies read the fields by their position.
		lines = append(lines, joinEscaped([]string{e.Key, e.Group, e.Kind, e.Namespace, e.Name, timestamp(e.Until.Time), e.By, e.Reason}, "\t"))
	}
	if len(lines) > 0 {
		object.Annotations[v1alpha1.ExceptionsAnnotation] = strings.Join(lines, "\n")
	}
	return object
}

func (p Publication) writeLease(annotations map[string]string) {
	annotations[v1alpha1.ValidUntilAnnotation] = timestamp(p.Spec.ValidUntil.Time)
	if p.Spec.ConfirmedAt != nil {
		annotations[v1alpha1.ConfirmedAtAnnotation] = timestamp(p.Spec.ConfirmedAt.Time)
	}
	if p.Spec.Narrowed {
		annotations[v1alpha1.NarrowedAnnotation] = "true"
	}
	if len(p.Spec.Keep) > 0 {
		annotations[v1alpha1.KeepAnnotation] = joinEscaped(slices.Sorted(maps.Keys(p.Spec.Keep)), "\n")
	}
}

// keepEnds is never true of a Denylist, whose entries deny an update until the controller has removed them.
func (p Publication) keepEnds() bool {
	if p.Kind == v1alpha1.KindDenylist || len(p.Spec.Keep) == 0 {
		return false
	}
	for entry, attributes := range p.Spec.Entries {
		if _, ends := pattern.Expiry(attributes); !ends {
			continue
		}
		for kept := range p.Spec.Keep {
			if pattern.Overlap(p.Spec.Match, kept, entry) {
				return true
			}
		}
	}
	return false
}

func joinEscaped(texts []string, separator string) string {
	for i, text := range texts {
		texts[i] = escaper.Replace(text)
	}
	return strings.Join(texts, separator)
}

func timestamp(t time.Time) string { return t.UTC().Format(time.RFC3339) }
