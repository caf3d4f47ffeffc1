package lintreport

import (
	"slices"
	"time"

	"github.com/vapmirror/vapmirror/internal/input/cluster"
	"github.com/vapmirror/vapmirror/internal/input/kinds"
	"github.com/vapmirror/vapmirror/internal/input/manifest"
	"github.com/vapmirror/vapmirror/internal/preflight"
	"github.com/vapmirror/vapmirror/internal/preflight/policydoc"
	"github.com/vapmirror/vapmirror/internal/rule"
	"github.com/vapmirror/vapmirror/internal/rule/waiver"
)

// Input is what lint checks: a cluster, or the documents of some files.
type Input struct {
	State   cluster.State
	Rules   []*rule.Rule
	Waivers []*waiver.File
	// Foreign are the files' policies for other engines.
	Foreign []*manifest.Document
}

// FromDocuments sorts documents by what lint does with them. Plain policies become the state and not candidates,
// since one that a server would refuse is a finding here and not an error. A version of 0 stands for the state's.
func FromDocuments(documents []*manifest.Document, version kinds.Minor) (_ *Input, err error) {
	input := &Input{}
	if input.Waivers, documents, err = waiver.Extract(rule.WithoutCopies(documents)); err != nil {
		return nil, err
	}
	input.Foreign = slices.DeleteFunc(slices.Clone(documents), func(d *manifest.Document) bool { return !policydoc.IsForeignPolicy(d) })
	isRule := func(d *manifest.Document) bool { return rule.Is(d) || rule.IsTest(d) }
	if input.State, err = cluster.FromDocuments(slices.DeleteFunc(slices.Clone(documents), isRule), time.Now()); err != nil {
		return nil, err
	}
	about := input.State.About()
	for _, pair := range about.Superseded {
		if pair.Later.GroupVersionKind().Group == kinds.Policies.Group && !about.Complete() {
			return nil, pair.Later.Errorf("", "%s %s differs from the one at %s, and one would replace the other", pair.Later.Kind, pair.Later.Name, pair.Earlier.Place())
		}
	}
	if version, err = preflight.ChooseVersion(version, input.State); err != nil {
		return nil, err
	}
	input.Rules, _, err = rule.ExtractUnmatched(documents, version)
	return input, err
}
