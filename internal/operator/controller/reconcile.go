package controller

import (
	"cmp"
	"context"
	"errors"
	"time"

	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/tools/events"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/vapmirror/vapmirror/api/v1alpha1"
	"github.com/vapmirror/vapmirror/internal/input/cluster/serverclock"
	"github.com/vapmirror/vapmirror/internal/inventory"
	"github.com/vapmirror/vapmirror/internal/list"
	"github.com/vapmirror/vapmirror/internal/list/packed"
	"github.com/vapmirror/vapmirror/internal/operator/mirror"
)

type reconciler struct {
	client  client.Client
	live    client.Reader
	events  events.EventRecorder
	clock   *serverclock.Clock
	pollers *pollers
	version *serverVersion
	memos   memos

	namespace           string
	configMapNamespaces []string
}

// plan is what one reconcile found, and what it wants in its place.
type plan struct {
	stored
	packedObjects
	name, namespace string
	memo            *memo
	polls           pollResults
	input           mirror.Input
	decision        mirror.Decision
	// shapes are the shapes in which the list is to be published. The first is the one that the mirror's spec asks for.
	shapes []packed.Shape
	// wanted holds the writes that publish the list in all those shapes.
	wanted *publication
	// wake is the next time at which an object needs a write although the decision stays the same, as when a shard's
	// lease is due for renewal. It is zero if there is none.
	wake     time.Time
	outgrown outgrown
	// keepsUnusedCheckpoint says that the stored checkpoint and its parts are not deleted yet, although the decision has no use
	// for them. See restore.go.
	keepsUnusedCheckpoint bool
	// recovered says that the decision rests on a checkpoint that was deleted and has been rebuilt.
	recovered  bool
	now        time.Time
	skew       time.Duration
	configMap  configMapPlan
	failClosed metav1.Condition
	// otherKind is the plan for a list of the other kind under the same name, as when an Allowlist's mirror was deleted
	// and made again for a Denylist. That list is narrowed like any whose mirror is gone, but no checkpoint is stored for it.
	otherKind *plan
}

// Reconcile plans from the cache, which is enough to see that nothing needs doing. A write is only
// ever based on live reads: a cache may lag, and after a pause it may lag behind a successor.
func (r *reconciler) Reconcile(ctx context.Context, request reconcile.Request) (reconcile.Result, error) {
	p, err := r.plan(ctx, request.Name, false)
	if err == nil && p.upToDate() {
		r.pollers.remember(request.Name, p.decision.Checkpoint)
		p.notePublished(p.decision.List)
	} else if err == nil || errors.Is(err, errNotLoaded) {
		if p, err = r.plan(ctx, request.Name, true); err == nil {
			err = errors.Join(r.applyOtherKind(ctx, p.otherKind), r.apply(ctx, p))
		}
	}
	if err == nil {
		r.memos.noteList(request.Name, p.decision.List != nil)
	}
	if err == nil && p.mirror == nil {
		r.memos.forget(request.Name)
		r.pollers.interner.forget(request.Name)
	}
	switch {
	case isWriteConflict(err):
		return reconcile.Result{RequeueAfter: minBackoff}, nil
	case err != nil:
		return reconcile.Result{}, err
	default:
		return requeueAt(p.next(), r.clock.Now()), nil
	}
}

func (r *reconciler) plan(ctx context.Context, name string, live bool) (*plan, error) {
	var reader client.Reader = r.client
	if live {
		reader = r.live
	}
	// Like the list, the ConfigMap and the shards are read before the checkpoint; see read.
	configMap := r.readConfigMap(ctx, reader, name)
	objects, packedErr := r.readPacked(ctx, name)
	found, otherKind, err := read(ctx, reader, name)
	if err = cmp.Or(err, packedErr); err != nil {
		return nil, err
	}
	p := &plan{stored: found, packedObjects: objects, name: name, namespace: r.namespace, memo: r.memos.of(name)}
	if err := r.loadParts(ctx, p, live); err != nil {
		return nil, err
	}
	p.now, p.skew = r.clock.Now(), r.clock.Skew()
	p.otherKind = &plan{stored: otherKind, decision: mirror.DecideOrphan(otherKind.orphanCheckpoint(), otherKind.published(), p.now)}
	if p.mirror == nil {
		r.pollers.stop(name)
		p.decideOrphan()
		p.planUnusedCheckpoint(r.memos.hadList(name))
		return p, nil
	}
	p.polls = r.pollers.ensure(p.mirror)
	p.decide()
	p.planUnusedCheckpoint(r.memos.hadList(name))
	p.configMap = configMap.forMirror(p.mirror)
	bindings, err := r.bindings(ctx)
	p.chooseShapes(func(shape packed.Shape) bool { return err != nil || p.isBound(shape, bindings) })
	p.wanted = p.publish(true)
	p.failClosed, p.outgrown = p.checkFailClosed(bindings, err), p.checkSize(r.version.minor.Load())
	return p, nil
}

func (p *plan) decide() {
	source := inventory.Fingerprint(&p.mirror.Spec)
	checkpoint := p.usableCheckpoint(source)
	if checkpoint == nil {
		checkpoint = mirror.Recover(p.mirror, p.polls.checkpoint, p.publishedForRecovery(), p.now)
		p.recovered = checkpoint != nil
	}
	p.input = mirror.Input{
		Spec:         &p.mirror.Spec,
		Source:       source,
		Stored:       checkpoint,
		Observed:     p.polls.Observed,
		Approved:     p.mirror.Annotations[v1alpha1.ApproveAnnotation],
		Previous:     p.mirror.Status.State,
		Now:          p.now,
		LastRevision: &p.memo.revision,
	}
	if checkpoint == nil {
		p.input.Published = p.listToAdopt()
	}
	p.decision = mirror.Decide(p.input)
}

func (p *plan) decideOrphan() {
	p.decision = mirror.DecideOrphan(p.orphanCheckpoint(), p.orphanedList(), p.now)
	if p.ownCheckpoint() != nil {
		p.shapes = p.existingShapes()
	} else {
		p.shapes = []packed.Shape{{Kind: p.kind}}
		p.decision.Checkpoint = nil // It was made up from the list. Stored, it would block the restore of the real one.
	}
	// Shards may only come to refuse more, since one may hold a withdrawal that the checkpoint lacks, or a shorter lease
	// than the others.
	p.wanted = p.publish(p.ownCheckpoint() == nil || len(p.shards) == 0)
}

func (p *plan) wakeAt(moment time.Time) {
	if moment.After(p.now) && (p.wake.IsZero() || moment.Before(p.wake)) {
		p.wake = moment
	}
}

// next is when the plan changes if nothing else does, or zero for never.
func (p *plan) next() time.Time {
	p.wakeAt(p.decision.Next)
	p.wakeAt(p.otherKind.decision.Next)
	return p.wake
}

func (p *plan) upToDate() bool {
	return p.otherKind.listUpToDate(p.otherKind.decision.List) && p.checkpointUpToDate() && p.partsUpToDate() &&
		p.listUpToDate(p.wanted.plain) && p.wanted.shardsUpToDate() && p.configMapUpToDate(p.decision.List) &&
		(p.mirror == nil || equality.Semantic.DeepEqual(p.mirror.Status, p.status(p.decision.List, nil)))
}

func (p *plan) notePublished(list *list.Spec) {
	p.memo.published = list
	if p.mirror != nil {
		p.memo.generation = p.mirror.Generation
	}
}

// lastPublished returns the list as it was before this reconcile, or nil if there was none or it isn't known. Decoding
// shards would be slow, so for those it returns what this process last wrote. A new process takes them to hold the
// decision's list if the status has that list's revision.
func (p *plan) lastPublished() *list.Spec {
	switch {
	case !p.isPacked():
		return p.published()
	case p.memo.published != nil || p.decision.List == nil || p.decision.List.Revision != p.mirror.Status.Revision:
		return p.memo.published
	default:
		return p.decision.List
	}
}

func (r *reconciler) applyOtherKind(ctx context.Context, p *plan) error {
	err := r.writeList(ctx, p, p.decision.List)
	if err == nil {
		r.recordOrphan(ctx, p, p.decision.List)
	}
	return err
}

// apply stores the checkpoint first. If another leader has written it meanwhile, that write conflicts and
// nothing is published. After a crash, the next leader publishes from it.
func (r *reconciler) apply(ctx context.Context, p *plan) error {
	wanted := p.decision.List
	parts, checkpointErr := r.writeCheckpoint(ctx, p)
	if isWriteConflict(checkpointErr) {
		return checkpointErr
	}
	if checkpointErr != nil {
		p.wanted = p.publish(false) // Withdrawals and narrowing can't wait.
		wanted = p.wanted.plain
		if p.isPacked() {
			wanted = mirror.Restrict(p.kind, p.lastPublished(), p.decision.List, p.now)
			if wanted == nil && p.decision.List != nil { // Otherwise the ConfigMap would be deleted, and its readers might then admit every key.
				wanted = mirror.RefuseAll(p.kind, p.decision.List)
			}
		}
	} else if p.mirror != nil {
		r.pollers.remember(p.mirror.Name, p.decision.Checkpoint)
		r.recordRecovery(ctx, p)
	}
	listErr := r.writeList(ctx, p, p.wanted.plain)
	if isWriteConflict(listErr) {
		return listErr
	}
	shardsErr := r.writeShards(ctx, p.wanted)
	if isWriteConflict(shardsErr) {
		return shardsErr
	}
	configMapErr := r.writeConfigMap(ctx, p, wanted)
	listErr = errors.Join(listErr, shardsErr)
	if listErr != nil {
		wanted = p.lastPublished()
	}
	writeErr := errors.Join(checkpointErr, listErr)
	// A conflict on spec.configMap is retried at once, so it isn't reported as a failure. Nor does it hold the status
	// back, or whoever may edit that ConfigMap could keep a freeze from showing.
	if !isWriteConflict(configMapErr) {
		writeErr = errors.Join(writeErr, configMapErr)
	}
	var cleanupErr error
	if checkpointErr == nil && !p.keepsUnusedCheckpoint {
		cleanupErr = r.removePartsBut(ctx, p, parts)
	}
	if p.mirror == nil {
		r.recordOrphan(ctx, p, wanted)
		return errors.Join(writeErr, cleanupErr)
	}
	status := p.status(wanted, writeErr)
	if checkpointErr != nil {
		status.Checkpoint = p.mirror.Status.Checkpoint // It describes only what has been stored.
	}
	r.recordEvents(ctx, p, wanted, &status)
	p.notePublished(wanted)
	return errors.Join(checkpointErr, listErr, configMapErr, cleanupErr, r.writeStatus(ctx, p.mirror, status))
}

func (r *reconciler) writeStatus(ctx context.Context, m *v1alpha1.InventoryMirror, status v1alpha1.InventoryMirrorStatus) error {
	if equality.Semantic.DeepEqual(m.Status, status) {
		return nil
	}
	updated := m.DeepCopy()
	updated.Status = status
	return client.IgnoreNotFound(r.client.Status().Update(ctx, updated))
}

func isWriteConflict(err error) bool {
	return apierrors.IsConflict(err) || apierrors.IsAlreadyExists(err)
}
