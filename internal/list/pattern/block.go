package pattern

import (
	"errors"
	"fmt"
	"net/netip"
	"strings"
)

// block entries cover the addresses and blocks that lie wholly inside them. An address is a block of one.
type block struct{}

// parseBlock reads an address or a CIDR block. Like Kubernetes' CEL functions, it refuses IPv4-mapped addresses and
// zones, since programs disagree on what those mean.
func parseBlock(text string) (netip.Prefix, error) {
	if strings.Contains(text, "/") {
		parsed, err := netip.ParsePrefix(text)
		if err == nil && parsed.Addr().Is4In6() {
			err = errMapped
		}
		return parsed, err
	}
	address, err := netip.ParseAddr(text)
	switch {
	case err != nil:
		return netip.Prefix{}, err
	case address.Is4In6():
		return netip.Prefix{}, errMapped
	case address.Zone() != "":
		return netip.Prefix{}, errors.New("an address can't have a zone")
	default:
		return netip.PrefixFrom(address, address.BitLen()), nil
	}
}

var errMapped = errors.New("leave ::ffff: out of an IPv4 address")

func (block) normalize(entry string) (string, error) {
	parsed, err := parseBlock(entry)
	if err == nil && parsed != parsed.Masked() {
		err = fmt.Errorf("it could mean the address %s or the block %s; select one of them", parsed.Addr(), parsed.Masked())
	}
	return parsed.String(), err
}

func (block) covering(key string) (patterns []string) {
	parsed, err := parseBlock(key)
	for bits := parsed.Bits(); err == nil && bits >= 0; bits-- {
		patterns = append(patterns, netip.PrefixFrom(parsed.Addr(), bits).Masked().String())
	}
	return patterns
}

func (block) overlap(a, b string) bool {
	first, _ := netip.ParsePrefix(a) // One that doesn't parse overlaps nothing.
	second, _ := netip.ParsePrefix(b)
	return first.Overlaps(second)
}

func (block) example(pattern string) string { return pattern }
