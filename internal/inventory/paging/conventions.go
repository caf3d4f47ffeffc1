package paging

import (
	"regexp"
	"strings"
)

// meaning is what a header, or a member of an envelope, says of paging by convention.
type meaning int

const (
	meansNothing meaning = iota
	// meansNext leads to the next page: an address, a cursor or a number. It is empty on the last.
	meansNext
	// meansOffset is a cursor only if it is no number. A number says where this page began.
	meansOffset
	// meansMore and meansLast are true or false, and settle whether a page follows.
	meansMore
	meansLast
	// meansLastOrPage is like meansLast if it is true or false. A number there is no flag, but the last page's or record's number.
	meansLastOrPage
	// meansCut is true if the inventory left records out.
	meansCut
	// meansTotal, meansRemaining and meansPages count all records, those still to come, and all pages.
	meansTotal
	meansRemaining
	meansPages
	// meansDetails is an object, or a list of links, that holds more such members.
	meansDetails
)

// conventions match a name in lower case and without punctuation, so that next_page, nextPage and Next-Page are one.
var conventions = []struct {
	meaning meaning
	names   *regexp.Regexp
}{
	{meansNext, regexp.MustCompile(`^(next(page|records|continuation)?(url|uri|link|href|token|cursor|marker|offset|key|start|number|range)?|` +
		`continue|continuation(token)?|cursor|(pagination|skip)token)$`)},
	{meansOffset, regexp.MustCompile(`^offset$`)},
	{meansMore, regexp.MustCompile(`^((has)?more(pages|items|results|records|data)?|hasnext(page)?|istruncated)$`)},
	{meansLast, regexp.MustCompile(`^islast(page)?$`)},
	{meansLastOrPage, regexp.MustCompile(`^last$`)},
	{meansCut, regexp.MustCompile(`^(truncated|incompleteresults)$`)},
	{meansTotal, regexp.MustCompile(`^(total(count|items|results|records|elements|entries|rows|hits)?|(item|record|result)?count|numfound)$`)},
	{meansRemaining, regexp.MustCompile(`^remainingitemcount$`)},
	{meansPages, regexp.MustCompile(`^((total|num)pages|pagecount|lastpage)$`)},
	{meansDetails, regexp.MustCompile(`^(meta(data)?|pagination|paging|pager|pages?|pageinfo|resultinfo|responsemetadata|links?)$`)},
}

var (
	punctuation = strings.NewReplacer("_", "", "-", "", ".", "", "@", "", "$", "")
	// vendorPrefix is what services put before a conventional name, as in X-WP-Total and @odata.nextLink.
	vendorPrefix = regexp.MustCompile(`^(x-(ms-|wp-|nomad-|pagination-)?|opc-|@?odata\.)`)
)

func meaningOf(name string) meaning {
	const longestName = 40
	if len(name) > longestName {
		return meansNothing
	}
	name = punctuation.Replace(vendorPrefix.ReplaceAllString(strings.ToLower(name), ""))
	for _, convention := range conventions {
		if convention.names.MatchString(name) {
			return convention.meaning
		}
	}
	return meansNothing
}
