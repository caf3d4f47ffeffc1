package manual

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
	"unicode"

	"github.com/stretchr/testify/require"
	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/extension"
	"github.com/yuin/goldmark/text"
	"github.com/yuin/goldmark/util"
)

// page is what a Markdown file links to, and the anchors that its headings offer.
type page struct {
	links   []string
	anchors map[string]bool
}

func parsePage(source []byte) (page, error) {
	p := page{anchors: map[string]bool{}}
	document := goldmark.New(goldmark.WithExtensions(extension.GFM)).Parser().Parse(text.NewReader(source))
	err := ast.Walk(document, func(node ast.Node, entering bool) (ast.WalkStatus, error) {
		if !entering {
			return ast.WalkContinue, nil
		}
		switch node := node.(type) {
		case *ast.Link:
			p.links = append(p.links, string(node.Destination))
		case *ast.Image:
			p.links = append(p.links, string(node.Destination))
		case *ast.AutoLink:
			p.links = append(p.links, string(node.URL(source)))
		case *ast.Heading:
			p.addAnchor(shownText(node, source))
		}
		return ast.WalkContinue, nil
	})
	return p, err
}

// shownText returns the text that a reader sees, without its markup.
func shownText(node ast.Node, source []byte) string {
	if node, ok := node.(*ast.Text); ok {
		if node.IsRaw() {
			return string(node.Value(source))
		}
		return string(util.ResolveEntityNames(node.Value(source)))
	}
	var shown strings.Builder
	for child := node.FirstChild(); child != nil; child = child.NextSibling() {
		shown.WriteString(shownText(child, source))
	}
	return shown.String()
}

// addAnchor names a heading as GitHub does. goldmark's own IDs differ from GitHub's, in underscores for one.
func (p page) addAnchor(heading string) {
	name := strings.Map(func(r rune) rune {
		switch {
		case r == ' ':
			return '-'
		case r == '-' || r == '_' || unicode.In(r, unicode.Letter, unicode.Mark, unicode.Digit):
			return unicode.ToLower(r)
		}
		return -1
	}, heading)
	anchor := name
	for n := 1; p.anchors[anchor]; n++ {
		anchor = fmt.Sprintf("%s-%d", name, n)
	}
	p.anchors[anchor] = true
}

func TestAnchorsAreGitHubs(t *testing.T) {
	for source, anchors := range map[string][]string{
		"# 2. Test it":                           {"2-test-it"},
		"# The controller's memory":              {"the-controllers-memory"},
		"# `check --render`":                     {"check---render"},
		"# A [linked](a.md) *max_age*, Übung":    {"a-linked-max_age-übung"},
		"# Q &amp; A":                            {"q--a"},
		"# Limits\n## Limits\n### Limits":        {"limits", "limits-1", "limits-2"},
		"Underlined\n---\n```\n# a comment\n```": {"underlined"},
	} {
		p, err := parsePage([]byte(source))
		require.NoError(t, err)
		require.ElementsMatch(t, anchors, slices.Collect(maps.Keys(p.anchors)), source)
	}
}
