package inventory

import (
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/stretchr/testify/require"

	"github.com/vapmirror/vapmirror/api/v1alpha1"
	"github.com/vapmirror/vapmirror/internal/inventory/pollerr"
)

// file is a body with the keys that it gives, joined by spaces, or a part of its error after "!".
type file struct {
	format     v1alpha1.Format
	body, want string
}

var files = []file{
	{"CSV", "name,team\na,x\nb,y\n", "a b"},
	{"CSV", "\ufeff NAME , Team\r\n\r\n a ,x\r\n,\r\n  \r\n\"b\",\"y\r\nz\"", "a b"},
	{"CSV", "name,team\ra,x\rb,y\r", "a b"},
	{"CSV", "\xff\xfen\x00a\x00m\x00e\x00\n\x00a\x00", "a"},
	{"CSV", ",name,team,\n0,a,x,\n1,b,y\n", "a b"},
	{"CSV", "name,team\na,x\n\ufeffname,team\nb,y\n", "a b"},
	{"CSV", "name\n007\n1.10\n", "007 1.10"},
	{"CSV", "name;team\na;x\n", `!spec.source.csv.separator to ";"`},
	{"CSV", "name\tteam\na\tx\n", `!spec.source.csv.separator to "\t"`},
	{"CSV", "\"name\";\"team\"\n\"a\";\"x\"\n", "!spec.source.csv.separator"},
	{"CSV", "sep=;\nname;team\n", "!spec.source.csv.skipRows"},
	{"CSV", "Classes\nname,team\na,x\n", "!spec.source.csv.skipRows"},
	{"CSV", "Name,\nname,team\na,x\n", "!spec.source.csv.skipRows"},
	{"CSV", "name,team\na,x\nb", "!line 3: the row has 1 cells"},
	{"CSV", "name,Name\na,b\n", "!columns 1 and 2"},
	{"CSV", "name\ncaf\xe9\n", "!not UTF-8"},
	{"CSV", "<meta charset=utf-8>\nname\n", "!HTML page"},

	{"Lines", "\ufeff# classes\r\n a \r\n\r\nb # new\nc#d", "a b c#d"},
	{"Lines", "Warning\n<html>\n<p>Sign in", "!HTML page"},
	{"Lines", `<?xml version="1.0"?><Error/>`, "!HTML page"},
	{"Lines", "\x1b[32ma\x1b[0m", "!control character"},
	{"Lines", `{"error":"denied"}`, "!is JSON"},
	{"Lines", "a\x00\n\x00", "!not UTF-8"},

	{"YAML", "[1.10, 007, 0x1F, 1e3, no, 2024-01-02, 123456789012345678901]", "007 0x1F 1.10 123456789012345678901 1e3 2024-01-02 no"},
	{"YAML", "---\n- &a {name: a}\n- {<<: *a}\n- {<<: [*a], name: 1.10}\n---\n", "1.10 a"},
	{"YAML", "[a]\n---\n[b]", "!second YAML document"},
	{"YAML", "- {name: a, name: b}", "!line 1: a map has this key twice"},
	{"YAML", "- a\n- [private", "!not YAML"},
	{"YAML", "- *private", "!not YAML"},
	{"YAML", "&a [*a]", "!levels deep"},
	{"YAML", aliasBomb(), "!aliases expand"},
	{"YAML", "<html>Sign in</html>", "!HTML page"},

	{"JSON", `[{"name":1.10},{"name":12345678901234567890},{"name":-0}]`, "-0 1.10 12345678901234567890"},
	{"JSON", `[{"name":"a","name":"a"}]`, "a"},
	{"JSON", `[{"name":"a","name":"b"}]`, "!two members"},
	{"JSON", `["a\ud800"]`, "!not UTF-8"},
	{"JSON", "[\"a\xff\"]", "!not UTF-8"},
	{"JSON", `["a"]["b"]`, "!more text follows"},
	{"JSON", `["a",]`, "!not JSON"},
	{"JSON", "[\nprivate]", "!line 2"},
	{"JSON", strings.Repeat("[", 200), "!levels deep"},
}

func aliasBomb() string {
	text := "- &n0 [a]\n"
	for i := range 9 {
		text += fmt.Sprintf("- &n%d [%s]\n", i+1, strings.Repeat(fmt.Sprintf("*n%d,", i), 9))
	}
	return text
}

// keysOf reads one page with no server in between.
func keysOf(t *testing.T, source v1alpha1.Source, body string) ([]string, error) {
	programs, err := compile(&spec{Select: v1alpha1.Selection{Key: "type(item) == map ? item.name : item"}})
	require.NoError(t, err)
	page, err := parse(&source, &reply{body: []byte(body)}, programs.meter)
	if err != nil {
		return nil, err
	}
	list := newCollector(limitsOf(&spec{}), 0)
	s := selector{programs: programs, add: list.add}
	_, err = s.addPage(t.Context(), page)
	return slices.Sorted(maps.Keys(list.entries)), err
}

func TestFilesAsPeopleSaveThem(t *testing.T) {
	for _, f := range files {
		keys, err := keysOf(t, v1alpha1.Source{Format: f.format}, f.body)
		if text, refused := strings.CutPrefix(f.want, "!"); refused {
			require.ErrorContains(t, err, text, f.body)
			require.NotContains(t, err.Error(), "private")
		} else {
			require.NoError(t, err, f.body)
			require.Equal(t, f.want, strings.Join(keys, " "), f.body)
		}
	}
}

func TestCSVSettings(t *testing.T) {
	table := func(layout v1alpha1.CSV) func(*spec) {
		return func(s *spec) {
			s.Source.Format, s.Source.CSV = v1alpha1.FormatCSV, layout
			s.Select = v1alpha1.Selection{Where: "!has(item.Retired) || item['RETIRED'] == ''", Key: "item['Node Class']"}
		}
	}
	titled := serve(t, page("Classes\t2024\t\n\nretired\tnote\tnode-class\n\t\ta\nyes\t\tb\n"))
	require.Equal(t, "a", read(t, newReader(t, titled, table(v1alpha1.CSV{Separator: "\t", SkipRows: 2}))))
	require.Regexp(t, "no such key: Node Class.*csv.skipRows", read(t, newReader(t, titled, table(v1alpha1.CSV{Separator: "\t"}))))
}

func TestLenientFormatsNeedAnEnd(t *testing.T) {
	hangUp := func(w http.ResponseWriter, _ *http.Request) {
		connection, _, _ := http.NewResponseController(w).Hijack()
		fmt.Fprint(connection, "HTTP/1.1 200 OK\r\n\r\n- a\n- gen")
		connection.Close()
	}
	lostChunk := func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprint(w, "- a\n")
		_ = http.NewResponseController(w).Flush()
		panic(http.ErrAbortHandler)
	}
	labelled := func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "text/html")
		fmt.Fprint(w, "Please sign in")
	}
	for _, format := range []v1alpha1.Format{"YAML", "CSV", "Lines"} {
		for want, handler := range map[string]http.HandlerFunc{"one that was cut": hangUp, "broke off": lostChunk, "HTML page": labelled} {
			require.Contains(t, read(t, newReader(t, serve(t, handler), func(s *spec) { s.Source.Format = format })), want)
		}
	}
}

func FuzzFormats(f *testing.F) {
	formats := []v1alpha1.Format{"JSON", "YAML", "CSV", "Lines"}
	for _, seed := range files {
		f.Add(uint8(slices.Index(formats, seed.format)), seed.body)
	}
	f.Fuzz(func(t *testing.T, format uint8, body string) {
		source := v1alpha1.Source{Format: formats[format%4]}
		keys, err := keysOf(t, source, body)
		again, errAgain := keysOf(t, source, body)
		require.Equal(t, fmt.Sprint(keys, err), fmt.Sprint(again, errAgain))
		if err != nil {
			require.NotEqual(t, pollerr.Unreachable, pollerr.ReasonOf(err), "the error has no class")
			return
		}
		for _, key := range keys {
			require.True(t, utf8.ValidString(key) && !strings.ContainsRune(key, utf8.RuneError) && strings.TrimSpace(key) != "", "%q", key)
		}
	})
}

// FuzzJSON holds the token reader to the standard library's idea of JSON.
func FuzzJSON(f *testing.F) {
	for _, seed := range files {
		f.Add([]byte(seed.body))
	}
	f.Fuzz(func(t *testing.T, text []byte) {
		if _, err := parseJSON(text, &meter{}); err == nil || strings.Contains(err.Error(), "not JSON") {
			require.Equal(t, json.Valid(text), err == nil)
		}
	})
}

func FuzzLink(f *testing.F) {
	for _, seed := range []string{`</2?f=x,y>; rel="next"`, `</0>; rel=prev; title="x, rel=next", </2>; REL="last next"`, `/2; rel=next`, `<>`} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, header string) {
		if link, _ := nextLink([]string{header}); link != "" {
			require.Contains(t, header, "<"+link+">")
		}
	})
}
