package packed

import (
	"fmt"

	"github.com/vapmirror/vapmirror/api/v1alpha1"
	"github.com/vapmirror/vapmirror/internal/list/pattern"
)

// CEL has no bit operations and no loop that carries a value, and fails on overflow. So the hash is a sum: each
// six bytes of the text are read as a number, which is shifted and squared modulo two primes below 2^31.
const (
	chunkBytes  = 6
	shift       = 1234567891
	firstPrime  = 2147483629
	secondPrime = 2147483647
)

func hash(text string) int64 {
	var sum int64
	for ; text != ""; text = text[min(len(text), chunkBytes):] {
		var chunk int64
		for i := range min(len(text), chunkBytes) {
			chunk = chunk<<8 | int64(text[i])
		}
		chunk = (chunk + shift) % firstPrime
		sum += chunk * chunk % secondPrime
	}
	return sum
}

// HashCEL returns the CEL that hashes a string as this package does. CEL reads hexadecimal only as a double,
// which holds six bytes exactly.
func HashCEL(text string) string {
	return fmt.Sprintf(`'%%x'.format([%s]).findAll('.{1,%d}').map(c, (int(double('0x' + c + 'p0')) + %d) %% %d).map(x, x * x %% %d).sum()`,
		text, 2*chunkBytes, shift, firstPrime, secondPrime)
}

// everyShard is what home returns for an entry that covers keys of several shards, and so is copied to all of them.
const everyShard = -1

// home returns the shard that holds an entry.
func (s Shape) home(match v1alpha1.Match, entry string) int {
	if s.Shards == 1 {
		return 0
	}
	route, has := pattern.Route(match, s.Depth, entry)
	if !has {
		return everyShard
	}
	return int(hash(route) % int64(s.Shards))
}

// bucketOf returns a key's bucket within its shard. It first divides away the low part of the hash, which chose the shard
// and so may be the same for all of the shard's keys.
func bucketOf(key string, buckets int) int {
	return int(hash(key) / v1alpha1.MaxShards % int64(buckets))
}
