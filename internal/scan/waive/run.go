package waive

import (
	"bytes"
	"context"
	"slices"
	"time"

	"github.com/vapmirror/vapmirror/internal/input/manifest"
	"github.com/vapmirror/vapmirror/internal/preflight"
	"github.com/vapmirror/vapmirror/internal/report"
	"github.com/vapmirror/vapmirror/internal/rule/waiver"
	"github.com/vapmirror/vapmirror/internal/util/yamlout"
)

// Options say which waivers to write, and how to try them out.
type Options struct {
	// Until is when the new waivers end.
	Until time.Time
	// Creators maps a custom kind, as Kind.group, to the username with which its operator creates Pods and other objects.
	Creators map[string]string
	// Rescan repeats the scan, with these waivers in place of those that it was given.
	Rescan func(ctx context.Context, waivers []*manifest.Document) (*report.Report, error)
}

// Outcome is the waivers that a scan calls for, and what they leave.
type Outcome struct {
	// YAML holds the Waivers files.
	YAML []byte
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
	files, err := updatedFiles(ctx, evaluator, scanned, options.Until, options.Creators)
	if err != nil {
		return nil, err
	}
	var text bytes.Buffer
	if err := yamlout.Write(&text, files); err != nil {
		return nil, err
	}
	outcome := &Outcome{YAML: text.Bytes()}
	if outcome.Rescanned, err = options.Rescan(ctx, manifest.Parse("the new waivers", outcome.YAML)); err != nil {
		return nil, err
	}
	for _, file := range files {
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

// ExitCode counts any failure that is left as a refusal, also one under a binding that only warns.
func (o *Outcome) ExitCode() int {
	if len(o.Unwaived) > 0 {
		return max(o.Rescanned.ExitCode(), report.ExitRejected)
	}
	return o.Rescanned.ExitCode()
}
