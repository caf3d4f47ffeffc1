package page

import (
	"bufio"
	"cmp"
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

func parseCSV(text string, layout v1alpha1.CSV, meter *memory.Meter) (*lazyList, error) {
	for range layout.SkipRows {
		_, text, _ = strings.Cut(text, "\n")
	}
	skipped := int(layout.SkipRows)
	table := &table{text: text, separator: cmp.Or(layout.Separator, ",")[0], input: bufio.NewReader(nil), meter: meter}
	const cellBytes = 64 // What package csv takes for each cell of a row, even an empty one.
	if err := meter.Require(cellBytes * table.widestRow()); err != nil {
		return nil, err
	}
	reader := table.readerAt(0)

	var columns []string
	rows := make([]offset, 0, mostLines(text))
	for {
		start := toOffset(int(reader.InputOffset()))
		cells, err := reader.Read()
		if syntax, ok := errors.AsType[*csv.ParseError](err); ok {
			return nil, pollerr.Errorf(pollerr.Malformed, "the reply is not CSV: line %d: %w; %s", skipped+syntax.Line, syntax.Err, CSVLayoutHint)
		} else if errors.Is(err, io.EOF) {
			break
		}
		for i, cell := range cells {
			cells[i] = trim(cell)
		}
		switch {
		case filled(cells) == 0:
		case columns == nil:
			columns, err = readHeader(cells, reader.Comma)
		case filled(columns) > 1 && slices.EqualFunc(cells, columns, func(cell, column string) bool { return columnName(cell) == column }):
			// Files that were joined repeat their header.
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
	table.setColumns(columns)
	return &lazyList{offsets: rows, meter: meter, at: func(start offset) any { return row{table, start} }}, nil
}

func readHeader(cells []string, separator rune) ([]string, error) {
	if strings.HasPrefix(strings.ToLower(cells[0]), "sep=") {
		return nil, errors.New("the line names a separator and is no header; set spec.source.csv.skipRows to pass it, and spec.source.csv.separator")
	}
	if filled(cells) == 1 {
		for _, other := range ";\t|," {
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
