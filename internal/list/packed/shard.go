package packed

import (
	"cmp"
	"errors"
	"fmt"
	"iter"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/vapmirror/vapmirror/api/v1alpha1"
	"github.com/vapmirror/vapmirror/internal/list"
	"github.com/vapmirror/vapmirror/internal/list/pattern"
)

// MaxBytes is the API server's limit on a ConfigMap's data.
const MaxBytes = 1 << 20

// ErrTooLarge marks a shard that a ConfigMap can't hold.
var ErrTooLarge = errors.New("a shard takes more than 1 MiB")

// The keys of a ConfigMap's data in a shard. EntriesKey and WithinKey each name a table (see table.go).
const (
	MatchKey      = "match"
	KeepKey       = "keep"
	ExceptionsKey = "exceptions"
	LengthsKey    = "lengths"
	EntriesKey    = "entries"
	WithinKey     = "within"
)

// Split yields each shard's index and its part of a list. The parts share everything but their entries.
func (s Shape) Split(spec *list.Spec) iter.Seq2[int, *list.Spec] {
	return func(yield func(int, *list.Spec) bool) {
		if s.Shards == 1 {
			yield(0, spec)
			return
		}
		keysOf := map[int][]string{}
		for key := range spec.Entries {
			home := s.home(spec.Match, key)
			keysOf[home] = append(keysOf[home], key)
		}
		for i := range s.Shards {
			part := *spec
			part.Entries, part.Revision = make(v1alpha1.Entries, len(keysOf[i])+len(keysOf[everyShard])), ""
			for _, key := range slices.Concat(keysOf[i], keysOf[everyShard]) {
				part.Entries[key] = spec.Entries[key]
			}
			if !yield(i, &part) {
				return
			}
		}
	}
}

// Encode returns the data of the shard that holds a part of a list. With ErrTooLarge it still returns the data.
func (s Shape) Encode(part *list.Spec) (map[string]string, error) {
	var entries table
	records := map[string]string{}
	for key, attributes := range part.Entries {
		var err error
		record, known := records[string(attributes.Raw)]
		if !known {
			record, err = encodeAttributes(attributes)
			records[string(attributes.Raw)] = record
		}
		if err = cmp.Or(err, entries.add(key, record)); err != nil {
			return nil, fmt.Errorf("%w %q: %w", ErrUnpackable, key, err)
		}
	}
	data := map[string]string{
		MatchKey:      string(part.Match.OrDefault()),
		KeepKey:       encodeTexts(slices.Sorted(maps.Keys(part.Keep))),
		ExceptionsKey: encodeExceptions(part.Exceptions),
	}
	entries.writeTo(data, EntriesKey, s.maxBuckets(part.Match))
	if err := s.writeIndex(data, *part); err != nil {
		return nil, err
	}
	if Size(data) > MaxBytes {
		return data, ErrTooLarge
	}
	return data, nil
}

func (s Shape) writeIndex(data map[string]string, part list.Spec) error {
	pattern.Index(s.Kind, &part)
	if part.Lengths != nil {
		lengths := make([]string, len(part.Lengths))
		for i, length := range part.Lengths {
			lengths[i] = strconv.Itoa(int(length))
		}
		data[LengthsKey] = strings.Join(lengths, Separators[:1])
	}
	if part.Within != nil {
		var within table
		for wider, inside := range part.Within {
			if err := within.add(wider, encodeTexts(items(inside, "\n"))); err != nil {
				return err
			}
		}
		within.writeTo(data, WithinKey, s.maxBuckets(part.Match))
	}
	return nil
}

// Size returns how much of MaxBytes a shard's data takes.
func Size(data map[string]string) (size int) {
	for key, value := range data {
		size += len(key) + len(value)
	}
	return size
}

// encodeExceptions writes one exception on each line. Rendered policies read the fields by their position.
func encodeExceptions(exceptions []v1alpha1.Exception) string {
	lines := make([]string, len(exceptions))
	for i, e := range exceptions {
		fields := []string{e.Key, e.Kind, e.Namespace, e.Name, timestamp(e.Until), e.Reason}
		if e.Group != "" {
			fields = append(fields, e.Group)
		}
		lines[i] = encodeTexts(fields)
	}
	return strings.Join(lines, "\n")
}

func timestamp(t metav1.Time) string { return t.UTC().Format(time.RFC3339) }

// SetLease writes a list's lease into a shard's annotations.
func SetLease(shard *metav1.ObjectMeta, list *list.Spec) {
	metav1.SetMetaDataAnnotation(shard, v1alpha1.ValidUntilAnnotation, timestamp(list.ValidUntil))
	delete(shard.Annotations, v1alpha1.ConfirmedAtAnnotation)
	delete(shard.Annotations, v1alpha1.NarrowedAnnotation)
	if list.ConfirmedAt != nil {
		shard.Annotations[v1alpha1.ConfirmedAtAnnotation] = timestamp(*list.ConfirmedAt)
	}
	if list.Narrowed {
		shard.Annotations[v1alpha1.NarrowedAnnotation] = "true"
	}
}

// ConfigMaps returns a list as the shards that a mirror of that name publishes in the operator's namespace.
func (s Shape) ConfigMaps(mirror, namespace string, list *list.Spec) ([]*corev1.ConfigMap, error) {
	var shards []*corev1.ConfigMap
	for i, part := range s.Split(list) {
		data, err := s.Encode(part)
		if errors.Is(err, ErrTooLarge) {
			_, err = s.Check(list.Match, list.Entries) // Its error says which shape to use.
			err = cmp.Or(err, ErrTooLarge)
		}
		if err != nil {
			return nil, err
		}
		shard := &corev1.ConfigMap{
			TypeMeta:   metav1.TypeMeta{APIVersion: "v1", Kind: "ConfigMap"},
			ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: s.Name(mirror, i), Labels: map[string]string{v1alpha1.ManagedByLabel: v1alpha1.ManagedByValue}},
			Data:       data,
		}
		SetLease(&shard.ObjectMeta, list)
		shards = append(shards, shard)
	}
	return shards, nil
}
