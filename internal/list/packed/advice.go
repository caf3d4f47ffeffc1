package packed

import (
	"errors"
	"fmt"
	"slices"

	"github.com/vapmirror/vapmirror/api/v1alpha1"
	"github.com/vapmirror/vapmirror/internal/list"
)

// Fit says how well a shape holds a list.
type Fit struct {
	// Fullest is the size of the largest shard.
	Fullest int
	// bytesPerEntry is the mean over all shards.
	bytesPerEntry float64
}

// Check measures a list's shards, and fails if one of them can't be written.
func (s Shape) Check(match v1alpha1.Match, entries v1alpha1.Entries) (Fit, error) {
	var fit Fit
	var bytes, count int
	for _, part := range s.Split(&list.Spec{Match: match, Entries: entries}) {
		data, err := s.Encode(part)
		if err != nil && !errors.Is(err, ErrTooLarge) {
			return Fit{}, err
		}
		fit.Fullest, bytes, count = max(fit.Fullest, Size(data)), bytes+Size(data), count+len(part.Entries)
	}
	fit.bytesPerEntry = float64(bytes) / float64(max(1, count))
	if fit.Fullest <= MaxBytes {
		return fit, nil
	}
	return fit, &TooLargeError{Shape: s, Advice: s.Advise(fit, match, entries)}
}

// TooLargeError is an ErrTooLarge that knows a shape which would hold the list.
type TooLargeError struct {
	Shape, Advice Shape
}

func (e *TooLargeError) Error() string {
	return fmt.Sprintf("with %s, %s; %s", e.Shape, ErrTooLarge, e.Advice.AsAdvice())
}

func (e *TooLargeError) Unwrap() error { return ErrTooLarge }

// AsAdvice words a shape that Advise returned as advice for the user.
func (s Shape) AsAdvice() string {
	if s.IsPlain() {
		return "no number of shards would leave it room, so select fewer entries or attributes, or divide it between mirrors"
	}
	return "use " + s.String()
}

// usualDepths returns the depths that Advise tries, the deepest first. They are those at which real lists tend to have
// their wildcards. 0 means the whole key.
func usualDepths(match v1alpha1.Match) []int {
	switch match {
	case v1alpha1.MatchImage:
		return []int{0, 16, 4, 3, 2}
	case v1alpha1.MatchDomain:
		return []int{0, 5, 4, 3, 2}
	case v1alpha1.MatchCIDR:
		return []int{0, 64, 48, 32, 24, 20, 16, 12}
	case v1alpha1.MatchPrefix:
		return []int{0, 64, 48, 32, 24, 16, 12, 8, 6, 4}
	default:
		return nil
	}
}

// roomyPercent is how full a shard may be in a shape that is advised, so that the list has room to grow.
const roomyPercent = 60

// Advise returns the shape with the fewest shards, a power of two, that leaves a list room to grow. In a tie, it prefers
// the depth of s. It returns a plain shape if no shape has room.
func (s Shape) Advise(fit Fit, match v1alpha1.Match, entries v1alpha1.Entries) Shape {
	best := Shape{Kind: s.Kind}
	for _, depth := range slices.Concat([]int{s.Depth}, usualDepths(match)) {
		finest, counts := Shape{s.Kind, v1alpha1.MaxShards, depth}, map[int]int{}
		for entry := range entries {
			counts[finest.home(match, entry)]++
		}
		for shards := 1; shards <= v1alpha1.MaxShards && (best.IsPlain() || shards < best.Shards); shards *= 2 {
			// Shard counts are powers of two, so shard i of the finest shape falls into shard i%shards of this one, and no
			// entry needs hashing again.
			sums := make([]int, shards)
			for i := range v1alpha1.MaxShards {
				sums[i%shards] += counts[i]
			}
			if float64(slices.Max(sums)+counts[everyShard])*fit.bytesPerEntry <= MaxBytes*roomyPercent/100 {
				best = Shape{s.Kind, shards, depth}
			}
		}
		if !best.IsPlain() && counts[everyShard] == 0 && depth == 0 {
			// No entry has to be copied to every shard, and no depth spreads keys better than the whole key does.
			break
		}
	}
	return best
}
