package scan

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/vapmirror/vapmirror/internal/report"
	"github.com/vapmirror/vapmirror/internal/util/slice"
)

// describePart says in the report that it is a slice's, and adds what a Merger needs.
func (s *scanner) describePart() error {
	question := sha256.New()
	encoder, basis, options := json.NewEncoder(question), s.report.Basis, s.options
	fmt.Fprintln(question, basis.State, basis.KubernetesVersion, basis.Half, basis.WhatIf, options.Usage, options.OwnerLabel, options.Creators)
	fmt.Fprintln(question, options.Inputs)
	fmt.Fprintln(question, basis.ClusterUID)
	for _, p := range s.evaluator.Policies() {
		err := errors.Join(encoder.Encode(p.Definition.Name), encoder.Encode(p.Definition.Spec))
		for _, binding := range p.Bindings {
			err = errors.Join(err, encoder.Encode(binding.Name), encoder.Encode(binding.Spec))
		}
		if err != nil {
			return err
		}
	}
	s.report.Basis.Slice = options.Slice
	s.report.Part = &report.Part{
		Question: hex.EncodeToString(question.Sum(nil)), Objects: s.report.Objects, CommonNotices: len(s.report.Notices), Shares: s.report.Shares,
	}
	if s.without != nil {
		s.report.Part.SharesWithout, s.report.Part.Outage = s.without.report.Shares, options.WhatIf.Outage
	}
	if !options.Slice.IsWhole() {
		reason := fmt.Sprintf("this is shard %s; vapmirror merge joins the reports", options.Slice)
		s.report.Record(report.Gap{Grade: report.LeftOut, About: report.AboutSlice, What: "the other shards' namespaces", Reason: reason})
	}
	return nil
}

// Merger joins reports: slices into their scan, and the scans of different clusters into a fleet.
type Merger struct {
	// sliced has an item for each cluster that was scanned in slices.
	sliced []*sliceMerger
	fleet  report.Fleet
	// hasWhole says that at least one report was of a whole scan, and not of a slice.
	hasWhole bool
	// texts holds one copy of each message and name, since a large fleet's findings repeat the same few.
	texts map[string]string
}

// Add takes one report, or says why it doesn't belong with the others.
func (m *Merger) Add(r *report.Report) error {
	m.shareTexts(r)
	if r.Part == nil {
		m.hasWhole = true
		return m.fleet.Add(r)
	}
	for _, scan := range m.sliced {
		name, other := r.Basis.Cluster, scan.first.Basis.Cluster
		// Machines may know one cluster by different names, which its UID then gives away.
		if name == other || name == "" || other == "" || r.Basis.ClusterUID != "" && r.Basis.ClusterUID == scan.first.Basis.ClusterUID {
			return scan.add(r)
		}
	}
	m.sliced = append(m.sliced, &sliceMerger{})
	return m.sliced[len(m.sliced)-1].add(r)
}

func (m *Merger) shareTexts(r *report.Report) {
	if m.texts == nil {
		m.texts = map[string]string{}
	}
	for _, result := range r.Results {
		for i := range result.Findings {
			f := &result.Findings[i]
			for _, text := range []*string{&f.Policy, &f.Binding, &f.Message, &f.Hint, &f.Expression} {
				*text = cmp.Or(m.texts[*text], *text)
				m.texts[*text] = *text
			}
		}
	}
}

// Report returns the joined report.
func (m *Merger) Report() (*report.Report, error) {
	if len(m.sliced) == 1 && !m.hasWhole {
		return m.sliced[0].report(), nil
	}
	for _, scan := range m.sliced {
		if err := m.fleet.Add(scan.report()); err != nil {
			return nil, fmt.Errorf("a scan in %s: %w", report.Count(scan.first.Basis.Slice.Count, "shard"), err)
		}
	}
	return m.fleet.Report(), nil
}

// sliceMerger joins the reports of one scan's slices.
type sliceMerger struct {
	reports map[int]*report.Report
	first   *report.Report
}

func (m *sliceMerger) add(r *report.Report) error {
	own := r.Basis.Slice
	lacksShare := func(result report.Result) bool {
		return spansSlices(result) && !slices.ContainsFunc(r.Part.Shares, func(s report.Share) bool { return s.Top == result.Object && len(s.Findings) > 0 })
	}
	switch {
	case own.Count == 0 || r.Part.CommonNotices < 0 || r.Part.CommonNotices > len(r.Notices) || slices.ContainsFunc(r.Results, lacksShare):
		return errors.New("the report is damaged: its part doesn't fit the rest")
	case m.first == nil:
		m.first, m.reports = r, map[int]*report.Report{}
	case own.Count != m.first.Basis.Slice.Count:
		return fmt.Errorf("it is shard %s, and an earlier report is shard %s", own, m.first.Basis.Slice)
	case m.reports[own.Index] != nil:
		return fmt.Errorf("shard %s is given twice", own)
	case r.Part.Question != m.first.Part.Question:
		return errors.New("it was scanned with another cluster, other files or other options than an earlier report")
	}
	m.reports[own.Index] = r
	return nil
}

// report returns what one scan would have. A slice that wasn't added counts as not checked.
func (m *sliceMerger) report() *report.Report {
	merged := &report.Report{Command: m.first.Command, Basis: m.first.Basis, ObjectsByOwner: map[string]int{}}
	merged.Basis.Slice = slice.Slice{}
	var shares, sharesWithout []report.Share
	used, count := newUsage(nil, nil), m.first.Basis.Slice.Count
	latest := merged.Basis.Time
	for index := range count {
		r := m.reports[index]
		if r == nil {
			merged.Record(report.Gap{Grade: report.NotChecked, About: report.AboutSlice, What: "shard " + slice.Slice{Index: index, Count: count}.String(), Reason: "its report was not given"})
			continue
		}
		if r.Basis.Time.Before(merged.Basis.Time) {
			merged.Basis.Time = r.Basis.Time
		} else if r.Basis.Time.After(latest) {
			latest = r.Basis.Time
		}
		coverage := r.Coverage()
		merged.Record(coverage.BeyondResults()...)
		merged.Record(slices.DeleteFunc(coverage.LeftOut, func(gap report.Gap) bool { return gap.About == report.AboutSlice })...)
		merged.Objects, merged.OwnersUnknown = merged.Objects+r.Part.Objects, cmp.Or(merged.OwnersUnknown, r.OwnersUnknown)
		for owner, objects := range r.ObjectsByOwner {
			merged.ObjectsByOwner[owner] += objects
		}
		merged.Results = append(merged.Results, whole(r.Results)...)
		merged.Anyway, merged.Lifted = append(merged.Anyway, whole(r.Anyway)...), append(merged.Lifted, whole(r.Lifted)...)
		merged.Notices = appendNew(merged.Notices, r.Notices[:r.Part.CommonNotices])
		shares, sharesWithout = append(shares, r.Part.Shares...), append(sharesWithout, r.Part.SharesWithout...)
		used.add(r.Usage)
		merged.Clean = append(merged.Clean, r.Clean...)
	}
	uncounted := newUsage(nil, nil) // Each slice has counted its own.
	wide := &report.Report{Results: resultsOf(shares, uncounted)}
	if merged.Basis.WhatIf != "" {
		wide.Record(merged.Coverage().LeftOut...)
		wide.Contrast(resultsOf(sharesWithout, uncounted), m.first.Part.Outage)
	}
	merged.Results, merged.Anyway, merged.Lifted = append(merged.Results, wide.Results...), append(merged.Anyway, wide.Anyway...), append(merged.Lifted, wide.Lifted...)
	for i, result := range merged.Results {
		// These compare with the slice's baseline, not with this report's.
		merged.Results[i].RefusedBefore = false
		for j := range result.Findings {
			result.Findings[j].Baseline = ""
		}
	}
	sortResults(merged.Results)
	sortResults(merged.Anyway)
	sortResults(merged.Lifted)
	merged.Usage, merged.Clean = used.rows(), stillClean(merged)
	if apart := latest.Sub(merged.Basis.Time); apart > time.Hour {
		merged.Notices = append(merged.Notices, fmt.Sprintf("the shards were scanned up to %s apart; one of the reports may be left from an earlier run", apart))
	}
	return merged
}

// spansSlices is true of the result of a cluster-wide owner, of which a slice has only a part. One slice lints a policy whole.
func spansSlices(result report.Result) bool {
	return result.Namespace == "" && !slices.ContainsFunc(result.Findings, func(f report.Finding) bool { return f.Stage == report.StageLint })
}

func whole(results []report.Result) []report.Result { return slices.DeleteFunc(results, spansSlices) }

// resultsOf rolls shares up. The probes' findings go to used instead.
func resultsOf(shares []report.Share, used *usage) (results []report.Result) {
	for _, result := range rollUp(shares) {
		result = used.take(result)
		if len(result.Findings) > 0 {
			results = append(results, result.Concluded())
		}
	}
	return results
}

func appendNew[T comparable](list, more []T) []T {
	return append(list, slices.DeleteFunc(slices.Clone(more), func(item T) bool { return slices.Contains(list, item) })...)
}
