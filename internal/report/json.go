package report

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/vapmirror/vapmirror/internal/util/jsonerr"
)

// fields is a Report without its methods, so that decoding one doesn't call UnmarshalJSON again.
type fields Report

// stored is a report as JSON.
type stored struct {
	fields
	Coverage *Coverage `json:"coverage"`
	Summary  Summary   `json:"summary"`
}

// WriteJSON writes the whole report. Lists that a program loops over are never null.
func WriteJSON(w io.Writer, r *Report) error {
	coverage := r.Coverage()
	whole := stored{fields: fields(*r), Coverage: &coverage, Summary: r.Summary()}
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

// ReadFile is Read for a file. Its errors start with the path.
func ReadFile(path string) (*Report, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, errors.Unwrap(err))
	}
	defer file.Close()
	r, err := Read(file)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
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
	r.migrateImpacts()
	if whole.Coverage == nil {
		return r.migrate(data)
	}
	r.recordStored(*whole.Coverage)
	return nil
}

// recordStored gives each gap the grade of its list, which is all that JSON says of it. The gaps of undecided
// results are skipped, since Coverage derives them from the results again.
func (r *Report) recordStored(coverage Coverage) {
	for grade, gaps := range map[Grade][]Gap{NotChecked: coverage.BeyondResults(), LeftOut: coverage.LeftOut} {
		for _, gap := range gaps {
			gap.Grade = grade
			r.Record(gap)
		}
	}
}
