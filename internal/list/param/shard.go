package param

import (
	"crypto/sha256"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/vapmirror/vapmirror/api/v1alpha1"
	"github.com/vapmirror/vapmirror/internal/list/pattern"
)

// The keys of a ConfigMap's data. A head has only the first two.
const (
	kindKey  = "kind"
	matchKey = "match"
	// The next three say which keys a shard judges.
	indexKey = "index"
	countKey = "count"
	depthKey = "depth"
	// The next three say which patterns of a key are worth a search.
	lengthsKey       = "lengths"
	imageFormsKey    = "forms"
	insideLengthsKey = "insideLengths"
	bucketsKey       = "buckets"
)

// InsideMark starts a row that names the entries inside a pattern. No escaped entry starts that way.
const InsideMark = "%%"

// Shard is the content of one shard.
type Shard struct {
	Data map[string]string
	// ends holds, in order, the times at which the entries of an Allowlist end.
	ends []time.Time
}

// Digest identifies the data of a shard.
func Digest(data map[string]string) string {
	digest := sha256.New()
	for _, key := range slices.Sorted(maps.Keys(data)) {
		_, _ = fmt.Fprintf(digest, "%s:%d:%s", key, len(data[key]), data[key]) // A hash takes every write.
	}
	return fmt.Sprintf("%.16x", digest.Sum(nil))
}

func sizeOf(data map[string]string) (size int) {
	for key, value := range data {
		size += len(key) + len(value)
	}
	return size
}

// encode returns the shard that holds these of the list's entries.
func (c Content) encode(layout Layout, index int, keys []string) (Shard, error) {
	rows := table{match: c.Match}
	var ends []time.Time
	records, lengths, forms := map[string]string{}, sets.New[int](), sets.New[string]()
	for _, key := range keys {
		attributes := c.Entries[key]
		if len(key) > pattern.MaxKeyBytes {
			return Shard{}, fmt.Errorf("%w %.40q: it is longer than %d bytes", ErrUnwritable, key, pattern.MaxKeyBytes)
		}
		record, known := records[string(attributes.Raw)]
		if !known {
			var err error
			if record, err = encodeRecord(attributes); err != nil {
				return Shard{}, fmt.Errorf("%w %q: %w", ErrUnwritable, key, err)
			}
			records[string(attributes.Raw)] = record
			if end, has := pattern.Expiry(attributes); has && c.Kind != v1alpha1.KindDenylist {
				ends = append(ends, end)
			}
		}
		rows.add(escaper.Replace(key), record)
		if length, has := pattern.Length(c.Match, key); has {
			lengths.Insert(length)
		} else if c.Match == v1alpha1.MatchImage {
			forms.Insert(pattern.ImageForm(key))
		}
	}
	data := c.identity()
	data[indexKey], data[countKey], data[depthKey] = strconv.Itoa(index), strconv.Itoa(layout.Count), strconv.Itoa(layout.Depth)
	if c.Match.OrDefault() != v1alpha1.MatchExact {
		data[lengthsKey] = longestFirst(lengths)
	}
	if c.Match == v1alpha1.MatchImage {
		data[imageFormsKey] = strings.Join(slices.DeleteFunc(pattern.ImageForms(), func(form string) bool { return !forms.Has(form) }), " ")
	}
	searches := 1 + len(lengths) + len(forms)
	if pattern.HasWideKeys(c.Kind, c.Match) {
		insideLengths := c.addInsideRows(&rows, keys)
		data[insideLengthsKey] = longestFirst(insideLengths)
		searches += len(insideLengths)
	}
	rows.writeTo(data, rows.bucketsFor(layout.Count, searches))
	slices.SortFunc(ends, time.Time.Compare)
	return Shard{Data: data, ends: slices.CompactFunc(ends, time.Time.Equal)}, nil
}

// identity returns the data by which a policy tells whether the list is the sort that it was rendered for.
func (c Content) identity() map[string]string {
	return map[string]string{kindKey: string(c.Kind.OrDefault()), matchKey: string(c.Match.OrDefault())}
}

// addInsideRows adds a row for each pattern of pattern.Within, whose record lists entries as "END ENTRY". It returns the
// lengths of the patterns whose rows name all the entries inside. Any other row matters only to a key that equals its
// pattern, since a narrower key with an entry inside has a narrower row.
func (c Content) addInsideRows(rows *table, keys []string) sets.Set[int] {
	own := make(v1alpha1.Entries, len(keys))
	for _, key := range keys {
		own[key] = c.Entries[key]
	}
	lengths := sets.New[int]()
	for wider, inside := range pattern.Within(c.Match, own) {
		items := make([]string, len(inside.Entries))
		for i, entry := range inside.Entries {
			var end string
			if at, ends := pattern.Expiry(own[entry]); ends {
				end = at.UTC().Format(time.RFC3339Nano)
			}
			items[i] = listItem + "=" + escapeQuery(end+" "+entry, "")
		}
		rows.add(InsideMark+escaper.Replace(wider), "\t"+strings.Join(items, "&"))
		if length, has := pattern.Length(c.Match, wider); has && inside.IsAll {
			lengths.Insert(length)
		}
	}
	return lengths
}

// longestFirst gives narrower patterns first, since the most specific entry decides.
func longestFirst(lengths sets.Set[int]) string {
	var texts []string
	for _, length := range slices.Backward(sets.List(lengths)) {
		texts = append(texts, strconv.Itoa(length))
	}
	return strings.Join(texts, " ")
}
