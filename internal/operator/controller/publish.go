package controller

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/vapmirror/vapmirror/api/v1alpha1"
	"github.com/vapmirror/vapmirror/internal/input/cluster/serverclock"
	"github.com/vapmirror/vapmirror/internal/list"
	"github.com/vapmirror/vapmirror/internal/list/param"
	"github.com/vapmirror/vapmirror/internal/operator/mirror"
)

// A request must pass every head and every shard. So adding one can only refuse more, and a list is published in steps
// that each leave it safe if the next never comes:
//
//  1. Missing shards are made beside the old ones. A withdrawal takes effect here.
//  2. The checkpoint is stored. Nothing before this admits a key that wasn't admitted already.
//  3. If the lease is cut short, or an exception is added, the head says so.
//  4. The shards get the list's state, and old ones are released. An addition takes effect here.
//  5. The head gets the new lease.
//
// A leader that was paused may resume at any step, and PublishOnce may run beside a leader. So whoever releases an object
// first writes those that take its place, and every write is a compare-and-swap. Of two writers that each rely on what
// the other releases, one then meets a conflict.

// fenceAnnotation makes such a write a change, since the API server would skip one that isn't. Its value is a digest of
// the versions that are to be released, so a release that keeps failing doesn't have the write repeated.
const fenceAnnotation = "vapmirror.io/fence"

// fence marks an object as written after those versions were read. With none, it does nothing.
func fence(object *corev1.ConfigMap, after []string) {
	if len(after) > 0 {
		metav1.SetMetaDataAnnotation(&object.ObjectMeta, fenceAnnotation, fmt.Sprintf("%.8x", sha256.Sum256([]byte(strings.Join(after, " ")))))
	}
}

// publisher writes a plan's head, shards and timer.
type publisher struct {
	*plan
	*writer
	clock *serverclock.Clock
	// current is what the plan found, after the writes so far.
	current objects
	// contents and digests are those of the shards that the list should have. wanted holds those shards, or nil for a missing one.
	contents []param.Shard
	digests  []string
	wanted   []*corev1.ConfigMap
}

func (r *reconciler) newPublisher(p *plan, w *writer) *publisher {
	d := p.division
	if d.err != nil {
		d = newDivision(param.Content{Kind: d.Kind, Match: d.Match}, param.Layout{}) // The state refuses every key.
	}
	return &publisher{
		plan: p, writer: w, clock: r.clock, contents: d.shards, digests: d.digests, wanted: make([]*corev1.ConfigMap, len(d.shards)),
		current: objects{heads: slices.Clone(p.heads), shards: slices.Clone(p.shards), timers: slices.Clone(p.timers)},
	}
}

func (r *reconciler) paramsUpToDate(ctx context.Context, p *plan) bool {
	if !p.hasParams {
		return true
	}
	dryRun := r.newPublisher(p, &writer{writeLog: &p.memo.writeLog})
	err := errors.Join(dryRun.addShards(ctx), dryRun.finish(ctx, true), dryRun.removeSpareTimers(ctx))
	return err == nil && !dryRun.tried
}

// planState works out what the head and the shards are to say of the list, beside its entries.
func (p *plan) planState() {
	checkpoint := p.decision.Checkpoint
	switch {
	case p.division.err != nil:
		p.state = mirror.RestrictLease(nil, &list.Spec{Match: p.content().Match}, p.now)
	case p.decision.List == nil: // There is to be no head. A binding that allows for that still reads the shards.
		p.state = &list.Spec{Match: checkpoint.Match, ValidUntil: checkpoint.ValidUntil, ConfirmedAt: new(metav1.NewTime(checkpoint.ConfirmedAt.Time)), Narrowed: true}
	default:
		// A list that has no mirror goes on naming what has ended.
		state := *p.decision.List
		state.Narrowed = state.Narrowed || !p.now.Before(state.ValidUntil.Time)
		state.Exceptions = slices.DeleteFunc(slices.Clone(state.Exceptions), func(e v1alpha1.Exception) bool { return !p.now.Before(e.Until.Time) })
		state.Keep = maps.Clone(state.Keep)
		maps.DeleteFunc(state.Keep, func(_ string, isKept bool) bool { return !isKept })
		p.state = &state
	}
	p.wakeAt(p.state.ValidUntil.Time)
	for _, exception := range p.state.Exceptions {
		p.wakeAt(exception.Until.Time)
	}
}

// finish takes the steps that follow the checkpoint's write. If that has failed, nothing may come to admit more.
func (w *publisher) finish(ctx context.Context, isStored bool) error {
	state := w.state
	if !isStored {
		state = mirror.RestrictLease(w.headState(), state, w.now)
	}
	if w.decision.List == nil {
		headErr := w.releaseHeadsBut(ctx, nil)
		if isWriteConflict(headErr) {
			return headErr
		}
		return firstFailure(headErr, w.settleShards(ctx, state, isStored))
	}
	var headErr error
	if interim := w.interimState(state); w.isUrgent(interim) {
		headErr = w.writeHead(ctx, interim)
	}
	if isWriteConflict(headErr) {
		return headErr
	}
	// Even if the head can't be written, the shards can refuse for it.
	shardsErr := w.settleShards(ctx, w.unlessUnchecked(state), isStored)
	if isWriteConflict(shardsErr) || headErr != nil {
		return firstFailure(headErr, shardsErr)
	}
	if shardsErr != nil || slices.Contains(w.wanted, nil) {
		state = w.interimState(state)
	}
	return firstFailure(shardsErr, w.writeHead(ctx, state))
}

// firstFailure returns the first failure. A conflict counts only if there is no other, since it is retried and not reported.
func firstFailure(errs ...error) (conflict error) {
	for _, err := range errs {
		if err != nil && !isWriteConflict(err) {
			return err
		}
		if err != nil {
			conflict = err
		}
	}
	return conflict
}

func (w *publisher) publication(state *list.Spec) param.Publication {
	return param.Publication{Mirror: w.name, Namespace: w.namespace, Kind: w.kind, Spec: state}
}

// mended returns a copy of a head or a shard, with the metadata of the wanted one. Others' labels and annotations stay.
func mended(found, wanted *corev1.ConfigMap) *corev1.ConfigMap {
	object := found.DeepCopy()
	for _, key := range append([]string{pendingAnnotation}, param.StateAnnotations...) {
		delete(object.Annotations, key)
	}
	for _, role := range []param.Role{param.RoleHead, param.RoleShard, param.RoleTimer} {
		delete(object.Labels, string(role))
	}
	for key, value := range wanted.Annotations {
		metav1.SetMetaDataAnnotation(&object.ObjectMeta, key, value)
	}
	for key, value := range wanted.Labels {
		metav1.SetMetaDataLabel(&object.ObjectMeta, key, value)
	}
	object.OwnerReferences = wanted.OwnerReferences
	if object.DeletionTimestamp == nil { // A deleted object can't be given a finalizer.
		object.Finalizers = wanted.Finalizers
	}
	return object
}

// rewrite replaces a head or a shard by a changed copy, and returns what is then stored.
func (w *publisher) rewrite(ctx context.Context, role param.Role, found, object *corev1.ConfigMap) (*corev1.ConfigMap, error) {
	if equality.Semantic.DeepEqual(found.ObjectMeta, object.ObjectMeta) && (role == param.RoleShard || maps.Equal(found.Data, object.Data)) {
		return found, nil
	}
	// This clears them. They name every key of data, and Kubernetes 1.30 converts them for each request that it judges.
	object.ManagedFields = []metav1.ManagedFieldsEntry{{}}
	if err := w.update(ctx, object); err != nil {
		return found, fmt.Errorf("writing the %s %s: %w", role, found.Name, err)
	}
	for _, each := range [][]*corev1.ConfigMap{w.current.heads, w.current.shards, w.wanted} {
		if i := slices.Index(each, found); i >= 0 {
			each[i] = object
		}
	}
	return object, nil
}

// release lets go of a head or a shard, and takes it out of those that are current.
func (w *publisher) release(ctx context.Context, role param.Role, from *[]*corev1.ConfigMap, object *corev1.ConfigMap) error {
	if err := w.discard(ctx, object); err != nil {
		return fmt.Errorf("releasing the %s %s: %w", role, object.Name, err)
	}
	*from = slices.DeleteFunc(slices.Clone(*from), func(other *corev1.ConfigMap) bool { return other == object })
	return nil
}
