package oncall

import (
	"context"
	"crypto/rand"
	"fmt"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/vapmirror/vapmirror/api/v1alpha1"
)

// Poll asks for a poll now.
func Poll() Change {
	return Change{
		annotation: v1alpha1.LastPollAnnotation,
		edit: func(m *v1alpha1.InventoryMirror, _ string, _ time.Time) (string, error) {
			if err := unlessPolled(m); err != nil {
				return "", err
			}
			metav1.SetMetaDataAnnotation(&m.ObjectMeta, v1alpha1.PollAnnotation, rand.Text())
			return "asked for a poll", nil
		},
		settled: func(_ context.Context, _ *Client, written, current *v1alpha1.InventoryMirror) (bool, error) {
			// If someone else's later request has replaced ours, the answer to theirs will do. An answer from before
			// our request won't, even if a deployer has put that older request back in the annotation.
			answered := current.Status.LastPollRequest
			wanted := answered == written.Annotations[v1alpha1.PollAnnotation] || answered == current.Annotations[v1alpha1.PollAnnotation]
			if !wanted || answered == "" || answered == written.Status.LastPollRequest {
				return false, unlessPolled(current)
			}
			return true, unlessReady(current)
		},
	}
}

// unlessPolled returns why the controller won't poll a mirror, whoever asks.
func unlessPolled(m *v1alpha1.InventoryMirror) error {
	if m.Spec.Suspend {
		return fmt.Errorf("the mirror %s is not polled while spec.suspend is true", m.Name)
	}
	if stalled := condition(m, v1alpha1.ConditionStalled); stalled.Status == metav1.ConditionTrue && m.Status.ObservedGeneration >= m.Generation {
		return fmt.Errorf("the mirror %s is not polled until its spec is mended: %s", m.Name, stalled.Message)
	}
	return nil
}

// Approve lets an answer past the guard that holds it. With no revision, it is the one that is held when the
// mirror is first read.
func Approve(revision string) Change {
	return Change{
		annotation: v1alpha1.LastApprovalAnnotation,
		edit: func(m *v1alpha1.InventoryMirror, _ string, _ time.Time) (string, error) {
			held := m.Status.Held
			switch {
			case held == nil:
				return "", fmt.Errorf("no guard holds an answer of %s, so there is nothing to approve", m.Name)
			case revision != "" && revision != held.Revision:
				return "", fmt.Errorf("the held answer is %s, not %s; it has %s", held.Revision, revision, describeHeld(held))
			}
			revision = held.Revision
			metav1.SetMetaDataAnnotation(&m.ObjectMeta, v1alpha1.ApproveAnnotation, revision)
			return "approved " + revision + ", with " + describeHeld(held), nil
		},
		settled: func(_ context.Context, _ *Client, _, current *v1alpha1.InventoryMirror) (bool, error) {
			if held := current.Status.Held; held != nil && held.Revision == revision {
				return false, nil
			}
			digest, _, _ := strings.Cut(revision, "-") // An answer that was approved before has a number after its digest.
			if err := unlessReady(current); err != nil || current.Status.Revision == digest {
				return true, err
			}
			return true, Failure("the inventory now gives another answer, which is published; the approval stands if " + revision + " comes back")
		},
	}
}
