package inventory

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/vapmirror/vapmirror/api/v1alpha1"
	"github.com/vapmirror/vapmirror/internal/inventory/pollerr"
)

func TestReadConfirms(t *testing.T) {
	type want = map[string]string
	ab := want{"a": "{}", "b": "{}"}
	echoQuery := func(w http.ResponseWriter, r *http.Request) { fmt.Fprintf(w, "[%q]", r.URL.RawQuery) }
	for name, test := range map[string]struct {
		handler http.HandlerFunc
		edit    func(*spec)
		want    want
	}{
		"a BOM":                {sending("\ufeff" + `["a","b"]`), nil, ab},
		"commas in a link":     {pages(sending(`["a"]`, `</2?f=x,y>; rel="next"`), echoQuery), nil, want{"a": "{}", "f=x,y": "{}"}},
		"several links":        {pages(sending(`["a"]`, `</0>; rel=prev; title="x, rel=next", </2>; REL="last next"`), sending(`["b"]`, `</1>; rel=prev`)), nil, ab},
		"several Link headers": {pages(sending(`["a"]`, `</0>; rel=first`, `<2>; rel=next`), sending(`["b"]`)), nil, ab},
		"nextURL and total":    {pages(sending(`{"results":["a"],"count":2,"next":"/2"}`), sending(`{"results":["b"],"count":2,"next":null}`)), paged, ab},
		"a total with a point": {sending(`{"results":["a","b"],"count":2.0}`), paged, ab},
		"total counts before where": {sending(`{"results":["a","b","c"],"count":"3"}`),
			func(s *spec) { paged(s); s.Select.Where = "item != 'c'" }, ab},
		"minEntries 0":     {sending(`[]`), func(s *spec) { s.Guards.MinEntries = new(int32(0)) }, want{}},
		"a repeated entry": {sending(`["a","b","a"]`), nil, ab},
		"numbers as keys":  {sending(`[1, 1.10, 1e7, 12345678901234567890]`), nil, want{"1": "{}", "1.10": "{}", "1e7": "{}", "12345678901234567890": "{}"}},
		"canonical attributes": {sending(`[{"name":"a","v":{"z":9007199254740993, "y":[-0.0,1.5,null]}}]`), byName,
			want{"a": `{"v":{"y":[0,1.5,null],"z":9007199254740993}}`}},
		"a map is walked in order": {sending(`[{"e":1,"d":1,"c":1,"b":1,"a":1}]`),
			selecting(v1alpha1.Selection{Key: "'x'", Attributes: "{'k': item.map(k, k), 'l': body[0].transformList(k, v, k)}"}),
			want{"x": `{"k":["a","b","c","d","e"],"l":["a","b","c","d","e"]}`}},
		"maps compare and merge": {sending(`[{"m":{"a":1},"e":{}}]`), selecting(v1alpha1.Selection{
			Where: "item.m == {'a': 1} && {'a': 1} == item.m && 'a' in item.m && !optional.ofNonZeroValue(item.e).hasValue()",
			Key:   "item.?name.orValue('x')", Attributes: "[item.m].transformMapEntry(i, m, m)",
		}), want{"x": `{"a":1}`}},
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
	elsewhere := serve(t, sending(`["b"]`))
	secret := func(name string) func(*spec) { return func(s *spec) { s.Source.Auth.SecretRef.Name = name } }
	for name, test := range map[string]struct {
		handler http.HandlerFunc
		edit    func(*spec)
		reason  pollerr.Reason
		text    string
	}{
		"a lost page": {pages(sending(`["a"]`, `</2>; rel=next`), status(404, "")), nil, pollerr.BadStatus, "page 2: the inventory answered 404"},
		"a time-out": {func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() },
			func(s *spec) { s.Source.Timeout = &metav1.Duration{Duration: 100 * time.Millisecond} }, pollerr.Timeout, "within 100ms"},
		"an HTML page":  {sending("<!DOCTYPE html><p>Sign in"), nil, pollerr.Malformed, "HTML page"},
		"no body":       {sending(""), nil, pollerr.Malformed, "empty"},
		"half the JSON": {sending(`["a","b`), nil, pollerr.Malformed, "not JSON"},
		"an empty list": {sending(`[]`), nil, pollerr.TooFewEntries, "minEntries is 1"},
		"no list":       {sending(`null`), func(s *spec) { s.Guards.MinEntries = new(int32(0)) }, pollerr.SelectionFailed, "spec.select.items"},

		"a loop":              {pages(sending(`["a"]`, `</2>; rel=next`), sending(`["b"]`, `</1?`+query+`>; rel=next`)), nil, pollerr.Incomplete, "loop"},
		"an unreadable link":  {sending(`["a"]`, `/2; rel=next`), nil, pollerr.Incomplete, "Link header"},
		"a link elsewhere":    {sending(`["a"]`, "<"+elsewhere+"/2?"+query+">; rel=next"), nil, pollerr.Incomplete, "the next page is not at"},
		"a short listing":     {sending(`{"results":["a"],"count":2}`), paged, pollerr.Incomplete, "announced 2 records and gave 1"},
		"a total that shifts": {pages(sending(`{"results":["a"],"count":3,"next":"/2"}`), sending(`{"results":["b"],"count":2}`)), paged, pollerr.Incomplete, "from 3 records to 2"},

		"no key":           {sending(`[{"name":"a","v":1},{"v":1}]`), byName, pollerr.SelectionFailed, "record 2: spec.select.key"},
		"a null key":       {sending(`[null]`), nil, pollerr.SelectionFailed, "empty key"},
		"a computed key":   {sending(`[1.10]`), selecting(v1alpha1.Selection{Items: "body.map(n, n)"}), pollerr.SelectionFailed, "computed number"},
		"conflicting keys": {sending(`[{"name":"a","v":1},{"name":"a","v":2}]`), byName, pollerr.SelectionFailed, `"a" appears twice`},
		"records in a map": {sending(`{"e":"e","d":"d","c":null,"b":"b","a":"a"}`),
			selecting(v1alpha1.Selection{Items: "body.map(k, body[k])"}), pollerr.SelectionFailed, "record 3"},

		"an echoed token":   {sending(`["` + token + `"]`), selecting(v1alpha1.Selection{Key: "headers[item]"}), pollerr.SelectionFailed, "no such key"},
		"a token as a key":  {sending(`[{"name":"` + token + `","v":1},{"name":"` + token + `","v":2}]`), byName, pollerr.SelectionFailed, "[redacted]"},
		"a quoted value":    {sending(`["` + query + `"]`), selecting(v1alpha1.Selection{Key: "string(timestamp(item))"}), pollerr.SelectionFailed, "spec.select.key"},
		"a missing Secret":  {sending(`["a"]`), secret("absent"), pollerr.SecretUnavailable, "secretRef: no Secret absent"},
		"a two-line Secret": {sending(`["a"]`), secret("two-lines"), pollerr.SecretUnavailable, "one line"},

		"too large a page": {withHeaders(sending(`["a"]`), fmt.Sprint("Content-Length: ", 32<<20+1)), nil, pollerr.TooLarge, "32 MiB"},
		"too long a key":   {sending(numbered(1, `"%0513d"`)), nil, pollerr.TooLarge, "512 bytes"},
		"too costly": {sending(`["` + strings.Repeat("a", 20_000) + `"]`),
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
		"spec.source.body: must be a JSON":             func(s *spec) { s.Source.Paging.Cursor = &v1alpha1.Cursor{Variable: "after"} },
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

func TestPatterns(t *testing.T) {
	domains := func(s *spec) { s.Match = v1alpha1.MatchDomain }
	answer, err := newReader(t, serve(t, sending(`["*.Shop.example.", "*.shop.example"]`)), domains).Read(t.Context())
	require.NoError(t, err)
	require.Equal(t, v1alpha1.Entries{"*.shop.example": {Raw: []byte("{}")}}, answer.Entries)

	_, err = newReader(t, serve(t, sending(`["a.example", "a*.example"]`)), domains).Read(t.Context())
	require.ErrorContains(t, err, `record 2: spec.select.key: "a*.example" is no entry for match Domain`)

	_, err = NewReader(newSpec("http://127.0.0.1:1", func(s *spec) { domains(s); s.OnUnconfirmed.Keep = []string{"a b"} }), nil)
	require.ErrorContains(t, err, "spec.onUnconfirmed.keep")
	require.Equal(t, pollerr.InvalidSpec, pollerr.ReasonOf(err))
}

func TestFingerprintOfListAndMatch(t *testing.T) {
	plain := Fingerprint(&spec{})
	require.Equal(t, plain, Fingerprint(&spec{List: v1alpha1.KindAllowlist, Match: v1alpha1.MatchExact}))
	require.NotEqual(t, plain, Fingerprint(&spec{List: v1alpha1.KindDenylist}))
	require.NotEqual(t, plain, Fingerprint(&spec{Match: v1alpha1.MatchPrefix}))
}

func TestTwoSpellingsOfAnImage(t *testing.T) {
	images := func(first, second string) string {
		body := `[{"name": "` + first + `", "approved": true}, {"name": "ghcr.io:443/acme/x", "approved": ` + second + `}]`
		return read(t, newReader(t, serve(t, sending(body)), func(s *spec) {
			s.Match, s.Select.Key, s.Select.Attributes = v1alpha1.MatchImage, "item.name", "{'approved': item.approved}"
		}))
	}
	for _, first := range []string{"ghcr.io/acme/x", "ghcr.io:0443/acme/x"} {
		require.Equal(t, "ghcr.io/acme/x", images(first, "true"))
		require.Contains(t, images(first, "false"), `SelectionFailed: the keys "`+first+`" and "ghcr.io:443/acme/x" name the same images`)
	}
}

func TestOfTwoEndsTheLaterCounts(t *testing.T) {
	for records, want := range map[string]string{
		`[{"end":"2026-01-01"},{"end":"2027-03-01"},{"end":"2026-06-01"}]`: `{"vapmirror.io/expires":"2027-03-01T00:00:00Z"}`,
		`[{"end":null},{"end":"2027-03-01"}]`:                              "{}",
	} {
		answer, err := newReader(t, serve(t, sending(records)), selecting(v1alpha1.Selection{Key: "'a'", Expires: "item.end"})).Read(t.Context())
		require.NoError(t, err)
		require.Equal(t, want, string(answer.Entries["a"].Raw))
	}
}

func TestARecordThatComesTwice(t *testing.T) {
	byItem := func(s *spec) { s.Source.Paging.RecordID = "item" }
	require.Equal(t, "a b", read(t, sharing(t, withRoom(0), sending(`["a","b"]`), byItem)), "a small mirror needs no room")
	require.Contains(t, read(t, newReader(t, serve(t, pages(sending(`["a"]`, `</2>; rel=next`), sending(`["a"]`))), byItem)), "a record came twice")
}
