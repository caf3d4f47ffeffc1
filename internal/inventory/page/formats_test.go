package page_test

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/stretchr/testify/require"

	"github.com/vapmirror/vapmirror/api/v1alpha1"
	"github.com/vapmirror/vapmirror/internal/inventory/expression"
	"github.com/vapmirror/vapmirror/internal/inventory/memory"
	"github.com/vapmirror/vapmirror/internal/inventory/page"
	"github.com/vapmirror/vapmirror/internal/inventory/pollerr"
	"github.com/vapmirror/vapmirror/internal/inventory/selection"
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
	{"CSV", "name;team\na;x,y\nb,c;z\n", "a b,c"},
	{"CSV", "name;\na;\n", "a"},
	{"CSV", "team\tname\n\ta\n", "a"},
	{"CSV", "name|team\na|x\n", "a"},
	{"CSV", "Cost, net;name\n1,5;a\n", "a"},
	{"CSV", "\"name\";\"team\"\n\"a\";\"x\"\n", "a"},
	{"CSV", "\ufeffsep=;\r\nname;team\r\na;x\r\n", "a"},
	{"CSV", "\"sep=,\"\nClasses,\n,\nname,team\na,\n", "a"},
	{"CSV", "Classes\nname,team\na,x\nb,\n", "a b"},
	{"CSV", "Classes,\nname,team\na,x\n", "a"},
	{"CSV", "Classes, all\n\nname;team\na;x\n", "a"},
	{"CSV", "\"Classes\nof 2027\";\n;\nname;team\na;\n", "a"},
	{"CSV", "# Exported: today, at noon\n# Source: a sheet\nname\na\n", "a"},
	{"CSV", "Classes\n\nname\na\n", "a"},
	{"CSV", "name\na;b\nb;name\n", "a;b b;name"},
	{"CSV", "Classes\n\nname;team\na;x\nb\n", "!line 5: the row has 1 cells"},
	{"CSV", "name\na\nb,name\n", "!line 3: the row has 2 cells"},
	{"CSV", "name;x|name\na;b|c\n", `!both ";" and "|" could separate`},
	{"CSV", "a,x\nname,team\nz,y\n", "!no such key: name"},
	{"CSV", "a,\nname,team\ny,x\nz,\n", "!line 1, above the header, could be a record"},
	{"CSV", "a\nname\nz\n", "!line 1, above the header, could be a record"},
	{"CSV", strings.Repeat("a\n", 11) + "name,team\nz,y\n", "!spec.source.csv.skipRows"},
	{"CSV", "a\nname\n", "!no record follows the header"},
	{"CSV", "a\nb\n\nname\nz\n", "!no such key: name"},
	{"CSV", "Name\nname;team\na;x\n", "!line 2: this could be the header"},
	{"CSV", "class;team\na;x\n", "!found no header with a column that spec.select.key names"},
	{"CSV", "sep=:\nname:team\n", "!a sep= line must"},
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

func compile(t *testing.T, selection v1alpha1.Selection) *expression.Programs {
	programs, err := expression.Compile(&v1alpha1.InventoryMirrorSpec{Select: selection}, &memory.Meter{})
	require.NoError(t, err)
	return programs
}

func parse(format v1alpha1.Format, text string) (page.Page, error) {
	return page.Parse(&v1alpha1.Source{Format: format}, []string{"name"}, page.Raw{Text: []byte(text)}, &memory.Meter{})
}

// keysOf returns the keys that the programs select from a text, sorted and each once.
func keysOf(t *testing.T, programs *expression.Programs, format v1alpha1.Format, text string) ([]string, error) {
	parsed, err := parse(format, text)
	if err != nil {
		return nil, err
	}
	keys := map[string]bool{}
	s := selection.Selector{Programs: programs, Add: func(key string, _ []byte) error {
		keys[key] = true
		return nil
	}}
	_, err = s.AddPage(t.Context(), parsed)
	return slices.Sorted(maps.Keys(keys)), err
}

var byName = v1alpha1.Selection{Key: "type(item) == map ? item.name : item"}

func TestFilesAsPeopleSaveThem(t *testing.T) {
	for _, f := range files {
		keys, err := keysOf(t, compile(t, byName), f.format, f.body)
		if text, refused := strings.CutPrefix(f.want, "!"); refused {
			require.ErrorContains(t, err, text, f.body)
			require.NotContains(t, err.Error(), "private")
		} else {
			require.NoError(t, err, f.body)
			require.Equal(t, f.want, strings.Join(keys, " "), f.body)
		}
	}
}

func FuzzFormats(f *testing.F) {
	formats := []v1alpha1.Format{"JSON", "YAML", "CSV", "Lines"}
	for _, seed := range files {
		f.Add(uint8(slices.Index(formats, seed.format)), seed.body)
	}
	f.Fuzz(func(t *testing.T, format uint8, body string) {
		programs := compile(t, byName)
		keys, err := keysOf(t, programs, formats[format%4], body)
		again, errAgain := keysOf(t, programs, formats[format%4], body)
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
		if _, err := page.ParseJSON(text, &memory.Meter{}); err == nil || strings.Contains(err.Error(), "not JSON") {
			require.Equal(t, json.Valid(text), err == nil)
		}
	})
}
