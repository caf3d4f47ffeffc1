package report

import "github.com/vapmirror/vapmirror/internal/util/jsonerr"

// beforeCoverage holds the fields in which a stored report that has no "coverage" says what it didn't judge.
type beforeCoverage struct {
	NotChecked   []Gap    `json:"notChecked"`
	LeftOut      []Check  `json:"leftOut"`
	SkippedFiles []string `json:"skippedFiles"`
	Part         struct {
		// Lists name, for each reason, what a slice left out.
		Lists []struct {
			Text  string   `json:"text"`
			Names []string `json:"names"`
		} `json:"lists"`
	} `json:"part"`
}

// migrate gathers the coverage of such a report from its JSON.
func (r *Report) migrate(data []byte) error {
	var old beforeCoverage
	if err := jsonerr.Unmarshal(data, &old); err != nil {
		return err
	}
	coverage := Coverage{NotChecked: old.NotChecked}
	for _, check := range old.LeftOut {
		coverage.LeftOut = append(coverage.LeftOut, OtherHalf(check))
	}
	for _, file := range old.SkippedFiles {
		coverage.LeftOut = append(coverage.LeftOut, Gap{About: AboutFile, What: file, Reason: "ignored, or not a manifest"})
	}
	for _, list := range old.Part.Lists {
		for _, name := range list.Names {
			coverage.LeftOut = append(coverage.LeftOut, Gap{About: AboutState, What: name, Reason: list.Text})
		}
	}
	r.predatesCoverage = true
	r.recordStored(coverage)
	// The notices of the slice itself repeat its lists in words.
	if r.Part != nil && r.Part.CommonNotices >= 0 && r.Part.CommonNotices <= len(r.Notices) {
		r.Notices = r.Notices[:r.Part.CommonNotices]
	}
	return nil
}

// migrateImpacts gives the findings their impacts, in a stored report that has only those of its results.
func (r *Report) migrateImpacts() {
	for _, result := range r.Results {
		for i, finding := range result.Findings {
			if result.Impact != "" && finding.Impact == "" {
				result.Findings[i].Impact = result.impactOf(finding)
			}
		}
	}
}
