// Package join merges the attributes of records that have one key, for spec.select.repeats: Join. Lists are joined,
// and all else must agree.
package join

import (
	"encoding/json"
	"iter"
	"maps"
	"slices"
	"strings"

	"github.com/vapmirror/vapmirror/api/v1alpha1"
	"github.com/vapmirror/vapmirror/internal/inventory/pollerr"
)

// Joiner gathers the lists of the keys that repeat in one poll. Each record takes time by its own size, however long
// its key's lists have grown, since they are sorted and written only once, at the end.
type Joiner struct {
	maxAttributeBytes int
	splitter          splitter
	entries           map[string]*entry
	// seen is one set for all keys, since most have too few members to be worth a map of their own.
	seen map[membership]struct{}
}

// entry is what the records of one key have given so far.
type entry struct {
	row
	bytes int
}

type membership struct {
	entry *entry
	member
}

// Growth is what one record has added.
type Growth struct {
	// Text is the bytes that the key's attributes gained, and Memory an estimate of those that the Joiner took.
	Text, Memory int
}

// New returns a Joiner that lets no key's attributes grow past maxAttributeBytes.
func New(maxAttributeBytes int) *Joiner {
	return &Joiner{maxAttributeBytes: maxAttributeBytes, entries: map[string]*entry{}, seen: map[membership]struct{}{}}
}

// Sorted returns the attributes of a key's first record in the form that joined ones have. Otherwise a list's order
// would change when the key's last other record goes.
func (j *Joiner) Sorted(attributes []byte) ([]byte, error) {
	parts, err := j.split(attributes)
	if err != nil || len(parts.members) < 2 {
		return attributes, err
	}
	return parts.json(), nil
}

// Add joins a further record's attributes to those of the key's first record.
func (j *Joiner) Add(key string, first, further []byte) (Growth, error) {
	const entryBytes = 192
	var growth Growth
	joined, found := j.entries[key]
	if !found {
		parts, err := j.split(first)
		if err != nil {
			return growth, err
		}
		joined = &entry{row: row{frame: parts.frame}, bytes: len(parts.frame)}
		j.entries[strings.Clone(key)] = joined // The key may point into the page's text.
		growth.Memory = entryBytes + len(key) + len(parts.frame) + j.addMembers(joined, parts.members).Memory
	}
	parts, err := j.split(further)
	if err != nil {
		return growth, err
	}
	if parts.frame != joined.frame {
		return growth, disagreement(key, joined.frame, parts.frame)
	}
	added := j.addMembers(joined, parts.members)
	if joined.bytes > j.maxAttributeBytes {
		return growth, pollerr.Errorf(pollerr.TooLarge, "the joined attributes of the key %q take more than %d bytes; select fewer attributes", key, j.maxAttributeBytes)
	}
	return Growth{Text: added.Text, Memory: growth.Memory + added.Memory}, nil
}

func (j *Joiner) split(attributes []byte) (row, error) {
	parts, err := j.splitter.split(attributes)
	if err != nil {
		return row{}, pollerr.Errorf(pollerr.SelectionFailed, "spec.select.attributes: gave a value that can't be joined")
	}
	return parts, nil
}

func (j *Joiner) addMembers(to *entry, members []member) (growth Growth) {
	const memberBytes = 128 // Its places in seen and in the entry, when both are half full.
	for _, m := range members {
		if _, known := j.seen[membership{to, m}]; known {
			continue
		}
		j.seen[membership{to, m}] = struct{}{}
		to.members = append(to.members, m)
		growth.Text += m.size()
		growth.Memory += memberBytes + len(m.text)
	}
	to.bytes += growth.Text
	return growth
}

// Drain gives each key that Add has seen, with its joined attributes. It frees the memory as it goes, and leaves the Joiner unusable.
func (j *Joiner) Drain() iter.Seq2[string, []byte] {
	return func(yield func(string, []byte) bool) {
		j.seen = nil
		for key, joined := range j.entries {
			delete(j.entries, key)
			if !yield(key, joined.json()) {
				return
			}
		}
	}
}

// disagreement names the first attribute in which two frames differ.
func disagreement(key, frame, other string) error {
	var a, b map[string]json.RawMessage
	_, _ = json.Unmarshal([]byte(frame), &a), json.Unmarshal([]byte(other), &b) // Both have been read once.
	names := slices.AppendSeq(slices.Collect(maps.Keys(a)), maps.Keys(b))
	names = slices.DeleteFunc(names, func(name string) bool { return string(a[name]) == string(b[name]) })
	if len(names) == 0 {
		return pollerr.Errorf(pollerr.SelectionFailed, "the key %q appears twice, with different attributes", key)
	}
	name := slices.Min(names)
	if name == v1alpha1.ExpiresAttribute {
		// An entry has one end. The later would extend what the other record gave, and the earlier would cut this one short.
		return pollerr.Errorf(pollerr.SelectionFailed, "the key %q appears twice, with different ends; records are joined only if spec.select.expires agrees", key)
	}
	return pollerr.Errorf(pollerr.SelectionFailed, "the key %q appears twice, and its records differ in the attribute %.64q; only lists are joined, and all else must agree", key, name)
}
