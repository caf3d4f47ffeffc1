package packed

import (
	"fmt"
	"strconv"
	"strings"
)

// The keys of a shard's data. entriesKey and withinKey each name a table.
const (
	matchKey      = "match"
	keepKey       = "keep"
	ExceptionsKey = "exceptions"
	lengthsKey    = "lengths"
	entriesKey    = "entries"
	withinKey     = "within"
)

// A table maps keys to records. It is spread over several of a ConfigMap's values, its buckets: data["NAME"] holds the
// number of buckets, and data["NAME.0"] is the first. A bucket has one key on each line. The keys that share a record
// stand together, and are followed by a line that has the record between two tabs.
//
//	"\nkey-1\nkey-2\n\tRECORD\t\nkey-3\n\tRECORD\t\n"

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
