package packed

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/vapmirror/vapmirror/api/v1alpha1"
)

// A table maps keys to records. It is spread over several of a ConfigMap's values, its buckets: data["NAME"] holds the
// number of buckets, and data["NAME.0"] is the first. A bucket has one key on each line. The keys that share a record
// stand together, and are followed by a line that has the record between two tabs.
//
//	"\nkey-1\nkey-2\n\tRECORD\t\nkey-3\n\tRECORD\t\n"
type table struct {
	keysOf map[string][]string
	size   int
}

const smallBucket = 1 << 10

// maxBuckets weighs two costs. Searching a bucket uses up a policy's CEL cost budget in proportion to the bucket's length,
// which favors many buckets. Writing a list takes longer the more buckets its shards have in all.
func (s Shape) maxBuckets(match v1alpha1.Match) int {
	const most = 256
	if match == v1alpha1.MatchCIDR || match == v1alpha1.MatchPrefix {
		// A key is searched for once for each prefix length, so with long buckets a few keys would use up the budget.
		return most
	}
	return min(max(1024/s.Shards, 64), most)
}

func (t *table) add(key, record string) error {
	if strings.ContainsAny(key, "\n\t") {
		return errors.New("it has a line break or a tab")
	}
	if t.keysOf == nil {
		t.keysOf = map[string][]string{}
	}
	keys := t.keysOf[record]
	t.size += len(key) + 1
	if keys == nil {
		t.size += len(record)
	}
	t.keysOf[record] = append(keys, key)
	return nil
}

func (t *table) writeTo(data map[string]string, name string, maxBuckets int) {
	count := 1
	for 2*count <= maxBuckets && count*smallBucket < t.size {
		count *= 2
	}
	buckets := make([][]byte, count)
	for i := range buckets {
		buckets[i] = []byte{'\n'}
	}
	var touched []int
	for _, record := range slices.Sorted(maps.Keys(t.keysOf)) {
		slices.Sort(t.keysOf[record])
		for _, key := range t.keysOf[record] {
			i := bucketOf(key, count)
			buckets[i] = append(append(buckets[i], key...), '\n')
			touched = append(touched, i)
		}
		slices.Sort(touched)
		for _, i := range slices.Compact(touched) {
			buckets[i] = append(buckets[i], "\t"+record+"\t\n"...)
		}
		touched = touched[:0]
	}
	data[name] = strconv.Itoa(count)
	for i := range buckets {
		data[name+"."+strconv.Itoa(i)] = string(buckets[i])
	}
}

// readTable calls visit with each record and its keys. A record whose keys are in several buckets is visited once for each
// of those buckets.
func readTable(data map[string]string, name string, visit func(record string, keys []string) error) error {
	count, err := strconv.Atoi(data[name])
	if _, hasMore := data[name+"."+data[name]]; err != nil || count < 1 || hasMore {
		return fmt.Errorf("data.%s is not the number of buckets", name)
	}
	for i := range count {
		bucket := name + "." + strconv.Itoa(i)
		rest, valid := strings.CutPrefix(data[bucket], "\n")
		for valid && rest != "" {
			var keys, record string
			keys, rest, _ = strings.Cut(rest, "\n\t")
			record, rest, valid = strings.Cut(rest, "\t\n")
			if !valid {
				break
			}
			if err := visit(record, strings.Split(keys, "\n")); err != nil {
				return fmt.Errorf("data[%q]: %w", bucket, err)
			}
		}
		if !valid {
			return fmt.Errorf("data[%q] is missing or damaged", bucket)
		}
	}
	return nil
}
