package controller

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync/atomic"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/version"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/discovery"

	"github.com/vapmirror/vapmirror/api/v1alpha1"
	"github.com/vapmirror/vapmirror/internal/inventory"
	"github.com/vapmirror/vapmirror/internal/list/packed"
	"github.com/vapmirror/vapmirror/internal/operator/mirror"
)

const (
	reasonSlowsWrites = "SlowsWrites"
	reasonNearLimit   = "NearLimit"
	reasonPastLimit   = "PastLimit"
	// reasonOldShapeInUse means that a rule still reads an earlier shape, which the list doesn't fit. Ready stays
	// true, since the first step in moving the rule to the new shape is to wait for Ready.
	reasonOldShapeInUse = "OldShapeInUse"
)

const (
	// nearLimitPercent is how full a plain list or a shard may get before the mirror says so.
	nearLimitPercent = 80
	// From Kubernetes 1.firstSlowMinor the API server converts a plain list for each request (kubernetes/kubernetes#138771).
	// At slowEntries entries, that makes a write take half as long again.
	firstSlowMinor, slowEntries = 37, 500
	versionReadEvery            = time.Minute
)

// serverVersion follows the API server's version, which an upgrade changes under a running controller.
type serverVersion struct {
	client discovery.ServerVersionInterface
	minor  atomic.Uint64
}

// NeedLeaderElection lets a replica know the version before it leads.
func (v *serverVersion) NeedLeaderElection() bool { return false }

func (v *serverVersion) Start(ctx context.Context) error {
	wait.Until(v.read, versionReadEvery, ctx.Done())
	return nil
}

// read keeps the last version after a failure. Only advice depends on it.
func (v *serverVersion) read() {
	if info, err := v.client.ServerVersion(); err == nil {
		if parsed, err := version.ParseGeneric(info.GitVersion); err == nil {
			v.minor.Store(uint64(parsed.Minor()))
		}
	}
}

// outgrown is the condition Outgrown and the number of shards to recommend. The condition is absent if its status is empty.
type outgrown struct {
	condition metav1.Condition
	shards    int32

	// The rest is what they were worked out from, so that the slow work is done again only after a change.
	entries v1alpha1.Entries
	shape   packed.Shape
	minor   uint64
}

func (o *outgrown) advise(reason, why string, advice packed.Shape) {
	o.condition, o.shards = yes(reason, why+"; "+advice.AsAdvice()), int32(advice.Shards) //nolint:gosec // It is at most MaxShards.
}

// checkSize says whether the mirror's list needs another shape.
func (p *plan) checkSize(minor uint64) (result outgrown) {
	if tooLarge, is := errors.AsType[*packed.TooLargeError](p.polls.Failure); is {
		result.advise(reasonPastLimit, "the inventory's answer doesn't fit "+tooLarge.Shape.String(), tooLarge.Advice)
		return result
	}
	checkpoint, shape := p.decision.Checkpoint, p.shapes[0]
	if checkpoint == nil {
		return result
	}
	if i := slices.IndexFunc(p.wanted.outgrown, func(old packed.Shape) bool { return old != shape }); i >= 0 {
		result.advise(reasonOldShapeInUse, fmt.Sprintf("rules that still read %s don't see the whole list", p.wanted.outgrown[i]), shape)
		return result
	}
	if last := p.memo.outgrown; last.shape == shape && last.minor == minor && mirror.Same(last.entries, checkpoint.Entries) {
		return last
	}
	result = outgrown{entries: checkpoint.Entries, shape: shape, minor: minor}
	if reason, why := p.whyOutgrown(shape, checkpoint.Entries, minor); reason != "" {
		shape.Shards = max(1, shape.Shards)
		if fit, err := shape.Check(checkpoint.Match, checkpoint.Entries); errors.Is(err, packed.ErrUnpackable) {
			result.condition = yes(reason, why+"; "+err.Error())
		} else {
			result.advise(reason, why, shape.Advise(fit, checkpoint.Match, checkpoint.Entries))
		}
	}
	// The shards of a frozen list may hold only the kept entries, so what was measured on them isn't remembered.
	if list := p.decision.List; result.shape.IsPlain() || list != nil && !list.Narrowed {
		p.memo.outgrown = result
	}
	return result
}

func (p *plan) whyOutgrown(shape packed.Shape, entries v1alpha1.Entries, minor uint64) (reason, why string) {
	percent, what := 0, "the fullest shard"
	if shape.IsPlain() {
		percent, what = max(100*len(entries)/inventory.MaxEntries, 100*jsonSize(entries)/inventory.MaxListBytes), "the list"
	}
	for _, data := range p.memo.encoded[shape].data {
		percent = max(percent, 100*packed.Size(data)/packed.MaxBytes)
	}
	switch {
	case shape.IsPlain() && minor >= firstSlowMinor && len(entries) > slowEntries:
		return reasonSlowsWrites, fmt.Sprintf("on Kubernetes 1.%d, a plain list of more than %d entries slows every write that its rules match", minor, slowEntries)
	case percent >= nearLimitPercent:
		return reasonNearLimit, fmt.Sprintf("%s takes more than %d%% of its limit", what, nearLimitPercent)
	default:
		return "", ""
	}
}
