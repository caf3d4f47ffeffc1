package format

import (
	"cmp"
	"iter"
	"slices"
	"strconv"
	"strings"

	"github.com/vapmirror/vapmirror/internal/report"
)

// htmlData is what data.js reads.
type htmlData struct {
	Command string `json:"command"`
	// Noun, Verb and Scope are the words of the headline.
	Noun  string `json:"noun"`
	Verb  string `json:"verb"`
	Scope string `json:"scope"`
	// Cluster is the name of the report's only cluster.
	Cluster     string `json:"cluster"`
	Objects     int    `json:"objects"`
	LeftOut     int    `json:"leftOut"`
	Differences int    `json:"differences"`
	WhatIf      bool   `json:"whatIf"`
	// OwnersUnknown says that a finding without an owner may be anyone's.
	OwnersUnknown bool `json:"ownersUnknown"`
	// Baseline is what the run was compared with, in words, if anything.
	Baseline string `json:"baseline"`
	// Strings are the texts of all the tables, because a large report says the same few things many times.
	Strings  []string  `json:"strings"`
	Findings htmlTable `json:"findings"`
	// Results has a number for each row of Findings. The rows of one result have the same.
	Results []int32 `json:"results"`
	// Clean has the objects that were judged and have no finding.
	Clean htmlTable `json:"clean"`
	// Usage has a row for each user of each entry, and one for an entry that has none.
	Usage htmlTable `json:"usage"`
	// Covered has a row for each key that a wider entry decides.
	Covered    htmlTable     `json:"covered"`
	CSVColumns []string      `json:"csvColumns"`
	Remarks    []htmlRemark  `json:"remarks"`
	Clusters   []htmlCluster `json:"clusters"`

	texts numbering[string]
}

// htmlTable holds in each column an index into Strings for each row. A column that is the same in every row holds one.
type htmlTable struct {
	Rows    int                `json:"rows"`
	Columns map[string][]int32 `json:"columns"`
}

// htmlRemark holds a remark's cells by CSV column. The page adds these rows to a view that is saved as CSV.
type htmlRemark = map[string]string

type htmlCluster struct {
	Name    string `json:"name"`
	Scanned bool   `json:"scanned"`
	Objects int    `json:"objects"`
	Basis   string `json:"basis"`
}

// pageColumns are what the page shows of a row, beyond the csvColumns that it needs to save a view.
var pageColumns = []string{"grade", "already", "within", "field", "consequence", "objects", "waiver", "expression", "namespaces"}

func (f flatRow) appendPageCells(cells []string) []string {
	var already, waiver string
	if f.result.WasRefused() && !f.isAside() {
		already = "yes"
	}
	if f.Waiver != nil {
		waiver = f.Waiver.Terms(pageTime(f.Waiver.Until))
	}
	return append(cells, f.grade(), already, within(f.result), cmp.Or(f.Path, f.Field), f.consequence(), countKinds(f.Objects), waiver, oneLine(f.Expression), strings.Join(f.Namespaces, " "))
}

func within(result *report.Result) string {
	return inUnit(*result) + inCluster(result.Name, result.Cluster)
}

// oneLine joins an expression's lines with spaces, since Printable would show each line break as an escape.
func oneLine(expression string) string {
	var lines []string
	for line := range strings.Lines(expression) {
		lines = append(lines, strings.TrimSpace(line))
	}
	return strings.Join(lines, " ")
}

// grade is a key of GRADES in data.js. It describes the finding, whatever the verdict on its object.
func (f flatRow) grade() string {
	switch {
	case f.isAside():
		return string(f.Baseline)
	case f.Severity == report.SeverityError:
		return "unchecked"
	case f.Waiver != nil:
		return "waived"
	case f.Severity == report.SeverityDeny && f.Lint == loosenedCheck:
		return "loosened"
	case f.Severity == report.SeverityDeny && f.basis.WhatIf != "" && f.result.WasRefused():
		return "further"
	case f.Severity == report.SeverityDeny:
		return "refused"
	case f.Severity == report.SeverityWarn:
		return "warning"
	case f.Severity == report.SeverityAudit:
		return "audit"
	case f.result.Verdict == report.Skip:
		return "skipped"
	default:
		return "info"
	}
}

func pageData(r *report.Report) *htmlData {
	data := &htmlData{
		Command: r.Command, Scope: pageScope(r.Basis), Cluster: report.Printable(r.Basis.Cluster), Objects: r.Objects, WhatIf: r.Basis.WhatIf != "",
		LeftOut: len(acrossClusters(r.Coverage().LeftOut, 0)), CSVColumns: csvColumns, OwnersUnknown: r.OwnersUnknown != "",
		Strings: []string{}, Clusters: []htmlCluster{}, texts: numbering[string]{},
	}
	data.Noun, data.Verb = headlineWords(r)
	if r.Compared || baselineCounts(r) != "" {
		data.Baseline = againstBase(r, "baseline")
	}
	if r.Comparison != nil {
		data.Differences = len(r.Comparison.Differences)
	}
	data.addFindings(append(openRows(r), asideRows(r)...))
	data.Clean, data.Usage = data.table(cleanColumns, cleanCells(r)), data.table(usageColumns, usageCells(r))
	data.Covered = data.table([]string{"entry", "key"}, coveredCells(r))
	for _, row := range remarkRows(r) {
		remark := htmlRemark{}
		for i, cell := range row.appendCells(nil) {
			if cell != "" {
				remark[csvColumns[i]] = report.Printable(cell)
			}
		}
		data.Remarks = append(data.Remarks, remark)
	}
	for _, c := range r.Clusters {
		cluster := htmlCluster{Name: report.Printable(c.Basis.Cluster), Scanned: c.Scanned(), Objects: c.Objects}
		if c.Scanned() {
			cluster.Basis = report.Printable(versionAndAge(c.Basis) + " · " + cmp.Or(pageTime(c.Basis.Time), "time unknown"))
		}
		data.Clusters = append(data.Clusters, cluster)
	}
	return data
}

func (d *htmlData) addFindings(rows []flatRow) {
	d.Results = make([]int32, len(rows))
	results := numbering[*report.Result]{}
	for i, row := range rows {
		d.Results[i] = results.of(row.result)
	}
	d.Findings = d.table(slices.Concat(csvColumns, pageColumns), func(yield func([]string) bool) {
		var cells []string
		for _, row := range rows {
			cells = row.appendPageCells(row.appendCells(cells[:0]))
			if !yield(cells) {
				return
			}
		}
	})
}

// table adds the rows' texts to Strings, and returns their indexes.
func (d *htmlData) table(names []string, rows iter.Seq[[]string]) htmlTable {
	table, columns := htmlTable{Columns: map[string][]int32{}}, make([][]int32, len(names))
	for cells := range rows {
		for x, text := range cells {
			index := d.texts.of(text)
			if len(d.texts) > len(d.Strings) { // The text is new.
				d.Strings = append(d.Strings, report.Printable(text))
			}
			if len(columns[x]) == 1 {
				if columns[x][0] == index {
					continue
				}
				columns[x] = slices.Repeat(columns[x], table.Rows)
			}
			columns[x] = append(columns[x], index)
		}
		table.Rows++
	}
	for x, name := range names {
		table.Columns[name] = append([]int32{}, columns[x]...)
	}
	return table
}

// numbering counts distinct values from 0, in the order in which they are first seen.
type numbering[T comparable] map[T]int32

func (n numbering[T]) of(value T) int32 {
	number, known := n[value]
	if !known {
		number = int32(len(n)) //nolint:gosec // Memory runs out long before.
		n[value] = number
	}
	return number
}

var cleanColumns = []string{"apiVersion", "kind", "namespace", "name", "owner", "cluster", "within", "file", "line", "unit"}

// cleanCells gives the clean workloads of a scan, and the objects that another command admits without a finding.
func cleanCells(r *report.Report) iter.Seq[[]string] {
	return func(yield func([]string) bool) {
		for _, group := range r.Clean {
			apiVersion, cluster, within := group.Group+"/", cmp.Or(group.Cluster, r.Basis.Cluster), inCluster("", group.Cluster)
			for _, name := range group.Names {
				if !yield([]string{apiVersion, group.Kind, group.Namespace, name, group.Owner, cluster, within, "", "", ""}) {
					return
				}
			}
		}
		for i := range r.Results {
			result, line := &r.Results[i], ""
			if result.Verdict != report.Admit || len(result.Findings) > 0 || result.Kind == "" || result.PartlyJudged {
				continue
			}
			if result.Line > 0 {
				line = strconv.Itoa(result.Line)
			}
			if !yield([]string{result.APIVersion, result.Kind, result.Namespace, objectName(result), result.Owner, r.Basis.Cluster, within(result), result.File, line, result.Unit}) {
				return
			}
		}
	}
}

var usageColumns = []string{"cluster", "mirror", "key", "state", "apiVersion", "kind", "namespace", "name"}

func usageCells(r *report.Report) iter.Seq[[]string] {
	return func(yield func([]string) bool) {
		for _, use := range r.Usage {
			state, users := "Not listed", use.Users
			if use.Listed {
				state = "Listed"
			}
			if use.Kept {
				state += ", kept"
			}
			if len(users) == 0 {
				users = []report.Object{{}}
			}
			for _, user := range users {
				if !yield([]string{cmp.Or(use.Cluster, r.Basis.Cluster), use.Mirror, use.Key, state, user.APIVersion, user.Kind, user.Namespace, user.Name}) {
					return
				}
			}
		}
	}
}

func coveredCells(r *report.Report) iter.Seq[[]string] {
	return func(yield func([]string) bool) {
		for _, use := range r.Usage {
			for _, key := range use.Covers {
				if !yield([]string{use.Key, key}) {
					return
				}
			}
		}
	}
}
