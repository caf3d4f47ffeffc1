package paging

import (
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/vapmirror/vapmirror/api/v1alpha1"
	"github.com/vapmirror/vapmirror/internal/inventory/expression"
	"github.com/vapmirror/vapmirror/internal/inventory/fetch"
	"github.com/vapmirror/vapmirror/internal/inventory/memory"
	"github.com/vapmirror/vapmirror/internal/inventory/page"
	"github.com/vapmirror/vapmirror/internal/inventory/pollerr"
	"github.com/vapmirror/vapmirror/internal/inventory/selection"
)

// served is a page's text, and its headers as lines such as "X-Total: 3".
type served struct {
	text    string
	headers []string
}

// read walks through the pages as a poll does. It returns the records joined by spaces, or the reason and the error.
func read(t *testing.T, source v1alpha1.Source, items v1alpha1.Expression, pages ...served) string {
	meter, first := &memory.Meter{}, &url.URL{Scheme: "https", Host: "inventory.example"}
	programs, err := expression.Compile(&v1alpha1.InventoryMirrorSpec{Source: source, Select: v1alpha1.Selection{Items: items}}, meter)
	require.NoError(t, err)
	pager, err := New(&source, first, programs)
	require.NoError(t, err)
	var keys []string
	selector := selection.Selector{Programs: programs, Add: func(key string, _ []byte) error {
		keys = append(keys, key)
		return nil
	}}
	for i, next := 0, pager.First(); next != Done; i++ {
		reply := &fetch.Reply{URL: first, Header: http.Header{}, Text: []byte(pages[i].text)}
		for _, line := range pages[i].headers {
			name, value, _ := strings.Cut(line, ": ")
			reply.Header.Add(name, value)
		}
		parsed, err := page.Parse(&source, nil, page.Raw{Text: reply.Text, Header: reply.Header}, meter)
		require.NoError(t, err)
		require.NoError(t, pager.Check(t.Context(), parsed))
		records, err := selector.AddPage(t.Context(), parsed)
		require.NoError(t, err)
		if next, err = pager.Next(t.Context(), reply, parsed, records); err != nil {
			return fmt.Sprintf("%s: page %d: %s", pollerr.ReasonOf(err), i+1, err)
		}
	}
	return strings.Join(keys, " ")
}

func TestMembersBesideTheRecords(t *testing.T) {
	// Each gives the member that shows the reply to be partial, or "" if it is whole.
	for members, want := range map[string]string{
		`"next": "/2"`:                           "body.next names a next page",
		`"next_page": 2`:                         "body.next_page names",
		`"nextPageToken": "x"`:                   "body.nextPageToken names",
		`"@odata.nextLink": "/2"`:                "body.@odata.nextLink names",
		`"offset": "itr7/rec9"`:                  "body.offset names",
		`"metadata": {"continue": "x"}`:          "body.metadata.continue names",
		`"pageInfo": {"nextCursor": "x"}`:        "body.pageInfo.nextCursor names",
		`"_links": {"next": {"href": "/2"}}`:     "body._links.next names",
		`"paging": {"next": {"after": "x"}}`:     "body.paging.next names",
		`"links": [{"rel": "next", "href": ""}]`: "body.links names",
		`"has_more": true`:                       "body.has_more says that more follows",
		`"isLastPage": false`:                    "body.isLastPage says",
		`"incomplete_results": true`:             "body.incomplete_results says",
		`"meta": {"pagination": {"pages": 2}}`:   "body.meta.pagination.pages says",
		`"metadata": {"remainingItemCount": 1}`:  "body.metadata.remainingItemCount says",
		`"count": 3, "next": null`:               "body.count names a larger total than the 2 records",
		`"totalItems": "3", "has_more": false`:   "body.totalItems names a larger total",
		`"total": {"value": 3}`:                  "body.total names a larger total",

		`"cursor": {"next": "abc"}`:                 "body.cursor names",
		`"next": {"start": 100}`:                    "body.next names",
		`"next": {"key": {"id": "x"}}`:              "body.next names",
		`"next": [1712, "id9"]`:                     "body.next names",
		`"has_more": 1`:                             "body.has_more says",
		`"is_last": 0`:                              "body.is_last says",
		`"last": 1, "next": 1`:                      "body.next names",
		`"incomplete_results": false, "next": "/2"`: "body.next names",

		`"count": 2, "next": null, "previous": null`:            "",
		`"total": 2.0, "pages": 1, "offset": 0, "limit": 100`:   "",
		`"count": null, "next_cursor": "", "nextPage": 0`:       "",
		`"cursor": "x", "has_more": false`:                      "",
		`"links": {"self": "/1", "last": "/1", "next": null}`:   "",
		`"links": [{"rel": "self"}, "next", {"rel": ["next"]}]`: "",
		`"nextUpdate": "2030-01-01", "nextSyncToken": "x"`:      "",
		`"next": [], "count": "many"`:                           "",
		`"next": {"start": null}, "nextPage": {}`:               "",
		`"cursor": {"next": null, "previous": "x"}`:             "",
		`"cursor": "x", "has_more": 0`:                          "",
		`"first": 0, "last": 0`:                                 "",
		`"users": {"total": 50, "next": "/2"}`:                  "",
	} {
		reply := served{text: `{"results": ["a", "b"], ` + members + `}`}
		got := read(t, v1alpha1.Source{}, "body.results", reply)
		if want == "" {
			require.Equal(t, "a b", got, members)
			continue
		}
		require.Contains(t, got, "Incomplete: page 1: "+want, members)
		require.Contains(t, got, "spec.source.paging.single")
		require.Equal(t, "a b", read(t, v1alpha1.Source{Paging: v1alpha1.Paging{Single: true}}, "body.results", reply))
	}
}

func TestOnlyEnvelopesAreSearched(t *testing.T) {
	const nested = `{"data": {"teams": {"nodes": ["a"], "pageInfo": {"hasNextPage": true}}, "sites": {"nodes": ["b"], "totalCount": 1}}}`
	for _, test := range []struct {
		items      v1alpha1.Expression
		body, want string
	}{
		{"body.data.teams.nodes", nested, "body.data.teams.pageInfo.hasNextPage says"},
		{"body.?data.orValue({})['teams'][?'nodes'].orValue([])", nested, "hasNextPage says"},
		{"cel.bind(teams, body.data.teams, teams.nodes)", nested, "hasNextPage says"},
		{"body.data.sites.nodes", nested, "b"},
		{"json.decode(body.text).rows", `{"text": "{\"rows\": [\"a\"], \"next\": \"/2\"}"}`, "body.text.next names"},
		{"yaml.decode(body.text).rows", `{"text": "{rows: [a], total: 2}"}`, "body.text.total names"},
		{"json.decode(body.text)", `{"text": "[\"a\"]", "total": 2}`, "body.total names"},
		{"yaml.decode(body.next).filter(x, x != 'c')", `{"next": "[x1, c]", "total": 2}`, "x1"},
		{"body[0].rows", `[{"rows": ["a"], "total": 2}]`, "body[0].total names"},
		{"body.map(name, name)", `{"count": 7, "next": "1.3"}`, "count next"},
		{"body.map(r, r.name)", `[{"name": "a", "count": 7, "next": "b"}]`, "a"},
		{"body.rows.filter(r, r != 'b')", `{"rows": ["a", "b"], "total": 2}`, "a"},
		{"body.rows.filter(r, r != 'b')", `{"rows": ["a", "b"], "total": 3}`, "larger total than the 2 records"},
		{"has(body.rows) ? body.rows : []", `{"rows": ["a"], "total": 2}`, "larger total than the 1 records"},
		{"body.v4 + body.v6", `{"v4": ["a"], "v6": ["b"], "total": 2}`, "a b"},
		{"body.groups.flatten()", `{"groups": [["a", "b", "c"]], "total": 3}`, "a b c"},
		{"body.groups.flatten()", `{"groups": [["a", "b", "c"]], "total": 2}`, "larger total"},
		{"[body.stable, body.next]", `{"stable": "a", "next": "b"}`, "a b"},
		{"body.stable + body.next", `{"stable": ["a"], "next": ["b"]}`, "a b"},
		{"[body.next.version].map(v, v)", `{"next": {"version": "b"}}`, "b"},
		{"[body.stable, body.next]", `{"stable": "a", "next": "b", "cursor": "x"}`, "body.cursor names"},
		{"body.count > 0 ? body.rows : []", `{"rows": ["a"], "count": 2}`, "larger total"},
		{"body.next != '' ? body.rows : []", `{"rows": ["a"], "next": "/2"}`, "body.next names"},
		{"body.text.split(',')", `{"text": "a,b", "total": 2}`, "a b"},
	} {
		for _, format := range []v1alpha1.Format{v1alpha1.FormatJSON, v1alpha1.FormatYAML} {
			got := read(t, v1alpha1.Source{Format: format}, test.items, served{text: test.body})
			if strings.HasPrefix(got, "Incomplete") && strings.Contains(test.want, " ") {
				require.Contains(t, got, test.want, test.items)
			} else {
				require.Equal(t, test.want, got, test.items)
			}
		}
	}
}

func TestPagingHeaders(t *testing.T) {
	for header, isPartial := range map[string]bool{
		"X-Next-Page: 2": true, "X-Total-Count: 3": true, "X-WP-TotalPages: 2": true, "X-Ms-Continuation: x": true, "Content-Range: 0-1/3": true,
		"X-Next-Page: ": false, "X-Total-Count: 2": false, "X-Total-Pages: 1": false, "Content-Range: items 0-1/2": false,
		"Content-Range: 0-1/*": false, "Content-Range: bytes 0-3/4": false, "X-RateLimit-Total: 5000": false,
	} {
		got := read(t, v1alpha1.Source{Format: v1alpha1.FormatLines}, "", served{"a\nb", []string{header}})
		if isPartial {
			require.Contains(t, got, "Incomplete: page 1: the header ", header)
		} else {
			require.Equal(t, "a b", got, header)
		}
	}
}

func TestATotalAcrossLinkedPages(t *testing.T) {
	linked := func(total string, paging v1alpha1.Paging) string {
		headers := []string{"X-Total-Count: " + total, "X-Cursor: x", "Link: </2>; rel=next"}
		return read(t, v1alpha1.Source{Paging: paging}, "", served{`["a"]`, headers}, served{`["b"]`, headers[:2]})
	}
	require.Equal(t, "a b", linked("2", v1alpha1.Paging{}))
	require.Contains(t, linked("3", v1alpha1.Paging{RecordID: "item"}), "page 2: the header X-Total-Count names a larger total")
	require.Equal(t, "a b", linked("3", v1alpha1.Paging{Snapshot: "headers['x-total-count']"}))
	require.Contains(t, linked("3", v1alpha1.Paging{Snapshot: "headers['x-cursor']"}), "larger total")
	require.Contains(t, linked("3", v1alpha1.Paging{Snapshot: "'4'"}), "larger total")
	require.Equal(t, "a", linked("2", v1alpha1.Paging{Single: true}))
}
