package mirror

import (
	"strconv"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/vapmirror/vapmirror/api/v1alpha1"
)

const heldSample = 10

// hold returns what a guard holds back of a poll, or nil if the poll may pass.
func hold(in Input, stored *v1alpha1.Checkpoint, poll *Poll) *v1alpha1.Held {
	if stored == nil || poll.Start.Before(latestPollTime(stored)) {
		return nil
	}
	guard := holdGrowth
	if stored.List == v1alpha1.KindDenylist {
		guard = holdShrinking
	}
	held := guard(in, stored, poll)
	if held == nil {
		return nil
	}
	revision := Revision(poll.Entries)
	held.Revision = approvalFor(revision, stored)
	if held.Revision == in.Approved || revision == stored.LostRevision {
		return nil
	}
	return held
}

// approvalFor returns the value that approves an answer. The annotation stays on the mirror once it has been used, so
// the same answer then needs another value: its revision with -2, -3 and so on. stored may be nil.
func approvalFor(revision string, stored *v1alpha1.Checkpoint) string {
	if stored == nil {
		return revision
	}
	used, suffix, _ := strings.Cut(stored.UsedApproval, "-")
	if used != revision {
		return revision
	}
	times, _ := strconv.Atoi(suffix) // The first approval has no number.
	return revision + "-" + strconv.Itoa(max(times, 1)+1)
}

// isApproved reports whether an approval that hasn't been used names a poll. stored may be nil.
func isApproved(in Input, stored *v1alpha1.Checkpoint, poll *Poll) bool {
	return in.Approved != "" && in.Approved == approvalFor(in.LastRevision.of(poll.Entries), stored)
}

func holdGrowth(in Input, stored *v1alpha1.Checkpoint, poll *Poll) *v1alpha1.Held {
	guards := in.Spec.Guards
	if guards.MaxGrowthPercent == nil {
		return nil
	}
	added := Diff(stored.Entries, poll.Entries).Added
	if len(added)*100 <= len(Listed(stored.Entries))*int(*guards.MaxGrowthPercent) {
		return nil
	}
	return &v1alpha1.Held{Additions: count(added), Sample: sample(added)}
}

func count(keys []string) int32 { return toInt32(len(keys)) }

func toInt32(length int) int32 { return int32(length) } //nolint:gosec // etcd holds no larger list.

func sample(keys []string) []string { return append([]string{}, keys[:min(len(keys), heldSample)]...) }

// tighten applies the part of a poll that refuses more: an Allowlist's withdrawals, or a Denylist's
// additions. The lease stays as it is.
func tighten(stored *v1alpha1.Checkpoint, poll *Poll) *v1alpha1.Checkpoint {
	if storedMatch(poll.Match) != stored.Match {
		return stored // Their entries can't be compared.
	}
	tightened := *stored
	// An older answer's attributes could bring an approval back, so they don't apply.
	older := poll.Stale || isOlderCopy(poll, stored) || poll.Start.Before(latestPollTime(stored))
	switch {
	case stored.List == v1alpha1.KindDenylist && older:
		tightened.Entries = union(stored.Entries, poll.Entries)
	case stored.List == v1alpha1.KindDenylist:
		tightened.Entries = union(poll.Entries, stored.Entries)
	case older:
		tightened.Entries = intersect(stored.Match, stored.Entries, poll.Entries)
	default:
		tightened.Entries = applyWithdrawals(stored.Match, stored.Entries, poll.Entries)
	}
	if stored.List == v1alpha1.KindDenylist {
		tightened.Unconfirmed += count(Diff(stored.Entries, tightened.Entries).Added)
	} else if stored.LostRevision != "" && Revision(poll.Entries) != stored.LostRevision {
		// This answer differs from the lost list, and may have withdrawn some of it. If that list comes back, the guard must
		// therefore count it as growth.
		tightened.LostRevision = ""
	}
	if Equal(tightened.Entries, stored.Entries) && tightened.LostRevision == stored.LostRevision {
		return stored
	}
	tightened.ReplyDate = dateAfterTightening(stored, poll)
	if at := poll.newestPageAt(); at.After(latestPollTime(stored)) {
		tightened.WithdrawnAt = new(metav1.NewMicroTime(at))
	}
	return &tightened
}
