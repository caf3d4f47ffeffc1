// Package celfile fills the named slots of .cel files, which hold the CEL that vapmirror writes into policies.
//
// A file is a text/template. Each define is a variable of a policy, or a part of one. A comment inside a define
// is rendered, for whoever reviews the policy; one outside is for whoever edits the file. CEL has no way to name
// a value, so the files write [value].map(name, ...)[0] for that.
package celfile

import (
	"embed"
	"fmt"
	"io/fs"
	"regexp"
	"strings"
	"sync"
	"text/template"

	admissionv1 "k8s.io/api/admissionregistration/v1"

	"github.com/vapmirror/vapmirror/internal/rule/expr"
)

// shared holds what any policy may ask of a request. Every Set can include it.
//
//go:embed cel/*.cel
var shared embed.FS

// Set is some files that can include each other's definitions. It is safe for concurrent use.
type Set struct {
	parsed func() *template.Template
}

// New returns the set of the files that the patterns name, which can call funcs. The files are part of the
// program, so a fault in one is a panic.
func New(files fs.FS, funcs template.FuncMap, patterns ...string) *Set {
	s := &Set{}
	s.parsed = sync.OnceValue(func() *template.Template {
		t := template.New("").Funcs(funcs).Funcs(template.FuncMap{
			"include": s.Fill, "indent": indent, "atLevel": s.atLevel,
			"quote": expr.Quote, "group": expr.Group, "list": expr.List, "inline": expr.Inline,
			"add": func(a, b int) int { return a + b },
		})
		t = template.Must(t.ParseFS(shared, "cel/*.cel"))
		return template.Must(t.ParseFS(files, patterns...))
	})
	return s
}

// Fill returns a definition with its slots filled. What fills a slot is never read as a template.
func (s *Set) Fill(name string, slots any) string {
	var text strings.Builder
	if err := s.parsed().ExecuteTemplate(&text, name, slots); err != nil {
		panic(fmt.Errorf("rendering CEL: %w", err))
	}
	return strings.TrimSpace(text.String())
}

// Variables returns a variable for each of the named definitions.
func (s *Set) Variables(slots any, names ...string) []admissionv1.Variable {
	variables := make([]admissionv1.Variable, len(names))
	for i, name := range names {
		variables[i] = admissionv1.Variable{Name: name, Expression: s.Fill(name, slots)}
	}
	return variables
}

// Stamps names the definitions in stamps.cel that become variables of a policy.
var Stamps = []string{"stamps", "_serverStamps"}

var lineStart = regexp.MustCompile(`\n(.)`)

// indent moves every line but the first to the right. Text in triple quotes may span lines, and must stay as it is.
func indent(spaces int, source string) string {
	if strings.Contains(source, "'''") || strings.Contains(source, `"""`) {
		return source
	}
	return lineStart.ReplaceAllString(source, "\n"+strings.Repeat(" ", spaces)+"$1")
}

// deepestLevel is how many levels of an object atLevel descends: enough for the resource limits of a CronJob's containers.
const deepestLevel = 9

// atLevel fills a definition for one level of an object. A definition calls it again for the next level, which unrolls a
// recursion that CEL itself can't express. In the definition, # becomes the level's number and @ the next one.
func (s *Set) atLevel(name string, level int) string {
	if level > deepestLevel {
		return "false"
	}
	return strings.NewReplacer("#", fmt.Sprint(level), "@", fmt.Sprint(level+1)).Replace(s.Fill(name, level))
}
