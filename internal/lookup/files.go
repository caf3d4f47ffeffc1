package lookup

import (
	"embed"
	"strconv"
	"strings"
	"text/template"

	"github.com/distribution/reference"

	"github.com/vapmirror/vapmirror/api/v1alpha1"
	"github.com/vapmirror/vapmirror/internal/celfile"
	"github.com/vapmirror/vapmirror/internal/list/packed"
	"github.com/vapmirror/vapmirror/internal/list/pattern"
	"github.com/vapmirror/vapmirror/internal/rule/expr"
)

//go:embed cel
var files embed.FS

// files returns the CEL for the lookup's kind of list, its form and its match.
func (s Spec) files() *celfile.Set {
	form := "plain"
	if s.Packed != nil {
		form = "packed"
	}
	file := func(folder, name string) string { return "cel/" + folder + "/" + strings.ToLower(name) + ".cel" }
	return celfile.New(files, funcs, "cel/*.cel", file("list", string(s.List)), file("form", form), file("match", string(s.Match)))
}

// funcs give the CEL the limits and the syntax that the Go code has, so that the two can't drift apart.
var funcs = template.FuncMap{
	"maxKeyBytes":         constant(pattern.MaxKeyBytes),
	"maxDepth":            constant(pattern.MaxDepth),
	"maxPrefixLength":     constant(pattern.MaxPrefixLength),
	"maxRepositoryLength": constant(reference.RepositoryNameTotalLengthMax),
	"domainSyntax":        constant(pattern.DomainSyntax),
	"imageSyntax":         constant(pattern.ImageSyntax),
	"digestSyntax":        constant(pattern.DigestSyntax),
	"idSyntax":            constant(pattern.IDSyntax),
	"oddAddressSyntax":    constant(pattern.OddAddressSyntax),
	"dockerHubNames":      constant(pattern.DockerHubNames),
	"countdown":           countdown,

	"maxShards":  constant(v1alpha1.MaxShards),
	"maxFields":  constant(packed.MaxFields),
	"levels":     constant(len(packed.Separators)),
	"separator":  func(level int) string { return expr.Quote(packed.Separators[level : level+1]) },
	"escapes":    escapes,
	"hash":       packed.HashCEL,
	"startsLine": func(field int) bool { return field%4 == 0 },
}

func constant[T any](value T) func() T { return func() T { return value } }

// countdown returns a list of numbers, the highest first, so that narrower patterns come first.
func countdown(highest, lowest int) string {
	const perLine = 24
	var text strings.Builder
	for n := highest; n > lowest; n-- {
		separator := ", "
		if (highest-n+1)%perLine == 0 {
			separator = ",\n"
		}
		text.WriteString(strconv.Itoa(n) + separator)
	}
	return "[" + text.String() + strconv.Itoa(lowest) + "]"
}

// escape pairs a character that a shard's encoding reserves with the way that it is written inside a string.
type escape struct{ Character, Escaped string }

func escapes() (all []escape) {
	for _, character := range packed.Escaped {
		all = append(all, escape{string(character), packed.Escape(character)})
	}
	return all
}
