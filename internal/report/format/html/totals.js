// @ts-check
// The headline, the tiles and the table of clusters.

const GAPS = 5;
const CLUSTERS = 8;
const unscanned = new Set(data.clusters.filter(cluster => !cluster.scanned).map(cluster => cluster.name));
let allClusters = false;

/** @typedef {ReturnType<typeof totalsOf>} Totals */

/** Counts each workload once under each grade. Waived and fixed are counts of findings. @param {Row[]} some @param {Row[]} unchecked */
function totalsOf(some, unchecked) {
  const grades = grouped(some, row => row.grade), of = (/** @type {string} */ grade) => grades.get(grade) ?? [];
  /** @param {Row[]} findings */
  const workloads = findings => new Set(findings.map(row => data.results[row.index])).size;
  return {
    refused: workloads(of("refused")), urgent: workloads(of("refused").filter(isUrgent)),
    running: workloads(of("refused").filter(row => row.impact === "running")),
    newlyRefused: workloads(of("refused").filter(row => row.baseline !== "unchanged")),
    warning: workloads(of("warning")), skipped: workloads(of("skipped")), unchecked: workloads(unchecked),
    unscanned: unchecked.filter(row => unscanned.has(row.cluster) && row.name === "cluster " + row.cluster).length,
    undecided: workloads(unchecked.filter(row => row.check !== "not-checked")),
    waived: of("waived").length, fixed: of("fixed").length,
    new: some.filter(row => row.baseline === "new").length, unchanged: some.filter(row => row.baseline === "unchanged").length,
  };
}

/** A whole cluster must not read as one workload. @param {Totals} totals */
function notChecked({unchecked, unscanned}) {
  const parts = [unscanned && counted(unscanned, "cluster"), unchecked > unscanned && number(unchecked - unscanned) + (unscanned ? " more" : "")];
  return parts.filter(Boolean).join(" and ") + " not checked";
}

const wholeTotals = totalsOf(rows, allUnchecked);

/** @param {Totals} totals @param {string} scope @param {number} objects How many were read, or Infinity if that isn't known. */
function answerOf(totals, scope, objects) {
  const {refused, newlyRefused, unchecked, skipped, waived} = totals;
  const verb = data.compared ? data.verb.replace(/refused|failed/, "newly $&") : data.verb;
  const leading = data.compared ? newlyRefused : refused;
  let text;
  if (!refused && !totals.warning && !waived && objects <= skipped + totals.undecided) return `${unchecked ? "Incomplete: nothing" : "Nothing"} was checked${scope}`;
  if (!refused && unchecked) text = `Incomplete: ${notChecked(totals)}, nothing refused among the rest${scope}`;
  else text = `${leading ? counted(leading, data.noun) : "No " + data.noun} ${verb}${scope}`;
  if (refused > leading) text += leading ? `, ${number(refused)} in all` : `, but ${number(refused)} ${data.command === "lint" ? "did" : "would be"} as before`;
  if (refused && unchecked) text += `, and ${notChecked(totals)}`;
  if (!refused && skipped) text += `, with ${number(skipped)}${objects < Infinity ? " of " + number(objects) : ""} skipped`;
  if (waived) text += `; ${counted(waived, "finding")} waived`;
  return text;
}

/** @param {View} view @param {Totals} totals */
function drawHeadline(view, totals) {
  const whole = answerOf(wholeTotals, data.scope, data.objects);
  const narrowed = [...filter.keys()].filter(key => !DIVISIONS.includes(key));
  const cluster = data.clusters.find(({name}) => name === filter.get("cluster"));
  let text = whole;
  if (narrowed.length) {
    const onlyCluster = narrowed.length === 1 && cluster;
    if (view.totalled.length || onlyCluster) {
      const places = PLACES.filter(place => filter.has(place)).map(place => ` ${place === "owner" ? "for" : "in"} ${place} ${facetWord(place, filter.get(place) ?? "")}`);
      const rest = narrowed.length > places.length ? " in this view" : "";
      const scope = data.scope + places.filter(words => !(data.scope + " ").includes(words + " ")).join("") + rest;
      text = answerOf(totals, scope, onlyCluster ? cluster.objects : Infinity);
    } else {
      // A mistyped namespace must not read as a clean one.
      text = totals.unchecked ? `Incomplete: ${notChecked(totals)}, and no finding matches the filter` : "No finding matches the filter";
    }
    if (!totals.unchecked && wholeTotals.unchecked) text += `; ${notChecked(wholeTotals)} elsewhere`;
  }
  byId("answer").textContent = text;
  document.title = `${text} · vapmirror ${data.command}`;
  byId("filtered").hidden = !filter.size;
  byId("filtered").textContent = `Filtered by ${describeFilter()}.${narrowed.length ? ` The whole report: ${whole}.` : ""}`;
  byId("baseline-counts").hidden = !data.compared;
  byId("baseline-counts").textContent = `Findings against the baseline: ${number(totals.new)} new, ${number(totals.unchanged)} unchanged, ${number(totals.fixed)} fixed.`;
}

/** @typedef {{label: string, tone: string, count: (totals: Totals) => number, sets?: Record<string, string>, optional?: boolean}} Tile */

/** An optional tile is shown only in a report that has something for it to count. @type {Tile[]} */
const TILES = [
  ...data.compared ? [{label: "New findings", tone: "new", count: (/** @type {Totals} */ t) => t.new, sets: {baseline: "new"}}] : [],
  ...data.command === "scan" ? /** @type {Tile[]} */ ([
    {label: "Urgent: Pods couldn't be replaced now", tone: "urgent", count: t => t.urgent, sets: {grade: "refused", impact: "pods"}},
    {label: "Next rollout would be refused", tone: "refused", count: t => t.refused - t.urgent - t.running, sets: {grade: "refused", impact: "rollout"}},
    {label: "Runs with a key that isn't allowed", tone: "running", count: t => t.running, sets: {grade: "refused", impact: "running"}, optional: true},
  ]) : [{label: "Refused", tone: "refused", count: (/** @type {Totals} */ t) => t.refused, sets: {grade: "refused"}}],
  {label: "With warnings", tone: "warning", count: t => t.warning, sets: {grade: "warning"}},
  {label: "Waived findings", tone: "waived", count: t => t.waived, sets: {grade: "waived"}, optional: true},
  {label: "Not checked", tone: "unchecked", count: t => t.unchecked, sets: {grade: "unchecked"}},
  {label: "Skipped", tone: "skipped", count: t => t.skipped, sets: {grade: "skipped"}, optional: true},
  {label: "Left out, as listed above", tone: "left-out", count: () => data.leftOut, optional: true},
];

const tileButtons = new Map(TILES.filter(tile => !tile.optional || tile.count(wholeTotals)).map(tile => {
  const button = element("button");
  button.id = "tile-" + tile.tone;
  button.onclick = () => {
    if (!tile.sets) return byId("coverage").focus();
    const values = {grade: undefined, impact: undefined, ...tile.sets};
    choose(button.ariaPressed === "true" ? Object.fromEntries(Object.keys(tile.sets).map(facet => [facet, undefined])) : values);
  };
  byId("tiles").append(button);
  return [tile, button];
}));

/** @param {Totals} totals */
function drawTiles(totals) {
  for (const [tile, button] of tileButtons) {
    const count = tile.count(totals);
    const pressed = tile.sets && Object.entries(tile.sets).every(([facet, value]) => filter.get(facet) === value);
    button.replaceChildren(element("b", number(count)), tile.label);
    button.className = count ? "tile " + tile.tone : "tile";
    button.disabled = !count && !pressed;
    button.ariaPressed = tile.sets ? String(pressed) : null;
  }
}

/** @param {View} view */
function drawGaps({unchecked}) {
  const shown = unchecked.slice(0, printing ? PRINTED : GAPS);
  byId("gaps").hidden = !unchecked.length;
  byId("gap-list").replaceChildren(...shown.map(row => element("li", `${subjectOf(row)}: ${row.message}`)));
  if (unchecked.length > shown.length) byId("gap-list").append(element("li", `And ${number(unchecked.length - shown.length)} more, under the grade “Not checked”.`));
}

/** Clusters that weren't scanned come first, so that no cut hides them. @param {View} view */
function drawClusters(view) {
  if (!data.clusters.length) return;
  const found = grouped(view.totalled, row => row.cluster), unchecked = grouped(view.unchecked, row => row.cluster);
  const lines = data.clusters.filter(({name}) => (filter.get("cluster") ?? name) === name)
    .map(cluster => ({...cluster, totals: totalsOf(found.get(cluster.name) ?? [], unchecked.get(cluster.name) ?? [])}))
    .sort((a, b) => Number(a.scanned) - Number(b.scanned) || b.totals.refused - a.totals.refused || b.totals.warning - a.totals.warning);
  const shown = allClusters || printing ? lines : lines.slice(0, CLUSTERS);
  byId("cluster-rows").replaceChildren(...shown.map(({name, scanned, basis, totals}) => {
    const line = element("tr"), head = element("th"), button = element("button", name);
    button.ariaPressed = String(filter.has("cluster"));
    button.onclick = () => {
      choose({cluster: filter.has("cluster") ? undefined : name});
      byId("cluster-rows").querySelector("button")?.focus();
    };
    head.scope = "row";
    head.append(button);
    const counts = [totals.refused, totals.urgent, totals.warning, totals.waived].map(n => element("td", scanned ? number(n) : "–"));
    line.append(head, ...counts, element("td", scanned ? number(totals.unchecked) : "all", totals.unchecked ? "unchecked" : ""),
      element("td", scanned ? basis : "It couldn't be scanned", scanned ? "muted" : "unchecked"));
    return line;
  }));
  byId("clusters-section").hidden = !lines.length;
  byId("clusters-size").textContent = shown.length < lines.length ? `${shown.length} of ${counted(lines.length, "cluster")}.` : "";
  byId("clusters-more").hidden = lines.length <= CLUSTERS;
  byId("clusters-more").textContent = allClusters ? "Show fewer" : "Show all";
}
