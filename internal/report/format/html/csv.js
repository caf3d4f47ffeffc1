// @ts-check
// Saves a view as CSV: the findings in the columns of the CSV format, or the inventory with a row for each use.

const USAGE_COLUMNS = ["cluster", "mirror", "key", "state", "apiVersion", "kind", "namespace", "name", "message"];

/** Keeps a spreadsheet from running a cell, as csv.go does. @param {string} text */
function csvCell(text) {
  const safe = text.replace(/(^|;)([\p{Zs}"]*[-=+@＝＋－＠])/gu, "$1'$2");
  return /[",]|^\s/.test(safe) ? `"${safe.replaceAll('"', '""')}"` : safe;
}

/** Two views of one report, and the reports of two clusters or owners, get different names. */
function fileName() {
  const chosen = [...filter].map(([key, value]) => `${key} ${key === "search" ? value : facetWord(key, value)}`);
  const words = ["vapmirror", data.command, data.cluster, data.whatIf && "what-if", data.scope.replace(/ (in|for|by the|among those) /g, " "), showsUsage && "inventory", ...chosen];
  return words.filter(Boolean).join(" ").toLowerCase().replace(/[^\p{L}\p{N}]+/gu, "-").slice(0, 120).replace(/-$/, "") + ".csv";
}

/** What wasn't checked, the scope and the filter go with the rows, so that the file can't pass for more than it is. @param {View} view */
function saveView(view) {
  const elsewhere = wholeTotals.unchecked - totalsOf([], view.unchecked).unchecked;
  // The filter may come from an address, and so hold control characters.
  const message = `Filter: ${describeFilter()}${elsewhere ? `; ${elsewhere} not checked elsewhere` : ""}`.replace(/[\p{C}\p{Zl}\p{Zp}]/gu, "\ufffd");
  const remarks = [...data.remarks, ...filter.size ? [{severity: "info", check: "scope", message}] : []];
  const columns = showsUsage ? USAGE_COLUMNS : data.csvColumns;
  /** @type {Record<string, string>[]} */
  const records = showsUsage ? [
    ...listedEntries(view).flatMap(entry => entry.all),
    ...view.unchecked.map(row => ({message: `Not checked: ${subjectOf(row)}: ${row.message}`})), ...remarks.map(remark => ({message: remark.message})),
  ] : [...[...new Set([...view.unchecked, ...view.listed])].sort((a, b) => a.index - b.index), ...remarks];
  const lines = records.map(record => columns.map(column => csvCell(record[column] ?? "")).join(","));
  const link = element("a");
  link.href = URL.createObjectURL(new Blob([columns.join(","), "\n", lines.join("\n"), "\n"], {type: "text/csv;charset=utf-8"}));
  link.download = fileName();
  link.click();
  setTimeout(() => URL.revokeObjectURL(link.href), 60_000);
}
