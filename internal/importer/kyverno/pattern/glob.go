package pattern

import (
	"regexp"
	"strings"

	"github.com/vapmirror/vapmirror/internal/rule/expr"
)

// glob is text in which * stands for any characters and ? for one. Nothing escapes them.
type glob string

func (g glob) syntax() string {
	quoted := regexp.QuoteMeta(strings.ToValidUTF8(string(g), "\uFFFD"))
	return "(?s)^" + strings.NewReplacer(`\\`, `\\`, `\*`, ".*", `\?`, ".", `\.`, "[.]").Replace(quoted) + "$"
}

func (g glob) matches(text string) bool {
	matched, err := regexp.MatchString(g.syntax(), text)
	return err == nil && matched
}

// matchesAnyText reports whether only the empty string can fail to match.
func (g glob) matchesAnyText() bool {
	rest := strings.ReplaceAll(string(g), "*", "")
	return rest != string(g) && (rest == "" || rest == "?")
}

// mayMatchOnly reports whether the glob has wildcards, and no other characters than those.
func (g glob) mayMatchOnly(characters string) bool {
	return strings.ContainsAny(string(g), "*?") && strings.Trim(string(g), characters+"*?") == ""
}

// test returns the plainest CEL that matches a string.
func (g glob) test(value string) formula {
	inner := strings.Trim(string(g), "*")
	opens, closes := strings.HasPrefix(string(g), "*"), strings.HasSuffix(string(g), "*")
	method := func(name string) formula { return call(value + "." + name + "(" + expr.Quote(inner) + ")") }
	switch {
	case g.matchesAnyText():
		return or(constant(inner == ""), equals(value, "").not())
	case strings.ContainsAny(inner, "*?"):
		return matchesRegexp(value, g.syntax())
	case opens && closes:
		return method("contains")
	case opens:
		return method("endsWith")
	case closes:
		return method("startsWith")
	default:
		return equals(value, inner)
	}
}
