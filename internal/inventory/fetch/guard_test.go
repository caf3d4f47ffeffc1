package fetch

import (
	"context"
	"errors"
	"net"
	"net/netip"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/vapmirror/vapmirror/internal/inventory/pollerr"
)

// Nothing here dials or resolves: the guards are called as functions.
func TestAddressGuard(t *testing.T) {
	for address, refused := range map[string]bool{
		"127.0.0.1": false, "::1": false, "10.0.0.1": false, "192.168.0.1": false, "fd12::1": false, "192.0.2.1": false, "100.100.100.201": false,
		"169.254.169.254": true, "169.254.0.1": true, "::ffff:169.254.169.254": true, "64:ff9b::a9fe:a9fe": true, "fe80::1%eth0": true,
		"fd00:ec2::254": true, "fd00:ec2::254%eth0": true, "fd20:ce::254": true, "168.63.129.16": true, "100.100.100.200": true, "192.0.0.192": true,
	} {
		lookup := func(context.Context, string, string) ([]netip.Addr, error) {
			return []netip.Addr{netip.MustParseAddr("10.0.0.1"), netip.MustParseAddr(address)}, nil
		}
		for _, err := range []error{
			guardDial("tcp", net.JoinHostPort(address, "80"), nil),
			guardProxied(t.Context(), address, nil),
			guardProxied(t.Context(), "inventory.example", lookup),
		} {
			require.Equal(t, refused, err != nil, address)
			require.Equal(t, refused, pollerr.ReasonOf(err) == pollerr.Unsafe, address)
		}
	}
}

func TestGuardOnNamesThatOnlyAProxyResolves(t *testing.T) {
	unknown := func(context.Context, string, string) ([]netip.Addr, error) { return nil, errors.New("no such host") }
	for host, refused := range map[string]bool{
		"inventory.example": false, "10.example": false,
		"Metadata.Google.Internal.": true, "2852039166": true, "0xA9FEA9FE": true, "169.254.43518": true, "169.254.169.254.": true,
	} {
		require.Equal(t, refused, guardProxied(t.Context(), host, unknown) != nil, host)
	}
}
