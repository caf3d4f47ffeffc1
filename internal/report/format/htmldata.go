package format

import (
	"cmp"
	"slices"
	"strings"

	"github.com/vapmirror/vapmirror/internal/report"
)

// htmlData is what data.js reads.
type htmlData struct {
	Command string `json:"command"`
	// Noun, Verb and Scope are the words of the headline.
	Noun     string `json:"noun"`
	Verb     string `json:"verb"`
	Scope    string `json:"scope"`
	Objects  int    `json:"objects"`
	LeftOut  int    `json:"leftOut"`
	Compared bool   `json:"compared"`
	// Columns hold an index into Strings for each row, because a large report says the same few things many
	// times. A column that is the same in every row holds one index.
	Strings []string           `json:"strings"`
	Columns map[string][]int32 `json:"columns"`
	// Results has a number for each row. The rows of one result have the same.
	Results    []int32       `json:"results"`
	CSVColumns []string      `json:"csvColumns"`
	Remarks    []htmlRemark  `json:"remarks"`
	Clusters   []htmlCluster `json:"clusters"`
	Usage      []htmlUsage   `json:"usage"`
}

// htmlRemark holds a remark's cells by CSV column. The page adds these rows to a view that is saved as CSV.
type htmlRemark = map[string]string

type htmlCluster struct {
	Name    string `json:"name"`
	Scanned bool   `json:"scanned"`
	Objects int    `json:"objects"`
	Basis   string `json:"basis"`
}

type htmlUsage struct {
	Cluster string   `json:"cluster"`
	Mirror  string   `json:"mirror"`
	Key     string   `json:"key"`
	State   string   `json:"state"`
	Users   []string `json:"users"`
}

// pageColumns are what the page shows of a row, beyond the csvColumns that it needs to save a view.
var pageColumns = []string{"grade", "within", "field", "consequence", "objects", "waiver", "expression"}

func (f flatRow) appendPageCells(cells []string) []string {
	waiver := ""
	if f.Waiver != nil {
		waiver = f.Waiver.String()
	}
	within := inUnit(*f.result) + inCluster(f.result.Name, f.result.Cluster)
	return append(cells, f.grade(), within, cmp.Or(f.Path, f.Field), f.consequence(), countKinds(f.Objects), waiver, oneLine(f.Expression))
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
	case f.Baseline == noveltyFixed:
		return "fixed"
	case f.isAside():
		return string(f.Baseline)
	case f.Severity == report.SeverityError:
		return "unchecked"
	case f.Waiver != nil:
		return "waived"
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
		Command: r.Command, Scope: pageScope(r.Basis), Objects: r.Objects, Compared: r.Compared || baselineCounts(r) != "",
		LeftOut: len(acrossClusters(r.Coverage().LeftOut, 0)), CSVColumns: csvColumns,
		Strings: []string{}, Columns: map[string][]int32{}, Clusters: []htmlCluster{}, Usage: pageUsage(r),
	}
	data.Noun, data.Verb = headlineWords(r)
	data.addRows(append(openRows(r), asideRows(r)...))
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

func (d *htmlData) addRows(rows []flatRow) {
	names := slices.Concat(csvColumns, pageColumns)
	columns := make([][]int32, len(names))
	for i := range columns {
		columns[i] = make([]int32, len(rows))
	}
	d.Results = make([]int32, len(rows))
	texts, results := numbering[string]{}, numbering[*report.Result]{}
	var cells []string
	for y, row := range rows {
		d.Results[y] = results.of(row.result)
		cells = row.appendPageCells(row.appendCells(cells[:0]))
		for x, text := range cells {
			columns[x][y] = texts.of(text)
			if len(texts) > len(d.Strings) { // The text is new.
				d.Strings = append(d.Strings, report.Printable(text))
			}
		}
	}
	for x, column := range columns {
		if len(column) > 0 && slices.Min(column) == slices.Max(column) {
			column = []int32{column[0]}
		}
		d.Columns[names[x]] = column
	}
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

func pageUsage(r *report.Report) []htmlUsage {
	usage := []htmlUsage{}
	for _, use := range r.Usage {
		entry := htmlUsage{
			Cluster: report.Printable(use.Cluster), Mirror: report.Printable(use.Mirror), Key: report.Printable(use.Key),
			State: "Not listed", Users: []string{},
		}
		if use.Listed {
			entry.State = "Listed"
		}
		if use.Kept {
			entry.State += ", kept"
		}
		for _, user := range use.Users {
			entry.Users = append(entry.Users, report.Printable(user.String()))
		}
		usage = append(usage, entry)
	}
	return usage
}
