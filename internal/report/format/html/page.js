// @ts-check
// The controls, and the drawing of the page whenever the filter changes.

const searchBox = /** @type {HTMLInputElement} */ (byId("search"));
/** Whether the last change was a key in the search box. Back undoes a search as a whole, and not letter by letter. */
let typing = false;

/** @param {Record<string, string | undefined>} values undefined takes a facet out of the filter. */
function choose(values, typed = false) {
  for (const [key, value] of Object.entries(values)) {
    if (value === undefined) filter.delete(key);
    else filter.set(key, value);
  }
  for (const key of filter.keys()) if (!applies(key)) filter.delete(key);
  writeAddress(typed && typing);
  typing = typed;
  if (!typed) searchBox.value = filter.get("search") ?? "";
  update();
}

/** @param {string} facet @returns {() => void} A function that shows the filter's value in the new control. */
function addSelect(facet) {
  const label = element("label", capital(facet)), select = element("select"), words = FACETS[facet];
  const present = facet === "use" ? Object.keys(USES) : facet === "impact" ? [...new Set(rows.map(row => facetOf(row, facet)))] : valuesIn(facet);
  const values = words ? Object.keys(words).filter(value => present.includes(value)) : present;
  // An option's value is "=" and the text, so that "no namespace" differs from "any".
  select.append(new Option("All", ""));
  for (const value of values) select.append(new Option(facetWord(facet, value), "=" + value));
  select.id = facet;
  select.onchange = () => choose({[facet]: select.value ? select.value.slice(1) : undefined});
  label.append(select);
  byId("filters").append(label);
  // An address may name a value that this report lacks.
  const unknown = new Option();
  return () => {
    const wanted = filter.get(facet);
    if (wanted === undefined || values.includes(wanted)) {
      unknown.remove();
    } else {
      Object.assign(unknown, {text: facetWord(facet, wanted), value: "=" + wanted});
      select.append(unknown);
    }
    select.value = wanted === undefined ? "" : "=" + wanted;
    label.hidden = !applies(facet) || wanted === undefined && (facet === "cluster" ? !data.clusters.length : !values.some(Boolean));
  };
}

const selects = Object.keys(FACETS).map(addSelect);
/** @type {View} */
let shownView;

function update() {
  const view = shownView = currentView(), entries = listedEntries(view);
  const totals = filter.size || showsUsage ? totalsOf(view.totalled, view.unchecked) : wholeTotals;
  for (const show of selects) show();
  byId("view-findings").ariaPressed = String(!showsUsage);
  byId("view-usage").ariaPressed = String(showsUsage);
  drawHeadline(view, totals);
  drawTiles(view, totals);
  for (const draw of totalsTables) draw(view);
  drawChart(view);
  findings.show(view.listed);
  const cleanShown = view.named || view.terms.length && !view.found.length ? view.clean : [];
  clean.show(cleanShown);
  usage.show(entries);
  drawGaps(view);
  byId("clean-section").hidden = !cleanShown.length;
  byId("usage-section").hidden = !showsUsage && !entries.length;
  byId("findings-section").hidden = showsUsage || !view.listed.length && (isClean(view) || entries.length > 0);
}

function followAddress() {
  readAddress();
  typing = false;
  searchBox.value = filter.get("search") ?? "";
  update();
}

searchBox.oninput = () => choose({search: searchBox.value.trim() ? searchBox.value : undefined}, true);
searchBox.onchange = () => { typing = false; };
byId("widen").onclick = () => {
  choose({search: (searchBox.value.match(/[^\s"*]+/g) ?? []).map(word => word + "*").join(" ") || undefined});
  searchBox.focus();
};
// The button goes with the filter, and the focus must not go with it.
byId("clear").onclick = () => { filter.clear(); choose({}); byId("answer").focus(); };
byId("view-findings").onclick = () => { showsUsage = false; choose({}); };
byId("view-usage").onclick = () => { showsUsage = true; choose({}); };
byId("unfold").onclick = () => { byId("unfold").ariaExpanded = String(byId("controls").classList.toggle("unfolded")); };
byId("save").onclick = () => saveView(shownView);
byId("chart-more").onclick = () => { chartSize = chartSize === CHART.small ? CHART.large : CHART.small; drawChart(shownView); };
byId("gaps-more").onclick = () => { showsUsage = false; choose({grade: "unchecked", impact: undefined}); byId("findings-title").focus(); };
byId("to-coverage").onclick = () => byId("coverage").focus();
// Following the link would replace the filter in the address.
byId("skip").onclick = event => { event.preventDefault(); byId(showsUsage ? "usage-title" : "findings-title").focus(); };
addEventListener("hashchange", followAddress);
addEventListener("keydown", event => {
  if (event.key !== "/" || event.ctrlKey || event.metaKey || event.target === searchBox) return;
  event.preventDefault();
  searchBox.focus();
});
for (const name of ["beforeprint", "afterprint"]) {
  addEventListener(name, () => {
    printing = name === "beforeprint";
    drawGaps(shownView);
    for (const draw of totalsTables) draw(shownView);
    for (const list of [findings, clean, usage]) list.render();
  });
}

byId("views").hidden = !data.usage.rows;
byId("fleet-note").hidden = !data.clusters.length;
followAddress();
