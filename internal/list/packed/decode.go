package packed

import (
	"errors"
	"fmt"
	"maps"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/vapmirror/vapmirror/api/v1alpha1"
	"github.com/vapmirror/vapmirror/internal/list"
)

// Header returns what a shard says of its list, without the entries.
func Header(shard *corev1.ConfigMap) (*list.Spec, error) {
	spec := &list.Spec{Entries: v1alpha1.Entries{}, Keep: map[string]bool{}}
	if match := v1alpha1.Match(shard.Data[matchKey]); match != v1alpha1.MatchExact {
		spec.Match = match
	}
	_, spec.Narrowed = shard.Annotations[v1alpha1.NarrowedAnnotation]
	if confirmedAt, err := parseTime(shard.Annotations[v1alpha1.ConfirmedAtAnnotation]); err == nil {
		spec.ConfirmedAt = &confirmedAt
	}
	kept, keepErr := decodeTexts(shard.Data[keepKey])
	for _, key := range kept {
		spec.Keep[key] = true
	}
	var leaseErr, exceptionsErr error
	spec.ValidUntil, leaseErr = parseTime(shard.Annotations[v1alpha1.ValidUntilAnnotation])
	spec.Exceptions, exceptionsErr = decodeExceptions(shard.Data[ExceptionsKey])
	if err := errors.Join(keepErr, leaseErr, exceptionsErr); err != nil {
		return nil, fmt.Errorf("the shard %s: %w", shard.Name, err)
	}
	return spec, nil
}

func parseTime(text string) (metav1.Time, error) {
	parsed, err := time.Parse(time.RFC3339, text)
	return metav1.NewTime(parsed), err
}

func decodeExceptions(text string) (exceptions []v1alpha1.Exception, err error) {
	for _, line := range items(text, "\n") {
		fields, err := decodeTexts(line)
		if err != nil || len(fields) < 6 || len(fields) > 7 {
			return nil, fmt.Errorf("%.40q is not an exception", line)
		}
		until, err := parseTime(fields[4])
		if err != nil {
			return nil, err
		}
		exceptions = append(exceptions, v1alpha1.Exception{
			Key: fields[0], Kind: fields[1], Namespace: fields[2], Name: fields[3], Group: strings.Join(fields[6:], ""),
			Override: v1alpha1.Override{Until: until, Reason: fields[5]},
		})
	}
	return exceptions, nil
}

// Decode returns the part of a list that a shard holds, with no revision and no index.
func Decode(shard *corev1.ConfigMap) (*list.Spec, error) {
	list, err := Header(shard)
	if err != nil {
		return nil, err
	}
	known := map[string]runtime.RawExtension{}
	err = readTable(shard.Data, entriesKey, func(record string, keys []string) (err error) {
		if _, seen := known[record]; !seen {
			known[record], err = decodeAttributes(record)
		}
		for _, key := range keys {
			list.Entries[key] = known[record]
		}
		return err
	})
	if err != nil {
		return nil, fmt.Errorf("the shard %s: %w", shard.Name, err)
	}
	return list, nil
}

// Join returns the entries of all these shards as one list. Its other fields, such as the lease, come from the shard whose
// lease ends first. A shard that can't be read is left out and named in the error. The list is nil if none can be read.
func Join(shards []*corev1.ConfigMap) (list *list.Spec, err error) {
	entries := v1alpha1.Entries{}
	for _, shard := range shards {
		part, decodeErr := Decode(shard)
		err = errors.Join(err, decodeErr)
		if decodeErr != nil {
			continue
		}
		maps.Copy(entries, part.Entries)
		part.Entries = entries
		if list == nil || part.ValidUntil.Before(&list.ValidUntil) {
			list = part
		}
	}
	return list, err
}
