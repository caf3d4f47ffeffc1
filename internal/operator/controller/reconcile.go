package controller

import (
	"cmp"
	"context"
	"errors"

	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/client-go/tools/events"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/vapmirror/vapmirror/api/v1alpha1"
	"github.com/vapmirror/vapmirror/internal/input/cluster/serverclock"
	"github.com/vapmirror/vapmirror/internal/list"
	"github.com/vapmirror/vapmirror/internal/list/param"
	"github.com/vapmirror/vapmirror/internal/operator/mirror"
)

type reconciler struct {
	client   client.Client
	live     client.Reader
	events   events.EventRecorder
	clock    *serverclock.Clock
	observer observer
	interner *interner
	probe    *timerProbe
	divider  divider
	memos    memos
	// historian is nil in PublishOnce.
	historian *historian
	// isStandIn says that this is PublishOnce, which knows less than the controller and may have fewer rights.
	isStandIn bool

	namespace           string
	configMapNamespaces []string
}

// observer tells a reconcile what the polls have seen. See pollers.
type observer interface {
	ensure(m *v1alpha1.InventoryMirror) pollResults
	remember(name string, checkpoint *v1alpha1.Checkpoint, layout param.Layout)
	stop(name string)
}

// Reconcile plans from the cache, which is enough to see that nothing needs doing. A write is only ever based on a live
// read of the checkpoint: a cache may lag, and after a pause it may lag behind a successor.
func (r *reconciler) Reconcile(ctx context.Context, request reconcile.Request) (reconcile.Result, error) {
	p, err := r.plan(ctx, request.Name, allCached)
	if err == nil && p.upToDate() && r.paramsUpToDate(ctx, p) {
		r.noteStored(p)
		p.notePublished(p.decision.List)
		if p.mirror != nil && !p.hasNoted() { // Otherwise the cache may be behind what is noted already.
			r.noteChanges(ctx, p, &p.mirror.Status, p.division.err)
		}
	} else if err == nil || errors.Is(err, errNotFresh) {
		if p, err = r.planFrom(ctx, request.Name, checkpointLive); err == nil {
			err = r.apply(ctx, p)
		}
	}
	switch {
	case isWriteConflict(err):
		return reconcile.Result{RequeueAfter: minBackoff}, nil
	case err != nil:
		return reconcile.Result{}, err
	}
	if p.mirror == nil && p.list == nil && len(p.everything()) == 0 {
		r.memos.forget(request.Name)
		r.interner.forget(request.Name)
	}
	return requeueAt(p.next(), r.clock.Now()), nil
}

func (r *reconciler) noteStored(p *plan) {
	if p.mirror != nil {
		r.observer.remember(p.name, p.decision.Checkpoint, p.division.layout)
	}
}

// apply writes in the order that publish.go explains, and then the Allowlist or Denylist, spec.configMap and the status.
// If another leader has written the checkpoint meanwhile, that write conflicts, and nothing comes to admit more.
func (r *reconciler) apply(ctx context.Context, p *plan) error {
	w := &writer{client: r.client, writeLog: &p.memo.writeLog}
	if p.removesParams() {
		return w.discardAll(ctx, p.removals)
	}
	var params *publisher
	var paramsErr error
	if p.hasParams {
		params = r.newPublisher(p, w)
		paramsErr = params.addShards(ctx)
	}
	if isWriteConflict(paramsErr) {
		return paramsErr
	}
	checkpointErr := r.writeCheckpoint(ctx, p, paramsErr)
	if isWriteConflict(checkpointErr) {
		return checkpointErr
	}
	wanted, plain := p.decision.List, p.plain
	if checkpointErr == nil {
		r.noteStored(p)
		r.recordRecovery(ctx, p)
	} else { // Withdrawals and narrowing can't wait.
		wanted, plain = p.unstoredList(), mirror.Restrict(p.kind, p.published(), plain, p.now)
	}
	var cleanupErr error
	if p.hasParams {
		finishErr := params.finish(ctx, checkpointErr == nil)
		if isWriteConflict(finishErr) {
			return finishErr
		}
		paramsErr = firstFailure(paramsErr, finishErr)
		params.checkHeadIsTimed()
		if isNamespaceTerminating(paramsErr) {
			cleanupErr = r.releaseIfUnbound(ctx, params)
		} else if paramsErr == nil {
			cleanupErr = params.removeSpareTimers(ctx)
		}
		p.madeShard = params.firstNewShard()
	}
	listErr := p.writeList(ctx, w, plain)
	if isWriteConflict(listErr) {
		return listErr
	}
	listErr = firstFailure(paramsErr, listErr)
	configMapErr := r.writeConfigMap(ctx, p, wanted)
	cleanupErr = firstFailure(cleanupErr, r.applyOtherKind(ctx, w, p.otherKind), p.narrowOldShards(ctx, w))
	if checkpointErr == nil && listErr == nil {
		cleanupErr = firstFailure(cleanupErr, w.discardAll(ctx, p.leftovers()))
	}
	if listErr != nil {
		wanted = p.lastPublished()
	}
	if p.mirror == nil {
		r.recordOrphan(ctx, p, plain, listErr)
		return firstFailure(checkpointErr, listErr, cleanupErr)
	}
	status, statusErr := r.report(ctx, p, wanted, checkpointErr, listErr, configMapErr)
	r.noteChanges(ctx, p, status, cmp.Or(p.division.err, checkpointErr, listErr))
	return firstFailure(checkpointErr, listErr, configMapErr, cleanupErr, statusErr)
}

// unstoredList returns what is in force of the decision's list while its checkpoint can't be stored.
func (p *plan) unstoredList() *list.Spec {
	published := p.lastPublished()
	if published == nil {
		published = p.listInShards()
	}
	restricted := mirror.Restrict(p.kind, published, p.decision.List, p.now)
	if restricted == nil && p.decision.List != nil { // Otherwise the ConfigMap would be deleted, and its readers might then admit every key.
		return mirror.RefuseAll(p.kind, p.decision.List)
	}
	return restricted
}

func (r *reconciler) applyOtherKind(ctx context.Context, w *writer, p *plan) error {
	err := p.writeList(ctx, w, p.decision.List)
	r.recordOrphan(ctx, p, p.decision.List, err)
	return err
}

// report records the Events and writes the status, given what is now published and the writes that failed. It returns
// that status, whether or not it could be stored.
func (r *reconciler) report(ctx context.Context, p *plan, published *list.Spec, checkpointErr, listErr, configMapErr error) (*v1alpha1.InventoryMirrorStatus, error) {
	writeErr := errors.Join(checkpointErr, listErr)
	if r.isStandIn && apierrors.IsForbidden(writeErr) { // That is a fact about the user, and not about the mirror.
		return &p.mirror.Status, nil
	}
	// A conflict on spec.configMap is retried at once, so it isn't reported as a failure. Nor does it hold the status
	// back, or whoever may edit that ConfigMap could keep a freeze from showing.
	if !isWriteConflict(configMapErr) {
		writeErr = errors.Join(writeErr, configMapErr)
	}
	status := p.status(published, writeErr)
	if checkpointErr != nil {
		status.Checkpoint = p.mirror.Status.Checkpoint // It describes only what has been stored.
	}
	status.ChangeCount = countChanges(&p.mirror.Status, &status)
	r.recordEvents(ctx, p, published, &status)
	p.notePublished(published)
	if equality.Semantic.DeepEqual(p.mirror.Status, status) {
		return &status, nil
	}
	updated := p.mirror.DeepCopy()
	updated.Status = *status.DeepCopy()
	err := r.client.Status().Update(ctx, updated)
	if r.isStandIn && apierrors.IsForbidden(err) {
		return &status, nil
	}
	return &status, client.IgnoreNotFound(err)
}
