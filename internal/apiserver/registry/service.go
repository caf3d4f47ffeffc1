package registry

import (
	"context"
	"net"
	"slices"

	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	utilnet "k8s.io/apimachinery/pkg/util/net"
	"k8s.io/apiserver/pkg/registry/rest"
	"k8s.io/kubernetes/pkg/apis/core"
	"k8s.io/kubernetes/pkg/registry/core/service/ipallocator"
	"k8s.io/kubernetes/pkg/registry/core/service/portallocator"
	service "k8s.io/kubernetes/pkg/registry/core/service/storage"
	netutils "k8s.io/utils/net"

	"github.com/vapmirror/vapmirror/internal/apiserver/cache"
	"github.com/vapmirror/vapmirror/internal/input/kinds"
)

// serviceStorage takes the IP families and ranges from the cache's ServiceCIDRs. Without any, the
// ranges are known only to the server's flags, which we can't read, so every IPv4 address passes.
func (r *Registry) serviceStorage() (rest.Storage, error) {
	var ranges []*net.IPNet
	if _, served := r.cache.Catalog.Find(kinds.ServiceCIDRs.GVK()); served {
		list, err := r.cache.List(context.Background(), kinds.ServiceCIDRs, "")
		if err != nil {
			return nil, err
		}
		for _, object := range cache.As[*networkingv1.ServiceCIDR](list) {
			parsed, err := netutils.ParseCIDRs(object.Spec.CIDRs)
			if err != nil {
				return nil, err
			}
			if object.Name == "kubernetes" { // The default ServiceCIDR goes first: its first range gives the primary IP family.
				parsed, ranges = ranges, parsed
			}
			ranges = append(ranges, parsed...)
		}
	}
	allocators := map[core.IPFamily]ipallocator.Interface{}
	for _, cidr := range slices.Backward(ranges) {
		allocators[familyOf(cidr)] = &addresses{first: cidr, ranges: ranges}
	}
	primary := core.IPv4Protocol
	if len(ranges) > 0 {
		primary = familyOf(ranges[0])
	} else {
		allocators[primary] = &addresses{first: &net.IPNet{IP: net.IPv4(10, 0, 0, 0), Mask: net.CIDRMask(24, 32)}}
	}
	ports, err := portallocator.NewInMemory(utilnet.PortRange{Base: 30000, Size: 2768})
	if err != nil {
		return nil, err
	}
	storage, _, _, err := service.NewREST(r, primary, allocators, nodePorts{ports, r.cache}, nil, nil, nil)
	return storage, err
}

func familyOf(cidr *net.IPNet) core.IPFamily {
	if netutils.IsIPv6CIDR(cidr) {
		return core.IPv6Protocol
	}
	return core.IPv4Protocol
}

// addresses is an allocator that never marks an address as used, like the server's in a dry run.
type addresses struct {
	ipallocator.Interface
	first  *net.IPNet
	ranges []*net.IPNet
}

func (a *addresses) DryRun() ipallocator.Interface { return a }

func (a *addresses) IPFamily() core.IPFamily { return familyOf(a.first) }

func (a *addresses) CIDR() net.IPNet { return *a.first }

func (a *addresses) AllocateNext() (net.IP, error) { return a.first.IP, nil }

func (a *addresses) Release(net.IP) error { return nil }

func (a *addresses) Allocate(ip net.IP) error {
	if len(a.ranges) > 0 && !slices.ContainsFunc(a.ranges, func(cidr *net.IPNet) bool { return cidr.Contains(ip) }) {
		return ipallocator.ErrMismatchedNetwork
	}
	return nil
}

// nodePorts knows the ports that the cache's Services hold.
type nodePorts struct {
	portallocator.Interface
	cache *cache.Cache
}

// Has can't return an error. A request for a Service with a node port therefore lists the Services
// beforehand, and a failed read is reported there.
func (n nodePorts) Has(port int) bool {
	list, err := n.cache.List(context.Background(), kinds.Services, "")
	return err != nil || slices.ContainsFunc(cache.As[*corev1.Service](list), func(s *corev1.Service) bool {
		return int(s.Spec.HealthCheckNodePort) == port ||
			slices.ContainsFunc(s.Spec.Ports, func(p corev1.ServicePort) bool { return int(p.NodePort) == port })
	})
}
