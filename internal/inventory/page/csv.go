package page

import (
	"bufio"
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"unicode"

	"github.com/vapmirror/vapmirror/api/v1alpha1"
	"github.com/vapmirror/vapmirror/internal/inventory/memory"
	"github.com/vapmirror/vapmirror/internal/inventory/pollerr"
)

// CSVLayoutHint is the advice for a table whose columns are not the expected ones.
const CSVLayoutHint = "if a title stands above the header, set spec.source.csv.skipRows; if cells have another separator, set spec.source.csv.separator"

// columnName makes " Node Class", "node-class" and "NODE_CLASS" one name, which CEL can write after a dot.
func columnName(name string) string {
	return strings.Join(strings.FieldsFunc(strings.ToLower(name), func(r rune) bool { return unicode.IsSpace(r) || r == '_' || r == '-' }), "_")
}

func parseCSV(text string, settings v1alpha1.CSV, keyColumns []string, meter *memory.Meter) (*lazyList, error) {
	layout, found, err := findLayout(text, settings, keyColumns)
	if err != nil {
		return nil, err
	}
	rows, err := readTable(skipLines(text, layout.skipped), layout, meter)
	if err != nil && !found && pollerr.ReasonOf(err) == pollerr.Malformed {
		return nil, fmt.Errorf("found no header with a column that spec.select.key names, and %w", err)
	}
	return rows, err
}

// readTable checks every row of a text that starts with its header.
func readTable(text string, layout layout, meter *memory.Meter) (*lazyList, error) {
	skipped := layout.skipped
	table := &table{text: text, separator: layout.separator, input: bufio.NewReader(nil), meter: meter}
	const cellBytes = 64 // What package csv takes for each cell of a row, even an empty one.
	if err := meter.Require(cellBytes * table.widestRow()); err != nil {
		return nil, err
	}
	reader := table.readerAt(0)

	var columns []string
	rows := make([]offset, 0, mostLines(text))
	for {
		start := toOffset(int(reader.InputOffset()))
		cells, err := readRow(reader)
		if syntax, ok := errors.AsType[*csv.ParseError](err); ok {
			return nil, pollerr.Errorf(pollerr.Malformed, "the reply is not CSV: line %d: %w; %s", skipped+syntax.Line, syntax.Err, CSVLayoutHint)
		} else if errors.Is(err, io.EOF) {
			break
		}
		switch {
		case filled(cells) == 0:
		case columns == nil:
			columns, err = readHeader(cells, reader.Comma)
		case filled(columns) > 1 && slices.EqualFunc(cells, columns, func(cell, column string) bool { return columnName(cell) == column }):
			// Files that were joined repeat their header.
		case layout.recordAbove && filled(cells) == 1:
			err = fmt.Errorf("this record has one filled cell, so %w", mayBeRecord(skipped))
		case len(rows) == 0 && filled(columns) == 1 && namesColumn(cells[0], columns[0]):
			err = errors.New("this could be the header, below a title that is also a column's name; if so, set spec.source.csv.skipRows")
		default:
			rows = append(rows, start)
			err = checkRow(columns, cells)
		}
		if err != nil {
			line, _ := reader.FieldPos(0)
			return nil, pollerr.Errorf(pollerr.Malformed, "line %d: %w", skipped+line, err)
		}
	}
	if columns == nil {
		return nil, pollerr.Errorf(pollerr.Malformed, "the reply has no header row; check spec.source.csv.skipRows")
	}
	if layout.recordAbove && len(rows) == 0 {
		return nil, pollerr.Errorf(pollerr.Malformed, "no record follows the header, so %w", mayBeRecord(skipped))
	}
	table.setColumns(columns)
	return &lazyList{offsets: rows, meter: meter, at: func(start offset) any { return row{table, start} }}, nil
}

func mayBeRecord(line int) error {
	return fmt.Errorf("line %[1]d, above the header, could be a record too; if it is a title, put an empty row below it or set spec.source.csv.skipRows to %[1]d", line)
}

// namesColumn reports whether a cell would be a header with that column under another separator.
func namesColumn(cell, column string) bool {
	parts := strings.FieldsFunc(cell, func(r rune) bool { return strings.ContainsRune(csvSeparators, r) })
	return len(parts) > 1 && slices.ContainsFunc(parts, func(part string) bool { return columnName(trim(part)) == column })
}

func newCSVReader(text io.Reader, separator byte) *csv.Reader {
	reader := csv.NewReader(text)
	reader.Comma = rune(separator)
	reader.FieldsPerRecord = -1
	reader.TrimLeadingSpace = separator != '\t' // It would swallow empty cells.
	return reader
}

func readRow(reader *csv.Reader) ([]string, error) {
	cells, err := reader.Read()
	if err != nil {
		return nil, err
	}
	for i, cell := range cells {
		cells[i] = trim(cell)
	}
	return cells, nil
}

func readHeader(cells []string, separator rune) ([]string, error) {
	if strings.HasPrefix(strings.ToLower(cells[0]), "sep=") {
		return nil, errors.New("a sep= line must come first, and name a comma, a semicolon, a vertical bar or a tab")
	}
	if filled(cells) == 1 {
		for _, other := range csvSeparators {
			if other != separator && strings.ContainsRune(cells[0], other) {
				return nil, fmt.Errorf("the header is one cell that holds %[1]q; set spec.source.csv.separator to %[1]q or, if this is a title, spec.source.csv.skipRows", string(other))
			}
		}
	}
	columns := make([]string, len(cells))
	seen := map[string]int{}
	for i, cell := range cells {
		columns[i] = columnName(cell)
		if earlier, repeated := seen[columns[i]]; repeated && columns[i] != "" {
			return nil, fmt.Errorf("columns %d and %d have the same name; rename one or, if this is a title, set spec.source.csv.skipRows", earlier+1, i+1)
		}
		seen[columns[i]] = i
	}
	return columns, nil
}

func checkRow(columns, cells []string) error {
	shared := min(len(columns), len(cells))
	// A spreadsheet pads a title with empty cells, so it looks like a header that names one column.
	underTitle := filled(columns) == 1 && filled(cells) > 1
	if underTitle || filled(columns[shared:]) > 0 || filled(cells[shared:]) > 0 {
		return fmt.Errorf("the row has %d cells and the header names %d; %s", len(cells), filled(columns), CSVLayoutHint)
	}
	return nil
}

// filled counts the cells that aren't empty.
func filled(cells []string) int {
	count := 0
	for _, cell := range cells {
		if cell != "" {
			count++
		}
	}
	return count
}
