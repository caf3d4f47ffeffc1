package waive

import (
	"bytes"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/vapmirror/vapmirror/internal/input/manifest"
	"github.com/vapmirror/vapmirror/internal/preflight"
	"github.com/vapmirror/vapmirror/internal/report"
	"github.com/vapmirror/vapmirror/internal/rule/waiver"
)

// Options say which waivers to write, and how to try them out.
type Options struct {
	// Until is when the new waivers end.
	Until time.Time
	// Creators maps a custom kind, as Kind.group, to the username with which its operator creates Pods and other objects.
	Creators map[string]string
	// Given are the documents of the rules, the policies and their waivers.
	Given []*manifest.Document
	// InPlace says that the outcome is to be saved, and not printed. RequireFiles must have passed.
	InPlace bool
	// Rescan repeats the scan, with these waivers in place of those that it was given.
	Rescan func(ctx context.Context, waivers []*manifest.Document) (*report.Report, error)
}

// Outcome is the waivers that a scan calls for, and what they leave.
type Outcome struct {
	// YAML holds the files with waivers, one after the other, and then the new Waivers documents. It is empty under InPlace.
	YAML  []byte
	files []*file
	// Waivers counts their entries, and Ownerless those whose owner is waiver.NoOwner.
	Waivers, Ownerless int
	// Rescanned is the report of the scan under the new waivers.
	Rescanned *report.Report
	// Unwaived has an item for each workload that would still fail.
	Unwaived []Failure
}

// Failure is a workload with the first of its findings that no waiver excuses.
type Failure struct {
	Workload, Message string
}

// Run writes the waivers for a scan that kept all of its shares. It then scans again under them, since only that
// shows that they fit in the policies, and what they can't cover.
func Run(ctx context.Context, evaluator *preflight.Evaluator, scanned *report.Report, options Options) (*Outcome, error) {
	updates, err := updatedFiles(ctx, evaluator, scanned, options.Until, options.Creators)
	if err != nil {
		return nil, err
	}
	outcome := &Outcome{}
	documents, err := outcome.write(updates, options)
	if err != nil {
		return nil, err
	}
	if outcome.Rescanned, err = options.Rescan(ctx, documents); err != nil {
		return nil, err
	}
	for _, file := range updates {
		for _, entry := range file.Spec.Entries {
			outcome.Waivers++
			if entry.Owner == waiver.NoOwner {
				outcome.Ownerless++
			}
		}
	}
	for _, result := range outcome.Rescanned.Results {
		if i := slices.IndexFunc(result.Findings, func(f report.Finding) bool { return f.Severity != report.SeverityInfo }); i >= 0 {
			outcome.Unwaived = append(outcome.Unwaived, Failure{result.String(), result.Findings[i].Message})
		}
	}
	return outcome, nil
}

// write works out the new text, and returns the Waivers documents that the next run would read from it.
func (o *Outcome) write(updates []waiver.Updated, options Options) (documents []*manifest.Document, err error) {
	if o.files, err = editFiles(options.Given, updates); err != nil {
		return nil, err
	}
	fresh := &file{name: "the new waivers"}
	for _, update := range updates {
		switch {
		case update.From != nil:
		case options.InPlace:
			err = errors.Join(err, addInPlace(o.files, update))
		default:
			err = errors.Join(err, fresh.add(update.Waivers))
		}
	}
	if err != nil {
		return nil, err
	}
	var texts [][]byte
	for _, f := range append(slices.Clip(o.files), fresh) {
		text, err := f.edited()
		if err != nil {
			return nil, err
		}
		if len(text) > 0 && !slices.ContainsFunc(texts, func(other []byte) bool { return bytes.Equal(text, other) }) {
			texts, documents = append(texts, text), append(documents, waiversIn(f.name, text)...)
		}
	}
	if options.InPlace {
		return documents, nil
	}
	for _, text := range texts {
		o.YAML = slices.Concat(o.YAML, []byte(separatorAfter(o.YAML)), text)
	}
	if !slices.EqualFunc(waiversIn(fresh.name, o.YAML), documents, (*manifest.Document).Equal) {
		return nil, errors.New("the files with waivers can't be printed as one, as when one is a stream of JSON values; use --in-place")
	}
	return documents, nil
}

// ExitCode counts any failure that is left as a refusal, also one under a binding that only warns.
func (o *Outcome) ExitCode() int {
	if len(o.Unwaived) > 0 {
		return max(o.Rescanned.ExitCode(), report.ExitRejected)
	}
	return o.Rescanned.ExitCode()
}
