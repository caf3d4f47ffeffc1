package oncall

import (
	"fmt"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/vapmirror/vapmirror/api/v1alpha1"
)

// addOverrides adds the override and the exceptions in force, which admit more than the inventory has confirmed.
func (s surroundings) addOverrides(m *v1alpha1.InventoryMirror, status *Status) {
	if override := m.Spec.Override; override != nil && s.now.Before(override.Until.Time) {
		status.Override = override
		if overridden := condition(m, v1alpha1.ConditionOverridden); overridden.Status != metav1.ConditionTrue || isUnpublished(m) {
			status.Warnings = append(status.Warnings, "the override may have no effect: "+whyNotOverridden(overridden))
		}
	}
	status.Exceptions = inForce(m.Spec.Exceptions, s.now)
	published := int(m.Status.Exceptions)
	if s.head != nil {
		published = 0
		for _, e := range inForce(s.head.Exceptions, s.now) {
			if slices.ContainsFunc(status.Exceptions, func(own v1alpha1.Exception) bool { return isPublishedAs(m.Spec.Match, own, e) }) {
				published++
			} else {
				status.Warnings = append(status.Warnings, "the list still holds an exception that the mirror doesn't: "+describeException(e)+" until "+Moment(e.Until.Time, s.now))
			}
		}
	}
	if published < len(status.Exceptions) {
		status.Warnings = append(status.Warnings, fmt.Sprintf("only %d of the %d exceptions are published", published, len(status.Exceptions)))
	}
}

// isPublishedAs allows for what publishing changes: it puts the key in normal form, and rounds the end down to a second.
func isPublishedAs(match v1alpha1.Match, own, published v1alpha1.Exception) bool {
	return normal(match, own.Key) == published.Key && own.GroupKind() == published.GroupKind() && own.Namespace == published.Namespace &&
		own.Name == published.Name && own.Until.Unix() == published.Until.Unix()
}

func whyNotOverridden(overridden metav1.Condition) string {
	if overridden.Status == metav1.ConditionFalse {
		return overridden.Message
	}
	return "the controller hasn't published it"
}

func inForce(exceptions []v1alpha1.Exception, now time.Time) []v1alpha1.Exception {
	return slices.DeleteFunc(slices.Clone(exceptions), func(e v1alpha1.Exception) bool { return !now.Before(e.Until.Time) })
}
