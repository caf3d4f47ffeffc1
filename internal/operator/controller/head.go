package controller

import (
	"context"
	"fmt"
	"slices"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"

	"github.com/vapmirror/vapmirror/api/v1alpha1"
	"github.com/vapmirror/vapmirror/internal/list"
	"github.com/vapmirror/vapmirror/internal/list/param"
	"github.com/vapmirror/vapmirror/internal/operator/mirror"
)

// liveHead returns the head that can stay, or nil. One that was deleted can't be revived.
func (o objects) liveHead() *corev1.ConfigMap {
	for _, head := range o.heads {
		_, isTarget := head.Annotations[v1alpha1.MirrorAnnotation] // Someone put our label on a spec.configMap.
		if head.DeletionTimestamp == nil && !ptr.Deref(head.Immutable, false) && len(head.BinaryData) == 0 && !isTarget {
			return head
		}
	}
	return nil
}

// stateOfHead returns what a list's head says, or nil if it has none of that kind that can be read. A deleted head counts
// by its annotations, since it may have been deleted long before the end of its lease.
func (o objects) stateOfHead(kind v1alpha1.ListKind) *list.Spec {
	if len(o.heads) == 0 {
		return nil
	}
	head := *o.heads[len(o.heads)-1]
	if live := o.liveHead(); live != nil {
		head = *live
	}
	head.DeletionTimestamp = nil
	state, err := param.ReadHead(&head)
	if err != nil || param.KindOf(&head) != kind {
		return nil
	}
	return state
}

func (w *publisher) headState() *list.Spec { return w.current.stateOfHead(w.kind) }

// interimState returns what the head may say while the shards have yet to get a state. It renews nothing. A shard honours
// an exception on the word of a request's stamps, and leaves it to the head to make sure, so the head has the exceptions
// of both.
func (w *publisher) interimState(state *list.Spec) *list.Spec {
	published := w.headState()
	if _, err := param.WholeSet(w.selected(w.current.shards)); err != nil {
		published = nil // Only the head can refuse the keys that no shard judges.
	}
	interim := mirror.RestrictLease(published, state, w.now)
	if published != nil && published.Match == state.Match {
		interim.Exceptions = slices.Concat(published.Exceptions, slices.DeleteFunc(slices.Clone(state.Exceptions), hasException(published)))
	}
	return interim
}

// hasException returns a test for the exceptions of a state, which may be nil.
func hasException(state *list.Spec) func(v1alpha1.Exception) bool {
	return func(wanted v1alpha1.Exception) bool {
		return state != nil && slices.ContainsFunc(state.Exceptions, func(e v1alpha1.Exception) bool {
			sameEnd := e.Until.Unix() == wanted.Until.Unix()
			e.Until = wanted.Until
			return sameEnd && e == wanted
		})
	}
}

// isUrgent reports whether the head must get an interim state before the shards are written. A head that is missing or
// deleted refuses enough as it is.
func (w *publisher) isUrgent(interim *list.Spec) bool {
	head := w.current.liveHead()
	if head == nil {
		return false
	}
	wanted := w.newHead(interim)
	return slices.ContainsFunc(param.StateAnnotations, func(key string) bool { return head.Annotations[key] != wanted.Annotations[key] })
}

// unlessUnchecked returns a state without the exceptions that a live head lacks, and so wouldn't make sure of.
func (w *publisher) unlessUnchecked(state *list.Spec) *list.Spec {
	if w.current.liveHead() == nil {
		return state
	}
	checked, isInHead := *state, hasException(w.headState())
	checked.Exceptions = slices.DeleteFunc(slices.Clone(state.Exceptions), func(e v1alpha1.Exception) bool { return !isInHead(e) })
	return &checked
}

func (w *publisher) newHead(state *list.Spec) *corev1.ConfigMap {
	head := w.publication(state).Head()
	head.Annotations[madeFromAnnotation] = w.madeFrom()
	if !w.needsTimer(state) {
		delete(head.Annotations, v1alpha1.NotAfterAnnotation) // An interim state may have an exception that has ended.
	}
	return head
}

// writeHead leaves the list with one head, which has that state and is owned by a timer that ends with it.
func (w *publisher) writeHead(ctx context.Context, state *list.Spec) error {
	timer, err := w.prepareTimer(ctx, state)
	if err != nil {
		return err
	}
	head, err := w.putHead(ctx, state, timer)
	if err != nil {
		return err
	}
	if timer != nil {
		if timer, err = w.lengthenTimer(ctx, timer, state); err == nil && timer == nil {
			head, err = w.putHead(ctx, state, nil)
		}
	}
	if err != nil {
		return err
	}
	return w.releaseHeadsBut(ctx, head)
}

// putHead makes or rewrites the head. timer may be nil.
func (w *publisher) putHead(ctx context.Context, state *list.Spec, timer *batchv1.Job) (*corev1.ConfigMap, error) {
	wanted := w.newHead(state)
	if timer != nil {
		wanted.OwnerReferences = ownedBy(timer)
	}
	found := w.current.liveHead()
	if found == nil {
		if err := w.create(ctx, wanted); err != nil {
			return nil, fmt.Errorf("making the head: %w", err)
		}
		w.current.heads = append(w.current.heads, wanted)
		return wanted, nil
	}
	head := mended(found, wanted)
	head.Data = wanted.Data
	replaced := versions(slices.DeleteFunc(slices.Clone(w.current.heads), func(other *corev1.ConfigMap) bool { return other == found }))
	for _, spare := range w.current.timers {
		if spare != timer {
			replaced = append(replaced, spare.Name)
		}
	}
	fence(head, replaced)
	return w.rewrite(ctx, param.RoleHead, found, head)
}

// releaseHeadsBut releases every head but one, which may be nil.
func (w *publisher) releaseHeadsBut(ctx context.Context, kept *corev1.ConfigMap) (err error) {
	for _, head := range w.current.heads {
		if head != kept {
			err = firstFailure(err, w.release(ctx, param.RoleHead, &w.current.heads, head))
		}
	}
	return err
}
