package param

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/vapmirror/vapmirror/api/v1alpha1"
	"github.com/vapmirror/vapmirror/internal/list"
)

// KindOf returns the kind of the list that a head or a shard belongs to.
func KindOf(object *corev1.ConfigMap) v1alpha1.ListKind {
	return v1alpha1.ListKind(object.Data[kindKey])
}

// MatchOf returns the match of a head or a shard. As in a list.Spec, it is empty for Exact.
func MatchOf(object *corev1.ConfigMap) v1alpha1.Match {
	if match := v1alpha1.Match(object.Data[matchKey]); match != v1alpha1.MatchExact {
		return match
	}
	return ""
}

// ReadHead returns a list without its entries. A head that has been deleted counts as narrowed, as it does for a policy.
func ReadHead(head *corev1.ConfigMap) (*list.Spec, error) {
	spec := &list.Spec{Entries: v1alpha1.Entries{}, Keep: map[string]bool{}, Match: MatchOf(head)}
	_, narrowed := head.Annotations[v1alpha1.NarrowedAnnotation]
	spec.Narrowed = narrowed || head.DeletionTimestamp != nil
	if confirmedAt, err := parseTime(head.Annotations[v1alpha1.ConfirmedAtAnnotation]); err == nil {
		spec.ConfirmedAt = &confirmedAt
	}
	if keep, has := head.Annotations[v1alpha1.KeepAnnotation]; has {
		for _, key := range splitEscaped(keep, "\n") {
			spec.Keep[key] = true
		}
	}
	var leaseErr, exceptionsErr error
	spec.ValidUntil, leaseErr = parseTime(head.Annotations[v1alpha1.ValidUntilAnnotation])
	spec.Exceptions, exceptionsErr = Exceptions(head)
	if err := errors.Join(leaseErr, exceptionsErr); err != nil {
		return nil, fmt.Errorf("the head %s: %w", head.Name, err)
	}
	return spec, nil
}

// Exceptions returns the exceptions that a head or a shard holds.
func Exceptions(object *corev1.ConfigMap) (exceptions []v1alpha1.Exception, err error) {
	for line := range strings.Lines(object.Annotations[v1alpha1.ExceptionsAnnotation]) {
		fields := splitEscaped(strings.TrimSuffix(line, "\n"), "\t")
		if len(fields) != 8 {
			return nil, fmt.Errorf("%.40q is not an exception", line)
		}
		until, err := parseTime(fields[5])
		if err != nil {
			return nil, err
		}
		exceptions = append(exceptions, v1alpha1.Exception{
			Key: fields[0], Group: fields[1], Kind: fields[2], Namespace: fields[3], Name: fields[4],
			Override: v1alpha1.Override{Until: until, By: fields[6], Reason: fields[7]},
		})
	}
	return exceptions, nil
}

func parseTime(text string) (metav1.Time, error) {
	parsed, err := time.Parse(time.RFC3339, text)
	return metav1.NewTime(parsed), err
}

func splitEscaped(text, separator string) []string {
	texts := strings.Split(text, separator)
	for i, text := range texts {
		texts[i] = unescaper.Replace(text)
	}
	return texts
}

// PlaceOf returns a shard's layout and its index there. It returns false if the shard doesn't say.
func PlaceOf(shard *corev1.ConfigMap) (layout Layout, index int, valid bool) {
	index, indexErr := strconv.Atoi(shard.Data[indexKey])
	count, countErr := strconv.Atoi(shard.Data[countKey])
	depth, depthErr := strconv.Atoi(shard.Data[depthKey])
	return Layout{count, depth}, index, errors.Join(indexErr, countErr, depthErr) == nil && index >= 0 && index < count && count <= MaxShards
}

// ErrIncomplete marks shards that leave some keys unjudged, which the API server then admits.
var ErrIncomplete = errors.New("no shard judges some of the keys")

// WholeSet returns, in the order of their indexes, the newest of a list's shards that between them judge every key. The
// others are on their way in or out.
func WholeSet(shards []*corev1.ConfigMap) ([]*corev1.ConfigMap, error) {
	type setKey struct {
		Layout
		kind, match string
	}
	sets := map[setKey][]*corev1.ConfigMap{}
	newestFirst := func(a, b *corev1.ConfigMap) int {
		return cmp.Or(b.CreationTimestamp.Compare(a.CreationTimestamp.Time), cmp.Compare(a.Name, b.Name))
	}
	for _, shard := range slices.SortedFunc(slices.Values(shards), newestFirst) {
		layout, index, valid := PlaceOf(shard)
		if !valid {
			continue
		}
		key := setKey{layout, shard.Data[kindKey], shard.Data[matchKey]}
		if sets[key] == nil {
			sets[key] = make([]*corev1.ConfigMap, layout.Count)
		}
		sets[key][index] = cmp.Or(sets[key][index], shard)
		if !slices.Contains(sets[key], nil) {
			return sets[key], nil
		}
	}
	return nil, ErrIncomplete
}

// ReadEntries returns the entries of some shards. Their keys share the shards' memory.
func ReadEntries(shards ...*corev1.ConfigMap) (v1alpha1.Entries, error) {
	entries := v1alpha1.Entries{}
	err := visitEntries(shards, func(key string, attributes runtime.RawExtension) { entries[key] = attributes })
	if err != nil {
		return nil, err
	}
	return entries, nil
}

// Keys returns the keys of a shard's entries, as far as it can be read.
func Keys(shard *corev1.ConfigMap) (keys []string) {
	_ = readTable(shard.Data, func(_ string, rows []string) error { // Verify reports damage.
		for _, row := range rows {
			if !strings.HasPrefix(row, InsideMark) {
				keys = append(keys, unescape(row))
			}
		}
		return nil
	})
	return keys
}

// Verify returns why a shard can't be read, or nil.
func Verify(shard *corev1.ConfigMap) error {
	if _, _, valid := PlaceOf(shard); !valid {
		return fmt.Errorf("the shard %s doesn't say which keys it judges", shard.Name)
	}
	if _, err := Exceptions(shard); err != nil {
		return fmt.Errorf("the shard %s: %w", shard.Name, err)
	}
	return visitEntries([]*corev1.ConfigMap{shard}, func(string, runtime.RawExtension) {})
}

func visitEntries(shards []*corev1.ConfigMap, visit func(key string, attributes runtime.RawExtension)) error {
	for _, shard := range shards {
		known := map[string]runtime.RawExtension{}
		err := readTable(shard.Data, func(record string, rows []string) (err error) {
			for _, row := range rows {
				if strings.HasPrefix(row, InsideMark) {
					continue
				}
				if _, seen := known[record]; !seen {
					if known[record], err = decodeRecord(record); err != nil {
						return err
					}
				}
				visit(unescape(row), known[record])
			}
			return nil
		})
		if err != nil {
			return fmt.Errorf("the shard %s: %w", shard.Name, err)
		}
	}
	return nil
}

// unescape spares the usual row a copy.
func unescape(row string) string {
	if !strings.Contains(row, "%") {
		return row
	}
	return unescaper.Replace(row)
}
