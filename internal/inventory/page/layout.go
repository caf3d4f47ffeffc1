package page

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"github.com/vapmirror/vapmirror/api/v1alpha1"
	"github.com/vapmirror/vapmirror/internal/inventory/pollerr"
)

// This file works out what spec.source.csv leaves unsaid. A file's shape alone can't settle that: a title over rows with
// semicolons is also a table of one column. So a row is taken for the header only if it has a column that the keys come from.

const (
	csvSeparators = ",;\t|"
	// mostTitleRows is how many rows with text may be passed over as a title.
	mostTitleRows = 10
	// searchedBytes bounds the time and memory that the search for a header takes.
	searchedBytes = 64 << 10
)

// separatorLine is how Excel is told a file's separator. A spreadsheet that saves such a line again may quote or pad it.
var separatorLine = regexp.MustCompile(`^(?i)"?sep=([,;\t|])"?[,;\t| ]*\n`)

// layout says how to read a table.
type layout struct {
	separator byte
	// skipped is the number of lines above the header.
	skipped int
	// recordAbove says that a skipped row touches the header and has all its cells, though only one is filled.
	// It may be a record, as when a sheet was sorted together with its header.
	recordAbove bool
}

// findLayout returns the one layout that fits the settings and gives a header with one of keyColumns. If there is none,
// found is false and the layout is that of the settings, with commas by default.
func findLayout(text string, settings v1alpha1.CSV, keyColumns []string) (_ layout, found bool, err error) {
	skipped, separators := int(settings.SkipRows), cmp.Or(settings.Separator, csvSeparators)
	text = skipLines(text, skipped)
	text = text[:min(len(text), searchedBytes)]
	if named := separatorLine.FindStringSubmatch(text); named != nil {
		if !strings.Contains(separators, named[1]) {
			return layout{}, false, pollerr.Errorf(pollerr.Malformed, "line %d names the separator %q, and spec.source.csv.separator is %q", skipped+1, named[1], separators)
		}
		text, skipped, separators = text[len(named[0]):], skipped+1, named[1]
	}
	search := headerSearch{text: text, skipped: skipped, allowsTitle: settings.SkipRows == 0, keyColumns: map[string]bool{}}
	for _, name := range keyColumns {
		search.keyColumns[columnName(name)] = true
	}

	// The plain reading comes first, so that no cell further down can change how such a file is read.
	plain := layout{separator: separators[0], skipped: skipped}
	if search.startsWithHeader(plain.separator) {
		return plain, true, nil
	}
	var fitting []layout
	for _, separator := range []byte(separators) {
		candidate, cells := search.find(separator)
		if cells > 1 || cells == 1 && separator == plain.separator { // A header of one cell would fit every separator.
			fitting = append(fitting, candidate)
		}
	}
	switch len(fitting) {
	case 0:
		return plain, false, nil
	case 1:
		return fitting[0], true, nil
	default:
		return layout{}, false, pollerr.Errorf(pollerr.Malformed, "the table is ambiguous: both %q and %q could separate its cells; set spec.source.csv.separator",
			string(fitting[0].separator), string(fitting[1].separator))
	}
}

// headerSearch looks for the header at the start of a text.
type headerSearch struct {
	text string
	// skipped is the number of lines above text.
	skipped     int
	allowsTitle bool
	// keyColumns has each as a columnName.
	keyColumns map[string]bool
}

func (s headerSearch) isHeader(cells []string) bool {
	return slices.ContainsFunc(cells, func(cell string) bool { return columnName(cell) != "" && s.keyColumns[columnName(cell)] })
}

// startsWithHeader reports whether the first row that has text is a header.
func (s headerSearch) startsWithHeader(separator byte) bool {
	reader := newCSVReader(strings.NewReader(s.text), separator)
	for {
		cells, err := readRow(reader)
		if err != nil || filled(cells) > 0 {
			return s.isHeader(cells)
		}
	}
}

// find returns the layout under one separator and how many cells its header has, which is 0 if it finds none.
// Only a title may stand above the header: rows with one filled cell, and comments that start with "# ".
func (s headerSearch) find(separator byte) (_ layout, headerCells int) {
	reader := newCSVReader(strings.NewReader(s.text), separator)
	// touching is the width of the widest title row since the last blank one.
	titles, comments, touching := 0, 0, 0
	for titles == 0 || s.allowsTitle && titles <= mostTitleRows {
		start := reader.InputOffset()
		cells, err := readRow(reader)
		if err != nil {
			break
		}
		if s.text[start] == '\n' || filled(cells) == 0 { // The reader passes over empty lines.
			touching = 0
		}
		switch {
		case filled(cells) == 0:
		case s.isHeader(cells) && filled(cells) == 1 && titles-comments > 1: // In a table of one column, they look just like records.
			return layout{}, 0
		case s.isHeader(cells):
			line, _ := reader.FieldPos(0)
			return layout{separator: separator, skipped: s.skipped + line - 1, recordAbove: touching >= filled(cells)}, len(cells)
		case strings.HasPrefix(cells[0], "# "):
			titles, comments = titles+1, comments+1
		case filled(cells) == 1:
			titles, touching = titles+1, max(touching, len(cells))
		default:
			return layout{}, 0
		}
	}
	return layout{}, 0
}

func skipLines(text string, count int) string {
	for range count {
		_, text, _ = strings.Cut(text, "\n")
	}
	return text
}
