package logic

import (
	"regexp"
	"strings"

	"github.com/vapmirror/vapmirror/internal/rule/expr"
)

// HasWildcard reports whether Kyverno reads more into a text than the text itself.
func HasWildcard(text string) bool { return strings.ContainsAny(text, "*?") }

func regexpOf(wildcard string) string {
	return "(?s)^" + strings.NewReplacer(`\*`, ".*", `\?`, ".").Replace(regexp.QuoteMeta(wildcard)) + "$"
}

// Covers reports whether a wildcard matches a text: * stands for any text, and ? for one character.
func Covers(wildcard, text string) bool {
	return regexp.MustCompile(regexpOf(strings.ToValidUTF8(wildcard, "\uFFFD"))).MatchString(text)
}

// Matches is true if the string that value gives is covered by one of the wildcards.
func Matches(value string, wildcards ...string) Bool {
	var plain []string
	var tests []Bool
	for _, wildcard := range wildcards {
		if HasWildcard(wildcard) {
			tests = append(tests, matchesOne(value, wildcard))
		} else {
			plain = append(plain, wildcard)
		}
	}
	return Or(In(value, plain), Or(tests...))
}

func matchesOne(value, wildcard string) Bool {
	inner := strings.Trim(wildcard, "*")
	switch {
	case inner == "":
		return True
	case inner == "?" && inner != wildcard:
		return Compare(value, "!=", "''")
	case HasWildcard(inner):
		return Call(value + ".matches(" + expr.Quote(regexpOf(wildcard)) + ")")
	case !strings.HasPrefix(wildcard, "*"):
		return Call(value + ".startsWith(" + expr.Quote(inner) + ")")
	case !strings.HasSuffix(wildcard, "*"):
		return Call(value + ".endsWith(" + expr.Quote(inner) + ")")
	}
	return Call(value + ".contains(" + expr.Quote(inner) + ")")
}

// In is true if a value is one of the texts.
func In(value string, texts []string) Bool {
	switch len(texts) {
	case 0:
		return False
	case 1:
		return Compare(value, "==", expr.Quote(texts[0]))
	}
	return Compare(value, "in", Strings(texts))
}

// Strings returns a CEL list, on one line if it fits.
func Strings(texts []string) string {
	if inline := expr.Inline(texts); !isLong(inline) {
		return inline
	}
	return expr.List(texts)
}

// MatchesValue is Matches for a wildcard that is only known at admission. Between \Q and \E, a regular expression takes
// text as it is.
func MatchesValue(value, wildcard string) Bool {
	return Call(value + `.matches(r'(?s)^\Q' + ` + wildcard +
		`.replace(r'\E', r'\E\\E\Q').replace('*', r'\E.*\Q').replace('?', r'\E.\Q') + r'\E$')`)
}
