package patterns

import (
	_ "crypto/sha256"
	_ "crypto/sha512"
	"net"
	"net/netip"
	"slices"
	"strings"
	"unicode/utf8"

	rendered "github.com/vapmirror/vapmirror/internal/lookup"

	"github.com/distribution/reference"

	"github.com/vapmirror/vapmirror/api/v1alpha1"
	"github.com/vapmirror/vapmirror/internal/list/param"
)

// This file says what a lookup means by comparing a key with every entry. It must not use the package pattern.

// value is a key or an entry that has been read.
type value struct {
	// text is the whole key, host or repository or, if wide, what those that it covers have in common.
	text        string
	wide        bool
	tag, digest string
	block       netip.Prefix
}

func readKey(match v1alpha1.Match, key string) (v value, readable bool) {
	if match == v1alpha1.MatchExact {
		return value{text: key}, true
	}
	if key == "" || len(key) > 512 {
		return v, false
	}
	switch match {
	case v1alpha1.MatchPrefix:
		v.text, v.wide = strings.CutSuffix(key, "*")
		return v, !v.wide || utf8.RuneCountInString(v.text) <= 128
	case v1alpha1.MatchDomain:
		return readHost(key)
	case v1alpha1.MatchCIDR:
		return readBlock(key)
	default:
		if v, readable = readImage(key); v.tag == "" && v.digest == "" {
			v.tag = "latest"
		}
		return v, readable && (v.text == "" || !isID(key)) && !hasOddAddress(key)
	}
}

// readEntry takes an entry that can be read.
func readEntry(match v1alpha1.Match, entry string) (v value) {
	stem, wide := strings.CutSuffix(entry, "*")
	switch {
	case match != v1alpha1.MatchImage:
		v, _ = readKey(match, entry)
	case wide:
		v, _ = readImage(stem + "x/y")
		v.text, v.wide = strings.TrimSuffix(v.text, "x/y"), true
	default:
		v, _ = readImage(entry)
	}
	return v
}

func readHost(key string) (value, bool) {
	labels := strings.Split(strings.TrimSuffix(key, "."), ".")
	wide := len(labels) > 1 && labels[0] == "*"
	if wide {
		labels = labels[1:]
	}
	bad := slices.ContainsFunc(labels, func(label string) bool {
		return label == "" || strings.Trim(label, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-_") != ""
	})
	return value{text: strings.ToLower(strings.Join(labels, ".")), wide: wide}, !bad && (!wide || len(labels) <= 16)
}

func readBlock(key string) (value, bool) {
	if address, err := netip.ParseAddr(key); err == nil {
		return value{block: netip.PrefixFrom(address, address.BitLen())}, !address.Is4In6() && address.Zone() == ""
	}
	block, err := netip.ParsePrefix(key)
	return value{block: block.Masked()}, err == nil && !block.Addr().Is4In6()
}

// isID says that a runtime would try the key as the start of an image's ID.
func isID(key string) bool {
	if hash, digits, found := strings.Cut(key, ":"); found && slices.Contains([]string{"sha256", "sha384", "sha512"}, hash) {
		key = digits
	}
	return key != "" && strings.Trim(key, "0123456789abcdef") == ""
}

// hasOddAddress says that a registry's IPv6 address isn't in the one spelling that a key may have.
func hasOddAddress(key string) bool {
	address, _, _ := strings.Cut(strings.ToLower(key), "]")
	address, isAddress := strings.CutPrefix(address, "[")
	groups := strings.FieldsFunc(address, func(r rune) bool { return r == ':' })
	framed := ":" + address + ":"
	_, afterLastGap, _ := strings.Cut(framed[max(strings.LastIndex(framed, "::"), 0):], ":")
	return isAddress && (len(groups) == 7 || len(groups) == 3 && address == "::ffff:"+groups[1]+":"+groups[2] ||
		slices.ContainsFunc(groups, func(group string) bool { return len(group) > 1 && group[0] == '0' }) ||
		strings.Contains(":"+address, ":0::") || strings.Contains(address, "::0") || strings.Contains(":"+afterLastGap, ":0:0:"))
}

// endpoint is where a runtime would connect for a registry.
func endpoint(registry string) string {
	host, port, err := net.SplitHostPort(registry)
	if err != nil {
		host, port = strings.Trim(registry, "[]"), "443"
	}
	if address, err := netip.ParseAddr(host); err == nil {
		host = address.Unmap().String()
	}
	if slices.Contains([]string{"index.docker.io", "registry.docker.io", "registry-1.docker.io", "registry.hub.docker.com"}, host) && strings.TrimLeft(port, "0") == "443" {
		host = "docker.io"
	}
	return net.JoinHostPort(host, strings.TrimLeft(port, "0"))
}

func readImage(key string) (v value, readable bool) {
	if parsed, err := reference.ParseAnyReference(key); err == nil && strings.Contains(key, ":") {
		if _, isNamed := parsed.(reference.Named); !isNamed {
			return value{digest: key}, true
		}
	}
	named, err := reference.ParseNormalizedNamed(key)
	if err != nil {
		return v, false
	}
	registry, path, _ := strings.Cut(strings.ToLower(named.Name()), "/")
	if endpoint(registry) == "docker.io:443" { // The library knows Docker Hub by only some of its names.
		hub, err := reference.ParseNormalizedNamed("docker.io/" + path)
		if err != nil {
			return v, false
		}
		path = reference.Path(hub)
	}
	v.text = endpoint(registry) + "/" + path
	if tagged, ok := named.(reference.Tagged); ok {
		v.tag = tagged.Tag()
	}
	if digested, ok := named.(reference.Digested); ok {
		v.digest = digested.Digest().String()
	}
	return v, true
}

// covers reports whether an entry covers the whole of a key, and gives a more specific entry a higher rank.
func covers(match v1alpha1.Match, entry, key value) (rank int, ok bool) {
	const whole = 1000
	switch {
	case match == v1alpha1.MatchCIDR:
		return entry.block.Bits(), entry.block.Contains(key.block.Addr()) && entry.block.Bits() <= key.block.Bits()
	case entry.wide && match == v1alpha1.MatchDomain:
		return len(entry.text), strings.HasSuffix(key.text, "."+entry.text) || key.wide && key.text == entry.text
	case entry.wide:
		return len(entry.text), strings.HasPrefix(key.text, entry.text)
	case entry.digest != "" && entry.text != "":
		return whole + 3, entry.digest == key.digest && entry.text == key.text
	case entry.digest != "":
		return whole + 2, entry.digest == key.digest
	case entry.tag != "":
		return whole + 1, entry.text == key.text && entry.tag == key.tag && key.digest == ""
	default:
		return whole, entry.text == key.text && !key.wide
	}
}

// touches reports whether a Denylist's entry refuses a key that it doesn't cover.
func touches(match v1alpha1.Match, entry, key value) bool {
	if match == v1alpha1.MatchImage {
		return entry.digest == "" && entry.tag != "" && entry.tag == key.tag && entry.text == key.text
	}
	_, inside := covers(match, key, entry)
	return inside
}

// answer is why a key is refused, or the zero value. Any of entries, which are indexes, may be named as the reason.
type answer struct {
	cause   rendered.Cause
	entries []int
}

func (l *list) answer(o *object, text string) answer {
	key, readable := readKey(l.match, text)
	coversKey := func(pattern string) bool {
		_, ok := covers(l.match, readEntry(l.match, pattern), key)
		return ok
	}
	isWholeID := l.match == v1alpha1.MatchImage && key.text == ""
	if !readable || isWholeID && l.kind == v1alpha1.KindDenylist {
		return answer{cause: rendered.Unreadable}
	}
	if slices.ContainsFunc(l.exceptions, func(e exception) bool { return e.object == o.name && !e.ended && coversKey(e.text) }) {
		return answer{}
	}
	if l.restricts() {
		return l.restriction(o, key, l.frozen && !slices.ContainsFunc(l.keep, coversKey))
	}
	deciding, highest, touching := -1, -1, []int(nil)
	for i, e := range l.entries {
		if e.ended {
			continue
		}
		rank, ok := covers(l.match, e.value, key)
		if ok && rank > highest {
			deciding, highest = i, rank
		}
		if ok || touches(l.match, e.value, key) {
			touching = append(touching, i)
		}
	}
	denies := l.kind == v1alpha1.KindDenylist
	// The entries that deny such a key may lie in several shards, each of which names its own.
	isSpread := key.wide || key.tag != "" && key.digest != "" || l.match == v1alpha1.MatchCIDR && !key.block.IsSingleIP() ||
		slices.ContainsFunc(l.divided, func(layout param.Layout) bool { return layout.Depth == param.Unrouted })
	switch {
	case denies && deciding >= 0 && !isSpread:
		return answer{rendered.Denied, []int{deciding}}
	case denies && len(touching) > 0:
		return answer{rendered.Denied, touching}
	case l.frozen && !slices.ContainsFunc(l.keep, coversKey):
		return answer{cause: rendered.Unconfirmed}
	case denies:
		return answer{}
	case deciding < 0 || l.entries[deciding].withheld:
		return answer{cause: rendered.Missing}
	case l.entries[deciding].team != o.team:
		return answer{rendered.Unapproved, []int{deciding}}
	default:
		return answer{}
	}
}

// restriction is the answer under onMissing: Allow. Every entry that covers the key must approve it, and none may lie inside it.
func (l *list) restriction(o *object, key value, frozenOut bool) answer {
	var inside, disapproving []int
	for i, e := range l.entries {
		_, covered := covers(l.match, e.value, key)
		touched := touches(l.match, e.value, key)
		switch {
		case e.ended:
		case touched && !covered && l.match != v1alpha1.MatchImage:
			inside = append(inside, i)
		case (covered || touched) && e.team != o.team:
			disapproving = append(disapproving, i)
		}
	}
	switch {
	case len(inside) > 0:
		return answer{rendered.Denied, inside}
	case frozenOut:
		return answer{cause: rendered.Unconfirmed}
	case len(disapproving) > 0:
		return answer{rendered.Unapproved, disapproving}
	default:
		return answer{}
	}
}
