package pattern

import (
	"net/netip"
	"strings"

	"github.com/vapmirror/vapmirror/api/v1alpha1"
)

// Route returns the part of a pattern, in normal form, that chooses its shard. A key has the route of
// the most specific pattern that could cover it. A pattern has no route if the keys that it covers have different ones.
// depth is how many characters, labels, bits or path parts make up a route, and 0 means all of them.
func Route(match v1alpha1.Match, depth int, pattern string) (route string, has bool) {
	switch match {
	case v1alpha1.MatchPrefix:
		stem, isPrefix := strings.CutSuffix(pattern, "*")
		if characters := []rune(stem); depth > 0 && len(characters) >= depth {
			return string(characters[:depth]), true
		}
		return pattern, !isPrefix
	case v1alpha1.MatchDomain:
		stem, isWildcard := strings.CutPrefix(pattern, "*.")
		if labels := strings.Split(stem, "."); depth > 0 && len(labels) >= depth {
			return strings.Join(labels[len(labels)-depth:], "."), true
		}
		return pattern, !isWildcard
	case v1alpha1.MatchCIDR:
		block, _ := netip.ParsePrefix(pattern) // One that doesn't parse has no route.
		if depth > 0 && block.Bits() >= depth {
			return netip.PrefixFrom(block.Addr(), depth).Masked().String(), true
		}
		return pattern, block.IsSingleIP()
	case v1alpha1.MatchImage:
		return imageRoute(depth, pattern)
	default:
		return pattern, true
	}
}

// imageRoute is Route for images. At depth 0 the route is the digest, or else the repository and tag. At any other
// depth it is the first parts of the repository.
func imageRoute(depth int, pattern string) (route string, has bool) {
	repository, version := splitImage(pattern)
	if digest, isDigest := strings.CutPrefix(version, "@"); depth == 0 && isDigest {
		return digest, true
	} else if depth == 0 {
		return pattern, version != ""
	}
	stem, isPrefix := strings.CutSuffix(repository, "/*")
	if parts := strings.Split(stem, "/"); stem != "" && len(parts) >= depth {
		return strings.Join(parts[:depth], "/"), true
	}
	return repository, repository != "" && !isPrefix
}
