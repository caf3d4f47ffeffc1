// Package change answers for a pull request: what it does to the objects that a repository deploys, what it breaks or
// leaves unchecked, and what it newly excuses.
//
// It compares up to three runs of check. "before" is the merge base under its own settings, and "after" the working
// tree under its own. If the change touches the settings or a policy that the repository deploys, "control" is the
// working tree under those of the base. What only control holds against the repository is what the change loosens.
package change

import (
	"context"
	"errors"
	"fmt"

	"github.com/vapmirror/vapmirror/internal/check"
	"github.com/vapmirror/vapmirror/internal/input/commit"
	"github.com/vapmirror/vapmirror/internal/input/render"
	"github.com/vapmirror/vapmirror/internal/input/render/build"
	"github.com/vapmirror/vapmirror/internal/preflight"
	"github.com/vapmirror/vapmirror/internal/preflight/load"
	"github.com/vapmirror/vapmirror/internal/report"
)

// Settings are all that one commit's flags, configuration and rules make of a run.
type Settings struct {
	// Paths and ValueFiles are spelled as in the working tree, and need not exist there.
	Paths, ValueFiles []string
	Render            bool
	// Rendering lacks its Builder, and the Values of ValueFiles.
	Rendering render.Options

	Inputs    *load.Inputs
	Preflight preflight.Options
	Check     check.Options
	// Finish completes a report, as with the reasons of what the configuration leaves out.
	Finish func(*preflight.Evaluator, *report.Report)
	// Baseline may be nil. It excuses only findings on objects that the change doesn't alter.
	Baseline *report.Report
	// Omitted names what the configuration leaves out, whether or not the repository has any such thing yet.
	Omitted []string
}

// Request is a change with the settings of both its sides.
type Request struct {
	Base    *commit.Base
	Builder *build.Builder
	Own     *Settings
	// Basis names the files and folders of rules, states and settings that the change touches. If there are any,
	// Earlier holds the base's settings, or EarlierErr says why they can't be used.
	Basis      []string
	Earlier    *Settings
	EarlierErr error
	// Accept lets the change pass although it loosens the check.
	Accept bool
}

// earlierError is a fault of the base's rules or settings.
type earlierError struct{ error }

// Check returns the report on a change, and the files that building the working tree read.
func Check(ctx context.Context, request Request) (result *report.Report, read []string, err error) {
	c := &comparison{Request: request}
	err = c.judge(ctx)
	if fault, ok := errors.AsType[earlierError](err); ok {
		// The change may be the one that mends them, so it must be able to pass.
		request.Earlier, request.EarlierErr = nil, fault.error
		c = &comparison{Request: request}
		err = c.judge(ctx)
	}
	if err != nil {
		return nil, nil, err
	}
	return c.report(), c.after.output.Read, nil
}

// comparison holds the runs. control is nil if it would equal after.
type comparison struct {
	Request
	before, after, control *run
	// readsOthers says that the policies may read other objects of the repository than the one that they judge.
	readsOthers bool
}

func (c *comparison) judge(ctx context.Context) error {
	evaluator, err := c.Own.Inputs.Evaluator(ctx, c.Own.Preflight)
	if err != nil {
		return err
	}
	c.readsOthers = evaluator.ReadsInput(ctx)
	if err := c.load(ctx); err != nil {
		return err
	}
	if err := c.after.judge(ctx, evaluator); err != nil {
		return err
	}
	// An evaluator sets the Kubernetes version for the whole process, so the base's is built once the other is done.
	if c.Earlier != nil {
		if evaluator, err = c.Earlier.Inputs.Evaluator(ctx, c.Earlier.Preflight); err != nil {
			return earlierError{err}
		}
	}
	if err := c.before.judge(ctx, evaluator); err != nil {
		return fmt.Errorf("at the merge base: %w", err)
	}
	if c.control == nil {
		return nil
	}
	return c.control.judge(ctx, evaluator)
}

// report turns the report of the working tree into that of the change.
func (c *comparison) report() *report.Report {
	r, edits := c.after.report, c.edits()
	r.Compared = true
	r.Change = &report.Change{
		Base: c.Base.Ref, MergeBase: c.Base.ID, Basis: c.Basis, Loosened: c.loosened(), Objects: edits.objects, Keys: c.newKeys(),
	}
	r.Change.Accepted = c.Accept && len(r.Change.Loosened) > 0
	r.Fixed = c.fixed()
	c.excuseOldGaps(edits)
	c.keepNewFindings(edits)
	return r
}
