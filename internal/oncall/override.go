package oncall

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"
	"unicode/utf8"

	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/vapmirror/vapmirror/api/v1alpha1"
)

// The CRD's limits on the fields of an override.
const (
	maxReason = 256
	maxAuthor = 256
)

// Grant is how long an override or an exception lasts, and why it is needed.
type Grant struct {
	For    time.Duration
	Reason string
}

// Validate names the flag that is wrong.
func (g Grant) Validate() error {
	switch {
	case g.For < time.Second:
		return errors.New("--for must be a duration of at least 1s, such as 2h")
	case strings.TrimSpace(g.Reason) == "":
		return errors.New("--reason must say why, for whoever comes next")
	case !utf8.ValidString(g.Reason) || utf8.RuneCountInString(g.Reason) > maxReason:
		return fmt.Errorf("--reason must be text of at most %d characters", maxReason)
	default:
		return nil
	}
}

func (g Grant) from(now time.Time, who string) v1alpha1.Override {
	// The API stores whole seconds, and rounding down could leave a short grant no time at all.
	until := metav1.NewTime(now.Add(g.For).Round(time.Second).UTC())
	return v1alpha1.Override{Until: until, Reason: g.Reason, By: fmt.Sprintf("%.*s", maxAuthor, who)}
}

// Override keeps the last confirmed list in force, in place of any earlier override.
func Override(grant Grant) Change {
	return Change{
		annotation:  v1alpha1.LastOverrideAnnotation,
		needsNoPoll: true,
		edit: func(m *v1alpha1.InventoryMirror, who string, now time.Time) (string, error) {
			if m.Status.LastConfirmedAt == nil {
				return "", fmt.Errorf("the mirror %s has published no confirmed list, so an override has nothing to keep in force", m.Name)
			}
			earlier := m.Spec.Override
			m.Spec.Override = new(grant.from(now, who))
			what := "set an override until " + Timestamp(m.Spec.Override.Until.Time)
			if earlier != nil && now.Before(earlier.Until.Time) {
				what += ", in place of one until " + Timestamp(earlier.Until.Time)
			}
			return what, nil
		},
		settled: func(ctx context.Context, c *Client, written, current *v1alpha1.InventoryMirror) (bool, error) {
			override, overridden := written.Spec.Override, condition(current, v1alpha1.ConditionOverridden)
			isCurrent := overridden.ObservedGeneration >= written.Generation
			switch {
			case !equality.Semantic.DeepEqual(override, current.Spec.Override):
				return true, Failure("someone has changed the override meanwhile; a deployer may have put the spec back")
			case isCurrent && overridden.Status == metav1.ConditionFalse:
				return true, Failure("the override has no effect: " + overridden.Message)
			case !c.Now().Before(override.Until.Time):
				return true, Failure("the override ended before it was seen to be in force")
			case isCurrent && overridden.Status == metav1.ConditionTrue:
				return c.leaseIs(ctx, current, func(h *head) bool { return !h.Narrowed && !h.ValidUntil.Before(&override.Until) })
			default:
				return false, nil
			}
		},
	}
}

// EndOverride takes the override out of the spec.
func EndOverride() Change {
	return Change{
		annotation:  v1alpha1.LastOverrideAnnotation,
		needsNoPoll: true,
		edit: func(m *v1alpha1.InventoryMirror, _ string, _ time.Time) (string, error) {
			ended := m.Spec.Override
			if ended == nil {
				return "", nothingToEnd{fmt.Errorf("the mirror %s has no override", m.Name)}
			}
			m.Spec.Override = nil
			return "ended the override that ran until " + Timestamp(ended.Until.Time), nil
		},
		settled: func(ctx context.Context, c *Client, _, current *v1alpha1.InventoryMirror) (bool, error) {
			switch {
			case current.Spec.Override != nil:
				return true, Failure("the spec has an override again; a deployer may have put it back")
			case condition(current, v1alpha1.ConditionOverridden).Type != "":
				return false, nil
			default:
				// Whoever published the override may have stopped before the status showed it.
				lease := current.Status.NarrowsAt
				return c.leaseIs(ctx, current, func(h *head) bool { return h.Narrowed || lease != nil && !lease.Before(&h.ValidUntil) })
			}
		},
	}
}
