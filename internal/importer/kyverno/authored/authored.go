// Package authored edits the CEL that a policy's author wrote. It changes only what must change, so that their layout stays.
package authored

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/vapmirror/vapmirror/internal/rule/expr"
)

// edit replaces the runes from start up to end.
type edit struct {
	start, end int
	text       string
}

// apply passes over an edit that lies within an earlier one.
func apply(source string, edits []edit) string {
	slices.SortFunc(edits, func(a, b edit) int { return cmp.Compare(a.start, b.start) })
	runes := []rune(source)
	var edited strings.Builder
	done := 0
	for _, e := range edits {
		if e.start >= done {
			edited.WriteString(string(runes[done:e.start]) + e.text)
			done = e.end
		}
	}
	return edited.String() + string(runes[done:])
}

func references(source string) ([]expr.Reference, error) {
	tree, err := expr.Parse(source)
	if err != nil {
		return nil, err
	}
	return tree.References(), nil
}

// Names reports whether an expression names one of the globals.
func Names(source string, globals ...string) bool {
	found, _ := references(source) // What doesn't parse is reported when it is compiled.
	return slices.ContainsFunc(found, func(r expr.Reference) bool { return slices.Contains(globals, r.Path[0]) })
}

// NamesOnly reports whether an expression parses, and names no global but one.
func NamesOnly(source, global string) bool {
	found, err := references(source)
	return err == nil && !slices.ContainsFunc(found, func(r expr.Reference) bool { return r.Path[0] != global })
}

// Replace puts a text wherever a path is written with dots.
func Replace(source string, path expr.Path, text string) string {
	found, _ := references(source) // What doesn't parse is reported when it is compiled.
	runes, written := []rune(source), strings.Join(path, ".")
	var edits []edit
	for _, r := range found {
		if r.Path.HasPrefix(path...) && strings.HasPrefix(string(runes[r.Offset:]), written) {
			edits = append(edits, edit{r.Offset, r.Offset + len(written), text})
		}
	}
	return apply(source, edits)
}

// Shift says what stands for each object in a rule that also judges Pods' controllers.
type Shift struct {
	Object, OldObject string
	// KeepsNamespace leaves metadata.namespace with the controller.
	KeepsNamespace bool
}

var (
	shifted       = regexp.MustCompile(`(?:object|oldObject)\.(?:spec|metadata)`)
	shiftedWhole  = regexp.MustCompile(`^(?:object|oldObject)\.(?:spec|metadata)\b`)
	namespacePath = regexp.MustCompile(`^\w+\.\w+\.namespace\b`)
)

// Apply makes an expression read spec and metadata from the Pod's template. Kyverno does that by replacing text, also
// within strings. Apply doesn't, and its error says that the result then differs from Kyverno's.
func (s Shift) Apply(source string) (string, error) {
	found, err := references(source)
	if err != nil {
		return source, err
	}
	runes := []rune(source)
	var edits []edit
	count := 0
	for _, r := range found {
		rest := string(runes[r.Offset:])
		if !shiftedWhole.MatchString(rest) {
			continue
		}
		count++
		if !s.KeepsNamespace || !namespacePath.MatchString(rest) {
			edits = append(edits, edit{r.Offset, r.Offset + len(r.Path[0]), map[string]string{"object": s.Object, "oldObject": s.OldObject}[r.Path[0]]})
		}
	}
	if count != len(shifted.FindAllString(blank(source, false), -1)) {
		err = errors.New("has object.spec or object.metadata within a string or a longer name, which Kyverno rewrites for Pods' controllers")
	}
	return apply(source, edits), err
}

var stringOrComment = regexp.MustCompile(`(?s)//[^\n]*|\b[bB]?[rR][bB]?(?:'''.*?'''|""".*?"""|'[^']*'|"[^"]*")|` +
	`'''(?:\\.|.)*?'''|"""(?:\\.|.)*?"""|'(?:\\.|[^'\\])*'|"(?:\\.|[^"\\])*"`)

// blank puts a space for each rune of a comment, and if asked of a string.
func blank(source string, stringsToo bool) string {
	return stringOrComment.ReplaceAllStringFunc(source, func(text string) string {
		if stringsToo || strings.HasPrefix(text, "//") {
			return strings.Repeat(" ", len([]rune(text)))
		}
		return text
	})
}

// libraries are the globals that only Kyverno has, with what each does.
var libraries = map[string]string{
	"resource":      "reads other objects in a way that is no plain test of membership",
	"http":          "calls a service",
	"image":         "reads an image's registry",
	"globalContext": "reads a GlobalContextEntry",
	"exceptions":    "reads the images or values of PolicyExceptions",
	"time":          "reads the clock",
}

// Check returns an error if an expression doesn't parse, or needs something that only Kyverno can reach.
func Check(source string) error {
	found, err := references(source)
	for _, r := range found {
		if reason, ok := libraries[r.Path[0]]; ok {
			return fmt.Errorf("%s, through %s", reason, r.Path[0])
		}
	}
	return err
}
