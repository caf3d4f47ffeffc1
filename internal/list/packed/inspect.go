package packed

import (
	"fmt"

	corev1 "k8s.io/api/core/v1"

	"github.com/vapmirror/vapmirror/api/v1alpha1"
	"github.com/vapmirror/vapmirror/internal/list/pattern"
)

// Verify returns why a shard can't be read, or nil. Unlike Decode it keeps no entry, and reads a Denylist's index too.
func Verify(shard *corev1.ConfigMap) error {
	header, err := Header(shard)
	if err != nil {
		return err
	}
	// Even a shard with no entries has every key that the policy reads.
	ref, _ := ParseName(shard.Name)
	needed := []string{matchKey, keepKey, ExceptionsKey}
	if header.Match == v1alpha1.MatchPrefix || header.Match == v1alpha1.MatchCIDR {
		needed = append(needed, lengthsKey)
	}
	if pattern.HasWideKeys(ref.Shape.Kind, header.Match) {
		needed = append(needed, withinKey)
	}
	for _, key := range needed {
		if _, found := shard.Data[key]; !found {
			return fmt.Errorf("the shard %s: data[%q] is missing", shard.Name, key)
		}
	}
	sound := map[string]bool{}
	err = readTable(shard.Data, entriesKey, func(record string, _ []string) (err error) {
		if !sound[record] {
			_, err = decodeAttributes(record)
			sound[record] = true
		}
		return err
	})
	if _, indexed := shard.Data[withinKey]; indexed && err == nil {
		err = readTable(shard.Data, withinKey, func(record string, _ []string) error {
			_, err := decodeTexts(record)
			return err
		})
	}
	if err != nil {
		return fmt.Errorf("the shard %s: %w", shard.Name, err)
	}
	return nil
}

// Keys returns the keys of a shard's entries, and stops at the first damaged part. The strings share the shard's memory.
func Keys(shard *corev1.ConfigMap) (all []string) {
	_ = readTable(shard.Data, entriesKey, func(_ string, keys []string) error { // Verify reports damage.
		all = append(all, keys...)
		return nil
	})
	return all
}
