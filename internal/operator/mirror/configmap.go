package mirror

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/vapmirror/vapmirror/api/v1alpha1"
	"github.com/vapmirror/vapmirror/internal/list"
	"github.com/vapmirror/vapmirror/internal/list/pattern"
)

// maxConfigMapBytes is the API server's limit on a ConfigMap's data.
const maxConfigMapBytes = 1 << 20

// maxKeepBytes keeps the annotation of kept keys within the API server's limit of 256 KiB on all annotations.
const maxKeepBytes = 200 << 10

// ErrUnpublishable marks a list that the mirror's ConfigMap can't hold.
var ErrUnpublishable = errors.New("spec.configMap can't hold the list")

// Content is what a mirror writes in a ConfigMap.
type Content struct {
	Data, Annotations map[string]string
}

// CheckConfigMap fails a poll whose list could only be published in part. target may be nil.
func CheckConfigMap(target *v1alpha1.ConfigMapTarget, entries v1alpha1.Entries) error {
	if target == nil {
		return nil
	}
	for _, key := range slices.Sorted(maps.Keys(entries)) {
		if !fits(target.Layout, key) {
			return fmt.Errorf("%w: the layout %s has no way to write the key %q; the layout JSON has", ErrUnpublishable, target.Layout, key)
		}
	}
	if sizeOf(encode(target, entries)) > maxConfigMapBytes {
		return fmt.Errorf("%w: it takes more than 1 MiB", ErrUnpublishable)
	}
	return nil
}

// fits reports whether a layout can hold a key. It can't if the server would refuse the key, or if the key
// contains the layout's separator.
func fits(layout v1alpha1.Layout, key string) bool {
	switch layout {
	case v1alpha1.LayoutJSON:
		return true
	case v1alpha1.LayoutLines:
		return !strings.ContainsAny(key, "\r\n")
	case v1alpha1.LayoutCommas:
		return !strings.ContainsAny(key, ",\r\n")
	default:
		return len(validation.IsConfigMapKey(key)) == 0
	}
}

func sizeOf(data map[string]string) (size int) {
	for key, value := range data {
		size += len(key) + len(value)
	}
	return size
}

// encode leaves out the keys that the layout can't hold. Only a list that was confirmed before spec.configMap was edited
// has any, since CheckConfigMap fails every later poll that does.
func encode(target *v1alpha1.ConfigMapTarget, entries v1alpha1.Entries) map[string]string {
	keys := slices.DeleteFunc(slices.Sorted(maps.Keys(entries)), func(key string) bool { return !fits(target.Layout, key) })
	switch target.Layout {
	case v1alpha1.LayoutJSON:
		list, _ := json.Marshal(append([]string{}, keys...)) // Strings always marshal.
		return map[string]string{target.DataKey: string(list)}
	case v1alpha1.LayoutLines:
		return map[string]string{target.DataKey: strings.Join(keys, "\n")}
	case v1alpha1.LayoutCommas:
		return map[string]string{target.DataKey: strings.Join(keys, ",")}
	default:
		data := make(map[string]string, len(keys))
		for _, key := range keys {
			data[key] = string(entries[key].Raw)
		}
		return data
	}
}

// ConfigMapContent returns a list as a mirror's ConfigMap holds it.
func ConfigMapContent(mirror string, target *v1alpha1.ConfigMapTarget, list *list.Spec) Content {
	entries, lasting := Listed(list.Entries), keptEntries(list)
	if list.Narrowed {
		entries = lasting
	}
	data := encode(target, entries)
	if sizeOf(data) > maxConfigMapBytes { // The write would fail, and leave the ConfigMap's old keys in force.
		data = encode(target, lasting)
	}
	kept := slices.DeleteFunc(slices.Sorted(maps.Keys(lasting)), func(key string) bool { return !fits(v1alpha1.LayoutLines, key) })
	for size, i := 0, 0; i < len(kept); i++ {
		size += len(kept[i]) + 1
		if size > maxKeepBytes {
			kept = kept[:i]
		}
	}
	return Content{Data: data, Annotations: map[string]string{
		v1alpha1.MirrorAnnotation:     mirror,
		v1alpha1.ValidUntilAnnotation: list.ValidUntil.UTC().Format(time.RFC3339),
		v1alpha1.KeepAnnotation:       strings.Join(kept, "\n"),
		v1alpha1.RevisionAnnotation:   list.Revision,
		v1alpha1.LayoutAnnotation:     string(target.Layout) + " " + target.DataKey,
	}}
}

// keptEntries returns the entries that lie wholly inside a kept pattern. A ConfigMap's readers know
// nothing of keep, so a wider entry would admit keys outside it.
func keptEntries(list *list.Spec) v1alpha1.Entries {
	entries := overlapping(list.Match, list.Entries, slices.Collect(maps.Keys(list.Keep)))
	return without(Listed(entries), func(entry string, _ runtime.RawExtension) bool {
		covering := pattern.Covering(list.Match, pattern.Example(list.Match, entry))
		wider := covering[slices.Index(covering, entry)+1:]
		return !list.Keep[entry] && !slices.ContainsFunc(wider, func(p string) bool { return list.Keep[p] })
	})
}

// NarrowAbandoned returns the data that a ConfigMap should hold once no mirror writes it, and when
// that changes. Like an orphaned Allowlist, it narrows when its lease ends. Only the layout Keys
// holds the times at which entries end.
func NarrowAbandoned(content Content, now time.Time) (data map[string]string, next time.Time) {
	validUntil, err := time.Parse(time.RFC3339, content.Annotations[v1alpha1.ValidUntilAnnotation])
	leased := err == nil && now.Before(validUntil)
	layout, dataKey, written := strings.Cut(content.Annotations[v1alpha1.LayoutAnnotation], " ")
	byKey := v1alpha1.Layout(layout) == v1alpha1.LayoutKeys
	switch {
	case leased && !byKey:
		return content.Data, validUntil
	case !written:
		return content.Data, time.Time{} // Someone annotated it for a mirror, which never wrote it.
	}
	keys := strings.SplitSeq(content.Annotations[v1alpha1.KeepAnnotation], "\n")
	if leased {
		keys = maps.Keys(content.Data)
	}
	left := v1alpha1.Entries{}
	for key := range keys {
		if attributes, held := content.Data[key]; key != "" && (held || !byKey) {
			left[key] = runtime.RawExtension{Raw: []byte(attributes)}
		}
	}
	left = unexpired(left, now)
	next = nextExpiry(left)
	if leased && (next.IsZero() || validUntil.Before(next)) {
		next = validUntil
	}
	return encode(&v1alpha1.ConfigMapTarget{Layout: v1alpha1.Layout(layout), DataKey: dataKey}, left), next
}
