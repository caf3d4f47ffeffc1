// Package diff shows how two versions of an object differ, and shows no value of a Secret.
package diff

import (
	"fmt"
	"strings"

	"github.com/pmezard/go-difflib/difflib"
	"sigs.k8s.io/yaml"

	"github.com/vapmirror/vapmirror/internal/input/manifest"
	"github.com/vapmirror/vapmirror/internal/input/secrets"
)

const (
	contextLines = 3
	// maxCompared bounds the lines that are searched for what they have in common, which takes quadratic time or more.
	maxCompared = 2000
)

// Differ knows the values of a repository's Secrets, and hides them wherever else they turn up.
type Differ struct {
	values secrets.Values
}

// New returns a Differ that hides the values of the Secrets among the documents.
func New(documents []*manifest.Document) *Differ {
	d := &Differ{values: secrets.Values{}}
	for _, document := range documents {
		d.values.Learn(document)
	}
	return d
}

// Lines returns a unified diff without its header. Either document may be nil.
func (d *Differ) Lines(was, is *manifest.Document) (lines []string) {
	h := &hider{Differ: d, numbers: map[string]int{}}
	before, after := h.linesOf(was), h.linesOf(is)
	start, end := commonEnds(before, after)
	start, end = max(start-contextLines, 0), max(end-contextLines, 0)
	before, after = before[start:len(before)-end], after[start:len(after)-end]
	if len(before)+len(after) > maxCompared {
		return append(marked("-", before), marked("+", after)...)
	}
	for _, group := range difflib.NewMatcher(before, after).GetGroupedOpCodes(contextLines) {
		if was != nil && is != nil {
			lines = append(lines, fmt.Sprintf("@@ line %d @@", start+group[0].J1+1))
		}
		for _, step := range group {
			if step.Tag == 'e' {
				lines = append(lines, marked(" ", before[step.I1:step.I2])...)
			} else {
				lines = append(lines, marked("-", before[step.I1:step.I2])...)
				lines = append(lines, marked("+", after[step.J1:step.J2])...)
			}
		}
	}
	return lines
}

func (h *hider) linesOf(document *manifest.Document) []string {
	var content any
	if document == nil || document.Decode(&content) != nil {
		return nil
	}
	text, _ := yaml.Marshal(h.hide(content)) // It came from JSON.
	return strings.Split(strings.TrimSuffix(string(text), "\n"), "\n")
}

// commonEnds counts the lines that two texts share at their start, and then at their end.
func commonEnds(a, b []string) (start, end int) {
	shorter := min(len(a), len(b))
	for start < shorter && a[start] == b[start] {
		start++
	}
	for end < shorter-start && a[len(a)-1-end] == b[len(b)-1-end] {
		end++
	}
	return start, end
}

func marked(mark string, lines []string) (result []string) {
	for _, line := range lines {
		result = append(result, mark+line)
	}
	return result
}
