package param

import (
	"strconv"
	"strings"

	"github.com/vapmirror/vapmirror/api/v1alpha1"
)

// CEL has no bit operations and no loop that carries a value, and fails on overflow. So the hash is a sum of the text's
// bytes, read six at a time as numbers. Squaring it modulo two primes then mixes sums that differ little.
const (
	// ChunkBytes is as much as a double holds exactly, and CEL reads hexadecimal only as a double.
	ChunkBytes  = 6
	FirstPrime  = 2147483629
	SecondPrime = 2147483647
	// Shift keeps a small sum from having a square that is smaller than the prime.
	Shift = 1234567891
)

func hash(text string) int {
	var sum int64
	for ; text != ""; text = text[min(len(text), ChunkBytes):] {
		var chunk int64
		for i := range min(len(text), ChunkBytes) {
			chunk = chunk<<8 | int64(text[i])
		}
		sum += chunk
	}
	sum = (sum + Shift) % FirstPrime
	return int(sum * sum % SecondPrime)
}

// hashOf returns the hash of an entry or a key's pattern. One that ends in a digest is random enough as it is, and
// taking some of its digits spares a policy the loop.
func hashOf(match v1alpha1.Match, text string) int {
	const digits = 64
	if match != v1alpha1.MatchImage || len(text) < digits || strings.Contains(text, "/") && !strings.Contains(text, "@") {
		return hash(text)
	}
	some, _ := strconv.ParseInt(text[len(text)-digits:][:6]+text[len(text)-6:], 16, 64) // No key finds an entry that isn't in normal form.
	return int(max(some, 0) % SecondPrime)
}

// bucketOf returns a row's bucket. It first divides away the low part of the hash, which may have chosen the shard, and
// is then the same for all of the shard's rows.
func bucketOf(match v1alpha1.Match, row string, buckets int) int {
	if buckets == 1 {
		return 0
	}
	return hashOf(match, row) / MaxShards % buckets
}
