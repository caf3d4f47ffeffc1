package report

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/vapmirror/vapmirror/internal/util/jsonerr"
)

// fields is a Report without its methods, so that decoding one doesn't call UnmarshalJSON again.
type fields Report

// stored is a report as JSON. Programs read the three lists that came before Coverage, so they stay.
type stored struct {
	fields
	Coverage     *Coverage `json:"coverage"`
	NotChecked   []Gap     `json:"notChecked,omitempty"`
	LeftOut      []Check   `json:"leftOut,omitempty"`
	SkippedFiles []string  `json:"skippedFiles,omitempty"`
	Summary      Summary   `json:"summary"`
}

// WriteJSON writes the whole report. Lists that a program loops over are never null.
func WriteJSON(w io.Writer, r *Report) error {
	coverage := r.Coverage()
	whole := stored{
		fields: fields(*r), Coverage: &coverage, Summary: r.Summary(),
		NotChecked: coverage.BeyondResults(), LeftOut: coverage.otherHalf(), SkippedFiles: coverage.skippedFiles(),
	}
	whole.Results = append([]Result{}, r.Results...)
	for i := range whole.Results {
		if whole.Results[i].Findings == nil {
			whole.Results[i].Findings = []Finding{}
		}
	}
	encoder := json.NewEncoder(w)
	encoder.SetIndent("", "  ")
	encoder.SetEscapeHTML(false)
	return encoder.Encode(whole)
}

// Read reads a report that WriteJSON wrote, in this release or an earlier one.
func Read(reader io.Reader) (*Report, error) {
	r, decoder := &Report{}, json.NewDecoder(transform.NewReader(reader, unicode.BOMOverride(unicode.UTF8.NewDecoder())))
	switch err := decoder.Decode(r); {
	case err != nil:
		return nil, fmt.Errorf("not a report from -o json: %w", err)
	case r.Command == "" || r.Results == nil:
		return nil, errors.New("not a report from -o json: it has no command or no results")
	case decoder.More():
		return nil, errors.New("not one report from -o json: more follows its end")
	}
	return r, nil
}

// UnmarshalJSON implements json.Unmarshaler.
func (r *Report) UnmarshalJSON(data []byte) error {
	var whole stored
	if err := jsonerr.Unmarshal(data, &whole); err != nil {
		return err
	}
	*r = Report(whole.fields)
	r.Objects = whole.Summary.Objects
	if r.predatesCoverage = whole.Coverage == nil; r.predatesCoverage {
		whole.Coverage = r.migrate(&whole)
	}
	for grade, gaps := range map[Grade][]Gap{NotChecked: whole.Coverage.BeyondResults(), LeftOut: whole.Coverage.LeftOut} {
		for _, gap := range gaps {
			gap.Grade = grade
			r.Record(gap)
		}
	}
	return nil
}

// migrate gathers the coverage of a report that has none from the places that held it.
func (r *Report) migrate(whole *stored) *Coverage {
	coverage := &Coverage{NotChecked: whole.NotChecked}
	for _, check := range whole.LeftOut {
		coverage.LeftOut = append(coverage.LeftOut, OtherHalf(check))
	}
	for _, file := range whole.SkippedFiles {
		coverage.LeftOut = append(coverage.LeftOut, Gap{About: AboutFile, What: file, Reason: "ignored, or not a manifest"})
	}
	if r.Part == nil {
		return coverage
	}
	for _, list := range r.Part.Lists {
		for _, name := range list.Names {
			coverage.LeftOut = append(coverage.LeftOut, Gap{About: AboutState, What: name, Reason: list.Text})
		}
	}
	if common := r.Part.CommonNotices; common >= 0 && common <= len(r.Notices) {
		r.Notices = r.Notices[:common]
	}
	return coverage
}
