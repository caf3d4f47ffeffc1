// Package kyverno converts Kyverno's validating policies and their exceptions.
package kyverno

import (
	"github.com/vapmirror/vapmirror/internal/importer/converted"
	"github.com/vapmirror/vapmirror/internal/input/manifest"
)

// Convert gives one outcome for each of Kyverno's policies among the documents.
func Convert(documents []*manifest.Document, options converted.Options) []converted.Policy {
	return nil
}
