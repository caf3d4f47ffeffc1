package paging

import (
	"regexp"
	"slices"
	"strings"

	"github.com/vapmirror/vapmirror/internal/inventory/pollerr"
)

// The grammar of RFC 8288. The Go libraries for it split at every comma, also inside a URL, and skip
// what they can't read. Here either would end a listing early and pass for a complete one.
const linkParameter = `\s*;\s*([^\s;,=]+)(?:\s*=\s*("(?:[^"\\]|\\.)*"|[^\s;,"]*))?`

var (
	linkPattern      = regexp.MustCompile(`^[\s,]*<([^>]*)>((?:` + linkParameter + `)*)[\s;]*(?:,[\s,]*|$)`)
	parameterPattern = regexp.MustCompile(linkParameter)
)

// nextLink returns the target of the link with rel=next, or "".
func nextLink(headers []string) (string, error) {
	for _, rest := range headers {
		for rest != "" {
			link := linkPattern.FindStringSubmatch(rest)
			if link == nil {
				return "", pollerr.Errorf(pollerr.Incomplete, "the Link header can't be parsed, so more pages may follow")
			}
			for _, parameter := range parameterPattern.FindAllStringSubmatch(strings.ToLower(link[2]), -1) {
				if parameter[1] == "rel" && slices.Contains(strings.Fields(strings.Trim(parameter[2], `"'`)), "next") {
					return link[1], nil
				}
			}
			rest = rest[len(link[0]):]
		}
	}
	return "", nil
}
