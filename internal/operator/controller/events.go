package controller

import (
	"context"
	"fmt"
	"path"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/vapmirror/vapmirror/api/v1alpha1"
	"github.com/vapmirror/vapmirror/internal/list"
	"github.com/vapmirror/vapmirror/internal/operator/mirror"
)

// The reasons of Events, beside the names of the states.
const (
	eventUpdated           = "Updated"
	eventRestored          = "Restored"
	eventCheckpointRebuilt = "CheckpointRebuilt"
	eventOrphaned          = "Orphaned"
	eventOverrideBegan     = "OverrideBegan"
	eventOverrideEnded     = "OverrideEnded"
	eventExceptionBegan    = "ExceptionBegan"
	eventExceptionEnded    = "ExceptionEnded"
)

const (
	keysShown     = 5
	keyRunesShown = 40
	causeShown    = 300
)

// recordEvents records a change of state or of entries. A poll that changes nothing gives no Event and no log line.
func (r *reconciler) recordEvents(ctx context.Context, p *plan, published *list.Spec, status *v1alpha1.InventoryMirrorStatus) {
	r.recordOverrides(ctx, p, published, status)
	change := mirror.Diff(entriesOf(p.lastPublished()), entriesOf(published))
	cause := meta.FindStatusCondition(status.Conditions, v1alpha1.ConditionReady).Message
	cause = fmt.Sprintf("%.*s", causeShown, cause)
	switch previous := p.mirror.Status; {
	case status.State == v1alpha1.StatePending:
	case status.State != previous.State:
		r.event(ctx, p.mirror, eventType(status.State), string(status.State), stateNote(status, cause), change)
	case change.IsEmpty() && p.restoresShards():
		r.event(ctx, p.mirror, corev1.EventTypeWarning, eventRestored, "undid an edit or a deletion of the shard "+p.wanted.changes[0].Name, change)
	case change.IsEmpty():
	case status.Revision == previous.Revision:
		r.event(ctx, p.mirror, corev1.EventTypeWarning, eventRestored, "undid an edit or a deletion of the "+string(p.kind), change)
	default:
		r.event(ctx, p.mirror, eventType(status.State), eventUpdated, stateNote(status, cause), change)
	}
}

// restoresShards reports whether a shard's data is rewritten although neither the list nor the spec has changed, which
// means that someone edited or deleted the shard.
func (p *plan) restoresShards() bool {
	before, after := p.memo.published, p.decision.List
	return len(p.wanted.changes) > 0 && before != nil && after != nil && sameContent(before, after) && p.memo.generation == p.mirror.Generation
}

// recordOverrides leaves a record of each decision to admit what the inventory hasn't confirmed.
func (r *reconciler) recordOverrides(ctx context.Context, p *plan, published *list.Spec, status *v1alpha1.InventoryMirrorStatus) {
	inForce := func(conditions []metav1.Condition) string {
		if condition := meta.FindStatusCondition(conditions, v1alpha1.ConditionOverridden); condition != nil && condition.Status == metav1.ConditionTrue {
			return condition.Message
		}
		return ""
	}
	before, after := inForce(p.mirror.Status.Conditions), inForce(status.Conditions)
	if after != before && after != "" {
		r.event(ctx, p.mirror, corev1.EventTypeWarning, eventOverrideBegan, after, mirror.Change{})
	} else if after != before {
		r.event(ctx, p.mirror, corev1.EventTypeNormal, eventOverrideEnded, "the override has ended", mirror.Change{})
	}

	// One Event holds them all, since the recorder would merge several of one reason and keep only the first note.
	record := func(eventType, reason string, in, notIn *list.Spec) {
		others := describeExceptions(notIn)
		if notes := slices.DeleteFunc(describeExceptions(in), func(note string) bool { return slices.Contains(others, note) }); len(notes) > 0 {
			r.event(ctx, p.mirror, eventType, reason, strings.Join(notes, "; "), mirror.Change{})
		}
	}
	record(corev1.EventTypeWarning, eventExceptionBegan, published, p.lastPublished())
	record(corev1.EventTypeNormal, eventExceptionEnded, p.lastPublished(), published)
}

func describeExceptions(list *list.Spec) (notes []string) {
	if list == nil {
		return nil
	}
	for _, e := range list.Exceptions {
		notes = append(notes, fmt.Sprintf("%q for %s %s until %s: %s", e.Key, e.Kind, path.Join(e.Namespace, e.Name), timestamp(e.Until), e.Why()))
	}
	return notes
}

func (r *reconciler) recordRecovery(ctx context.Context, p *plan) {
	if !p.recovered {
		return
	}
	note := "the InventoryCheckpoint was deleted, and has been rebuilt"
	lost := p.decision.Checkpoint.LostRevision != ""
	if lost && p.kind == v1alpha1.KindDenylist {
		note += " in part; the list is frozen until the next confirmation"
	} else if lost {
		note += " with at most the kept entries; the next confirmation restores the rest"
	}
	r.event(ctx, p.mirror, corev1.EventTypeWarning, eventCheckpointRebuilt, note, mirror.Change{})
}

func (r *reconciler) recordOrphan(ctx context.Context, p *plan, published *list.Spec) {
	before := p.published()
	if before == nil || published == nil {
		return
	}
	note := "the mirror is gone"
	if published.Narrowed {
		note += " and the lease has ended"
	}
	if change := mirror.Diff(before.Entries, published.Entries); !change.IsEmpty() || published.Narrowed != before.Narrowed {
		r.event(ctx, p.list, corev1.EventTypeWarning, eventOrphaned, note, change)
	}
}

func (r *reconciler) event(ctx context.Context, object runtime.Object, eventType, reason, note string, change mirror.Change) {
	note += keyList("added", change.Added) + keyList("withdrawn", change.Withdrawn) + keyList("changed", change.Changed)
	r.events.Eventf(object, nil, eventType, reason, "Publish", "%s", truncate(note))
	log.FromContext(ctx).Info(note, "reason", reason)
}

func stateNote(status *v1alpha1.InventoryMirrorStatus, cause string) string {
	switch {
	case status.State == v1alpha1.StateNarrowed:
		return cause + "; " + meta.FindStatusCondition(status.Conditions, v1alpha1.ConditionNarrowed).Message
	case status.State == v1alpha1.StateStale && status.NarrowsAt != nil:
		return cause + "; the list narrows at " + timestamp(*status.NarrowsAt)
	default:
		return cause
	}
}

func eventType(state v1alpha1.MirrorState) string {
	if state == v1alpha1.StateConfirmed {
		return corev1.EventTypeNormal
	}
	return corev1.EventTypeWarning
}

func keyList(label string, keys []string) string {
	if len(keys) == 0 {
		return ""
	}
	var shown []string
	for _, key := range keys[:min(len(keys), keysShown)] {
		shown = append(shown, fmt.Sprintf("%.*q", keyRunesShown, key))
	}
	text := "; " + label + ": " + strings.Join(shown, ", ")
	if more := len(keys) - keysShown; more > 0 {
		text += fmt.Sprintf(" and %d more", more)
	}
	return text
}

func entriesOf(list *list.Spec) v1alpha1.Entries {
	if list == nil {
		return nil
	}
	return list.Entries
}

func truncate(message string) string {
	if len(message) <= maxMessage {
		return message
	}
	return strings.ToValidUTF8(message[:maxMessage-len("...")], "") + "..."
}
