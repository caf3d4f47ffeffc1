package pattern_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/vapmirror/vapmirror/api/v1alpha1"
	"github.com/vapmirror/vapmirror/internal/list/pattern"
)

var digest = "sha256:" + strings.Repeat("a", 64)

//nolint:gocritic // The spaces around some keys are what is tested.
func TestNormalForms(t *testing.T) {
	longestPrefix, deepestWildcard := strings.Repeat("é", 128)+"*", "*"+strings.Repeat(".a", 16)
	for match, forms := range map[v1alpha1.Match]map[string]string{
		v1alpha1.MatchExact:  {" A* ": " A* ", "": ""},
		v1alpha1.MatchPrefix: {" role/Pay-* ": "role/Pay-*", "role/audit": "role/audit", "*": "*", longestPrefix: longestPrefix},
		v1alpha1.MatchDomain: {"Shop.Example.": "shop.example", "*.Bücher.example": "*.xn--bcher-kva.example", "_acme.a": "_acme.a", deepestWildcard: deepestWildcard},
		v1alpha1.MatchCIDR:   {"192.0.2.7": "192.0.2.7/32", "10.1.0.0/16": "10.1.0.0/16", "2001:0DB8:0::/32": "2001:db8::/32", "::1": "::1/128"},
		v1alpha1.MatchImage: {
			"nginx": "docker.io/library/nginx", "nginx:1.29": "docker.io/library/nginx:1.29", "Index.Docker.IO/nginx": "docker.io/library/nginx",
			"acme/*": "docker.io/acme/*", "docker.io/*": "docker.io/*", "GHCR.io/acme/*": "ghcr.io/acme/*", "localhost:5000/*": "localhost:5000/*",
			"ghcr.io:443/acme/*": "ghcr.io/acme/*", "ghcr.io:0443/a": "ghcr.io/a", "ghcr.io:05000/a": "ghcr.io:5000/a", "mirror:443/a": "MIRROR/a", "10:0443/a": "10:443/a",
			"registry-1.docker.io/nginx:1": "docker.io/library/nginx:1", "registry.hub.docker.com:443/*": "docker.io/*", "index.docker.io:5000/a": "index.docker.io:5000/a",
			"[FD00:0::0a]:443/a": "[fd00::a]/a", "[::ffff:a00:1]/a": "10.0.0.1/a", "db": "docker.io/library/db",
			"LocalHost/web": "localhost/web", "Mirror/web": "MIRROR/web",
			"@" + digest: digest, strings.ToUpper(digest): digest, "nginx:1.29@" + digest: "docker.io/library/nginx@" + digest,
		},
	} {
		for entry, want := range forms {
			got, err := pattern.Normalize(match, entry)
			assert.NoError(t, err)
			assert.Equal(t, want, got, "%s %q", match, entry)
		}
	}
}

func TestEntriesThatCannotBeRead(t *testing.T) {
	for match, reasons := range map[v1alpha1.Match]map[string]string{
		v1alpha1.MatchPrefix: {" ": "it is empty", "a*b": "only at its end", "a\nb": "line break", strings.Repeat("a", 129) + "*": "more than 128 characters"},
		v1alpha1.MatchDomain: {
			"": "must be a host", "*": "must be a host", "a.*.b": "must be a host", "https://a.b": "must be a host", strings.Repeat("a.", 127) + "a": "must be a host",
			"*" + strings.Repeat(".a", 17): "at most 16 labels",
		},
		v1alpha1.MatchCIDR: {
			"10.1.2.3/16": "the address 10.1.2.3 or the block 10.1.0.0/16", "::ffff:10.0.0.1": "leave ::ffff: out", "::ffff:a00:0/104": "leave ::ffff: out",
			"fe80::1%eth0": "zone", "010.0.0.1": "leading zero", "10.0.0.0/33": "out of range",
		},
		v1alpha1.MatchImage: {
			"": "invalid reference format", "/*": "invalid reference format", "ghcr.io/Acme": "must be lowercase", "*": "only after a final /", "nginx:1.*": "only after a final /",
			"sha256:abc": "64 hexadecimal digits", "sha512:abc": "128 hexadecimal digits", "ghcr.io/" + strings.Repeat("a/", 16) + "*": "at most 16 parts",
		},
	} {
		for entry, want := range reasons {
			_, err := pattern.Normalize(match, entry)
			assert.ErrorContains(t, err, want, "%s %q", match, entry)
			assert.ErrorContains(t, err, "is no entry for match "+string(match))
		}
	}
}
