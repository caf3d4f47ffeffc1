package config

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/fluxcd/pkg/sourceignore/gitignore"
	"go.yaml.in/yaml/v3"

	"github.com/vapmirror/vapmirror/internal/input/manifest"
	"github.com/vapmirror/vapmirror/internal/report"
)

// leftOut is an entry of leave-out.
type leftOut struct {
	patterns []gitignore.Pattern
	units    []*regexp.Regexp
	// written holds the entry's paths and units as the file has them.
	written []string
	reason  string
}

func (c *Config) readLeaveOut(list *yaml.Node) error {
	if list.Kind != yaml.SequenceNode {
		return c.errorf(list, "%s takes a list, with entries such as \"- {path: old/, reason: no longer deployed}\"", leaveOutKey)
	}
	var faults []error
	for _, node := range list.Content {
		faults = append(faults, c.readLeftOut(followAlias(node)))
	}
	return errors.Join(faults...)
}

func (c *Config) readLeftOut(node *yaml.Node) error {
	if node.Kind == yaml.ScalarNode {
		return c.errorf(node, "%q needs a reason; write \"- {path: ..., reason: ...}\"", node.Value)
	}
	var entry leftOut
	err := c.eachKey(node, []string{"path", "unit", "reason"}, func(key, value *yaml.Node) error {
		return c.eachText(key, value, func(text string) error {
			if key.Value == "reason" {
				entry.reason = strings.Join(strings.Fields(entry.reason+" "+text), " ")
				return nil
			}
			entry.written = append(entry.written, key.Value+" "+text)
			if key.Value == "unit" {
				entry.units = append(entry.units, regexp.MustCompile("^"+strings.ReplaceAll(regexp.QuoteMeta(text), `\*`, ".*")+"$"))
				return nil
			}
			pattern, err := parsePattern(text)
			entry.patterns = append(entry.patterns, pattern)
			return err
		})
	})
	switch {
	case err != nil:
		return err
	case len(entry.written) == 0:
		return c.errorf(node, "this entry names no path; add \"path: ...\" or \"unit: ...\"")
	case entry.reason == "":
		return c.errorf(node, "a path or a unit that is left out needs a reason; add \"reason: ...\"")
	}
	c.leaveOut = append(c.leaveOut, entry)
	return nil
}

// parsePattern refuses the patterns that Git would accept and never match.
func parsePattern(text string) (gitignore.Pattern, error) {
	if _, err := path.Match(text, ""); err != nil {
		return nil, fmt.Errorf("%s: %w; put \\ before a [ that is part of a name", text, err)
	}
	if parts := strings.Split(strings.TrimPrefix(text, "!"), "/"); slices.Contains(parts, ".") || slices.Contains(parts, "..") {
		return nil, fmt.Errorf("%s: a pattern can't hold . or ..; as in .gitignore, a leading / stands for this file's folder", text)
	}
	return gitignore.ParsePattern(text, nil), nil
}

// LeavesOut reports whether a file or a folder of the input is to be ignored.
func (c *Config) LeavesOut(path string) bool { return c.whyLeftOut(path) != "" }

// whyLeftOut returns "" for a path that is to be checked. As in .gitignore, the last pattern that matches decides.
func (c *Config) whyLeftOut(path string) (reason string) {
	// pre-commit passes each changed file as an argument, this one included, and an argument that holds no manifest
	// would be an error. Inside a folder the file needs no such care, since it is skipped there anyway.
	isConfig := filepath.Base(path) == fileName || c.file != "" && c.absolute(path) == c.absolute(c.file)
	if isConfig && slices.ContainsFunc(c.arguments, func(named string) bool { return c.absolute(named) == c.absolute(path) }) {
		return "it is vapmirror's configuration"
	}
	if len(c.leaveOut) == 0 {
		return ""
	}
	parts, inside := partsBelow(c.folder, c.absolute(path))
	if !inside { // The way to the repository may lead through a link, as /tmp does on macOS.
		resolved, _ := filepath.EvalSymlinks(c.absolute(path))
		parts, inside = partsBelow(c.folder, resolved)
	}
	if !inside || parts[0] == "." { // As in Git, no pattern matches the folder of the file itself.
		return ""
	}
	info, err := os.Stat(path)
	for _, entry := range c.leaveOut {
		for _, pattern := range entry.patterns {
			if match := pattern.Match(parts, err == nil && info.IsDir()); match == gitignore.Exclude {
				reason = entry.reason + " (" + filepath.Base(c.file) + ")"
			} else if match == gitignore.Include {
				reason = ""
			}
		}
	}
	return reason
}

// whyUnitLeftOut returns "" for a unit that no entry names.
func (c *Config) whyUnitLeftOut(name string) string {
	for _, entry := range c.leaveOut {
		if slices.ContainsFunc(entry.units, func(unit *regexp.Regexp) bool { return unit.MatchString(name) }) {
			return entry.reason + " (" + filepath.Base(c.file) + ")"
		}
	}
	return ""
}

// LeftOut returns the paths and the units of leave-out, as they are written. A pattern that takes files back is none.
func (c *Config) LeftOut() (written []string) {
	for _, entry := range c.leaveOut {
		written = append(written, entry.written...)
	}
	return slices.DeleteFunc(written, func(text string) bool { return strings.HasPrefix(text, "path !") })
}

// Explain says in the report that the file was used, and gives what it left out its reason. A unit is left out only as
// far as it wasn't checked, so no entry hides a rejection.
func (c *Config) Explain(r *report.Report) {
	if c.file != "" {
		r.Notices = append(r.Notices, "the settings in "+filepath.ToSlash(c.file)+" were used")
	}
	r.Revise(func(gap report.Gap) report.Gap {
		if gap.Reason == string(manifest.SkipIgnored) {
			gap.Reason = cmp.Or(c.whyLeftOut(gap.What), gap.Reason)
		}
		if reason := c.whyUnitLeftOut(gap.What); reason != "" && gap.About == report.AboutUnit && gap.Grade == report.NotChecked {
			gap.Grade, gap.Reason = report.LeftOut, reason
		}
		return gap
	})
}
