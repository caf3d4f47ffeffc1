package fetch

import (
	"context"
	"net/netip"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/vapmirror/vapmirror/internal/inventory/pollerr"
)

// metadataRanges are the clouds' metadata and credential services that lie outside link-local space.
var metadataRanges = []netip.Prefix{
	netip.MustParsePrefix("fd00:ec2::/32"),          // AWS
	netip.MustParsePrefix("fd20:ce::254/128"),       // Google Cloud
	netip.MustParsePrefix("168.63.129.16/32"),       // Azure
	netip.MustParsePrefix("100.100.100.200/32"),     // Alibaba Cloud
	netip.MustParsePrefix("192.0.0.192/32"),         // Oracle Cloud
	netip.MustParsePrefix("fd00:c1::a9fe:a9fe/128"), // Oracle Cloud
	netip.MustParsePrefix("fd00:a9fe:a9fe::1/128"),  // Akamai
	netip.MustParsePrefix("fd00:42::42/128"),        // Scaleway
}

var nat64 = netip.MustParsePrefix("64:ff9b::/96")

// checkAddress allows loopback and private addresses, since that is where inventories live.
func checkAddress(address netip.Addr) error {
	address = address.WithZone("").Unmap()
	if nat64.Contains(address) {
		address = netip.AddrFrom4([4]byte(address.AsSlice()[12:]))
	}
	if address.IsLinkLocalUnicast() || address.IsLinkLocalMulticast() ||
		slices.ContainsFunc(metadataRanges, func(prefix netip.Prefix) bool { return prefix.Contains(address) }) {
		return forbiddenAddress()
	}
	return nil
}

func forbiddenAddress() error {
	return pollerr.Errorf(pollerr.Unsafe, "the request leads to a link-local or cloud metadata address, which is refused")
}

// guardDial is the dialer's Control hook. It sees the very address about to be used, so a DNS answer
// can't change between the check and the connection.
func guardDial(_, address string, _ syscall.RawConn) error {
	resolved, err := netip.ParseAddrPort(address)
	if err != nil {
		return pollerr.Errorf(pollerr.Unsafe, "the address to connect to can't be checked")
	}
	return checkAddress(resolved.Addr())
}

type lookupFunc func(ctx context.Context, network, host string) ([]netip.Addr, error)

// Proxies read 2130706433 and 0x7f.1 as addresses; Go doesn't.
var numericHost = regexp.MustCompile(`(^|\.)(\d+|0x[0-9a-f]*)$`)

// guardProxied checks a host that a proxy will connect to, which guardDial never sees.
func guardProxied(ctx context.Context, host string, lookup lookupFunc) error {
	name := strings.ToLower(strings.TrimSuffix(host, "."))
	if literal, err := netip.ParseAddr(name); err == nil {
		return checkAddress(literal)
	}
	switch {
	case numericHost.MatchString(name):
		return pollerr.Errorf(pollerr.Unsafe, "the host is a number that is not a plain IP address")
	case name == "metadata.google.internal" || name == "metadata.goog":
		return forbiddenAddress()
	}
	ctx, cancel := context.WithTimeout(ctx, 2*time.Second)
	defer cancel()
	addresses, _ := lookup(ctx, "ip", host) // Often only the proxy can resolve outside names.
	for _, address := range addresses {
		if err := checkAddress(address); err != nil {
			return err
		}
	}
	return nil
}
