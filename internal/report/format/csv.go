package format

import (
	"encoding/csv"
	"io"
	"regexp"
	"slices"
	"strconv"
	"time"

	"github.com/vapmirror/vapmirror/internal/report"
)

// A cell can also start after a semicolon, where that is the spreadsheet's separator.
var csvFormula = regexp.MustCompile(`(^|;)([\p{Zs}"]*[-=+@＝＋－＠])`)

// csvColumns only ever grows at its end, since readers may count columns.
var csvColumns = []string{
	"verdict", "severity", "impact", "baseline", "apiVersion", "kind", "namespace", "name", "owner",
	"file", "line", "check", "binding", "path", "message", "hint", "id", "whatIf", "unit",
	"cluster", "waivedUntil", "waiverOwner", "targetNamespace", "key", "waiverReason",
}

// WriteCSV writes a row for each gap, each finding, each that is set apart or fixed, and each remark.
func WriteCSV(w io.Writer, r *report.Report) error {
	out := csv.NewWriter(w)
	if err := out.Write(csvColumns); err != nil {
		return err
	}
	var cells []string
	for _, row := range slices.Concat(openRows(r), asideRows(r), remarkRows(r)) {
		cells = row.appendCells(cells[:0])
		for i, cell := range cells {
			cells[i] = csvFormula.ReplaceAllString(report.Printable(cell), "$1'$2")
		}
		if err := out.Write(cells); err != nil {
			return err
		}
	}
	out.Flush()
	return out.Error()
}

// appendCells adds a cell for each of csvColumns, not yet escaped.
func (f flatRow) appendCells(cells []string) []string {
	result := f.result
	verdict, impact := result.Verdict, f.Impact
	// A filter on these columns must not count what is gone, or what a what-if doesn't cause.
	if f.isAside() {
		verdict, impact = "", ""
	}
	var line, waivedUntil, waiverOwner, waiverReason string
	if f.line() > 0 {
		line = strconv.Itoa(f.line())
	}
	if f.Waiver != nil {
		waivedUntil, waiverOwner, waiverReason = f.Waiver.Until.UTC().Format(time.RFC3339), f.Waiver.Owner, f.Waiver.Reason
	}
	return append(cells,
		string(verdict), string(f.Severity), string(impact), string(f.Baseline),
		result.APIVersion, result.Kind, result.Namespace, objectName(result), result.Owner,
		f.file(), line, f.rule(), f.Binding, f.Path, f.Message, f.Hint, f.ID, f.basis.WhatIf, result.Unit,
		f.cluster(), waivedUntil, waiverOwner, result.TargetNamespace, f.key(), waiverReason)
}
