// @ts-check
// The chart of findings by namespace and check.

const CHART = {small: [10, 6], large: [200, 40]};
/** The grades that the chart counts, each apart, in the order that they rank by. */
const CHARTED = ["refused", "warning", "audit"];
const chart = /** @type {HTMLTableElement} */ (byId("chart"));
let chartSize = CHART.small;

/** @typedef {number[]} Counts One for each of CHARTED. */

/** @param {Row} row @returns {number} Its place in Counts, or -1. */
const countedAs = row => CHARTED.indexOf(row.grade === "further" ? "refused" : row.grade);

/** @param {Row[]} some @param {string} column @returns {string[]} Its values, those with the most refusals first. */
function ranked(some, column) {
  /** @type {Map<string, Counts>} */
  const all = new Map();
  for (const row of some) {
    const value = row[column], counts = all.get(value) ?? [0, 0, 0];
    counts[countedAs(row)]++;
    all.set(value, counts);
  }
  return [...all].sort(([a, x], [b, y]) => y[0] - x[0] || y[1] - x[1] || y[2] - x[2] || (a < b ? -1 : 1)).map(([value]) => value);
}

/** One side of the chart: the top values, then one line for all that were cut, then the total. @param {Row[]} some @param {string} column @param {number} limit */
function axis(some, column, limit) {
  const all = ranked(some, column), values = all.slice(0, limit), cut = all.length - values.length;
  const positions = new Map(values.map((value, i) => [value, i]));
  const labels = [...values.map(value => value || "(none)"), ...cut ? [counted(cut, "other " + column)] : [], "Total"];
  return {values, labels, cut, total: labels.length - 1, of: (/** @type {Row} */ row) => positions.get(row[column]) ?? values.length};
}

/** @param {Counts} counts */
function drawCounts([refused, warnings, audits]) {
  const rest = [warnings && counted(warnings, "warning"), audits && counted(audits, "audit")].filter(Boolean).join(", ");
  return [...refused ? [element("b", number(refused))] : [], ...rest ? [element("small", rest)] : []];
}

/** @param {string} namespace @param {string} check @param {Counts} counts @param {number} most The most refusals in any cell. */
function cellButton(namespace, check, counts, most) {
  const button = element("button"), pressed = filter.get("namespace") === namespace && filter.get("check") === check;
  button.append(...drawCounts(counts));
  button.ariaPressed = String(pressed);
  button.ariaLabel = `${namespace || "(none)"}, ${check}: ${counts[0]} refused, ${counted(counts[1], "warning")}, ${counted(counts[2], "audit")}`;
  button.tabIndex = -1;
  Object.assign(button.dataset, {namespace, check});
  button.style.setProperty("--heat", `${counts[0] && Math.round(8 + 37 * counts[0] / most)}%`);
  button.onclick = () => {
    choose(pressed ? {namespace: undefined, check: undefined} : {namespace, check});
    const buttons = [...chart.querySelectorAll("button")];
    focusCell(buttons.find(({dataset}) => dataset.namespace === namespace && dataset.check === check) ?? buttons[0]);
  };
  return button;
}

/** @param {View} view */
function drawChart(view) {
  const some = view.named ? [] : view.listed.filter(row => countedAs(row) >= 0);
  const down = axis(some, "namespace", chartSize[0]), across = axis(some, "check", chartSize[1]);
  const grid = down.labels.map(() => across.labels.map(() => [0, 0, 0]));
  for (const row of some) {
    const y = down.of(row), x = across.of(row), grade = countedAs(row);
    grid[y][x][grade]++;
    grid[y][across.total][grade]++;
    grid[down.total][x][grade]++;
    grid[down.total][across.total][grade]++;
  }
  const most = Math.max(1, ...down.values.flatMap((_, y) => across.values.map((_, x) => grid[y][x][0])));
  const head = element("thead"), body = element("tbody");
  head.insertRow().append(...["Namespace", ...across.labels].map(text => element("th", text)));
  grid.forEach((line, y) => {
    const tr = body.insertRow(), label = element("th", down.labels[y]);
    label.scope = "row";
    tr.append(label);
    line.forEach((counts, x) => {
      const cell = tr.insertCell();
      if (y >= down.values.length || x >= across.values.length) {
        cell.className = "sum";
        cell.append(...drawCounts(counts));
      } else if (counts.some(Boolean)) {
        cell.append(cellButton(down.values[y], across.values[x], counts, most));
      }
    });
  });
  chart.replaceChildren(head, body);
  chart.querySelector("button")?.setAttribute("tabindex", "0");
  byId("chart-section").hidden = !some.length;
  byId("chart-more").hidden = !down.cut && !across.cut && chartSize === CHART.small;
  byId("chart-more").textContent = chartSize === CHART.small ? "Show more" : "Show fewer";
}

/** The chart is one tab stop. @param {HTMLElement | null | undefined} button */
function focusCell(button) {
  if (!button) return;
  chart.querySelector("[tabindex='0']")?.setAttribute("tabindex", "-1");
  button.tabIndex = 0;
  button.focus();
}

chart.onkeydown = (/** @type {KeyboardEvent} */ event) => {
  const step = {ArrowLeft: [0, -1], ArrowRight: [0, 1], ArrowUp: [-1, 0], ArrowDown: [1, 0]}[event.key];
  const cell = /** @type {HTMLElement} */ (event.target).closest("td");
  if (!step || !cell) return;
  event.preventDefault();
  // The nearest cell in that direction, so that a sparse chart has no islands.
  const y = (/** @type {Element} */ td) => /** @type {HTMLTableRowElement} */ (td.parentElement).rowIndex;
  let best = null, least = Infinity;
  for (const button of chart.querySelectorAll("button")) {
    const other = /** @type {HTMLTableCellElement} */ (button.parentElement);
    const down = y(other) - y(cell), right = other.cellIndex - cell.cellIndex;
    const ahead = down * step[0] + right * step[1];
    const distance = step[0] ? ahead * 1000 + Math.abs(right) : Math.abs(down) * 1000 + ahead;
    if (ahead > 0 && distance < least) [best, least] = [button, distance];
  }
  focusCell(best);
};
