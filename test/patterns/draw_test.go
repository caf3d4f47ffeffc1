package patterns

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"net/netip"
	"strings"

	"github.com/vapmirror/vapmirror/api/v1alpha1"
)

var seed = flag.Uint64("seed", 1, "the seed of the lists and keys")

// dice draw from few words, so that entries nest and keys meet them.
type dice struct {
	*rand.Rand
	match v1alpha1.Match
}

func newDice(match v1alpha1.Match, stream int) dice {
	return dice{rand.New(rand.NewPCG(*seed, uint64(stream))), match}
}

func (d dice) oneIn(n int) bool { return d.IntN(n) == 0 }

func (d dice) pick(choices ...string) string { return choices[d.IntN(len(choices))] }

func (d dice) words(least, most int, separator string, choices ...string) string {
	words := make([]string, least+d.IntN(most-least+1))
	for i := range words {
		words[i] = d.pick(choices...)
	}
	return strings.Join(words, separator)
}

// entry draws an entry that can be read. Very wide ones are rare, or they would decide every key.
func (d dice) entry() string {
	least := 3
	if d.oneIn(40) {
		least = 1
	}
	switch d.match {
	case v1alpha1.MatchImage:
		switch {
		case d.oneIn(30):
			return d.digest()
		case d.oneIn(4):
			return d.registry() + d.path(1) + "/*"
		case d.oneIn(40):
			return d.pick("ghcr.io/*", "Docker.io/*", "localhost/*", "ghcr.io:443/*", "registry-1.docker.io/*")
		}
		return d.image()
	case v1alpha1.MatchDomain:
		return d.host(least)
	case v1alpha1.MatchCIDR:
		block := d.block(least)
		return d.spell(block.Masked())
	default:
		return d.text(least)
	}
}

// key draws a key, often from one of the patterns. It is sometimes damaged, and sometimes one that a careless reader gets wrong.
func (d dice) key(patterns []string) (key string) {
	switch d.match {
	case v1alpha1.MatchImage:
		key = d.image()
	case v1alpha1.MatchDomain:
		key = d.host(1)
	case v1alpha1.MatchCIDR:
		key = d.spell(d.block(0))
	default:
		key = d.text(0)
	}
	if d.oneIn(2) {
		key = strings.Replace(d.pick(patterns...), "*", d.pick("*", "a", "ab", "b.a"), 1)
		if d.match == v1alpha1.MatchImage && !strings.Contains(key, "sha") {
			key += d.pick("", "", "@"+d.digest())
		}
	}
	switch characters := []rune(key); {
	case d.oneIn(25):
		return d.pick(awkward[d.match]...)
	case d.oneIn(12):
		at := d.IntN(len(characters) + 1)
		return string(characters[:at]) + d.pick("*", ".", "/", ":", "@", " ", "\n", "A", "0", "_", "-", "%", "\"", "\\", "é", "\u212a") +
			string(characters[min(at+d.IntN(2), len(characters)):])
	default:
		return key
	}
}

var hex64 = strings.Repeat("a", 64)

var awkward = map[v1alpha1.Match][]string{
	v1alpha1.MatchExact:  {"", " ", "*", strings.Repeat("a", 513)},
	v1alpha1.MatchPrefix: {"", "*", "**", "a**", strings.Repeat("a", 512), strings.Repeat("é", 257), strings.Repeat("a", 128) + "*", strings.Repeat("a", 129) + "*"},
	v1alpha1.MatchDomain: {"", ".", "*", "*.", "*.*.a", "a..", "*a.b", "bücher.a", "a.b:443", strings.Repeat("a.", 256), strings.Repeat("a.", 256) + "a", "*" + strings.Repeat(".a", 17)},
	v1alpha1.MatchCIDR: {
		"", "/", "0.0.0.0/0", "::/0", "::", "10.0.0.1/33", "10.0.0.1/032", "10.0.0.1/+8", "010.0.0.1", "10.1", "::ffff:10.0.0.1", "::ffff:a00:0/112",
		"::10.0.0.1", "fd00::1%eth0", "fd00::%eth0/64", "[fd00::1]", "10.0.0.1:80",
	},
	v1alpha1.MatchImage: {
		"", hex64, hex64 + ":1", "sha256:" + hex64, "sha256:" + strings.ToUpper(hex64), "sha256:a", "@sha256:" + hex64, "a@sha256:a", "a@md5:" + hex64[:32],
		"localhost", "localhost:5000", "ghcr.io", "ghcr.io/*", "a_b.io/a", "A_b.io/a", "a:" + hex64 + hex64, "a:" + hex64 + hex64 + "a",
		strings.Repeat("a", 247), strings.Repeat("a", 248), "ghcr.io/a/" + strings.Repeat("a", 253), "ghcr.io/a/" + strings.Repeat("a", 254),
		"a_b.io/" + strings.Repeat("a", 248), "a_b.io/" + strings.Repeat("a", 249), "DOCKER.IO/" + strings.Repeat("a", 250),
		"docker.io:443/" + strings.Repeat("a", 250), "ghcr.io./a", "ghcr.io.:443/a", "ghcr.io:/a", "ghcr.io:443", "a_b.io:443/a",
		"abc12", "abc12:latest", "sha256:abc12", "sha512:" + hex64, "sha256:latest", "sha256:ABC", "md5:abc12", "library/sha256:abc12",
	},
}

func (d dice) text(least int) string {
	text := d.words(least, 6, "", "a", "a", "b", "/", "é", "😀")
	if d.oneIn(8) { // These lie around the longest prefix.
		text = strings.Repeat("a", 124) + d.words(0, 4, "", "a", "b")
		if d.oneIn(2) {
			return text + d.words(1, 5, "", "a", "b")
		}
	}
	return text + d.pick("", "*")
}

func (d dice) host(least int) string {
	host := d.words(least, 5, ".", "a", "A", "b", "ab", "x-1", "_c")
	if d.oneIn(8) { // These lie around the deepest wildcard.
		host = d.words(1, 2, ".", "a", "b") + strings.Repeat(".a", 14)
		if d.oneIn(2) {
			return d.words(1, 4, ".", "a", "b", "c") + "." + host
		}
	}
	return d.pick("", "*.") + host + d.pick("", "", ".")
}

func (d dice) block(least int) netip.Prefix {
	address := []byte{10, 0, 0, 0}
	if d.oneIn(2) {
		address = append([]byte{0xfd}, make([]byte, 15)...)
	}
	for _, i := range []int{1, len(address) / 2, len(address) - 1} {
		address[i] = []byte{0, 1, 2, 127, 128, 255}[d.IntN(6)]
	}
	parsed, _ := netip.AddrFromSlice(address)
	shortest := parsed.BitLen() * least / 6
	return netip.PrefixFrom(parsed, min(shortest+d.IntN(parsed.BitLen()*5/4-shortest), parsed.BitLen()))
}

func (d dice) spell(block netip.Prefix) string {
	address := d.pick(block.Addr().String(), block.Addr().StringExpanded(), strings.ToUpper(block.Addr().String()))
	if block.IsSingleIP() && d.oneIn(2) {
		return address
	}
	return fmt.Sprint(address, "/", block.Bits())
}

func (d dice) registry() string {
	switch {
	case d.oneIn(4):
		return d.pick("ghcr.io", "GHCR.io", "docker.io", "registry-1.docker.io", "registry.docker.io", "Registry.Hub.Docker.com", "localhost", "Mirror", "mirror", "10", "[fd00::a]") +
			d.pick("", ":443", ":443", ":0443", ":00443", ":4430", ":1443", ":5000", ":05000", ":0", ":00") + "/"
	case d.oneIn(12):
		return "[" + d.pick("fd00:0::a", "fd00::0a", "fd00:0:0:0:0:0:0:a", "fd00::0:a", "::ffff:a00:1", "1:0:0:2::3", "1::2:0:0:0:3", "1::3:4:5:6:7:8", "1:0:3:4:5:6:7:8") + "]/"
	case d.oneIn(5):
		return d.pick("localhost/", "LocalHost/", "localhost:5000/", "[fd00::A]:5000/", "[fd00::a]:5000/", "Mirror/", "MIRROR/", "10.0.0.1/")
	}
	return d.pick("", "", "docker.io/", "index.docker.io/", "Docker.IO/", "INDEX.docker.io/", "ghcr.io/", "ghcr.io/", "GHCR.io/")
}

func (d dice) path(least int) string {
	if d.oneIn(20) { // These lie around the deepest prefix.
		return strings.Repeat("a/", 13) + d.words(least, least*2, "/", "a", "b")
	}
	return d.words(1, least+1, "/", "a", "ab", "library", "b__c")
}

func (d dice) digest() string {
	return d.pick("sha256:"+hex64, "sha256:"+strings.Repeat("b", 64), "sha256:"+strings.Repeat("c", 64), "sha384:"+hex64+hex64[:32], "sha512:"+hex64+hex64)
}

func (d dice) image() string {
	return d.registry() + d.path(1+d.IntN(2)) + d.pick("", "", ":latest", ":5000", ":V1.2") + d.pick("", "", "@"+d.digest())
}
