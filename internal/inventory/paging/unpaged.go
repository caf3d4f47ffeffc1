package paging

import (
	"cmp"
	"maps"
	"net/http"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/google/cel-go/common/types"
	"github.com/google/cel-go/common/types/ref"
	"github.com/google/cel-go/common/types/traits"

	"github.com/vapmirror/vapmirror/api/v1alpha1"
	"github.com/vapmirror/vapmirror/internal/inventory/page"
	"github.com/vapmirror/vapmirror/internal/inventory/pollerr"
)

// This file checks the last page of a mirror that doesn't say how its inventory pages. Without that, the first page
// of many would pass for the whole list.

const pagingAdvice = "set spec.source.paging to read the rest or, if the reply is whole, set spec.source.paging.single"

// knowsItsEnd reports whether a mirror says how to tell that the listing is whole.
func knowsItsEnd(paging v1alpha1.Paging) bool {
	return paging.Single || paging.NextURL != "" || paging.Cursor != nil || paging.Offset != nil || paging.Total != ""
}

// checkUnpaged counts what a page holds and, if it is the last, fails if it says that there is more.
func (p *Pager) checkUnpaged(header http.Header, parsed page.Page, isLast bool) error {
	if knowsItsEnd(p.source.Paging) {
		return nil
	}
	envelopes, elements, err := p.route.open(p.programs.Items, "body", page.Adapter{}.NativeToValue(parsed.Body))
	if err != nil {
		return err
	}
	p.elements += elements
	if !isLast {
		return nil
	}
	// select.items may filter or flatten the reply's lists, so a total may count either their elements or the records.
	s := signs{elements: cmp.Or(p.elements, p.records), records: p.records, pages: p.pages, snapshot: p.snapshotNumber}
	s.saysLast = s.pages > 1 // The inventory pages by Link headers, and gave this page none.
	s.readHeaders(header)
	for _, e := range envelopes {
		s.readMembers(e, 0)
	}
	switch {
	case s.more != "":
		return pollerr.Errorf(pollerr.Incomplete, "%s says that more follows; %s", s.more, pagingAdvice)
	case s.next != "" && !s.saysLast:
		return pollerr.Errorf(pollerr.Incomplete, "%s names a next page; %s", s.next, pagingAdvice)
	case s.total != "":
		return pollerr.Errorf(pollerr.Incomplete, "%s names a larger total than the %d records that were read; %s", s.total, s.elements, pagingAdvice)
	}
	return nil
}

// signs gathers what a page says of the rest of its listing.
type signs struct {
	// elements, records and pages are how much has been read.
	elements, records, pages int
	// snapshot is the value of spec.source.paging.snapshot. A mirror names a total there to say that it also counts
	// records which the credential may not see, so such a total is no sign of a missing page.
	snapshot float64
	// more, next and total name the first header or member that says more follows, that names a next page, and that
	// gives too large a total. Each is empty if there is none.
	more, next, total string
	// saysLast is set if the page says that it is the last. That outweighs a cursor, which some services give on the last page too.
	saysLast bool
}

var recordRange = regexp.MustCompile(`^(?:(\w+)[ =])?(?:\d+-\d+|\*)/(\d+)$`)

func (s *signs) readHeaders(header http.Header) {
	for _, name := range slices.Sorted(maps.Keys(header)) {
		s.read("the header "+name, meaningOf(name), types.String(header.Get(name)))
	}
	if parts := recordRange.FindStringSubmatch(header.Get("Content-Range")); parts != nil && parts[1] != "bytes" {
		s.read("the header Content-Range", meansTotal, types.String(parts[2]))
	}
}

// maxSearchDepth is how far below an envelope a member is looked for, as in meta.pagination.links.next.
const maxSearchDepth = 3

func (s *signs) readMembers(e envelope, depth int) {
	for names := e.members.Iterator(); names.HasNext() == types.True; {
		key := names.Next()
		name, _ := key.(types.String)
		meaning := meaningOf(string(name))
		if meaning == meansNothing || e.route.takes(key) {
			continue
		}
		place, value := pathTo(e.path, key), e.members.Get(key)
		if meaning == meansNext {
			s.read(place, meaning, value)
			continue
		}
		switch value := value.(type) {
		case traits.Lister:
			if meaning == meansDetails && hasNextLink(value) {
				s.next = cmp.Or(s.next, place)
			}
		case traits.Mapper:
			if meaning == meansDetails && depth < maxSearchDepth {
				s.readMembers(envelope{path: place, members: value}, depth+1)
			} else if inner, found := unwrap(value); found {
				s.read(place, meaning, inner)
			}
		default:
			if strings.EqualFold(string(name), "pages") {
				meaning = meansPages // As an object it holds details, and as a number it counts.
			}
			s.read(place, meaning, value)
		}
	}
}

// read notes what one header or member says, given what its name means.
func (s *signs) read(place string, meaning meaning, value ref.Val) {
	text := textOf(value)
	number, err := strconv.ParseFloat(text, 64)
	isFlag := err == nil && meaning != meansLastOrPage
	yes, no := text == "true" || isFlag && number > 0, text == "false" || isFlag && number == 0
	asksIfLast := meaning == meansLast || meaning == meansLastOrPage
	isCursor := meaning == meansNext || meaning == meansOffset && err != nil
	switch {
	case isCursor && leadsOn(value, 0):
		s.next = cmp.Or(s.next, place)
	case meaning == meansMore && no, asksIfLast && yes:
		s.saysLast = true
	case meaning == meansMore && yes, asksIfLast && no, meaning == meansCut && yes,
		meaning == meansRemaining && number > 0, meaning == meansPages && number > float64(s.pages):
		s.more = cmp.Or(s.more, place)
	case meaning == meansTotal && number > float64(s.elements) && number != float64(s.records) && number != s.snapshot:
		s.total = cmp.Or(s.total, place)
	}
}

// textOf reads any scalar as its text, since headers and some bodies quote numbers and booleans.
func textOf(value ref.Val) string {
	converted, _ := value.ConvertToType(types.StringType).(types.String)
	return strings.ToLower(strings.TrimSpace(string(converted)))
}

// leadsOn reports whether a cursor names a next page, which it does unless it is empty. An object of unknown
// form does if any of its members does.
func leadsOn(cursor ref.Val, depth int) bool {
	switch cursor := cursor.(type) {
	case traits.Lister:
		return sizeOfCollection(cursor) > 0
	case traits.Mapper:
		if depth > maxSearchDepth {
			return true
		}
		if inner, found := unwrap(cursor); found {
			return leadsOn(inner, depth+1)
		}
		for names := cursor.Iterator(); names.HasNext() == types.True; {
			if leadsOn(cursor.Get(names.Next()), depth+1) {
				return true
			}
		}
		return false
	default:
		return !slices.Contains([]string{"", "null", "none", "false", "0", "-1"}, textOf(cursor))
	}
}

// unwrap returns the one value that matters of an object such as {"href": "/2"} or {"value": 250}.
func unwrap(object traits.Mapper) (ref.Val, bool) {
	for _, name := range []types.String{"next", "href", "url", "uri", "link", "after", "cursor", "token", "offset", "page", "value"} {
		if value, found := object.Find(name); found {
			return value, true
		}
	}
	return nil, false
}

// hasNextLink looks in a list such as [{"rel": "next", "href": "/2"}].
func hasNextLink(links traits.Lister) bool {
	for each := links.Iterator(); each.HasNext() == types.True; {
		link, isObject := each.Next().(traits.Mapper)
		if isObject && (link.Get(types.String("rel")) == types.String("next") || link.Get(types.String("relation")) == types.String("next")) {
			return true
		}
	}
	return false
}
