package selection

import (
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/vapmirror/vapmirror/api/v1alpha1"
	"github.com/vapmirror/vapmirror/internal/inventory/expression"
	"github.com/vapmirror/vapmirror/internal/inventory/memory"
	"github.com/vapmirror/vapmirror/internal/inventory/page"
	"github.com/vapmirror/vapmirror/internal/inventory/pollerr"
)

// selectFrom returns the attributes of each key in a page of JSON. They may take 1,000 bytes.
func selectFrom(t *testing.T, selection v1alpha1.Selection, text string) (map[string]string, error) {
	meter := &memory.Meter{}
	programs, err := expression.Compile(&v1alpha1.InventoryMirrorSpec{Select: selection}, meter)
	require.NoError(t, err)
	body, err := page.ParseJSON([]byte(text), meter)
	require.NoError(t, err)
	entries := map[string]string{}
	s := Selector{Programs: programs, MaxAttributeBytes: 1000, Add: func(key string, attributes []byte) error {
		entries[key] = string(attributes)
		return nil
	}}
	_, err = s.AddPage(t.Context(), page.Page{Body: body})
	return entries, err
}

func TestExpires(t *testing.T) {
	const march = `{"vapmirror.io/expires":"2027-03-01T00:00:00Z"}`
	for name, test := range map[string]struct{ records, expires, want, fault string }{
		"a time":      {records: `{"end":"2027-03-01T02:00:00.9+02:00"}`, want: march},
		"a date":      {records: `{"end":"2027-03-01"}`, want: march},
		"a timestamp": {records: `{"end":"2027-03-01T00:00:00Z"}`, expires: "timestamp(item.end)", want: march},
		"null":        {records: `{"end":null}`, want: "{}"},
		"empty":       {records: `{"end":""}`, want: "{}"},
		"none":        {records: `{}`, expires: "item.?end", want: "{}"},
		"a number":    {records: `{"end":1803859200}`, fault: "record 1: spec.select.expires: gave int"},
		"no zone":     {records: `{"end":null},{"end":"2027-03-01T00:00:00"}`, fault: "record 2: spec.select.expires: gave text"},
		"the year 1":  {records: `{"end":"0001-01-01T00:00:00Z"}`, fault: "give null"},
	} {
		t.Run(name, func(t *testing.T) {
			selection := v1alpha1.Selection{Key: "'a'", Expires: "item.end"}
			if test.expires != "" {
				selection.Expires = v1alpha1.Expression(test.expires)
			}
			entries, err := selectFrom(t, selection, "["+test.records+"]")
			if test.fault != "" {
				require.ErrorContains(t, err, test.fault)
				return
			}
			require.NoError(t, err)
			require.Equal(t, test.want, entries["a"])
		})
	}
}

func TestReservedAttributes(t *testing.T) {
	_, err := selectFrom(t, v1alpha1.Selection{Key: "'a'", Attributes: "item"}, `[{"vapmirror.io/withheld":true}]`)
	require.ErrorContains(t, err, "reserved")
}

func TestAttributesCannotHoldAWholeLargePage(t *testing.T) {
	_, err := selectFrom(t, v1alpha1.Selection{Items: "['a']", Attributes: "{'all': [body, body]}"}, "["+strings.Repeat("[],", 300)+"[]]")
	require.EqualError(t, err, "record 1: one entry's attributes take more than 1000 bytes; select fewer attributes")
	require.Equal(t, pollerr.TooLarge, pollerr.ReasonOf(err))
}

func TestRecordIDsStopAtTheCeiling(t *testing.T) {
	s := Selector{Ceiling: 1}
	for n := range 1 << 16 {
		if isNew, err := s.rememberID(strconv.Itoa(n)); !isNew || err != nil {
			require.Fail(t, "a small mirror needs no room", "ID %d: %v", n, err)
		}
	}
	_, err := s.rememberID("one more")
	require.ErrorContains(t, err, "no memory left to remember more records")
}

// FuzzSelect gives any expression each role in a mirror. An error must have a class, and evaluating must not panic.
func FuzzSelect(f *testing.F) {
	const records = `[{"name": "a", "tags": ["x", 1.10, null, {"b": true}], "end": "2027-03-01"}]`
	for _, source := range []string{
		"item.name", "body.map(r, r.tags).flatten()", "{'tags': item.tags, ?'o': item.?owner}", "item.tags.exists(i, v, v == i)",
		"cel.bind(t, item.tags, t.slice(0, 1).distinct().sort().join('-'))", "item.?end.optMap(e, timestamp(e + 'T00:00:00Z'))",
		"item.transformMap(k, v, [v] + item.tags)", "'%s %d'.format([item, size(body)]).split(' ')", "{b'a': 1}", "{item: body}", "item.tags[3] in body",
		"json.decode(json.encode(body))", "yaml.decode(item.name)",
	} {
		f.Add(source, records)
	}
	f.Fuzz(func(t *testing.T, source, body string) {
		text := v1alpha1.Expression(source)
		for _, selection := range []v1alpha1.Selection{
			{Items: text}, {Key: text}, {Key: "'a'", Where: text}, {Key: "'a'", Attributes: text}, {Key: "'a'", Expires: text},
		} {
			meter := &memory.Meter{}
			programs, err := expression.Compile(&v1alpha1.InventoryMirrorSpec{Select: selection}, meter)
			if err != nil {
				require.Equal(t, pollerr.InvalidSpec, pollerr.ReasonOf(err))
				continue
			}
			for _, format := range []v1alpha1.Format{v1alpha1.FormatJSON, v1alpha1.FormatYAML} {
				parsed, err := page.Parse(&v1alpha1.Source{Format: format}, nil, page.Raw{Text: []byte(body)}, meter)
				if err == nil {
					s := Selector{Programs: programs, MaxAttributeBytes: 1 << 20, Add: func(string, []byte) error { return nil }}
					_, err = s.AddPage(t.Context(), parsed)
				}
				require.True(t, err == nil || pollerr.ReasonOf(err) != pollerr.Unreachable, "the error has no class: %v", err)
			}
		}
	})
}
