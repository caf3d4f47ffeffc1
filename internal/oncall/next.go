package oncall

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/vapmirror/vapmirror/api/v1alpha1"
	"github.com/vapmirror/vapmirror/internal/inventory/pollerr"
)

// Step is one thing to do.
type Step struct {
	Advice string `json:"advice"`
	// Command can be pasted into a shell, once the user has replaced any placeholder in capitals.
	Command string `json:"command,omitempty"`
}

// nextSteps returns what to do about a mirror: first what mends the cause, and then what buys time until it is mended.
func (s surroundings) nextSteps(m *v1alpha1.InventoryMirror, status *Status) (steps []Step) {
	if status.Reason != string(v1alpha1.StateConfirmed) || waitsPastLease(m) {
		steps = append(steps, s.remedy(m, status))
	}
	if !isUnpublished(m) { // Otherwise an override or an exception couldn't be written either.
		steps = append(steps, s.stopgaps(m, status)...)
	}
	behind := leftBehind(m, s.rules)
	for _, d := range behind {
		steps = append(steps, s.renderAgain(d))
	}
	if isOutgrown(m) && s.rules == nil {
		steps = append(steps, Step{Advice: "Render the rules that read the " + string(status.List) + " again, and apply them. They then read a list of any length."})
	}
	switch failClosed := condition(m, v1alpha1.ConditionFailClosed); {
	case failClosed.Status != metav1.ConditionFalse, failClosed.Reason == reasonPublishFailed, isReadElsewhere(m):
	case failClosed.Reason == reasonNoBinding:
		steps = append(steps, Step{Advice: "Nothing enforces this list. Apply the rule that looks keys up in it, or delete the mirror."})
	case failClosed.Reason == reasonTimerFails:
		steps = append(steps, mendTimers)
	case failClosed.Reason != reasonRenderAgain:
		steps = append(steps, Step{"Mend the binding or the rule. This gives the fix:", s.commands.Lint()})
	case len(behind) == 0:
		steps = append(steps, Step{Advice: "Render the rules again, as the warning says."})
	}
	if status.Override != nil && status.State == v1alpha1.StateConfirmed && m.Status.WaitsUntil == nil {
		steps = append(steps, Step{"The inventory answers. If the override has done its job, end it:", s.commands.Own("override", m.Name, "--end")})
	}
	return steps
}

var mendTimers = Step{Advice: "Have the cluster's administrator see that kube-controller-manager runs, with its Job, TTL-after-finished and " +
	"garbage collector controllers, and that nothing refuses the Jobs in the controller's namespace."}

// renderAgain returns what to do about a policy that reads a form of the list which is not kept current.
func (s surroundings) renderAgain(d Dependent) Step {
	if d.Rule == "" {
		return Step{Advice: "Replace the policy " + d.Policy + " with a rendered rule, which reads a list of any length, or shorten the list."}
	}
	advice := "Render the rule " + d.Rule + " again and apply it"
	switch {
	case d.Reads != FormPacked:
		return Step{Advice: advice + ". It then reads a list of any length."}
	case d.FreezesAt == nil:
		advice += " before the lease of its packed shards ends"
	case s.now.Before(d.FreezesAt.Time):
		advice += " before " + Moment(d.FreezesAt.Time, s.now) + ", when its packed shards freeze"
	default:
		advice += " at once: its packed shards froze at " + Moment(d.FreezesAt.Time, s.now)
	}
	return Step{advice + ". Then delete the earlier policy and its bindings:",
		s.commands.Kubectl(append([]string{"delete", "validatingadmissionpolicy/" + d.Policy}, prefixed("validatingadmissionpolicybinding/", d.bindings)...)...)}
}

func prefixed(prefix string, names []string) (words []string) {
	for _, name := range names {
		words = append(words, prefix+name)
	}
	return words
}

func (s surroundings) remedy(m *v1alpha1.InventoryMirror, status *Status) Step {
	poll, waiting := s.commands.Own("poll", m.Name, "--wait"), condition(m, v1alpha1.ConditionWaiting)
	reason := status.Reason
	switch {
	case reason == reasonControllerAbsent:
		return Step{"Bring the controller back. Look at its Pods:", s.commands.Kubectl("get", "pods", "-n", s.operatorNamespace)}
	case reason == reasonControllerUnseen, reason == reasonListUnseen:
		return Step{Advice: "Ask for the Role vapmirror-explainer, or give --operator-namespace if the controller is not in " + s.operatorNamespace + "."}
	case reason == reasonHeadMissing, reason == reasonHeadDeleted:
		return Step{"The controller writes a new head at once. If this lasts, see that it is of this release, and read its log:",
			s.commands.Kubectl("logs", "deployment/vapmirror-controller", "-n", s.operatorNamespace)}
	case m.Spec.Suspend:
		return Step{"Have an editor of the mirror resume polling:", s.commands.Kubectl("patch", "inventorymirror", m.Name, "--type=merge", "-p", `{"spec":{"suspend":false}}`)}
	case reason == reasonNotObserved, reason == reasonRenewalOverdue, status.State == v1alpha1.StatePending:
		return Step{"See whether the controller and the inventory answer:", poll}
	case isUnpublished(m):
		return Step{Advice: "Remove what stops the write, which the cause names. The controller keeps trying; until then a withdrawal may not be enforced."}
	case status.Held != nil && (reason == "GrowthHeld" || reason == "ShrinkHeld"):
		return Step{"Mend the source or, if the held changes are right, approve them:", s.commands.Own("approve", m.Name, "--revision", status.Held.Revision)}
	case reason == string(pollerr.InvalidSpec):
		return Step{"Have an editor of the mirror mend the field that the cause names, unless it names a value of the chart:", s.commands.Kubectl("edit", "inventorymirror", m.Name)}
	case waiting.Status == metav1.ConditionTrue && waiting.Reason == reasonLeaseOutlastsWait:
		return Step{Advice: "Wait. The inventory has asked for a pause, and the lease outlasts it."}
	case waiting.Status == metav1.ConditionTrue:
		return Step{"The inventory has asked for a pause that the lease won't outlast. If its limit has been lifted, ask it at once:", poll}
	default:
		return Step{adviceOn(pollerr.Reason(reason)) + ", and then poll:", poll}
	}
}

func adviceOn(reason pollerr.Reason) string {
	switch reason {
	case pollerr.SecretUnavailable:
		return "Mend the Secret in the controller's namespace, as the cause says"
	case pollerr.AuthFailed:
		return "Mend the Secret, or the trust in the controller's identity, that the token service refuses"
	case pollerr.TokenUnavailable:
		return "Check the token service and the network between it and the controller"
	case pollerr.FileMissing:
		return "Push an artifact that holds the file, or mend source.oci"
	case pollerr.Unreachable, pollerr.Timeout, pollerr.BadStatus:
		return "Check the inventory, its credentials and the network between it and the controller"
	case pollerr.OutOfDate:
		return "Check the inventory behind the cache"
	case pollerr.Malformed, pollerr.Incomplete, pollerr.SelectionFailed, pollerr.TooFewEntries:
		return "Compare what the inventory returns with the mirror's source and select"
	case pollerr.TooLarge, pollerr.OutOfMemory:
		return "Raise the limit that the cause names, or shorten the list"
	case pollerr.Forbidden:
		return "Grant the controller the right that the cause names"
	case pollerr.NotServed:
		return "Install the kind that the cause names, or mend source.kubernetes"
	default:
		return "Mend what the cause names"
	}
}

func (s surroundings) stopgaps(m *v1alpha1.InventoryMirror, status *Status) (steps []Step) {
	frozen := status.State == v1alpha1.StateNarrowed
	restorable := m.Status.LastConfirmedAt != nil && condition(m, v1alpha1.ConditionNarrowed).Reason != reasonCheckpointLost
	override := s.commands.Own("override", m.Name, "--for", "2h", "--reason", "WHY")
	switch {
	case m.Spec.Override == nil && status.Reason == reasonControllerAbsent && !frozen && condition(m, v1alpha1.ConditionOverridden).Status == metav1.ConditionTrue:
		steps = append(steps, Step{"An override was taken out of the mirror, and is still in force. To end it:", s.commands.Own("override", m.Name, "--end")})
	case status.State == v1alpha1.StateOverridden:
		steps = append(steps, Step{"If that will take longer than the override lasts, renew it:", override})
	case status.Override != nil || !restorable:
	case frozen:
		steps = append(steps, Step{"To lift the freeze for everyone meanwhile, trust the last confirmed list:", override})
	case waitsPastLease(m), status.Reason == reasonControllerAbsent, status.State == v1alpha1.StateStale && condition(m, v1alpha1.ConditionWaiting).Reason != reasonLeaseOutlastsWait:
		steps = append(steps, Step{"If that will take longer than the time left, keep the last confirmed list in force:", override})
	}
	if frozen && !isDeleted(m) {
		steps = append(steps, Step{"For one urgent rollout:",
			s.commands.Own("except", "KIND/NAME", "-n", "NAMESPACE", "--mirror", m.Name, "--key", "KEY", "--for", "1h", "--reason", "WHY")})
	}
	if status.Reason == reasonControllerAbsent && len(steps) > 0 {
		steps = append(steps, Step{Advice: "While no controller runs, only the break-glass group can do that. It has the role " + BreakGlassRole + "."})
	}
	return steps
}

// waitsPastLease reports whether the inventory has asked for a pause that ends after the lease does. That can be true
// of a Confirmed mirror too, since a good answer may use up the inventory's rate limit.
func waitsPastLease(m *v1alpha1.InventoryMirror) bool {
	return condition(m, v1alpha1.ConditionWaiting).Reason == reasonLeaseEndsFirst
}

// isDeleted reports whether the action Delete has removed the list, and with it the place for exceptions.
func isDeleted(m *v1alpha1.InventoryMirror) bool {
	return m.Spec.OnUnconfirmed.Action == v1alpha1.ActionDelete && m.Status.State == v1alpha1.StateNarrowed && m.Status.LastConfirmedAt != nil
}
