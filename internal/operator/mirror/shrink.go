package mirror

import (
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"github.com/vapmirror/vapmirror/api/v1alpha1"
)

const (
	defaultMaxShrinkPercent = 50
	// When a Denylist shrinks, the guard remembers its earlier length, a peak, for peakLife. The peak's end is rounded up
	// to peakStep, so that a checkpoint holds few peaks however often its list changes.
	peakLife, peakStep = 24 * time.Hour, time.Hour
)

func maxShrinkPercent(guards v1alpha1.Guards) int {
	return int(ptr.Deref(guards.MaxShrinkPercent, defaultMaxShrinkPercent))
}

// holdShrinking holds an answer that drops too much of the stored list, or that is the last of several steps which
// together take the list too far below the longest of the last day.
func holdShrinking(in Input, stored *v1alpha1.Checkpoint, poll *Poll) *v1alpha1.Held {
	guards := in.Spec.Guards
	if maxShrinkPercent(guards) >= 100 {
		return nil
	}
	isTooMany := func(lost, of int) bool {
		return lost*100 > of*maxShrinkPercent(guards) && (lost > 1 || guards.MaxShrinkPercent != nil)
	}
	removed, length := Diff(stored.Entries, poll.Entries).Withdrawn, confirmedLength(stored)
	held := &v1alpha1.Held{Removals: count(removed), Sample: sample(removed)}
	// Nobody can tell how much an answer drops of a list that was lost.
	if isTooMany(len(removed), length) || stored.LostRevision != "" {
		return held
	}
	peaks := currentPeaks(stored.Peaks, in.Now)
	if len(peaks) == 0 || len(poll.Entries) >= length {
		return nil
	}
	held.Longest = peaks[0].Entries
	if longest := int(held.Longest); isTooMany(longest-len(poll.Entries), longest) {
		return held
	}
	return nil
}

// confirmedLength leaves out what held answers have added, which would make their removals seem a smaller share at the next poll.
func confirmedLength(checkpoint *v1alpha1.Checkpoint) int {
	return max(0, len(checkpoint.Entries)-int(checkpoint.Unconfirmed))
}

func currentPeaks(peaks []v1alpha1.Peak, now time.Time) []v1alpha1.Peak {
	return slices.DeleteFunc(slices.Clone(peaks), func(peak v1alpha1.Peak) bool { return !now.Before(peak.Until.Time) })
}

// peaksAfter returns a Denylist's peaks once a poll has replaced the stored checkpoint, which may be nil. Each is
// shorter, and ends later, than the one before it.
func peaksAfter(in Input, stored *v1alpha1.Checkpoint, poll *Poll) []v1alpha1.Peak {
	if stored == nil || isApproved(in, stored, poll) || maxShrinkPercent(in.Spec.Guards) >= 100 {
		return nil // Someone has accepted this length, so later answers are measured from it.
	}
	until := in.Now.Add(peakLife + peakStep).Truncate(peakStep).UTC()
	// An entry that expires as the inventory said it would is no loss, so a peak counts only the entries that outlast it.
	length := len(unexpired(stored.Entries, until)) - int(stored.Unconfirmed)
	peaks := longerThan(currentPeaks(stored.Peaks, in.Now), length)
	if len(peaks) == 0 || peaks[len(peaks)-1].Until.Time.Before(until) {
		peaks = append(peaks, v1alpha1.Peak{Entries: toInt32(length), Until: metav1.NewTime(until)})
	}
	return longerThan(peaks, len(unexpired(poll.Entries, until)))
}

func longerThan(peaks []v1alpha1.Peak, length int) (longer []v1alpha1.Peak) {
	for _, peak := range peaks {
		if int(peak.Entries) > length {
			longer = append(longer, peak)
		}
	}
	return longer
}
