// @ts-check
// The report's data, and the helpers that the other scripts share.

/** @typedef {Record<string, string> & {index: number}} Row A row of a table, by the names of its columns. */
/** @typedef {{rows: number, columns: Record<string, number[]>}} Table */
/** @typedef {{name: string, scanned: boolean, objects: number, basis: string}} Cluster */

/** The words on the badges. A grade is also the class that gives its colour. @type {Record<string, string>} */
const GRADES = {
  loosened: "Loosened", refused: "Refused", further: "Further refusal", unchecked: "Not checked", warning: "Warning", audit: "Audit",
  waived: "Waived", skipped: "Skipped", info: "Info", anyway: "Anyway", lifted: "Lifted", fixed: "Fixed",
};

/** @param {string} id */
const byId = id => /** @type {HTMLElement} */ (document.getElementById(id));
const number = new Intl.NumberFormat("en").format;
/** @param {number} n @param {string} noun */
const counted = (n, noun) => `${number(n)} ${n === 1 ? noun : noun.replace(/ry$/, "rie") + "s"}`;
/** @param {string} text */
const capital = text => text.charAt(0).toUpperCase() + text.slice(1);

/**
 * Text only ever enters the page as textContent.
 * @template {keyof HTMLElementTagNameMap} T
 * @param {T} tag
 */
function element(tag, text = "", className = "") {
  const node = document.createElement(tag);
  node.textContent = text;
  if (className) node.className = className;
  return node;
}

/**
 * @template T
 * @param {T[]} items @param {(item: T) => string} keyOf
 */
function grouped(items, keyOf) {
  /** @type {Map<string, T[]>} */
  const groups = new Map();
  for (const item of items) {
    const key = keyOf(item), group = groups.get(key);
    if (group) group.push(item);
    else groups.set(key, [item]);
  }
  return groups;
}

/**
 * @type {{
 *   command: string, noun: string, verb: string, scope: string, cluster: string, objects: number, leftOut: number, differences: number,
 *   whatIf: boolean, baseline: string, strings: string[], findings: Table, results: number[], clean: Table, usage: Table, covered: Table,
 *   csvColumns: string[], remarks: Record<string, string>[], clusters: Cluster[],
 * }}
 */
const data = JSON.parse(byId("data").textContent ?? "");

/** A row holds only its index, and reads its cells from the columns. That keeps 100,000 of them cheap. @param {Table} table */
function rowsOf(table) {
  class RowView {
    /** @param {number} index */
    constructor(index) { this.index = index; }
  }
  for (const [column, cells] of Object.entries(table.columns)) {
    Object.defineProperty(RowView.prototype, column, {get() { return data.strings[cells[cells.length > 1 ? this.index : 0]]; }});
  }
  return Array.from({length: table.rows}, (_, index) => /** @type {Row} */ (new RowView(index)));
}

/** The distinct texts of a column, if the table has it. @param {Table} table @param {string} column */
const valuesOf = (table, column) => [...new Set(table.columns[column])].map(cell => data.strings[cell]);

/** Whether a finding makes this run fail, or would without a baseline. @param {Row} row */
const isRefusal = row => row.verdict !== "" && row.severity === "deny";
/** @param {Row} row */
const isUrgent = row => row.impact === "pods" && isRefusal(row);
/** @param {Row} row */
const isUnchecked = row => row.grade === "unchecked";

const byRefusal = grouped(rowsOf(data.findings), row => isRefusal(row) ? "refusals" : "others");
/** The findings, with the refusals first. The CSV format starts with what wasn't checked, and a row's index is its place there. */
const rows = (byRefusal.get("refusals") ?? []).concat(byRefusal.get("others") ?? []);
const cleanRows = rowsOf(data.clean);

/** @param {Row} row */
function subjectOf(row) {
  // What has no kind is no object, and its name or its unit says it all.
  const object = row.kind ? `${row.kind} ${row.namespace && row.namespace + "/"}${row.name}` : row.name;
  if (!object && row.unit) return row.within.slice(" in ".length);
  return (object || row.file || "input") + (row.within ?? "");
}

/** @param {Row} row */
const placeOf = row => row.file && row.line ? `${row.file}:${row.line}` : row.file;
