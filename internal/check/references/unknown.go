package references

import (
	"regexp"
	"slices"
	"strings"

	"github.com/vapmirror/vapmirror/internal/input/kinds"
	"github.com/vapmirror/vapmirror/internal/input/manifest"
	"github.com/vapmirror/vapmirror/internal/rule/expr"
)

func hasUnknownPart(text string) bool { return strings.Contains(text, manifest.StandIn) }

// mayBe reports whether a text that may have unknown parts could be the wanted one.
func mayBe(text, wanted string) bool {
	if !hasUnknownPart(text) {
		return text == wanted
	}
	matches, _ := regexp.MatchString("^"+strings.ReplaceAll(regexp.QuoteMeta(text), manifest.StandIn, ".*")+"$", wanted) // A quoted text compiles.
	return matches
}

// hasUnknownIn reports whether a field of the document is or holds a value that can't be known.
func hasUnknownIn(document *manifest.Document, field string) bool {
	return document.Rendered != nil && slices.ContainsFunc(document.Rendered.Unknown, func(u manifest.Unknown) bool {
		return expr.Path(u.Path).IsWithin(field) || expr.IsWithin(field, expr.Path(u.Path).Field())
	})
}

// mayHold reports whether the input has an object whose name or namespace is unknown, and could be the wanted one's.
func (t *targets) mayHold(wanted kinds.Identity) bool {
	return slices.ContainsFunc(t.partlyUnknown, func(id kinds.Identity) bool {
		return id.Kind == wanted.Kind && mayBe(id.Namespace, wanted.Namespace) && mayBe(id.Name, wanted.Name)
	})
}

// mayHave reports whether the Pod's labels could be the wanted ones.
func (p *podView) mayHave(wanted map[string]string) bool {
	for key, value := range wanted {
		if own, has := p.labels[key]; !has || !mayBe(own, value) {
			return false
		}
	}
	return true
}
