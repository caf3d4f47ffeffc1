package oncall

import (
	"fmt"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/vapmirror/vapmirror/api/v1alpha1"
)

// renewalSlack allows for a lease that is rounded to whole seconds, and for the write that renews it.
const renewalSlack = 2 * time.Second

// correctIfOutdated replaces the cause, and a state that claims too much, if the mirror's status is out of date. When a
// controller stops, the last status that it wrote stays, and may still say Confirmed.
func (s surroundings) correctIfOutdated(m *v1alpha1.InventoryMirror, status *Status) {
	var reason, cause string
	confirmed := status.State == v1alpha1.StateConfirmed
	// A mirror that can't publish keeps its old narrowsAt, although its controller is at work.
	ended := status.NarrowsAt != nil && !s.now.Before(status.NarrowsAt.Time) && !isUnpublished(m)
	waits := m.Status.WaitsUntil != nil && s.now.Before(m.Status.WaitsUntil.Add(m.Spec.PollTimeout()))
	switch {
	case s.absence != "":
		reason, cause = reasonControllerAbsent, s.absence+", so the status is out of date"
	case ended:
		reason, cause = reasonControllerAbsent, fmt.Sprintf("the lease has ended and the status still says %s, so no controller seems to be at work", m.Status.State)
	case m.Status.State == "":
		reason, cause = reasonNotObserved, "no controller has reported on this mirror yet"
	case m.Status.ObservedGeneration < m.Generation && status.State != v1alpha1.StatePending:
		reason, cause = reasonNotObserved, "no poll has finished since the spec was last edited, so the status may be out of date"
	case confirmed && !waits && status.NarrowsAt != nil && status.NarrowsAt.Sub(s.now) < m.Spec.MaxStaleness.Duration/5-renewalSlack:
		// The controller stores any newer confirmation once a fifth of the lease is left.
		reason, cause = reasonRenewalOverdue, "the lease should have been renewed by now: the controller has stopped, a poll hangs, or a cache serves an old copy"
	default:
		return
	}
	if ready := condition(m, v1alpha1.ConditionReady); ready.Status == metav1.ConditionFalse {
		status.Warnings = append(status.Warnings, "last reported: "+ready.Reason+": "+ready.Message)
	}
	status.Reason, status.Cause = reason, cause
	if ended {
		status.State = v1alpha1.StateNarrowed
	} else if confirmed {
		status.State = StateUnknown
	}
}
