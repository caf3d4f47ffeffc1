package controller

import (
	"context"
	"errors"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/vapmirror/vapmirror/api/v1alpha1"
	"github.com/vapmirror/vapmirror/internal/inventory"
	"github.com/vapmirror/vapmirror/internal/list"
	"github.com/vapmirror/vapmirror/internal/operator/mirror"
)

// plan is what one reconcile found, and what it wants in its place.
type plan struct {
	stored
	objects
	name, namespace string
	memo            *memo
	bindings        bindings
	polls           pollResults
	now             time.Time
	skew            time.Duration

	input    mirror.Input
	decision mirror.Decision
	// recovered says that the decision rests on a checkpoint that was deleted and has been rebuilt.
	recovered bool
	// hasParams says that the list is published as shards and a head. Those then hold division, and say state.
	hasParams bool
	division  *division
	state     *list.Spec
	// plain is what the Allowlist or the Denylist is to hold, or nil if there is to be none.
	plain     *list.Spec
	configMap configMapPlan
	// endedShards are old shards that are due to be narrowed, and removals are the objects that are due to be deleted.
	endedShards []*corev1.ConfigMap
	removals    []client.Object
	// otherKind is the plan for a list of the other kind under the same name, as when an Allowlist's mirror was deleted
	// and made again for a Denylist. That list is narrowed like any whose mirror is gone, but no checkpoint is stored for it.
	otherKind *plan
	// wake is the next time at which the plan changes although the decision stays the same, or zero.
	wake time.Time

	outgrown metav1.Condition
	// clusterErr says why Kubernetes doesn't end timers, and timerErr why this list's timer couldn't be written.
	clusterErr, timerErr error
	// madeShard is the name of the first shard that this reconcile made, or "".
	madeShard string
	isStandIn bool
}

// planFrom plans at that level of freshness, or at the next if it has to.
func (r *reconciler) planFrom(ctx context.Context, name string, from freshness) (*plan, error) {
	p, err := r.plan(ctx, name, from)
	if errors.Is(err, errNotFresh) {
		return r.plan(ctx, name, from+1)
	}
	return p, err
}

func (r *reconciler) plan(ctx context.Context, name string, from freshness) (*plan, error) {
	p := &plan{name: name, namespace: r.namespace, memo: r.memos.of(name), clusterErr: r.probe.lastFault(), isStandIn: r.isStandIn}
	if err := r.read(ctx, p, from); err != nil {
		return nil, err
	}
	p.now, p.skew, p.bindings = r.clock.Now(), r.clock.Skew(), readBindings(ctx, r.client)
	p.otherKind.decision = mirror.DecideOrphan(p.otherKind.orphanCheckpoint(), p.otherKind.published(), p.now)
	if p.mirror == nil {
		r.observer.stop(name)
		p.decideOrphan()
	} else {
		p.polls, p.memo.sawMirror, p.hasParams = r.observer.ensure(p.mirror), true, true
		p.decide()
	}
	if p.hasParams {
		p.divideDecision(r.divider)
		p.planState()
		p.checkTimers()
	}
	p.planPlainList()
	p.planOldShards()
	p.planRemovals()
	if len(p.removals) > 0 && from > allCached {
		p.bindings = readBindings(ctx, r.live) // The cache may lack a binding that has just been made.
		p.planRemovals()
	}
	return p, nil
}

func (p *plan) decide() {
	source := inventory.Fingerprint(&p.mirror.Spec)
	checkpoint := p.usableCheckpoint(source)
	if checkpoint == nil {
		checkpoint = mirror.Recover(p.mirror, p.polls.checkpoint, p.listToRecover(), p.now)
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

// upToDate leaves out the head, the shards and the timer. See paramsUpToDate.
func (p *plan) upToDate() bool {
	return p.checkpointUpToDate() && p.listUpToDate(p.plain) && p.otherKind.listUpToDate(p.otherKind.decision.List) &&
		len(p.endedShards)+len(p.leftovers()) == 0 && p.configMapUpToDate(p.decision.List) &&
		(p.mirror == nil || equality.Semantic.DeepEqual(p.mirror.Status, p.status(p.decision.List, nil)))
}

// leftovers returns the objects to delete once the checkpoint is stored and the list is published.
func (p *plan) leftovers() []client.Object {
	var spent []*corev1.ConfigMap
	if !p.keepsUnusedCheckpoint() {
		spent = p.oldParts
	}
	if p.hasParams {
		spent = slices.Concat(spent, p.strays)
	}
	return append(asObjects(spent...), p.removals...)
}

func (p *plan) notePublished(list *list.Spec) {
	p.memo.published = list
	if p.mirror != nil {
		p.memo.generation = p.mirror.Generation
	}
}

// lastPublished returns the list as it was before this reconcile, or nil if there was none or it isn't known. Decoding
// shards would be slow, so it returns what this process last wrote. A new process takes them to hold the decision's list if
// the status has that list's revision, and otherwise goes by the Allowlist or the Denylist.
func (p *plan) lastPublished() *list.Spec {
	switch wanted := p.decision.List; {
	case p.mirror == nil:
		return p.published()
	case p.memo.published != nil:
		return p.memo.published
	case (p.list == nil || p.division.isLong) && wanted != nil && wanted.Revision == p.mirror.Status.Revision:
		return wanted
	default:
		return p.published()
	}
}
