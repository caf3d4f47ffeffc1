package format

import (
	"crypto/sha256"
	"embed"
	"encoding/base64"
	"fmt"
	"html/template"
	"io"
	"strings"
	"time"

	"github.com/vapmirror/vapmirror/internal/report"
)

//go:embed html
var htmlFiles embed.FS

// htmlScripts are joined into one script, in this order, and so share their names.
var htmlScripts = []string{"data.js", "search.js", "filter.js", "headline.js", "totals.js", "chart.js", "lists.js", "usage.js", "csv.js", "page.js"}

// embedded joins files, with Unix line ends. A browser normalizes line ends before it checks a hash of the content
// security policy, and a checkout on Windows may have changed them.
func embedded(names ...string) (string, error) {
	var joined []byte
	for _, name := range names {
		text, err := htmlFiles.ReadFile("html/" + name)
		if err != nil {
			return "", err
		}
		joined = append(joined, text...)
	}
	return strings.ReplaceAll(string(joined), "\r\n", "\n"), nil
}

// WriteHTML writes one page that needs no other file and no network.
func WriteHTML(w io.Writer, r *report.Report) error {
	page, err := template.ParseFS(htmlFiles, "html/page.html")
	if err != nil {
		return err
	}
	style, err := embedded("page.css")
	if err != nil {
		return err
	}
	script, err := embedded(htmlScripts...)
	if err != nil {
		return err
	}
	hash := func(text string) string {
		digest := sha256.Sum256([]byte(text))
		return "'sha256-" + base64.StdEncoding.EncodeToString(digest[:]) + "'"
	}
	return page.Execute(w, map[string]any{
		"Policy": fmt.Sprintf("default-src 'none'; style-src %s; script-src %s; base-uri 'none'; form-action 'none'; require-trusted-types-for 'script'",
			hash(style), hash(script)),
		"Style":   template.CSS(style), //nolint:gosec // Our own embedded file.
		"Script":  template.JS(script), //nolint:gosec // Our own embedded file.
		"Command": r.Command, "When": pageTime(r.Basis.Time), "Answer": headlineWithin(r, pageScope(r.Basis)), "Basis": pageBasis(r),
		"WhatIf": report.Printable(r.Basis.WhatIf), "Coverage": pageCoverage(r), "Data": pageData(r),
	})
}

func pageTime(t time.Time) string {
	if t.IsZero() {
		return ""
	}
	return t.UTC().Format("2 Jan 2006, 15:04 UTC")
}

// pageScope describes, for the headline, each way in which the run covered less than everything.
func pageScope(basis report.Basis) (words string) {
	if basis.Namespace != "" {
		words += " in namespace " + basis.Namespace
	} else if !basis.Slice.IsWhole() {
		words += " in shard " + basis.Slice.String()
	}
	if basis.Owner != nil && *basis.Owner == "" {
		words += " among those without an owner"
	} else if basis.Owner != nil {
		words += " for owner " + *basis.Owner
	}
	if basis.Half != "" {
		words += " by the " + basis.Half + " half"
	}
	return report.Printable(words)
}

// pageBasis says how much was read. Unlike summaryLine it counts no verdicts, since those follow the filter.
func pageBasis(r *report.Report) string {
	text := fmt.Sprintf("%s and %s (%s)", thousands(report.Count(r.Objects, "object")), report.Count(r.Basis.Policies, "policy"), versionAndAge(r.Basis))
	if r.Basis.Cluster != "" {
		text += ", cluster " + r.Basis.Cluster
	}
	return report.Printable(text + ".")
}

// thousands puts commas into the number that a text starts with, as the page's script does.
func thousands(text string) string {
	for i := strings.IndexByte(text, ' ') - 3; i > 0; i -= 3 {
		text = text[:i] + "," + text[i:]
	}
	return text
}
