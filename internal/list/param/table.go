package param

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/vapmirror/vapmirror/api/v1alpha1"
)

// A table maps rows to records. It is spread over several of a ConfigMap's values, its buckets, and a row's hash chooses
// its bucket. A bucket has one row on each line. The rows that share a record stand together, and are followed by a
// line that has the record between two tabs.
//
//	"\nrow-1\nrow-2\n\tRECORD\t\nrow-3\n\tRECORD\t\n"
type table struct {
	match  v1alpha1.Match
	rowsOf map[string][]string
	size   int
}

var (
	escaper   = strings.NewReplacer("%", "%25", "\n", "%0A", "\t", "%09")
	unescaper = strings.NewReplacer("%25", "%", "%0A", "\n", "%09", "\t")
)

func bucketKey(i int) string { return "bucket-" + strconv.Itoa(i) }

func (t *table) add(row, record string) {
	if t.rowsOf == nil {
		t.rowsOf = map[string][]string{}
	}
	rows := t.rowsOf[record]
	t.size += len(row) + 1
	if rows == nil {
		t.size += len(record)
	}
	t.rowsOf[record] = append(rows, row)
}

// These bound the length of a bucket. A search takes time and CEL cost in proportion to that length, while the API
// server copies each of a param's buckets for every request.
const (
	// searchedBytes is how much text the searches for one key may cover in all, so that 100 keys fit the cost budget.
	searchedBytes = 24 << 10
	// bucketsOfList is about how many buckets a list's shards may have in all before the copies take longer than the searches.
	bucketsOfList  = 64
	smallestBucket = 256
	smallBucket    = 8 << 10
)

// bucketsFor returns the number of buckets for a table in one of some shards, in which a key takes that many searches.
func (t *table) bucketsFor(shards, searches int) int {
	forCost := t.size / max(searchedBytes/max(searches, 1), smallestBucket)
	forTime := min(t.size/smallBucket, bucketsOfList/shards)
	return max(1, forCost, forTime)
}

func (t *table) writeTo(data map[string]string, count int) {
	buckets := make([][]byte, count)
	for i := range buckets {
		buckets[i] = []byte{'\n'}
	}
	var touched []int
	for _, record := range slices.Sorted(maps.Keys(t.rowsOf)) {
		slices.Sort(t.rowsOf[record])
		for _, row := range t.rowsOf[record] {
			i := bucketOf(t.match, row, count)
			buckets[i] = append(append(buckets[i], row...), '\n')
			touched = append(touched, i)
		}
		slices.Sort(touched)
		for _, i := range slices.Compact(touched) {
			buckets[i] = append(buckets[i], "\t"+record+"\t\n"...)
		}
		touched = touched[:0]
	}
	data[bucketsKey] = strconv.Itoa(count)
	for i := range buckets {
		data[bucketKey(i)] = string(buckets[i])
	}
}

// readTable calls visit with each record and its rows. A record whose rows are in several buckets is visited once for each
// of those buckets.
func readTable(data map[string]string, visit func(record string, rows []string) error) error {
	count, err := strconv.Atoi(data[bucketsKey])
	if _, hasMore := data[bucketKey(count)]; err != nil || count < 1 || hasMore {
		return fmt.Errorf("data.%s is not the number of buckets", bucketsKey)
	}
	for i := range count {
		rest, valid := strings.CutPrefix(data[bucketKey(i)], "\n")
		for valid && rest != "" {
			var rows, record string
			rows, rest, _ = strings.Cut(rest, "\n\t")
			record, rest, valid = strings.Cut(rest, "\t\n")
			if !valid {
				break
			}
			if err := visit(record, strings.Split(rows, "\n")); err != nil {
				return fmt.Errorf("data.%s: %w", bucketKey(i), err)
			}
		}
		if !valid {
			return fmt.Errorf("data.%s is missing or damaged", bucketKey(i))
		}
	}
	return nil
}
