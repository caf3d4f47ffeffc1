// Package load reads the policies, the state and the mirrors that a command was given, and hands them to preflight.
package load

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/vapmirror/vapmirror/api/v1alpha1"
	"github.com/vapmirror/vapmirror/internal/input/cluster"
	"github.com/vapmirror/vapmirror/internal/input/manifest"
	"github.com/vapmirror/vapmirror/internal/preflight"
	"github.com/vapmirror/vapmirror/internal/rule"
	"github.com/vapmirror/vapmirror/internal/rule/waiver"
)

// Inputs are the files that one run's verdicts rest on. A run may build several evaluators from them. Policies and
// mirrors are read for the first and kept, since stdin can be read only once and an inventory should be asked only once.
type Inputs struct {
	Loader *manifest.Loader
	// Policies are the files, folders and bundles of the candidates: what is to be judged as if it were installed.
	Policies []string
	// PoliciesByDefault says that the user named none, and that Policies holds the default folder.
	PoliciesByDefault bool
	// Mirrors are files of InventoryMirrors, whose inventories are asked in place of their published lists.
	Mirrors []string
	Secrets *Secrets

	// read holds the documents of the state and of the candidates, in the order in which they were read.
	read       []*manifest.Document
	candidates []*manifest.Document
	asked      *inventories
}

// State reads the files that stand for a cluster.
func (in *Inputs) State(paths []string) (cluster.State, error) {
	documents, err := in.Loader.LoadValid(paths...)
	if err != nil {
		return nil, err
	}
	if len(documents) == 0 {
		return nil, fmt.Errorf("--state %s holds no object", strings.Join(paths, ", "))
	}
	state, err := cluster.FromDocuments(documents, time.Now())
	if err != nil {
		return nil, err
	}
	in.read = append(in.read, documents...)
	return state, cluster.RequireWhole(documents)
}

// Candidates returns the documents of Policies.
func (in *Inputs) Candidates() (_ []*manifest.Document, err error) {
	if in.candidates == nil {
		in.candidates, err = Policies(in.Loader, in.Policies)
		in.read = append(in.read, in.candidates...)
	}
	return in.candidates, err
}

// ReplaceWaivers gives later evaluators these waivers, in place of those among the candidates that were read.
func (in *Inputs) ReplaceWaivers(waivers []*manifest.Document) {
	in.candidates = append(slices.DeleteFunc(in.candidates, waiver.Is), waivers...)
}

// Digest identifies the state and the candidates that have been read.
func (in *Inputs) Digest() (string, error) { return manifest.Digest(in.read) }

// Evaluator adds the candidates and the inventories to the options, and builds an evaluator.
func (in *Inputs) Evaluator(ctx context.Context, options preflight.Options) (*preflight.Evaluator, error) {
	documents, err := in.Candidates()
	if err != nil {
		return nil, err
	}
	if options.Unread, err = in.policyPrograms(); err != nil {
		return nil, err
	}
	version, err := preflight.ChooseVersion(options.Version, options.State)
	if err != nil {
		return nil, err
	}
	if options.Rules, options.Documents, err = rule.Extract(documents, version); err != nil {
		return nil, err
	}
	if len(in.Policies) > 0 && len(options.Rules)+len(options.Documents) == 0 {
		return nil, errors.New("--policy: no manifests were found")
	}
	if options.Half == v1alpha1.HalfSelfContained { // That half reads no list.
		return preflight.New(ctx, options)
	}
	if in.asked == nil {
		if in.asked, err = in.askInventories(ctx); err != nil {
			return nil, err
		}
	}
	options.Lists, options.Mirrors = slices.Clone(in.asked.lists), in.asked.inCluster
	evaluator, err := preflight.New(ctx, options)
	if err != nil {
		return nil, err
	}
	return evaluator, evaluator.RequireLists(ctx)
}
