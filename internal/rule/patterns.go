package rule

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/distribution/reference"

	"github.com/vapmirror/vapmirror/api/v1alpha1"
	"github.com/vapmirror/vapmirror/internal/list/pattern"
	"github.com/vapmirror/vapmirror/internal/rule/expr"
)

// This file writes, in CEL, what the package pattern does in Go. CEL has no way to name a value, so
// [value].map(name, ...)[0] stands for one.

// countdown returns a list of numbers, the highest first, so that narrower patterns come first.
func countdown(highest, lowest int) string {
	var numbers []string
	for n := highest; n >= lowest; n-- {
		numbers = append(numbers, strconv.Itoa(n))
	}
	return "[" + strings.Join(numbers, ", ") + "]"
}

// depthsBelow has a short list for the usual key, since even a step that does nothing takes time.
func depthsBelow(count string) string {
	return "(" + count + " <= 4 ? [3, 2, 1] : " + countdown(pattern.MaxDepth, 1) + ")"
}

// lengths returns the CEL of the lengths to cut a key to. Under a Denylist a wide key tries all, since the
// list's lengths leave out those of within, which other keys don't need.
func (l Lookup) lengths(isWide string) string {
	if !l.denies() {
		return l.param().lengths
	}
	return "(!" + isWide + " ? " + l.param().lengths + " :\n    dyn(" + countdown(pattern.MaxPrefixLength, 0) + "))"
}

// prefixPatterns first cuts the key to the longest prefix, since substring costs by the length of the whole.
func (l Lookup) prefixPatterns() string {
	return fmt.Sprintf(`key.endsWith('*') && size(key) > %[1]d + 1 ? [] :
[size(key) > %[1]d ? %[1]d : size(key) - (key.endsWith('*') ? 1 : 0)].map(most, [key.substring(0, most)].map(stem,
  [key] + %[2]s.map(n, n <= most, stem.substring(0, n) + '*'))[0])[0]`, pattern.MaxPrefixLength, l.lengths("key.endsWith('*')"))
}

var domainPatterns = `[(key.endsWith('.') ? key.substring(0, size(key) - 1) : key).lowerAscii()].map(host,
  !host.matches(` + expr.Quote(pattern.DomainSyntax) + `) ? [] : [size(host.split('.'))].map(labels,
    host.startsWith('*') && labels > ` + strconv.Itoa(pattern.MaxDepth+1) + ` ? [] :
    [host] + ` + depthsBelow("labels") + `.map(n, n < labels, '*.' + host.split('.', labels - n + 1)[labels - n]))[0])[0]`

func (l Lookup) cidrPatterns() string {
	return `!isIP(key) && !isCIDR(key) ? [] :
[cidr(isIP(key) ? key + (key.contains(':') ? '/128' : '/32') : key).masked()].map(own, [string(own.ip()) + '/'].map(address,
  [string(own)] + ` + l.lengths("key.contains('/')") + `.map(n, n < own.prefixLength(), string(cidr(address + string(n)).masked())))[0])[0]`
}

// withPlainPort drops the port of HTTPS from `host`, and the leading zeros from any other.
const withPlainPort = `!host.matches(':(0[0-9]*|443)$') ? host :
        host.matches('[^0-9-].*:0*443$') ? host.substring(0, host.lastIndexOf(':')) :
        host.substring(0, host.lastIndexOf(':') + 1) + host.find('[1-9][0-9]*$|0$')`

// repositoryOfName gives the registry its one name, and adds the registry and the "library" that a runtime implies.
var repositoryOfName = `[!name.matches('^([^/]*[.:A-Z][^/]*|localhost)/') ? ['docker.io', name] : name.split('/', 2)].map(parts,
      [parts[0].lowerAscii()].map(host, ` + withPlainPort + `).map(host,
        host in ` + expr.Inline(pattern.DockerHubNames) + ` ?
          (parts[1].contains('/') ? 'docker.io/' : 'docker.io/library/') + parts[1] :
        (host.matches('[.:]|^localhost$') ? host : host.upperAscii()) + '/' + parts[1])[0])[0]`

// pathIsTooLong counts as a runtime does, for which a host with an underscore is part of the path.
var pathIsTooLong = fmt.Sprintf(`size(repository) > %[1]d && size(repository) - size(repository.find('^[^/_]*/')) > %[1]d`, reference.RepositoryNameTotalLengthMax)

const tagOfReference = `.split('@')[0].find(':[^:/]+$')`

// imagePatterns reads a whole ID only under an Allowlist. An ID hides the repository, the tag and the digest that a
// Denylist may have.
func (l Lookup) imagePatterns() string {
	if l.denies() {
		return referencePatterns
	}
	return `key.matches(` + expr.Quote("^"+pattern.DigestSyntax+"$") + ") ? [key] :\n" + referencePatterns
}

var referencePatterns = `key.matches(` + expr.Quote(pattern.IDSyntax) + `) ||
key.startsWith('[') && key.matches(` + expr.Quote(pattern.OddAddressSyntax) + `) ||
!key.matches(` + expr.Quote(pattern.ImageSyntax) + `) ? [] :
[key` + tagOfReference + `].map(tag, [key.split('@')[0]].map(named, [named.substring(0, size(named) - size(tag))].map(name,
    ` + repositoryOfName + `)[0]).map(repository,
  ` + pathIsTooLong + ` ? [] :
  (key.contains('@') ? [repository + '@' + key.split('@')[1], key.split('@')[1]] : [repository + (tag == '' ? ':latest' : tag)]) + [repository] +
  [size(repository.split('/'))].map(parts, ` + depthsBelow("parts") + `.map(n, n < parts,
    repository.substring(0, size(repository) - size(repository.split('/', n + 1)[n])) + '*'))[0])[0])[0]`

// patterns returns the CEL that gives the patterns which cover `key`, the most specific first, or none if it can't be read.
func (l Lookup) patterns() string {
	// Under any other match, the key that stands for an unknown image is text like any other, which no entry denies.
	if l.denies() && l.Match != v1alpha1.MatchImage && l.reads(l.Keys).Touches(expr.Path{"variables", injectedName}) {
		return "type(key) == string && key.startsWith(" + unknownImagePrefix + ") ? [] :\n" + l.patternsByMatch()
	}
	return l.patternsByMatch()
}

func (l Lookup) patternsByMatch() string {
	of := map[v1alpha1.Match]string{
		v1alpha1.MatchPrefix: l.prefixPatterns(), v1alpha1.MatchDomain: domainPatterns, v1alpha1.MatchCIDR: l.cidrPatterns(), v1alpha1.MatchImage: l.imagePatterns(),
	}[l.Match]
	if of == "" && l.denies() { // A number or a null equals no entry, and would always pass.
		return "type(key) == string ? [key] : []"
	} else if of == "" {
		return "[key]"
	}
	return fmt.Sprintf("key == '' || size(bytes(key)) > %d ? [] :\n%s", pattern.MaxKeyBytes, of)
}

// isWide returns the CEL that says whether entries which don't cover the key `k` may yet deny it, or "" if none can.
func (l Lookup) isWide() string {
	return map[v1alpha1.Match]string{
		v1alpha1.MatchImage:  "k.key.contains('@')",
		v1alpha1.MatchPrefix: "k.key.endsWith('*')",
		v1alpha1.MatchDomain: "k.key.startsWith('*')",
		v1alpha1.MatchCIDR:   "k.key.contains('/')",
	}[l.Match]
}

// alsoDenied returns the CEL that gives the entries which don't cover the key `k` and yet refuse it: its tag
// beside a digest, or those inside a wildcard or a block.
func (l Lookup) alsoDenied() string {
	inside := func(holdsEntry string) string {
		return " + (size(k.patterns) == 0 || !" + l.isWide() + " ? [] :\n    " + l.param().inside(".filter(e, "+holdsEntry+")") + ")"
	}
	switch l.Match {
	case v1alpha1.MatchImage:
		return " + (size(k.patterns) > 0 && " + l.isWide() + " ? [k.patterns[2] + k.key" + tagOfReference + "] : [])"
	case v1alpha1.MatchPrefix:
		return inside("e.startsWith(k.key.substring(0, size(k.key) - 1))")
	case v1alpha1.MatchDomain:
		return inside("e.endsWith(k.patterns[0].substring(1))")
	case v1alpha1.MatchCIDR:
		// On Kubernetes 1.31, containsCIDR misses some of the blocks inside.
		return inside("cidr(k.patterns[0]).containsIP(cidr(e).ip())")
	default:
		return ""
	}
}
