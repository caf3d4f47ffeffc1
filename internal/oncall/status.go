package oncall

import (
	"cmp"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/vapmirror/vapmirror/api/v1alpha1"
)

// The states that a survey adds to those of the controller.
const (
	// StateUnknown stands for a Confirmed that can't be believed, because the status is or may be out of date.
	StateUnknown v1alpha1.MirrorState = "Unknown"
	// StateMissing is that of a mirror which a binding names and which doesn't exist.
	StateMissing v1alpha1.MirrorState = "Missing"
)

// The reasons that a survey adds to those of the Ready condition.
const (
	reasonControllerAbsent = "ControllerAbsent"
	reasonControllerUnseen = "ControllerUnseen"
	reasonListUnseen       = "ListUnseen"
	reasonHeadMissing      = "HeadMissing"
	reasonHeadDeleted      = "HeadDeleted"
	reasonRenewalOverdue   = "RenewalOverdue"
	reasonNotObserved      = "NotObserved"
	reasonNoMirror         = "NoMirror"
)

// The reasons in the controller's conditions on which a survey's advice depends.
const (
	reasonPublishFailed     = "PublishFailed"
	reasonNoBinding         = "NoBinding"
	reasonTimerFails        = "TimerFails"
	reasonRenderAgain       = "RenderAgain"
	reasonTooLong           = "TooLong"
	reasonCheckpointLost    = "CheckpointLost"
	reasonLeaseOutlastsWait = "LeaseOutlastsWait"
	reasonLeaseEndsFirst    = "LeaseEndsFirst"
)

// Status is what someone on call needs to know of one mirror.
type Status struct {
	Name string `json:"name"`
	// Healthy says that the list is confirmed, published, current and enforced, and that no freeze is known to be coming.
	Healthy bool                 `json:"healthy"`
	State   v1alpha1.MirrorState `json:"state"`
	// ReportedState is the mirror's own status.state, where that differs.
	ReportedState v1alpha1.MirrorState `json:"reportedState,omitempty"`
	Reason        string               `json:"reason"`
	Cause         string               `json:"cause"`

	List    v1alpha1.ListKind `json:"list,omitempty"`
	Match   v1alpha1.Match    `json:"match,omitempty"`
	Entries int32             `json:"entries"`
	Keep    []string          `json:"keep,omitempty"`

	// NarrowsAt is the end of the published lease. It is in the past if the controller hasn't noticed that end.
	NarrowsAt   *metav1.Time `json:"narrowsAt,omitempty"`
	SecondsLeft int64        `json:"secondsLeft"`
	// Freeze says what is refused, while the list is narrowed.
	Freeze     string         `json:"freeze,omitempty"`
	FailClosed bool           `json:"failClosed"`
	Held       *v1alpha1.Held `json:"held,omitempty"`
	// Rules is nil if the user may not list policies.
	Rules []Dependent `json:"rules"`

	// Override and Exceptions are those of the spec that haven't ended. Warnings says if they have no effect.
	Override   *v1alpha1.Override   `json:"override,omitempty"`
	Exceptions []v1alpha1.Exception `json:"exceptions,omitempty"`
	// LastAction is the latest record of a poll, an approval, an override or an exception.
	LastAction string   `json:"lastAction,omitempty"`
	Warnings   []string `json:"warnings,omitempty"`
	Next       []Step   `json:"next,omitempty"`
}

// surroundings is what a mirror's health depends on besides the mirror itself: the time, whether a controller runs, and
// what policies read.
type surroundings struct {
	now time.Time
	// absence says since when no replica of the controller has been the leader. It is empty if one is.
	absence string
	// leaseErr is the failure to read the leader's Lease, after which it isn't known whether there is a leader.
	leaseErr error
	// rules is nil if the user may not list policies.
	rules []Dependent
	// head is nil if the list has none, or if headErr kept it from being read.
	head    *head
	headErr error

	operatorNamespace string
	commands          Commands
}

// condition returns the mirror's condition of that type, or the zero value if it has none.
func condition(m *v1alpha1.InventoryMirror, conditionType string) metav1.Condition {
	return *cmp.Or(meta.FindStatusCondition(m.Status.Conditions, conditionType), &metav1.Condition{})
}

// isUnpublished reports whether the controller fails to write the mirror's list. The state alone doesn't tell: a status
// that an earlier release stored says Confirmed all the same.
func isUnpublished(m *v1alpha1.InventoryMirror) bool {
	return m.Status.State == v1alpha1.StateUnpublished || condition(m, v1alpha1.ConditionReady).Reason == reasonPublishFailed
}

// isReadElsewhere reports whether a mirror has no binding but writes a ConfigMap. That may be intended, since another
// policy engine can read the ConfigMap.
func isReadElsewhere(m *v1alpha1.InventoryMirror) bool {
	return m.Spec.ConfigMap != nil && condition(m, v1alpha1.ConditionFailClosed).Reason == reasonNoBinding
}

func (s surroundings) assess(m *v1alpha1.InventoryMirror) Status {
	ready, failClosed := condition(m, v1alpha1.ConditionReady), condition(m, v1alpha1.ConditionFailClosed)
	status := Status{
		Name: m.Name, State: cmp.Or(m.Status.State, v1alpha1.StatePending), Reason: ready.Reason, Cause: ready.Message,
		List: m.Spec.List.OrDefault(), Match: m.Spec.Match.OrDefault(), Entries: m.Status.Entries,
		NarrowsAt: m.Status.NarrowsAt, Held: m.Status.Held, LastAction: lastAction(m), Rules: s.rules,
		FailClosed: failClosed.Status == metav1.ConditionTrue && !isUnpublished(m),
	}
	if m.Status.Checkpoint != nil {
		status.Keep = m.Status.Checkpoint.Kept
	}
	if isUnpublished(m) && (status.State == v1alpha1.StateConfirmed || status.State == v1alpha1.StateOverridden) {
		status.State = v1alpha1.StateUnpublished
	}
	if narrowed := condition(m, v1alpha1.ConditionNarrowed); narrowed.Status == metav1.ConditionTrue {
		status.Freeze = narrowed.Message
	}
	s.correctByHead(m, &status)
	if status.NarrowsAt != nil {
		status.SecondsLeft = int64(max(0, status.NarrowsAt.Sub(s.now)).Seconds())
		if status.Freeze == "" && !s.now.Before(status.NarrowsAt.Time) {
			status.Freeze = "the lease ended at " + Timestamp(status.NarrowsAt.Time) + "; rendered rules refuse every key outside keep"
		}
	}
	s.correctIfOutdated(m, &status)
	status.Healthy = status.State == v1alpha1.StateConfirmed && ready.Status == metav1.ConditionTrue &&
		(status.FailClosed || isReadElsewhere(m)) && !waitsPastLease(m) && !isOutgrown(m) && len(leftBehind(m, s.rules)) == 0
	if status.Healthy && s.leaseErr != nil {
		status.Healthy, status.State = false, StateUnknown
		status.Reason, status.Cause = reasonControllerUnseen, "the status is good, but it can't be told whether a controller still leads: "+s.leaseErr.Error()
	}
	if status.Healthy && s.readsHead() && s.headErr != nil {
		status.Healthy, status.State = false, StateUnknown
		status.Reason, status.Cause = reasonListUnseen, "the status is good, but the list's head, which rendered rules enforce, can't be read: "+s.headErr.Error()
	}
	if status.State != m.Status.State {
		status.ReportedState = m.Status.State
	}
	s.addOverrides(m, &status)
	status.Warnings = append(status.Warnings, s.warnings(m)...)
	status.Next = append(s.nextSteps(m, &status), status.Next...)
	return status
}

func (s surroundings) warnings(m *v1alpha1.InventoryMirror) (all []string) {
	if failClosed := condition(m, v1alpha1.ConditionFailClosed); failClosed.Type != "" && failClosed.Status != metav1.ConditionTrue {
		all = append(all, "not fail-closed: "+failClosed.Message)
	} else if isUnpublished(m) {
		all = append(all, "not fail-closed: the list can't be written, so policies read an older one or none")
	}
	for _, conditionType := range []string{v1alpha1.ConditionWaiting, v1alpha1.ConditionUnwatched, v1alpha1.ConditionOutgrown, v1alpha1.ConditionClockSkewed} {
		if found := condition(m, conditionType); found.Status == metav1.ConditionTrue {
			all = append(all, conditionType+": "+found.Message)
		}
	}
	for _, d := range s.rules {
		if d.Reads == FormPacked && condition(m, v1alpha1.ConditionFailClosed).Reason != reasonRenderAgain {
			all = append(all, "the policy "+d.Policy+" reads the packed shards of an earlier release, which get no change to the list and no new lease")
		}
	}
	return all
}

// lastAction returns the latest of the records. Each starts with its time in UTC, so the latest sorts last.
func lastAction(m *v1alpha1.InventoryMirror) string {
	return max(m.Annotations[v1alpha1.LastPollAnnotation], m.Annotations[v1alpha1.LastApprovalAnnotation],
		m.Annotations[v1alpha1.LastOverrideAnnotation], m.Annotations[v1alpha1.LastExceptionAnnotation])
}

func missing(name string, dependents []Dependent) Status {
	return Status{
		Name: name, State: StateMissing, Reason: reasonNoMirror, Rules: dependents,
		Cause: "a binding names this list and there is no such mirror, so nothing publishes it or renews its lease",
		Next:  []Step{{Advice: "Apply the mirror, or delete the rules that name it."}},
	}
}
