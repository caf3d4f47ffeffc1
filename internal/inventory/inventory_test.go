package inventory

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/vapmirror/vapmirror/api/v1alpha1"
	"github.com/vapmirror/vapmirror/internal/inventory/pollerr"
)

const token, query = "t0ken-value", "tenant=private"

type spec = v1alpha1.InventoryMirrorSpec

type secrets map[string]string

func (s secrets) Value(_ context.Context, ref v1alpha1.SecretKeyRef, _ []string) ([]byte, error) {
	value, found := s[ref.Name]
	if !found {
		return nil, errors.New("no Secret " + ref.Name)
	}
	return []byte(value), nil
}

func serve(t testing.TB, handler http.HandlerFunc) string {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return server.URL
}

func page(body string, links ...string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		w.Header()["Link"] = links
		_, _ = io.WriteString(w, body)
	}
}

// pages serves first, and second at /2.
func pages(first, second http.HandlerFunc) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/2" {
			second(w, r)
		} else {
			first(w, r)
		}
	}
}

func status(code int, location string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Location", location)
		w.WriteHeader(code)
	}
}

func halfABody(w http.ResponseWriter, _ *http.Request) {
	w.Header().Set("Content-Length", "100")
	_, _ = io.WriteString(w, `["a"]`)
}

func numbered(count int, format string) string {
	records := make([]string, count)
	for i := range records {
		records[i] = fmt.Sprintf(format, i)
	}
	return "[" + strings.Join(records, ",") + "]"
}

func selecting(selection v1alpha1.Selection) func(*spec) {
	return func(s *spec) { s.Select = selection }
}

func paged(s *spec) {
	s.Select.Items = "body.results"
	s.Source.Paging = v1alpha1.Paging{NextURL: "body.?next", Total: "body.count"}
}

var byName = selecting(v1alpha1.Selection{Key: "item.name", Attributes: "{'v': item.v}"})

func newSpec(address string, edit func(*spec)) *spec {
	s := &spec{MaxStaleness: metav1.Duration{Duration: time.Hour}}
	s.Source.URL, s.Source.AllowPlainHTTP = address+"/1?"+query, true
	s.Source.Auth = &v1alpha1.Auth{SecretRef: &v1alpha1.SecretKeyRef{Name: "inventory", Key: "token"}}
	if edit != nil {
		edit(s)
	}
	return s
}

func newReader(t testing.TB, address string, edit func(*spec)) *Reader {
	reader, err := NewReader(newSpec(address, edit), secrets{"inventory": token + "\n", "two-lines": token + "\nmore"})
	require.NoError(t, err)
	return reader
}

func TestReadConfirms(t *testing.T) {
	type want = map[string]string
	ab := want{"a": "{}", "b": "{}"}
	echoQuery := func(w http.ResponseWriter, r *http.Request) { fmt.Fprintf(w, "[%q]", r.URL.RawQuery) }
	var attempts atomic.Int32
	for name, test := range map[string]struct {
		handler http.HandlerFunc
		edit    func(*spec)
		want    want
	}{
		"a BOM":                {page("\ufeff" + `["a","b"]`), nil, ab},
		"commas in a link":     {pages(page(`["a"]`, `</2?f=x,y>; rel="next"`), echoQuery), nil, want{"a": "{}", "f=x,y": "{}"}},
		"several links":        {pages(page(`["a"]`, `</0>; rel=prev; title="x, rel=next", </2>; REL="last next"`), page(`["b"]`, `</1>; rel=prev`)), nil, ab},
		"several Link headers": {pages(page(`["a"]`, `</0>; rel=first`, `<2>; rel=next`), page(`["b"]`)), nil, ab},
		"nextURL and total":    {pages(page(`{"results":["a"],"count":2,"next":"/2"}`), page(`{"results":["b"],"count":2,"next":null}`)), paged, ab},
		"a total with a point": {page(`{"results":["a","b"],"count":2.0}`), paged, ab},
		"total counts before where": {page(`{"results":["a","b","c"],"count":"3"}`),
			func(s *spec) { paged(s); s.Select.Where = "item != 'c'" }, ab},
		"minEntries 0":     {page(`[]`), func(s *spec) { s.Guards.MinEntries = new(int32(0)) }, want{}},
		"a repeated entry": {page(`["a","b","a"]`), nil, ab},
		"numbers as keys":  {page(`[1, 1.10, 1e7, 12345678901234567890]`), nil, want{"1": "{}", "1.10": "{}", "1e7": "{}", "12345678901234567890": "{}"}},
		"canonical attributes": {page(`[{"name":"a","v":{"z":9007199254740993, "y":[-0.0,1.5,null]}}]`), byName,
			want{"a": `{"v":{"y":[0,1.5,null],"z":9007199254740993}}`}},
		"a map is walked in order": {page(`[{"e":1,"d":1,"c":1,"b":1,"a":1}]`),
			selecting(v1alpha1.Selection{Key: "'x'", Attributes: "{'k': item.map(k, k), 'l': body[0].transformList(k, v, k)}"}),
			want{"x": `{"k":["a","b","c","d","e"],"l":["a","b","c","d","e"]}`}},
		"maps compare and merge": {page(`[{"m":{"a":1},"e":{}}]`), selecting(v1alpha1.Selection{
			Where: "item.m == {'a': 1} && {'a': 1} == item.m && 'a' in item.m && !optional.ofNonZeroValue(item.e).hasValue()",
			Key:   "item.?name.orValue('x')", Attributes: "[item.m].transformMapEntry(i, m, m)",
		}), want{"x": `{"a":1}`}},
		"a retry": {func(w http.ResponseWriter, r *http.Request) {
			if attempts.Add(1) == 1 {
				halfABody(w, r)
			} else {
				page(`["a","b"]`)(w, r)
			}
		}, nil, ab},
	} {
		t.Run(name, func(t *testing.T) {
			answer, err := newReader(t, serve(t, test.handler), test.edit).Read(t.Context())
			require.NoError(t, err)
			got := want{}
			for key, attributes := range answer.Entries {
				got[key] = string(attributes.Raw)
			}
			require.Equal(t, test.want, got)
		})
	}
}

func TestReadRefuses(t *testing.T) {
	elsewhere := serve(t, page(`["b"]`))
	endless := func(w http.ResponseWriter, r *http.Request) {
		number, _ := strconv.Atoi(r.URL.Path[1:])
		page(`["a"]`, fmt.Sprintf("</%d>; rel=next", number+1))(w, r)
	}
	secret := func(name string) func(*spec) { return func(s *spec) { s.Source.Auth.SecretRef.Name = name } }
	for name, test := range map[string]struct {
		handler http.HandlerFunc
		edit    func(*spec)
		reason  pollerr.Reason
		text    string
	}{
		"500":             {status(500, ""), nil, pollerr.BadStatus, "answered 500"},
		"206":             {status(206, ""), nil, pollerr.BadStatus, "answered 206"},
		"a lost page":     {pages(page(`["a"]`, `</2>; rel=next`), status(404, "")), nil, pollerr.BadStatus, "page 2: the inventory answered 404"},
		"a hang-up":       {func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) }, nil, pollerr.Unreachable, "can't be reached"},
		"a redirect loop": {status(302, "/1?"+query), nil, pollerr.BadStatus, "10 redirects"},
		"a bad redirect":  {status(302, "/%zz?"+query), nil, pollerr.Unreachable, "Location"},
		"a time-out": {func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() },
			func(s *spec) { s.Source.Timeout = &metav1.Duration{Duration: 100 * time.Millisecond} }, pollerr.Timeout, "within 100ms"},
		"an HTML page":  {page("<!DOCTYPE html><p>Sign in"), nil, pollerr.Malformed, "HTML page"},
		"no body":       {page(""), nil, pollerr.Malformed, "empty"},
		"half a body":   {halfABody, nil, pollerr.Incomplete, "broke off"},
		"half the JSON": {page(`["a","b`), nil, pollerr.Malformed, "not JSON"},
		"an empty list": {page(`[]`), nil, pollerr.TooFewEntries, "minEntries is 1"},
		"no list":       {page(`null`), func(s *spec) { s.Guards.MinEntries = new(int32(0)) }, pollerr.SelectionFailed, "spec.select.items"},

		"a loop":              {pages(page(`["a"]`, `</2>; rel=next`), page(`["b"]`, `</1?`+query+`>; rel=next`)), nil, pollerr.Incomplete, "loop"},
		"an unreadable link":  {page(`["a"]`, `/2; rel=next`), nil, pollerr.Incomplete, "Link header"},
		"a link elsewhere":    {page(`["a"]`, "<"+elsewhere+"/2?"+query+">; rel=next"), nil, pollerr.Incomplete, "the next page is not at"},
		"a short listing":     {page(`{"results":["a"],"count":2}`), paged, pollerr.Incomplete, "announced 2 records and gave 1"},
		"a total that shifts": {pages(page(`{"results":["a"],"count":3,"next":"/2"}`), page(`{"results":["b"],"count":2}`)), paged, pollerr.Incomplete, "from 3 records to 2"},

		"no key":           {page(`[{"name":"a","v":1},{"v":1}]`), byName, pollerr.SelectionFailed, "record 2: spec.select.key"},
		"a null key":       {page(`[null]`), nil, pollerr.SelectionFailed, "empty key"},
		"a computed key":   {page(`[1.10]`), selecting(v1alpha1.Selection{Items: "body.map(n, n)"}), pollerr.SelectionFailed, "computed number"},
		"conflicting keys": {page(`[{"name":"a","v":1},{"name":"a","v":2}]`), byName, pollerr.SelectionFailed, `"a" appears twice`},
		"records in a map": {page(`{"e":"e","d":"d","c":null,"b":"b","a":"a"}`),
			selecting(v1alpha1.Selection{Items: "body.map(k, body[k])"}), pollerr.SelectionFailed, "record 3"},

		"an echoed token":   {page(`["` + token + `"]`), selecting(v1alpha1.Selection{Key: "headers[item]"}), pollerr.SelectionFailed, "no such key"},
		"a token as a key":  {page(`[{"name":"` + token + `","v":1},{"name":"` + token + `","v":2}]`), byName, pollerr.SelectionFailed, "[redacted]"},
		"a quoted value":    {page(`["` + query + `"]`), selecting(v1alpha1.Selection{Key: "string(timestamp(item))"}), pollerr.SelectionFailed, "spec.select.key"},
		"a missing Secret":  {page(`["a"]`), secret("absent"), pollerr.SecretUnavailable, "secretRef: no Secret absent"},
		"a two-line Secret": {page(`["a"]`), secret("two-lines"), pollerr.SecretUnavailable, "one line"},

		"too many pages":   {endless, nil, pollerr.TooLarge, "1000 pages; set spec.packed"},
		"too many entries": {page(numbered(MaxEntries+1, "%d")), nil, pollerr.TooLarge, "50000 entries; set spec.packed"},
		"too many bytes":   {page(numbered(MaxListBytes/500, `"%0500d"`)), nil, pollerr.TooLarge, "1400000 bytes; select fewer attributes, or set spec.packed"},
		"too long a key":   {page(numbered(1, `"%0513d"`)), nil, pollerr.TooLarge, "512 bytes"},
		"too large a page": {page(`["a"]` + strings.Repeat(" ", MaxPageBytes)), nil, pollerr.TooLarge, "32 MiB"},
		"too costly": {page(`["` + strings.Repeat("a", 20_000) + `"]`),
			selecting(v1alpha1.Selection{Where: "item.contains(item)"}), pollerr.SelectionFailed, "cost limit"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			reader := newReader(t, serve(t, test.handler), test.edit)
			answer, err := reader.Read(t.Context())
			require.Empty(t, answer.Entries)
			require.ErrorContains(t, err, test.text)
			require.Equal(t, test.reason, pollerr.ReasonOf(err))
			require.NotContains(t, err.Error(), token)
			require.NotContains(t, err.Error(), query)
			_, again := reader.Read(t.Context())
			require.EqualError(t, again, err.Error())
		})
	}
}

func TestOnlyTheOriginSeesTheToken(t *testing.T) {
	echo := func(w http.ResponseWriter, r *http.Request) {
		fmt.Fprintf(w, `["saw %s%s"]`, r.Header.Get("Authorization"), r.Referer())
	}
	for location, want := range map[string]string{"/2": "saw Bearer " + token, serve(t, echo): "saw "} {
		answer, err := newReader(t, serve(t, pages(status(302, location), echo)), nil).Read(t.Context())
		require.NoError(t, err)
		require.Contains(t, answer.Entries, want)
	}
}

func TestNewReaderNamesTheField(t *testing.T) {
	for text, edit := range map[string]func(*spec){
		"spec.source.url: invalid":                     func(s *spec) { s.Source.URL = "/%zz?" + query },
		"spec.select.items: does not compile":          func(s *spec) { s.Select.Items = "item" },
		"spec.select.where: gives a value of the":      func(s *spec) { s.Select.Where = "'yes'" },
		"spec.select.key: does not compile":            func(s *spec) { s.Select.Key = "item." },
		"spec.select.attributes: gives a value of the": func(s *spec) { s.Select.Attributes = "[item]" },
		"spec.source.paging.nextURL: does not compile": func(s *spec) { s.Source.Paging.NextURL = "next" },
		"spec.source.paging.total: does not compile":   func(s *spec) { s.Source.Paging.Total = "(" },
	} {
		_, err := NewReader(newSpec("http://127.0.0.1", edit), nil)
		require.ErrorContains(t, err, text)
		require.Equal(t, pollerr.InvalidSpec, pollerr.ReasonOf(err))
		require.NotContains(t, err.Error(), query)
	}
}

func TestFingerprintIsOfTheQuestionOnly(t *testing.T) {
	plain := Fingerprint(newSpec("", nil))
	require.Equal(t, plain, Fingerprint(newSpec("", func(s *spec) {
		s.Source.Auth, s.Source.Timeout, s.Source.AllowPlainHTTP = nil, &s.MaxStaleness, false
		s.Source.TLS.CARef, s.Source.Proxy = &v1alpha1.SecretKeyRef{}, &v1alpha1.Proxy{}
	})))
	require.NotEqual(t, plain, Fingerprint(newSpec("", byName)))
	require.NotEqual(t, plain, Fingerprint(newSpec("/v2", nil)))
}
