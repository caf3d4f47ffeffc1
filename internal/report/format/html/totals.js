// @ts-check
// The tiles, and the tables by cluster and by team.

const LINES = 6;

/** @typedef {{label: string, tone: string, count: (totals: Totals) => number, sets?: Record<string, string>, optional?: boolean}} Tile */

/** An optional tile is shown only in a report that has something for it to count. @type {Tile[]} */
const TILES = [
  ...data.command === "scan" ? /** @type {Tile[]} */ ([
    {label: "Urgent: Pods couldn't be replaced now", tone: "urgent", count: t => t.urgent, sets: {grade: "refused", impact: "pods"}},
    {label: "Next rollout would be refused", tone: "refused", count: t => t.rollout, sets: {grade: "refused", impact: "rollout"}},
    {label: "Runs with a key that isn't allowed", tone: "running", count: t => t.running, sets: {grade: "refused", impact: "running"}, optional: true},
  ]) : [{label: "Refused", tone: "refused", count: (/** @type {Totals} */ t) => t.refused, sets: {grade: "refused"}}],
  {label: "Further refusal", tone: "further", count: t => data.whatIf ? t.further : 0, sets: {grade: "further"}, optional: true},
  {label: "Loosened", tone: "loosened", count: t => t.loosened, sets: {grade: "loosened"}, optional: true},
  ...data.baseline ? [{label: "New findings", tone: "new", count: (/** @type {Totals} */ t) => t.new, sets: {baseline: "new"}}] : [],
  {label: "With warnings", tone: "warning", count: t => t.warning, sets: {grade: "warning"}},
  {label: "Waived findings", tone: "waived", count: t => t.waived, sets: {grade: "waived"}, optional: true},
  // Beside skipped objects, "0 Not checked" would be untrue.
  {label: "Not checked", tone: "unchecked", count: t => t.unchecked, sets: {grade: "unchecked"}, optional: wholeTotals.skipped > 0},
  {label: "Skipped, so not checked", tone: "skipped", count: t => t.skipped, sets: {grade: "skipped"}, optional: true},
  {label: "Refused anyway", tone: "anyway", count: t => t.anyway, sets: {grade: "anyway"}, optional: true},
  {label: "Findings lifted", tone: "lifted", count: t => t.lifted, sets: {grade: "lifted"}, optional: true},
  {label: "Left out of the run", tone: "left-out", count: () => data.leftOut, optional: true},
];

const tileButtons = new Map(TILES.filter(tile => !tile.optional || tile.count(wholeTotals)).map(tile => {
  const button = element("button");
  button.id = "tile-" + tile.tone;
  button.onclick = () => {
    if (!tile.sets) {
      byId("left-out").toggleAttribute("open", true);
      byId("left-out").scrollIntoView();
      return byId("left-out").querySelector("summary")?.focus();
    }
    const values = {grade: undefined, impact: undefined, ...tile.sets};
    choose(button.ariaPressed === "true" ? Object.fromEntries(Object.keys(tile.sets).map(facet => [facet, undefined])) : values);
  };
  byId("tiles").append(button);
  return [tile, button];
}));

/** @param {View} view @param {Totals} totals */
function drawTiles(view, totals) {
  byId("tiles").hidden = showsUsage || isClean(view);
  for (const [tile, button] of tileButtons) {
    const count = tile.count(totals);
    const pressed = tile.sets && Object.entries(tile.sets).every(([facet, value]) => filter.get(facet) === value);
    button.replaceChildren(element("b", number(count)), element("span", tile.label));
    button.className = count ? "tile " + tile.tone : "tile";
    button.disabled = !count && !pressed;
    button.hidden = tile.tone === "unchecked" && button.disabled && totals.skipped > 0;
    button.ariaPressed = tile.sets ? String(pressed) : null;
  }
}

/** @typedef {[heading: string, total: keyof Totals, tone: string]} Column */

/** The columns of both tables. One that is 0 in the whole report is left out, so that the rest fit a phone. */
const COLUMNS = /** @type {Column[]} */ ([
  [data.whatIf ? "Newly refused" : "Refused", "refused", "refused"], ["Of them urgent", "urgent", "urgent"],
  ...data.baseline && !data.whatIf ? [["Of them new", "newlyRefused", "new"]] : [], ["Further refusal", "further", "further"],
  ["With warnings", "warning", "warning"], ["Waived", "waived", "waived"], ["Not checked", "unchecked", "unchecked"],
  ["Skipped", "skipped", "skipped"], ["Refused anyway", "anyway", "anyway"],
]).filter(([, total]) => total === "refused" || wholeTotals[total]);

/**
 * Makes a table with a line for each value of a place.
 * @param {string} place @param {string} noun @param {string[]} values
 * @returns {(view: View) => void} A function that draws it.
 */
function totalsTable(place, noun, values) {
  const table = byId(place + "-table"), more = byId(place + "-more");
  let all = false;
  /** @param {string} name @param {Totals} totals */
  const drawLine = (name, totals) => {
    const line = element("tr"), head = element("th"), button = element("button", name || "(none)", "link");
    const cluster = place === "cluster" ? data.clusters.find(each => each.name === name) : undefined;
    button.ariaPressed = String(filter.get(place) === name);
    button.onclick = () => {
      choose({[place]: filter.get(place) === name ? undefined : name});
      [...table.querySelectorAll("button")].find(other => other.textContent === button.textContent)?.focus();
    };
    head.scope = "row";
    head.append(button, ...cluster?.basis ? [element("small", cluster.basis)] : []);
    line.append(head);
    if (cluster && !cluster.scanned) line.append(Object.assign(element("td", "It couldn't be scanned", "unchecked"), {colSpan: COLUMNS.length}));
    else line.append(...COLUMNS.map(([, total, tone]) => element("td", number(totals[total]), totals[total] ? tone : "")));
    return line;
  };
  /** @param {View} view */
  const draw = view => {
    byId(place + "-section").hidden = true;
    if (!values.some(Boolean) || showsUsage || view.named) return;
    const found = grouped(view.totalled, row => row[place]), unchecked = grouped(view.unchecked, row => row[place]);
    const clean = new Set(view.clean.map(row => row[place]));
    const isShown = (/** @type {string} */ name) => found.has(name) || unchecked.has(name) || clean.has(name) || place === "cluster" && (filter.get(place) ?? name) === name;
    // A cluster that wasn't scanned comes first, so that no cut hides it.
    const lines = values.filter(isShown).map(name => ({name, totals: totalsOf(found.get(name) ?? [], unchecked.get(name) ?? [])}))
      .sort(({totals: a}, {totals: b}) => (place === "cluster" ? b.unscanned - a.unscanned : 0) || b.refused - a.refused || b.further - a.further || b.unchecked - a.unchecked || b.warning - a.warning);
    const shown = all || printing ? lines : lines.slice(0, LINES), head = element("thead"), body = element("tbody");
    head.insertRow().append(...[capital(noun), ...COLUMNS.map(([heading]) => heading)].map(text => element("th", text)));
    body.append(...shown.map(({name, totals}) => drawLine(name, totals)));
    table.replaceChildren(head, body);
    byId(place + "-section").hidden = !lines.length;
    showText(place + "-note", unchecked.has("") ? `What wasn't checked under (none) may be any ${noun}'s.` : "");
    more.hidden = lines.length <= LINES;
    more.textContent = all ? "Show fewer" : `Show all ${number(lines.length)}`;
  };
  more.onclick = () => { all = !all; draw(shownView); };
  return draw;
}

/** Every value that a facet has in the report, in order. @param {string} facet */
function valuesIn(facet) {
  const values = new Set([data.findings, data.clean].flatMap(table => valuesOf(table, facet)));
  if (facet === "cluster") for (const {name} of data.clusters) values.add(name);
  if (facet === "namespace") for (const name of [...valuesOf(data.findings, "targetNamespace"), ...valuesOf(data.usage, facet)]) if (name) values.add(name);
  return [...values].sort();
}

const totalsTables = [totalsTable("cluster", "cluster", data.clusters.length ? valuesIn("cluster") : []), totalsTable("owner", "team", valuesIn("owner"))];
