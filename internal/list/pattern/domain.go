package pattern

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"golang.org/x/net/idna"
)

// DomainSyntax is the regular expression of a host or a wildcard, in lower case and without a final dot.
const DomainSyntax = `^([*][.])?([a-z0-9_-]+[.])*[a-z0-9_-]+$`

var domainSyntax = regexp.MustCompile(DomainSyntax)

// domain entries cover one host or, after "*.", every host below a domain.
type domain struct{}

func (domain) normalize(entry string) (string, error) {
	normal, err := idna.Punycode.ToASCII(strings.ToLower(strings.TrimSuffix(entry, ".")))
	switch {
	case err != nil:
		return "", err
	case !domainSyntax.MatchString(normal) || len(normal) > 253:
		return "", errors.New("it must be a host such as shop.example, or a wildcard such as *.shop.example")
	case isTooDeep(normal):
		return "", fmt.Errorf("a wildcard may have at most %d labels", MaxDepth)
	default:
		return normal, nil
	}
}

func isTooDeep(host string) bool { return host[0] == '*' && strings.Count(host, ".") > MaxDepth }

func (domain) covering(key string) []string {
	if strings.ContainsFunc(key, func(r rune) bool { return r > unicode.MaxASCII }) {
		return nil // Kubernetes takes hosts only in their ASCII form.
	}
	host := strings.ToLower(strings.TrimSuffix(key, "."))
	if !domainSyntax.MatchString(host) {
		return nil
	}
	if isTooDeep(host) {
		return nil // A Denylist's index doesn't go deep enough to find the entries inside such a wildcard.
	}
	patterns := []string{host}
	for _, rest, more := strings.Cut(host, "."); more; _, rest, more = strings.Cut(rest, ".") {
		patterns = append(patterns, "*."+rest)
	}
	return slices.Compact(patterns)
}

func (domain) overlap(a, b string) bool {
	covers := func(pattern, other string) bool { return pattern[0] == '*' && strings.HasSuffix(other, pattern[1:]) }
	return a == b || covers(a, b) || covers(b, a)
}

func (domain) example(pattern string) string { return pattern }
