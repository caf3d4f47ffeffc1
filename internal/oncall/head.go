package oncall

import (
	"context"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/vapmirror/vapmirror/api/v1alpha1"
	"github.com/vapmirror/vapmirror/internal/list"
	"github.com/vapmirror/vapmirror/internal/list/param"
)

// head is the state of a list as rendered rules see it. Unlike a mirror's status, it is true even when no controller runs.
type head struct {
	*list.Spec
	deletedAt *metav1.Time
}

// heads returns the heads of all lists, by their mirrors' names.
func (c *Client) heads(ctx context.Context) (map[string][]*corev1.ConfigMap, error) {
	objects, err := c.params(ctx, v1alpha1.HeadLabel)
	heads := map[string][]*corev1.ConfigMap{}
	for _, object := range objects {
		mirror, _, _ := param.Of(object)
		heads[mirror] = append(heads[mirror], object)
	}
	return heads, err
}

// strictest returns the head that freezes first, or nil if there is none. A list has two while one replaces the other, and both must admit.
func strictest(objects []*corev1.ConfigMap) (first *head, err error) {
	for _, object := range objects {
		spec, err := param.ReadHead(object)
		if err != nil {
			return nil, err
		}
		if first == nil || !first.Narrowed && (spec.Narrowed || spec.ValidUntil.Before(&first.ValidUntil)) {
			first = &head{spec, object.DeletionTimestamp}
		}
	}
	return first, nil
}

// timerSlack is how long after a lease's end Kubernetes may take to delete the head, before its timer counts as broken.
const timerSlack = 10 * time.Second

// readsHead reports whether any policy reads the mirror's head, or might.
func (s surroundings) readsHead() bool {
	return s.rules == nil || slices.ContainsFunc(s.rules, func(d Dependent) bool { return d.Reads == FormShards })
}

// correctByHead replaces what a mirror's status says of the lease with what rendered rules enforce.
func (s surroundings) correctByHead(m *v1alpha1.InventoryMirror, status *Status) {
	const refusal = "; rendered rules refuse every key outside keep"
	switch h := s.head; {
	case !s.readsHead() || s.headErr != nil:
	case h == nil && s.leaseErr != nil: // With no sign of a controller either, this may be the wrong namespace.
	case h == nil && !isDeleted(m):
		status.NarrowsAt, status.Freeze = nil, "the list has no head in "+s.operatorNamespace+"; under Deny, rendered rules refuse all that they match, even replacement Pods"
		status.freezeFor(reasonHeadMissing, "the list's head is missing")
	case h == nil:
	case !h.Narrowed:
		status.NarrowsAt, status.Freeze = &h.ValidUntil, ""
		if status.State == v1alpha1.StateNarrowed && s.now.Before(h.ValidUntil.Time) {
			status.State, status.Reason, status.Cause = StateUnknown, reasonNotObserved, "the list's head has a lease that the status doesn't show yet"
		}
		if s.now.Sub(h.ValidUntil.Time) > timerSlack {
			status.FailClosed = false
			status.Warnings = append(status.Warnings, "not fail-closed: the lease has ended and Kubernetes has not deleted the list's head, "+
				"so the freeze rests on time stamps, which an update can leave out")
			if condition(m, v1alpha1.ConditionFailClosed).Reason != reasonTimerFails { // That has the same next step.
				status.Next = append(status.Next, mendTimers)
			}
		}
	case status.State == v1alpha1.StateNarrowed:
	case h.deletedAt != nil && s.now.Before(h.ValidUntil.Time):
		status.NarrowsAt, status.Freeze = nil, "the list's head was deleted at "+Timestamp(h.deletedAt.Time)+", before its lease ended"+refusal
		status.freezeFor(reasonHeadDeleted, "the list's head or its timer was deleted, and it has no successor yet")
	case h.deletedAt != nil:
		status.NarrowsAt = &h.ValidUntil
		status.Freeze = fmt.Sprintf("the lease ended at %s, and Kubernetes has deleted the list's head%s", Timestamp(h.ValidUntil.Time), refusal)
	default:
		status.NarrowsAt, status.Freeze = nil, "the list's head is narrowed"+refusal
		status.freezeFor(reasonNotObserved, "the status doesn't show the freeze yet")
	}
}

// freezeFor marks a list as frozen although the mirror's status may not say so. A fault that the status does name stays the cause.
func (s *Status) freezeFor(reason, cause string) {
	if s.State == v1alpha1.StateConfirmed {
		s.Reason, s.Cause = reason, cause
	}
	if s.State != v1alpha1.StatePending && s.State != v1alpha1.StateUnpublished {
		s.State = v1alpha1.StateNarrowed
	}
}
