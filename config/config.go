// Package config embeds the manifests that the programs themselves need.
package config

import "embed"

// CRDs holds the CustomResourceDefinitions, under crd/. With them the CLI refuses a mirror or a
// list in the API server's own words, with no cluster.
//
//go:embed crd/*.yaml
var CRDs embed.FS

// Starters holds, in a folder each under starters/, the files that vapmirror init writes. The first line of each
// rule.yaml is a comment that describes it.
//
//go:embed starters
var Starters embed.FS

// Schemas holds, under schemas/, the JSON Schemas of the files that people write.
//
//go:embed schemas
var Schemas embed.FS
