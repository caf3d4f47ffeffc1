package expr

import (
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// Quote returns text as a CEL string literal, whatever it holds.
func Quote(text string) string {
	quoted := strconv.Quote(strings.ToValidUTF8(text, "\uFFFD"))
	inner := strings.NewReplacer(`\\`, `\\`, `\"`, `"`, `'`, `\'`).Replace(quoted[1 : len(quoted)-1])
	return "'" + inner + "'"
}

// List returns a CEL list of strings, one per line if there are many.
func List(texts []string) string {
	if len(texts) <= 2 {
		return Inline(texts)
	}
	return "[\n  " + quoteAll(texts, ",\n  ") + "\n]"
}

// Inline returns a CEL list of strings on one line.
func Inline(texts []string) string { return "[" + quoteAll(texts, ", ") + "]" }

func quoteAll(texts []string, separator string) string {
	var quoted []string
	for _, text := range texts {
		quoted = append(quoted, Quote(text))
	}
	return strings.Join(quoted, separator)
}

// Group returns an expression in parentheses, so that it can stand inside another.
func Group(source string) string {
	source = strings.TrimSpace(source)
	if strings.Contains(source, "//") {
		source += "\n" // A comment would swallow the parenthesis.
	}
	return "(" + source + ")"
}

var identifier = regexp.MustCompile(`^[a-zA-Z_][a-zA-Z0-9_]*$`)

// IsName reports whether text can be written after a dot.
func IsName(text string) bool {
	return identifier.MatchString(text) && text != "in" && text != "null" && text != "true" && text != "false"
}

// Optional returns the CEL that selects the fields from root, and is empty where one is missing.
func Optional(root string, fields []string) string {
	for _, field := range fields {
		if IsName(field) {
			root += ".?" + field
		} else {
			root += "[?" + Quote(field) + "]"
		}
	}
	return root
}

// OldName returns the name of a variable's twin, which is computed from oldObject in place of object: "images" gives
// "oldImages".
func OldName(variable string) string { return "old" + strings.ToUpper(variable[:1]) + variable[1:] }

var variableUse = regexp.MustCompile(`^variables\s*\.\s*(\w+)`)

// ForOldObject returns the expression with oldObject in place of object, and each variable replaced by
// its OldName. Only names are rewritten, so that the author's layout stays. It returns false if a name
// can't be rewritten in place, as in variables['a'].
func (t *Tree) ForOldObject() (string, bool) {
	source, done := []rune(t.source), 0
	var text strings.Builder
	for _, reference := range t.References() {
		rest := string(source[reference.Offset:])
		var old, replacement string
		switch match := variableUse.FindStringSubmatch(rest); {
		case reference.Path[0] == "object" && strings.HasPrefix(rest, "object") && !slices.Contains(reference.Locals, "oldObject"):
			old, replacement = "object", "oldObject"
		case reference.Path[0] == "variables" && match != nil:
			old, replacement = match[0], "variables."+OldName(match[1])
		case reference.Path[0] == "object" || reference.Path[0] == "variables":
			return "", false
		default:
			continue
		}
		text.WriteString(string(source[done:reference.Offset]) + replacement)
		done = reference.Offset + len(old)
	}
	return text.String() + string(source[done:]), true
}
