package yamledit_test

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.yaml.in/yaml/v3"
	"golang.org/x/text/encoding/unicode"
	"pgregory.net/rapid"
	kyaml "sigs.k8s.io/yaml"

	"github.com/vapmirror/vapmirror/internal/util/seeded"
	"github.com/vapmirror/vapmirror/internal/util/yamledit"
)

func TestMain(m *testing.M) { seeded.Run(m, 2000) }

type item struct {
	Name string `json:"name"`
	Text string `json:"text,omitempty"`
}

// edit changes the list under "list", and the map under "map".
func edit(t require.TestingT, text string, remove []int, add []item, members map[string]string) string {
	var document yaml.Node
	require.NoError(t, yaml.Unmarshal([]byte(text), &document), text)
	root := document.Content[0]
	editor := yamledit.New([]byte(text), root)
	require.NoError(t, yamledit.ChangeList(editor, root, "list", remove, add))
	require.NoError(t, editor.ExtendMap(root, "map", members))
	edits, err := editor.Edits()
	require.NoError(t, err)
	edited, err := yamledit.Apply([]byte(text), edits)
	require.NoError(t, err, text)
	return string(edited)
}

func TestEdits(t *testing.T) {
	x := []item{{Name: "x"}}
	for name, c := range map[string]struct {
		text    string
		remove  []int
		add     []item
		members map[string]string
		want    string
	}{
		"an item goes with its comments": {
			text: "list:\n# a\n- name: a # a\n  # a\n# b\n- name: b # b\n# end\n", remove: []int{0}, add: x,
			want: "list:\n# b\n- name: b # b\n- name: x\n# end\n",
		},
		"a heading stays, apart from the next item": {
			text: "list:\n  # shop\n  - {name: a}\n  - {name: b}\n", remove: []int{0}, add: x,
			want: "list:\n  # shop\n\n  - {name: b}\n  - {name: x}\n",
		},
		"a heading goes with all below it": {
			text: "list:\n# shop\n- name: a\n- name: b\n\n# lab\n- name: c\n", remove: []int{0, 1},
			want: "list:\n# lab\n- name: c\n",
		},
		"a comment that stands apart stays": {
			text: "list:\n# sorted\n\n- name: a\n\n- name: b\n\n- name: c\n\n- name: d\nz: 1\n", remove: []int{1, 3},
			want: "list:\n# sorted\n\n- name: a\n\n- name: c\nz: 1\n",
		},
		"the last item leaves an empty list": {text: "list: # c\n- name: a\n", remove: []int{0}, want: "list: [] # c\n"},
		"an empty list gets a block":         {text: "list: [] # c\nz: 1\n", add: x, want: "list: # c\n- name: x\nz: 1\n"},
		"null gets a block":                  {text: "list:\n# c\n", add: x, want: "list:\n- name: x\n# c\n"},
		"a missing list is made":             {text: "z: 1", add: x, members: map[string]string{"k": "v"}, want: "z: 1\nlist:\n- name: x\nmap:\n  k: v\n"},
		"a map goes before the list":         {text: "z: 1\nlist:\n- name: a\n", members: map[string]string{"k": "v"}, want: "z: 1\nmap:\n  k: v\nlist:\n- name: a\n"},
		"Windows":                            {text: "list:\r\n- name: a\r\n- name: b", remove: []int{0}, add: x, want: "list:\r\n- name: b\r\n- name: x\r\n"},
		"one line":                           {text: "{list: [{name: a}, {name: 'b]'}]}", remove: []int{0}, add: x, want: "{list: [{name: 'b]'}, {name: x}]}"},
		"an anchor moves to its first alias": {
			text: "list:\n- &a {name: a, text: &t why}\n- {name: b, text: *t}\n- {<<: *a, name: c}\n- {name: d, text: *t}\n", remove: []int{0},
			want: "list:\n- {name: b, text: &t why}\n- {<<: &a {name: a, text: why}, name: c}\n- {name: d, text: *t}\n",
		},
		"JSON": {
			text: "{\n\t\"list\": [\n\t\t{\n\t\t\t\"name\": \"a\"\n\t\t}\n\t]\n}\n", add: x, members: map[string]string{"k": "<v>"},
			want: "{\n\t\"list\": [\n\t\t{\n\t\t\t\"name\": \"a\"\n\t\t},\n\t\t{\n\t\t\t\"name\": \"x\"\n\t\t}\n\t],\n\t\"map\": {\n\t\t\"k\": \"<v>\"\n\t}\n}\n",
		},
	} {
		t.Run(name, func(t *testing.T) { assert.Equal(t, c.want, edit(t, c.text, c.remove, c.add, c.members)) })
	}
}

var awkward = []string{"plain", "no", "1.0", "it's", `a "b" \`, "a: b # c", "[{,}]", "größe 🙂", "two\n- lines\n# three", "2027-03-01T00:00:00Z", "*a", " pad "}

// drawText writes a list in one of the ways that people do. The comments of an item hold its name.
func drawText(t *rapid.T, items []item) (text string, isJSON bool) {
	pick := func(options ...string) string { return rapid.SampledFrom(options).Draw(t, "form") }
	indent, layout := pick("", "  ", "    "), pick("block", "block", "lines", "inline", "json")
	if layout == "json" {
		encoded, err := json.MarshalIndent(map[string]any{"list": items, "z": "1"}, "", indent)
		require.NoError(t, err)
		return pick(string(encoded), strings.ReplaceAll(string(encoded), "\n", "")), true
	}
	var parts []string
	for i, it := range items {
		quoted := fmt.Sprintf("%q", it.Text)
		if !strings.Contains(it.Text, "\n") {
			quoted = pick(quoted, "'"+strings.ReplaceAll(it.Text, "'", "''")+"'")
		}
		if it.Text == "it's" {
			quoted = it.Text
		}
		flow, above, beside := "{name: "+it.Name+", text: "+quoted+"}", pick("", "\n", indent+"# above "+it.Name+"\n"), pick("", " # beside "+it.Name+" it's [")
		switch layout {
		case "inline":
			parts = append(parts, flow+pick(",", ", ", " ,\n  "))
		case "lines":
			comma := ","
			if i == len(items)-1 {
				comma = pick(",", "")
			}
			parts = append(parts, above+indent+" "+flow+comma+beside+"\n")
		default:
			literal := "|2-\n    " + strings.ReplaceAll(it.Text, "\n", "\n    ")
			own := pick("- "+flow+beside, "- name: "+it.Name+beside+"\n  text: "+pick(quoted, literal), "-"+beside+"\n  text: "+quoted+"\n  name: "+it.Name)
			parts = append(parts, above+indent+strings.ReplaceAll(own, "\n", "\n"+indent)+"\n")
		}
	}
	list := "\n" + strings.Join(parts, "")
	switch layout {
	case "inline":
		list = " [" + strings.TrimRight(strings.Join(parts, ""), pick("", ", \n")) + "]\n"
	case "lines":
		list = " [" + list + " ]\n"
	}
	text = "# head\n" + pick("", "map: {}\n", "map:\n", "map: {o: p}\n", "map:\n  o: p\n") + "list:" + list + pick("# foot\nz: '1'\n", "z: '1' # foot", "", "\n# foot")
	return strings.ReplaceAll(text, "\n", pick("\n", "\r\n")), false
}

func TestAnEditChangesNothingElse(t *testing.T) {
	type document struct {
		List []item
		Map  map[string]string
		Z    string
	}
	rapid.Check(t, func(t *rapid.T) {
		draw := func(prefix string) (items []item) {
			for i, text := range rapid.SliceOfN(rapid.SampledFrom(awkward), 0, 4).Draw(t, prefix) {
				items = append(items, item{fmt.Sprint(prefix, i), text})
			}
			return items
		}
		items, add, members := draw("old"), draw("new"), map[string]string{}
		text, isJSON := drawText(t, items)
		var want, got document
		require.NoError(t, kyaml.UnmarshalStrict([]byte(text), &want), text)
		for _, member := range draw("key") {
			members[member.Name] = member.Text
		}
		var remove []int
		want.List = nil
		for i, it := range items {
			if rapid.Bool().Draw(t, "remove") {
				remove = append(remove, i)
			} else {
				want.List = append(want.List, it)
			}
		}

		edited := edit(t, text, remove, add, members)

		require.NoError(t, kyaml.UnmarshalStrict([]byte(edited), &got), "%s\n=>\n%s", text, edited)
		require.True(t, slices.Equal(slices.Concat(want.List, add), got.List), "%s\n=>\n%s", text, edited)
		for key, value := range want.Map {
			members[key] = value
		}
		require.Equal(t, fmt.Sprint(members, want.Z), fmt.Sprint(got.Map, got.Z))
		require.True(t, !isJSON || json.Valid([]byte(edited)), edited)
		comments := []string{"# head", "# foot"}
		for _, it := range want.List {
			comments = append(comments, "# above "+it.Name, "# beside "+it.Name)
		}
		for _, comment := range comments {
			require.Equal(t, strings.Count(text, comment), strings.Count(edited, comment), "%s in\n%s\n=>\n%s", comment, text, edited)
		}
		if strings.Contains(text, "\r\n") {
			require.Equal(t, strings.Count(edited, "\n"), strings.Count(edited, "\r\n"), "%q", edited)
		}
	})
}

func TestAFileKeepsItsEncoding(t *testing.T) {
	utf16 := func(order unicode.Endianness) func(string) string {
		return func(text string) string {
			encoded, err := unicode.UTF16(order, unicode.UseBOM).NewEncoder().String(text)
			require.NoError(t, err)
			return encoded
		}
	}
	const text = "\uFFFD\uFFFD🙂 old \uFFFD"
	edits := []yamledit.Edit{{Start: 11, End: 14, Text: "neué"}, {Start: 0, End: 0, Text: "<"}, {Start: len(text), End: len(text), Text: ">"}}
	for name, encode := range map[string]func(string) string{
		"UTF-16LE": utf16(unicode.LittleEndian), "UTF-16BE": utf16(unicode.BigEndian),
		"UTF-8 with a mark": func(text string) string { return "\uFEFF" + text },
		"Latin-1":           func(text string) string { return strings.ReplaceAll(text, "\uFFFD", "\xfc") },
	} {
		got, err := yamledit.ApplyToFile([]byte(encode(text)), []byte(text), edits)
		require.NoError(t, err, name)
		assert.Equal(t, encode("<\uFFFD\uFFFD🙂 neué \uFFFD>"), string(got), name)
	}
	_, err := yamledit.ApplyToFile([]byte("saved meanwhile"), []byte(text), edits)
	assert.ErrorIs(t, err, yamledit.ErrOtherText)
}
