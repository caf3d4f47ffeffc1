package inventory

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/vapmirror/vapmirror/api/v1alpha1"
	"github.com/vapmirror/vapmirror/internal/inventory/pollerr"
)

func TestExpires(t *testing.T) {
	const march = `{"vapmirror.io/expires":"2027-03-01T00:00:00Z"}`
	for name, test := range map[string]struct{ records, expires, want, fault string }{
		"a time":         {records: `{"end":"2027-03-01T02:00:00.9+02:00"}`, want: march},
		"a date":         {records: `{"end":"2027-03-01"}`, want: march},
		"a timestamp":    {records: `{"end":"2027-03-01T00:00:00Z"}`, expires: "timestamp(item.end)", want: march},
		"null":           {records: `{"end":null}`, want: "{}"},
		"empty":          {records: `{"end":""}`, want: "{}"},
		"none":           {records: `{}`, expires: "item.?end", want: "{}"},
		"twice":          {records: `{"end":"2026-01-01"},{"end":"2027-03-01"},{"end":"2026-06-01"}`, want: march},
		"twice, one not": {records: `{"end":null},{"end":"2027-03-01"}`, want: "{}"},
		"a number":       {records: `{"end":1803859200}`, fault: "record 1: spec.select.expires: gave int"},
		"no zone":        {records: `{"end":null},{"end":"2027-03-01T00:00:00"}`, fault: "record 2: spec.select.expires: gave text"},
		"the year 1":     {records: `{"end":"0001-01-01T00:00:00Z"}`, fault: "give null"},
	} {
		t.Run(name, func(t *testing.T) {
			selection := v1alpha1.Selection{Key: "'a'", Expires: "item.end"}
			if test.expires != "" {
				selection.Expires = v1alpha1.Expression(test.expires)
			}
			answer, err := newReader(t, serve(t, page("["+test.records+"]")), selecting(selection)).Read(t.Context())
			if test.fault != "" {
				require.ErrorContains(t, err, test.fault)
				return
			}
			require.NoError(t, err)
			require.Equal(t, test.want, string(answer.Entries["a"].Raw))
		})
	}
}

func TestReservedAttributes(t *testing.T) {
	_, err := newReader(t, serve(t, page(`[{"vapmirror.io/withheld":true}]`)), selecting(v1alpha1.Selection{Key: "'a'", Attributes: "item"})).Read(t.Context())
	require.ErrorContains(t, err, "reserved")
}

func TestPatterns(t *testing.T) {
	domains := func(s *spec) { s.Match = v1alpha1.MatchDomain }
	answer, err := newReader(t, serve(t, page(`["*.Shop.example.", "*.shop.example"]`)), domains).Read(t.Context())
	require.NoError(t, err)
	require.Equal(t, v1alpha1.Entries{"*.shop.example": {Raw: []byte("{}")}}, answer.Entries)

	_, err = newReader(t, serve(t, page(`["a.example", "a*.example"]`)), domains).Read(t.Context())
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
		return read(t, newReader(t, serve(t, page(body)), func(s *spec) {
			s.Match, s.Select.Key, s.Select.Attributes = v1alpha1.MatchImage, "item.name", "{'approved': item.approved}"
		}))
	}
	for _, first := range []string{"ghcr.io/acme/x", "ghcr.io:0443/acme/x"} {
		require.Equal(t, "ghcr.io/acme/x", images(first, "true"))
		require.Contains(t, images(first, "false"), `SelectionFailed: the keys "`+first+`" and "ghcr.io:443/acme/x" name the same images`)
	}
}
