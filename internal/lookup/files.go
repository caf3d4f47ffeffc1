package lookup

import (
	"embed"
	"strings"
	"text/template"

	"github.com/distribution/reference"

	"github.com/vapmirror/vapmirror/api/v1alpha1"
	"github.com/vapmirror/vapmirror/internal/celfile"
	"github.com/vapmirror/vapmirror/internal/list/param"
	"github.com/vapmirror/vapmirror/internal/list/pattern"
)

//go:embed cel
var files embed.FS

// files returns the CEL for the lookup's kind of list and its match.
func (s Spec) files() *celfile.Set {
	file := func(folder, name string) string { return "cel/" + folder + "/" + strings.ToLower(name) + ".cel" }
	readAs := v1alpha1.KindAllowlist
	if s.Denies() {
		readAs = v1alpha1.KindDenylist
	}
	return celfile.New(files, funcs, "cel/*.cel", file("list", string(readAs)), file("match", string(s.Match)))
}

// funcs give the CEL the limits and the syntax that the Go code has, so that the two can't drift apart.
var funcs = template.FuncMap{
	"maxKeyBytes":         constant(pattern.MaxKeyBytes),
	"maxDepth":            constant(pattern.MaxDepth),
	"maxPrefixLength":     constant(pattern.MaxPrefixLength),
	"maxRepositoryLength": constant(reference.RepositoryNameTotalLengthMax),
	"domainSyntax":        constant(pattern.DomainSyntax),
	"namedSyntax":         constant(pattern.NamedSyntax),
	"digestSyntax":        constant(pattern.DigestSyntax),
	"idSyntax":            constant(pattern.IDSyntax),
	"oddAddressSyntaxes":  constant(pattern.OddAddressSyntaxes),
	"dockerHubNames":      constant(pattern.DockerHubNames),

	"maxShards":   constant(param.MaxShards),
	"insideMark":  constant(param.InsideMark),
	"chunkDigits": constant(2 * param.ChunkBytes),
	"dividend":    constant(int64(param.Dividend)),
	"modulus":     constant(param.Modulus),
}

func constant[T any](value T) func() T { return func() T { return value } }
