package page

import (
	"bufio"
	"encoding/csv"
	"maps"
	"slices"
	"strings"

	"github.com/vapmirror/vapmirror/internal/inventory/memory"
)

// table reads single rows from the text of a CSV page.
type table struct {
	text      string
	separator byte
	input     *bufio.Reader
	meter     *memory.Meter
	// columns gives the place of each columnName, and names has them sorted.
	columns map[string]int
	names   []string
	// cells are those of the row that was read last, which starts at cellsAt.
	cells   []string
	cellsAt offset
}

func (t *table) readerAt(start offset) *csv.Reader {
	t.input.Reset(strings.NewReader(t.text[start:]))
	return newCSVReader(t.input, t.separator)
}

// widestRow returns the most cells that any row has.
func (t *table) widestRow() int64 {
	var widest, cells int64 = 1, 1
	quoted := false
	for i := range len(t.text) {
		switch char := t.text[i]; {
		case char == '"':
			quoted = !quoted
		case quoted:
		case char == t.separator:
			cells++
			widest = max(widest, cells)
		case char == '\n':
			cells = 1
		}
	}
	return widest
}

func (t *table) setColumns(columns []string) {
	t.columns = map[string]int{}
	for i, column := range columns {
		if column != "" {
			t.columns[column] = i
		}
	}
	t.names = slices.Sorted(maps.Keys(t.columns))
}

// row is a lazyMap from the columnName of each column to its cell.
type row struct {
	table *table
	start offset
}

func (r row) meter() *memory.Meter { return r.table.meter }
func (r row) size() int            { return len(r.table.names) }
func (r row) name(i int) string    { return r.table.names[i] }

// find finds a column however the expression spells it. Otherwise has(item.Retired) would be false of every row.
func (r row) find(name string) (any, bool) {
	t := r.table
	column, found := t.columns[columnName(name)]
	if !found {
		return nil, false
	}
	if t.cells == nil || t.cellsAt != r.start {
		t.cells, _ = t.readerAt(r.start).Read() // readTable has checked the row.
		t.cellsAt = r.start
	}
	return trim(t.cells[column]), true
}
