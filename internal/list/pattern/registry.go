package pattern

import (
	"cmp"
	"fmt"
	"net/netip"
	"regexp"
	"slices"
	"strings"
)

const dockerHub = "docker.io"

// DockerHubNames are the hosts that serve Docker Hub's registry.
var DockerHubNames = []string{dockerHub, "index.docker.io", "registry.docker.io", "registry-1.docker.io", "registry.hub.docker.com"}

// OddAddressSyntaxes are the regular expressions of a reference that spells its registry's IPv6 address in any way but
// that of spellAddress. Kubernetes 1.30's CEL can't parse an address, so a policy refuses such a key.
var OddAddressSyntaxes = []string{
	`(?i)^\[::ffff:[0-9a-f]+:[0-9a-f]+\]`,                  // An IPv4 address.
	`(?i)^\[(([^\]]*:)?0[0-9a-f]|([^\]]*:)?0::|[^\]]*::0)`, // A leading zero, or a zero beside the ::.
	`(?i)^\[([^\]]*:)?0:0(:[0-9a-f]+)*\]`,                  // Zeros in a row, with no :: after them.
	`(?i)^\[:*([0-9a-f]+:+){6}[0-9a-f]+:*\]`,               // A :: for one zero.
}

var (
	oddAddressSyntax = regexp.MustCompile(strings.Join(OddAddressSyntaxes, "|"))
	lastZeros        = regexp.MustCompile(`^(?:(.*[1-9a-f]0*):)?0(?::0)+(?::(.*))?$`)
)

// normalizeCase gives all spellings of a host one case, since DNS ignores case. That is lower case, except for a host
// with no dot or port, other than localhost. In lower case a runtime would read that as a user of Docker Hub.
func normalizeCase(host string) string {
	if strings.ContainsAny(host, ".:") || strings.EqualFold(host, "localhost") {
		return strings.ToLower(host)
	}
	return strings.ToUpper(host)
}

// foldRegistry gives all the names of a registry one form. The name must have been through normalizeCase.
func foldRegistry(registry string) string {
	host, port := registry, ""
	if i := strings.LastIndexByte(registry, ':'); i > strings.LastIndexByte(registry, ']') {
		host, port = registry[:i], ":"+cmp.Or(strings.TrimLeft(registry[i+1:], "0"), "0")
	}
	if strings.HasPrefix(host, "[") {
		host = spellAddress(host)
	}
	// Port 443 is the default, and is dropped. A host with only digits and dashes keeps it: having no capital letter,
	// it would otherwise be read as a user of Docker Hub.
	if port == ":443" && strings.Trim(host, "0123456789-") != "" {
		host, port = normalizeCase(host), ""
	}
	if port == "" && slices.Contains(DockerHubNames, host) {
		return dockerHub
	}
	return host + port
}

// spellAddress writes an address in brackets without leading zeros, and with :: for its last run of zeros.
func spellAddress(host string) string {
	address, err := netip.ParseAddr(strings.Trim(host, "[]"))
	if err != nil {
		return host
	}
	if address.Is4In6() {
		return address.Unmap().String()
	}
	var groups []string
	for pair := range slices.Chunk(address.AsSlice(), 2) {
		groups = append(groups, fmt.Sprintf("%x", int(pair[0])<<8|int(pair[1])))
	}
	return "[" + lastZeros.ReplaceAllString(strings.Join(groups, ":"), "$1::$2") + "]"
}

// foldImage puts the registry of a parsed entry in its one form.
func foldImage(entry string) string {
	registry, path, hasRegistry := strings.Cut(entry, "/")
	if !hasRegistry {
		return entry
	}
	switch folded := foldRegistry(registry); {
	case folded == registry:
		return entry
	case folded == dockerHub && path != "*" && !strings.Contains(path, "/"):
		return folded + "/library/" + path
	default:
		return folded + "/" + path
	}
}
