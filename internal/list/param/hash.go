package param

import (
	"strconv"
	"strings"

	"github.com/vapmirror/vapmirror/api/v1alpha1"
)

// CEL has no bit operations and no loop that carries a value, and fails on overflow. So the hash is a sum: each six bytes
// of the text are read as a number, with a 1 before them, and what is left of a large constant after dividing by that
// number is added. Adding the numbers themselves would give "1-----2" and "2-----1" one hash. The sum is
// squared, so that keys which count up don't fall into a pattern.
const (
	// ChunkBytes is as much as a double holds exactly, and CEL reads hexadecimal only as a double.
	ChunkBytes = 6
	Dividend   = 8_888_888_888_888_888_881
	// Modulus is a prime.
	Modulus = 1_234_567_891
)

func hash(text string) int {
	var sum int64
	for ; text != ""; text = text[min(len(text), ChunkBytes):] {
		chunk := int64(1)
		for i := range min(len(text), ChunkBytes) {
			chunk = chunk<<8 | int64(text[i])
		}
		sum += Dividend % chunk
	}
	sum %= Modulus
	return int(sum * sum % Modulus)
}

// hashOf returns the hash of an entry or a key's pattern. One that ends in a digest is random enough as it is, and
// taking some of its digits spares a policy the loop.
func hashOf(match v1alpha1.Match, text string) int {
	const digits = 64
	if match != v1alpha1.MatchImage || len(text) < digits || strings.Contains(text, "/") && !strings.Contains(text, "@") {
		return hash(text)
	}
	some, _ := strconv.ParseInt(text[len(text)-digits:][:6]+text[len(text)-6:], 16, 64) // No key finds an entry that isn't in normal form.
	return int(max(some, 0) % Modulus)
}

// bucketOf returns a row's bucket. It first divides away the low part of the hash, which may have chosen the shard, and
// is then the same for all of the shard's rows.
func bucketOf(match v1alpha1.Match, row string, buckets int) int {
	if buckets == 1 {
		return 0
	}
	return hashOf(match, row) / MaxShards % buckets
}
